"""What a reader must know before trusting a report's figures."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from statistics import fmean

from juror.outcomes import BY_CODE, Flag, Outcome
from juror.report.arms import is_import_without_rewards
from juror.report.comparisons import sounds_like_baseline, without_skills
from juror.report.metrics import MEAN_REWARD, PASS_RATE, Unit
from juror.report.model import Contrast, Note, Report, RunInfo, Verdict
from juror.report.numbers import change, counted, format_value, interval
from juror.report.verdict_metric import verdict_metric
from juror.stats.effects import Decision
from juror.stats.estimates import ALPHA
from juror.stats.stopping import Stop
from juror.store.results import Results, TrialResult
from juror.store.tables.runs import Run, RunStatus

HEURISTIC = "heuristic"
_NAMES_SHOWN = 5
_MESSAGES_SHOWN = 8
#: Each of these rises when a skill is split into more files, whatever the agent does with them.
_COUNTS_OF_FILES = {"resources_touched", "uptake_events"}
#: For the flags whose names do not say what became of the trial.
_FLAG_MEANINGS = {
    Flag.BAD_REQUEST: "the provider rejected what the agent had sent; its work was verified",
    Flag.CHANGED_TOOLS: "the agent changed the verifier's tools, and was verified without that",
    Flag.BROKE_VERIFIER: "the agent's work broke a sound verifier, which is a failure",
    Flag.FILLED_DISK: "the agent filled the disk, which is a failure",
}


def write_notes(
    report: Report, results: Results, other: Results | None, baseline: str | None
) -> list[Note]:
    """Warnings first. ``baseline`` is the one that the user chose, if any."""
    writers = (
        _about_run,
        _about_looks,
        _about_siblings,
        _about_evals,
        _about_trials,
        _about_rewards,
        _about_pairs,
        _about_uptake,
        _about_tasks,
    )
    notes = [note for write in writers for note in write(report, results)]
    if other:
        notes += _about_other_run(report, results, other)
    elif baseline is None and report.run.origin == "import":
        notes += _about_guessed_baseline(report)
    return sorted(dict.fromkeys(notes), key=lambda note: not note.warning)


def some_of(names: Collection[str]) -> str:
    shown = ", ".join(sorted(names)[:_NAMES_SHOWN])
    return shown if len(names) <= _NAMES_SHOWN else f"{shown} and {len(names) - _NAMES_SHOWN} more"


def reward_shift(report: Report, verdict: Verdict) -> Contrast | None:
    """The contrast of mean rewards, if it shows a difference beyond the margin."""
    reward = report.contrast(verdict.baseline, verdict.condition, MEAN_REWARD)
    if reward and reward.p_holm is not None and reward.p_holm < ALPHA:
        low, high = report.reward_range
        return reward if abs(reward.delta or 0) > report.margin * (high - low) else None
    return None


def describe_reward(reward: Contrast) -> str:
    limits = interval(reward.ci_low, reward.ci_high, Unit.REWARD)
    direction = "higher" if (reward.delta or 0) > 0 else "lower"
    return (
        f"{reward.condition} has a {direction} mean reward than {reward.baseline} "
        f"({change(reward.delta, Unit.REWARD)}, 95% interval {limits})"
    )


def _about_run(report: Report, results: Results) -> Iterator[Note]:
    resume = f"`juror {'ablate' if report.parts else 'run'} --resume`"
    for run in filter(None, (report.run, report.against)):
        which = f"Run {run.id}" if report.against else "The run"
        if run.uses_model is False:
            text = (
                f"No model was involved: the agent '{run.agent}' is a script, so these figures "
                "say nothing about how a model uses skills."
            )
            yield Note("no_model", text, warning=True)
        if run.status == RunStatus.UNFINISHED:
            text = f"{which} is unfinished, so its figures may change. {resume} goes on with it."
            yield Note("unfinished", text, warning=True)
        if run.status == RunStatus.OUT_OF_BUDGET:
            text = (
                f"{which} ran out of budget before all its trials were done. {resume} with a "
                "larger --budget goes on with it."
            )
            if report.verdicts and not report.sequential:
                text += " Since this report is a look at the results, the next tests more strictly."
            yield Note("out_of_budget", text, warning=True)


def _about_looks(report: Report, results: Results) -> Iterator[Note]:
    if top_ups := report.top_ups:
        *earlier, now = top_ups.pairs
        text = (
            f"Trials were added after {counted(len(earlier), 'earlier report')} (at "
            f"{', '.join(map(str, earlier))} of {now} pairs). To allow for that, intervals are "
            f"wider and p-values higher: this look tests at {top_ups.alpha:.2g}."
        )
        yield Note("topped_up", text)
    if sequential := report.sequential:
        text = "Intervals and p-values allow for the looks of --until-decided."
        if sequential.stopped:
            why = (
                "a decision was unlikely" if sequential.stopped == Stop.FUTILE else "it was decided"
            )
            done, most = sequential.schedule[sequential.look - 1], sequential.schedule[-1]
            text = f"Stopped early, after {done} of {most} repeats, because {why}. {text}"
            if sequential.stopped == Stop.DECIDED:
                text += " A delta that stops a run early tends to be overstated."
        if report.against:
            text = f"Run {report.run.id if results.run.stopping else report.against.id}: {text}"
        yield Note("stopped_early" if sequential.stopped else "sequential", text)


def _about_siblings(report: Report, results: Results) -> Iterator[Note]:
    if others := [r for r in results.siblings if not report.against or r.id != report.against.id]:
        imported = report.run.origin == "import"
        text = (
            f"This is one of {len(results.siblings) + 1} runs from one "
            f"{'import' if imported else 'study'}. Conditions are compared only within a run, "
            "which has one agent and model. `juror report --run ID` shows the others: "
            f"{some_of([name_run(run) for run in others])}."
        )
        yield Note("split_import" if imported else "study", text, warning=imported)


def name_run(run: Run | RunInfo) -> str:
    names = ", ".join(filter(None, (run.agent, run.model)))
    return f"{run.id} ({names})" if names else run.id


def _about_guessed_baseline(report: Report) -> Iterator[Note]:
    """The order of an import's conditions is often only that of the alphabet."""
    if report.verdicts and not sounds_like_baseline(first := report.verdicts[0].baseline):
        text = f"{first} is the baseline only because it comes first. --baseline chooses another."
        yield Note("guessed_baseline", text, warning=True)


