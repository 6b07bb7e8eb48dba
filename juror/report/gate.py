"""A yes or no for CI: is each change shown to be no worse than its baseline, within the margin?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from xml.etree import ElementTree

from juror.errors import JurorError
from juror.report.expectations import expectation_table, summary_lines
from juror.report.markdown import escape, markdown_notes, markdown_table
from juror.report.metrics import Unit
from juror.report.model import Note, Report, TaskSummary, Verdict
from juror.report.notes import describe_reward, name_run, reward_shift, some_of
from juror.report.numbers import change
from juror.report.tables import comparison_table, task_delta_table
from juror.report.text import one_line
from juror.report.triggers import effects_by_skill, query_table
from juror.stats.effects import Decision, Effect, decide
from juror.stats.estimates import Covers
from juror.store.database import Store
from juror.store.results import list_siblings
from juror.store.runs import find_run
from juror.store.tables.runs import RunStatus
from juror.tasks.suites import library_task, skill_of_task

_ENDED = (RunStatus.COMPLETE, RunStatus.STOPPED_EARLY)
_TASKS_SHOWN = 10
_ROWS_SHOWN = 30
_REMEDIES = {
    Covers.THESE_TASKS: "Run more repeats, or widen --margin.",
    Covers.SIMILAR_TASKS: "Add tasks, widen --margin, or gate on --these-tasks alone.",
}


class Status(StrEnum):
    """From the best to the worst."""

    PASSED = "passed"
    TOO_LITTLE_EVIDENCE = "too_little_evidence"
    REGRESSION = "regression"

    @property
    def words(self) -> str:
        return "passed" if self is Status.PASSED else f"failed: {self.replace('_', ' ')}"


@dataclass(frozen=True)
class GateCheck:
    status: Status
    message: str
    baseline: str | None = None
    condition: str | None = None
    delta: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    run_id: str | None = None
    #: In a library, the skill that it is about; in a trigger test, the kind of query.
    skill: str | None = None


@dataclass(frozen=True)
class Gate:
    #: The latest of the runs that were judged.
    run_id: str
    passed: bool
    #: The worst of the checks'.
    status: Status
    metric: str
    margin: float
    #: One for each primary comparison of each run.
    checks: list[GateCheck]
    warnings: list[Note]


def runs_to_gate(store: Store, run_id: str | None, against: str | None) -> list[str]:
    """The run that is named, or else the latest, after any others of the same study or import."""
    run = find_run(store, run_id)
    others = [] if run_id else [each for each in list_siblings(store, run) if each.id != against]
    if others and against:
        raise JurorError(
            "--against compares one run with another, but the latest study or import has several: "
            f"{some_of([name_run(each) for each in (*others, run)])}. Name one with --run."
        )
    return [each.id for each in (*others, run)]


def apply_gate(reports: Sequence[Report]) -> Gate:
    """Every run must pass by itself."""
    checks, warnings = [], []
    for report in reports:
        label = f"{_title(report)}: " if len(reports) > 1 else ""
        found = [_check(report, verdict) for verdict in report.verdicts if verdict.primary]
        checks += [
            replace(check, message=label + check.message, run_id=report.run.id, skill=report.skill)
            for check in found or [GateCheck(Status.TOO_LITTLE_EVIDENCE, report.headline)]
        ]
        warnings += [
            replace(note, text=label + note.text)
            for note in _notes(report, reports)
            if note.warning
        ]
    status = max((check.status for check in checks), key=list(Status).index)
    latest = reports[-1]
    return Gate(
        latest.run.id,
        status is Status.PASSED,
        status,
        latest.metric,
        latest.margin,
        checks,
        warnings,
    )


def split_for_gate(whole: Report, report_on: Callable[[str], Report]) -> list[Report]:
    """Each skill of a library must pass by itself, or the others could hide its loss.

    So must each kind of query, or fewer false triggers could hide a loss of recall.
    """
    is_library = any(t.task.startswith(library_task(t.category or "", "")) for t in whole.tasks)

    def group_of(task: TaskSummary) -> str | None:
        # A task that could not be read has no category.
        return skill_of_task(task.task) if is_library else task.category

    groups = sorted(set(filter(None, map(group_of, whole.tasks))))
    if len(groups) < 2 or not (is_library or whole.triggers):
        return [whole]
    return [
        _with_tasks(report_on(group), [t for t in whole.tasks if group_of(t) in (group, None)])
        for group in groups
    ]


def _with_tasks(report: Report, tasks: list[TaskSummary]) -> Report:
    """Give one skill's report exactly these tasks. If all were refused, it has no verdict."""
    unread = [
        Note("refused", f"{task.task}: Not run: {task.refusal}", warning=True)
        for task in tasks
        if task.refusal and not task.category
    ]
    report = replace(report, tasks=tasks, notes=[*report.notes, *unread])
    if all(task.refusal for task in tasks):
        return replace(report, verdicts=[], headline="None of its tasks could be run.")
    return report