def _about_other_run(report: Report, results: Results, other: Results) -> Iterator[Note]:
    text = (
        "The two runs' trials were not run side by side, so anything else that changed between "
        "the runs is part of each delta."
    )
    yield Note("across_runs", text)
    compared = {name for each in report.verdicts for name in (each.baseline, each.condition)}
    if left := {each.condition for each in report.conditions} - compared:
        text = f"Not compared, for lack of a namesake in run {other.run.id}: {some_of(left)}."
        yield Note("not_compared", text, warning=True)
    digests = {task.task: task.digest for task in other.tasks if task.digest}
    if changed := [
        t.task for t in results.tasks if t.digest and digests.get(t.task, t.digest) != t.digest
    ]:
        text = f"These tasks' files differ between the runs: {some_of(changed)}."
        yield Note("changed_tasks", text, warning=True)
    if len(judges := {trial.judge for trial in results.trials if trial.judge}) > 1:
        text = f"Uptake cannot be compared, since its judges differ: {some_of(judges)}."
        yield Note("different_judges", text, warning=True)


def _about_evals(report: Report, results: Results) -> Iterator[Note]:
    for each in report.loads:
        if not each.loaded:
            text = (
                f"The agent never loaded the skill under {each.condition}, so its text was not "
                "tested. Look at its description."
            )
            yield Note("never_loaded", text, warning=True)
    for condition, offer in results.offers.items():
        for how, what in (("cut", "cut the descriptions of"), ("hidden", "did not list")):
            if names := offer.get(how):
                text = (
                    f"Under {condition}, the agent {what} {counted(len(names), 'skill')}: "
                    f"{', '.join(names)}. Each attempt's agent/first-request.json has the list."
                )
                yield Note(f"skills_{how}", text, warning=True)
    if found := results.improvement:
        yield Note("confirmation", f"This is the confirmation of `juror improve`. {found.sentence}")
    if results.reused:
        taken = "; ".join(
            f"{count} of {condition} from run {run}"
            for (condition, run), count in results.reused.items()
        )
        text = (
            f"Some trials are reused ({taken}). They ran earlier, so any drift in the model is in "
            "the deltas, and their luck is in every run that reuses them."
        )
        yield Note("reused", text, warning=True)


def _about_trials(report: Report, results: Results) -> Iterator[Note]:
    if graders := Counter(
        str(trial.graded_by) for trial in results.trials if trial.graded_by not in (None, BY_CODE)
    ):
        text = (
            f"Rewards are model-graded in {counted(graders.total(), 'trial')}, by "
            f"{some_of(graders)}. Check a few grades in `juror view`."
        )
        yield Note("model_graded", text)
    if results.trials and is_import_without_rewards(results.run, results.trials):
        text = (
            "No trial has a reward, so there are no outcomes. The other figures describe all "
            "trials."
        )
        yield Note("unscored", text, warning=True)
    elif lost := [each for each in report.conditions if each.errors]:
        arms = "; ".join(f"{each.condition}: {_tallies(each.error_kinds)}" for each in lost)
        could = any(verdict.lost.could_change_verdict for verdict in report.verdicts)
        text = f"Errors are left out, never counted as failures ({arms})."
        if unmeasured := [each.condition for each in lost if each.errors == each.trials]:
            text += f" No trial of {some_of(unmeasured)} has a result."
        elif report.verdicts:
            text += f" They could {'change a' if could else 'not have changed any'} verdict."
        if hide := any(verdict.lost.could_hide_reward_loss for verdict in report.verdicts):
            text += " They could hide a loss of reward."
        yield Note("errors", text, warning=could or hide or bool(unmeasured))
    if flagged := [each for each in report.conditions if each.flags]:
        arms = "; ".join(f"{each.condition}: {_tallies(each.flags)}" for each in flagged)
        seen = {flag for each in flagged for flag in each.flags}
        meanings = [f"{flag}: {text}." for flag, text in _FLAG_MEANINGS.items() if flag in seen]
        text = " ".join([f"Flagged trials count, and got no second try ({arms}).", *meanings])
        yield Note("flags", text, warning=bool(seen & {Flag.CHANGED_TOOLS, Flag.TAMPERED}))
    if retried := [each for each in report.conditions if each.retries]:
        arms = "; ".join(f"{each.condition}: {_tallies(each.retry_kinds)}" for each in retried)
        yield Note("retries", f"Attempts that ended in a fault were run again ({arms}).")
    spend = report.spend
    if spend.unpriced_attempts and report.run.uses_model is not False:
        text = (
            f"The cost of {spend.unpriced_attempts:,} of {counted(spend.attempts, 'attempt')} is "
            "unknown, and is left out of every figure."
        )
        yield Note("unknown_cost", text)


def _about_rewards(report: Report, results: Results) -> Iterator[Note]:
    """What a verdict on pass rates cannot see."""
    if any(trial.outcome is None for trial in results.trials):
        text = (
            "There is no pass rate, since rewards lie outside 0 to 1 and the run has no pass mark. "
            "Give one with --pass-mark."
        )
        yield Note("no_pass_mark", text, warning=True)
    for verdict in (each for each in report.verdicts if each.primary):
        rate = report.contrast(verdict.baseline, verdict.condition)
        if report.metric != PASS_RATE:
            p_holm = rate.p_holm if rate and (rate.delta or 0) < 0 else None
            # An eval passes only if it meets every expectation, which mean reward already reflects.
            redundant = results.expectations and report.metric == MEAN_REWARD
            if rate and p_holm is not None and p_holm < ALPHA and not redundant:
                figures = verdict_metric(PASS_RATE).figures(rate)
                text = (
                    f"The verdict rests on {report.verdict_metric.words}, and {verdict.condition} "
                    f"passes less often than {verdict.baseline} ({figures})."
                )
                yield Note("lower_pass_rate", text, warning=True)
            continue
        if rate and rate.baseline_mean == rate.mean == 0:
            text = (
                f"No matched trial of {verdict.condition} or {verdict.baseline} passed, so the "
                "pass rate cannot tell them apart. Check that the tasks can be passed."
            )
            yield Note("no_passes", text, warning=True)
        if reward := reward_shift(report, verdict):
            alike = Decision.BETTER if (reward.delta or 0) > 0 else Decision.WORSE
            if verdict.decision is not alike and not verdict.withheld:
                text = f"The verdict ignores partial credit, and {describe_reward(reward)}."
                yield Note("partial_credit", text, warning=True)