def _title(report: Report) -> str:
    run = f"Run {name_run(report.run)}"
    return f"{report.skill} ({run})" if report.skill else run


def _notes(report: Report, judged: Sequence[Report]) -> list[Note]:
    """A gate that judges all of a study's or import's runs need not point to the others."""
    pointers = ("split_import", "study")
    return [note for note in report.notes if note.kind not in pointers or len(judged) == 1]


def _check(report: Report, verdict: Verdict) -> GateCheck:
    baseline, condition = verdict.baseline, verdict.condition
    metric, margin, lost = report.verdict_metric, report.margin, verdict.lost
    effect = report.basis_of(verdict)
    if verdict.withheld or effect.delta is None or effect.ci_low is None:
        return GateCheck(Status.TOO_LITTLE_EVIDENCE, verdict.sentence, baseline, condition)

    def loss_at(*values: float | None) -> float:
        """The largest loss that these deltas stand for, as the share that the margin limits."""
        sign = 1 if metric.lower_is_better else -1
        return max((sign * v / verdict.scale for v in values if v is not None), default=0)

    figures = f"({metric.figures(effect)})"
    kind = "rise" if metric.lower_is_better else "loss"
    loss = f"a {kind} of more than {metric.size_in_words(margin)}{metric.qualifier}"
    by_skill = effects_by_skill(report, verdict)
    status = Status.TOO_LITTLE_EVIDENCE
    if verdict.decision is Decision.WORSE and loss_at(effect.delta) > margin:
        status = Status.REGRESSION
        text = (
            f"{condition} is worse than {baseline}{metric.qualifier}, and the delta is beyond the "
            f"margin {figures}."
        )
    # Whatever the metric, a change that does the work clearly worse does not pass.
    elif (reward := reward_shift(report, verdict)) and (reward.delta or 0) < 0:
        status = Status.REGRESSION
        text = f"With partial credit, {describe_reward(reward)}, by more than the margin."
    # One skill has too few queries to rule a loss out, but they can show one.
    elif worse := _clearly_worse(by_skill, margin):
        status = Status.REGRESSION
        text = (
            f"{condition} is worse than {baseline}, by more than the margin, on the queries of "
            f"{some_of(worse)}."
        )
    elif loss_at(effect.ci_low, effect.ci_high) >= margin:
        text = (
            f"{condition} against {baseline}: {loss} cannot be ruled out {figures}. "
            f"{_REMEDIES[verdict.covers]}"
        )
    elif stopped := [r for r in (report.run, report.against) if r and r.status not in _ENDED]:
        text = (
            f"{condition} against {baseline}: run {stopped[0].id} did not reach its end "
            f"{figures}. Finish it with `juror run --resume --run {stopped[0].id}`."
        )
    elif missing := _tasks_without(report, verdict):
        text = (
            f"{condition} against {baseline}: {condition} has no trial of {some_of(missing)}, "
            f"which could hide {loss} {figures}."
        )
    elif unscored := [skill for skill, each in by_skill.items() if not each.pairs]:
        text = (
            f"{condition} against {baseline}: errors left nothing to compare on the queries of "
            f"{some_of(unscored)}."
        )
    elif loss_at(lost.worst_ci_low, lost.worst_ci_high) >= margin:
        errors = metric.lost_trials(lost.baseline_errors + lost.errors)
        text = f"{condition} against {baseline}: the {errors} could hide {loss} {figures}."
    elif lost.could_hide_reward_loss:
        text = (
            f"{condition} against {baseline}: {loss} is ruled out {figures}, but the trials lost "
            "to errors could hide a loss of reward beyond the margin."
        )
    else:
        status = Status.PASSED
        text = f"{condition} against {baseline}: {loss} is ruled out {figures}."
    return GateCheck(status, text, baseline, condition, effect.delta, effect.ci_low, effect.ci_high)


def _clearly_worse(by_skill: Mapping[str, Effect], margin: float) -> list[str]:
    """Allowing for how many skills there are, or chance alone would fail a large library."""
    decisions = decide(list(by_skill.values()), margin)
    return [
        f"{skill} ({change(effect.delta, Unit.FRACTION)} points)"
        for (skill, effect), decision in zip(by_skill.items(), decisions, strict=True)
        if decision is Decision.WORSE and (effect.delta or 0) < -margin
    ]


def _tasks_without(report: Report, verdict: Verdict) -> list[str]:
    """The tasks that the baseline ran and the condition did not, as when a variant is rejected."""
    ran = {task.task: {each.condition for each in task.conditions} for task in report.tasks}
    return [
        task for task in ran if verdict.baseline in ran[task] and verdict.condition not in ran[task]
    ]


def gate_markdown(gate: Gate, reports: Sequence[Report]) -> str:
    blocks = [f"# Gate {gate.status.words}", *(escape(check.message) for check in gate.checks)]
    for report in reports:
        details = [markdown_notes(_notes(report, reports)), *_markdown_tables(report)]
        if len(reports) > 1:
            blocks += [f"# {escape(_title(report))}", *details]
        else:
            blocks += [*details, escape(f"Run {report.run.id}.")]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown_tables(report: Report) -> list[str]:
    blocks = []
    if report.expectations or report.triggers:
        table = (
            expectation_table(report, _ROWS_SHOWN)
            if report.expectations
            else query_table(report.triggers, _ROWS_SHOWN)
        )
        blocks = [markdown_table(table), *map(escape, summary_lines(report))]
        # That table shows the outcomes, but no cost or tokens.
        if report.verdict_metric.bounds:
            return blocks
    tables = [comparison_table(report)]
    for verdict in report.verdicts:
        if verdict.primary:
            tables.append(
                task_delta_table(report, verdict, losses_only=True).shortened(_TASKS_SHOWN)
            )
    return [*(markdown_table(table) for table in tables if table.rows), *blocks]


def gate_junit(gate: Gate) -> str:
    """One test case for each check."""
    failures = sum(check.status is not Status.PASSED for check in gate.checks)
    counts = {"tests": str(len(gate.checks)), "failures": str(failures), "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=one_line(f"juror {gate.run_id}"))
    several = any(check.run_id != gate.run_id for check in gate.checks)
    for check in gate.checks:
        name = f"{check.condition} against {check.baseline}" if check.condition else "comparison"
        name += f" for {check.skill}" if check.skill else ""
        name += f" in run {check.run_id}" if several else ""
        case = ElementTree.SubElement(
            suite, "testcase", classname="juror.gate", name=one_line(name)
        )
        message = one_line(check.message)
        if check.status is not Status.PASSED:
            failure = ElementTree.SubElement(
                case, "failure", type=check.status.value, message=message
            )
            failure.text = message
        lines = [message, *(one_line(note.text) for note in gate.warnings)]
        ElementTree.SubElement(case, "system-out").text = "\n".join(lines)
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document.decode() + "\n"