def _about_pairs(report: Report, results: Results) -> Iterator[Note]:
    for verdict in (each for each in report.verdicts if not each.withheld):
        if not verdict.matched:
            text = (
                "Trials that were not matched are compared as two groups on each task, whatever "
                "their order. A task counts for as many pairs as its smaller group has trials."
            )
            yield Note("unpaired", text)
        if alone := _left_out(results, verdict):
            tasks = some_of(set(alone))
            text = (
                f"{verdict.condition} against {verdict.baseline} leaves out "
                f"{counted(len(alone), 'trial')} with no match in the other condition ({tasks})."
            )
            yield Note("unmatched", text, warning=verdict.primary)
        undecided = verdict.primary and verdict.decision is Decision.UNDECIDED
        if undecided and verdict.on_these_tasks is not Decision.UNDECIDED:
            text = (
                f"On these tasks alone, {verdict.condition} against {verdict.baseline} would be "
                f"decided: {verdict.on_these_tasks}. If no other task matters to you, use "
                "--these-tasks."
            )
            yield Note("these_tasks", text)


def _left_out(results: Results, verdict: Verdict) -> list[str]:
    """The task of each trial that has nothing to be compared with."""
    one, other = (
        [
            (t.task, t.repeat if verdict.matched else 0)
            for t in results.trials
            if t.condition == name
        ]
        for name in (verdict.baseline, verdict.condition)
    )
    alone = set(one) ^ set(other)
    return [task for task, repeat in one + other if (task, repeat) in alone]


def _about_uptake(report: Report, results: Results) -> Iterator[Note]:
    judges = {trial.judge for trial in results.trials}
    if HEURISTIC in judges:
        text = (
            "Uptake was counted by a heuristic, not by a judge. `juror analyze --judge MODEL` "
            "asks a model."
        )
        yield Note("heuristic", text, warning=True)
    analysed = [trial for trial in results.trials if trial.analysed]
    if any(trial.judge is None for trial in analysed):
        text = "No judge, so uptake was not measured. `juror analyze --judge MODEL` measures it."
        yield Note("no_judge", text)
    if analysed or any(judges):
        waiting = sum(
            not (t.analysed or t.judge or t.outcome == Outcome.ERROR) for t in results.trials
        )
        if waiting:
            text = f"The analysis lacks {counted(waiting, 'trial')}. `juror analyze` completes it."
            yield Note("unanalysed", text, warning=True)
    if unjudged := sum(_measured([trial for trial in results.trials if trial.judge], "unjudged")):
        text = (
            f"Accesses with no valid verdict from the judge: {unjudged:,.0f}. Their trials are "
            "left out of the uptake figures."
        )
        yield Note("unjudged", text, warning=True)
    if agreement := _measured(results.trials, "judge_agreement"):
        yield Note(
            "judge_agreement", f"The judges' mean agreement is {format_value(fmean(agreement))}."
        )
    none = without_skills([each.condition for each in report.conditions])
    if not report.against and any(
        c.metric in _COUNTS_OF_FILES and c.delta and none not in (c.baseline, c.condition)
        for c in report.contrasts
    ):
        text = (
            "Counts of files and events rise with splitting alone: they show that a layout took "
            "effect, not that it helped. Sections seen and used compare layouts fairly."
        )
        yield Note("counts_favour_splitting", text)


def _about_tasks(report: Report, results: Results) -> Iterator[Note]:
    refusals = [(f"Not run: {task.refusal}", task.task) for task in report.tasks if task.refusal]
    yield from _grouped("refused", refusals, warning=True)
    rejections = [
        (
            ": ".join([f"{each.condition} failed its preservation check", *each.findings[:1]]),
            each.task,
        )
        for each in report.variants
        if each.preserved is False
    ]
    yield from _grouped("rejected_variant", rejections, warning=True)
    yield from _grouped("task", [(note, task.task) for task in report.tasks for note in task.notes])
    remarks = [(note, each.task) for each in report.variants for note in each.notes]
    yield from _grouped("variant", remarks)


def _grouped(
    kind: str, messages: Iterable[tuple[str, str]], *, warning: bool = False
) -> Iterator[Note]:
    """One note for each distinct message, with the tasks that it is about."""
    tasks = defaultdict(set)
    for message, task in messages:
        tasks[message].add(task)
    for message in list(tasks)[:_MESSAGES_SHOWN]:
        yield Note(kind, f"{some_of(tasks[message])}: {message.rstrip('.')}.", warning)
    if rest := list(tasks.values())[_MESSAGES_SHOWN:]:
        text = (
            f"{len(rest):,} more such, on {some_of(set().union(*rest))}. `juror report --json` "
            "has all."
        )
        yield Note(kind, text, warning)


def _tallies(counts: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts.items())


def _measured(trials: Iterable[TrialResult], measure: str) -> list[float]:
    return [value for trial in trials if not math.isnan(value := trial.measure(measure))]
