"""What the reader of a paper must know. A report's notes speak to its user, and may hold paths."""

import re
from collections.abc import Iterator, Mapping

from juror.report.comparisons import Comparison, choose_comparisons
from juror.report.confounds import Side, find_confound
from juror.report.metrics import PASS_RATE
from juror.report.notes import HEURISTIC
from juror.report.numbers import counted
from juror.report.paper.sentences import listed, name_comparison, of_each_run
from juror.report.paper.study import Study, StudyRun
from juror.report.verdict_metric import verdict_metric
from juror.settings import Settings
from juror.stats.stopping import Stop
from juror.store.tables.runs import RunStatus

#: The kinds of note whose own text suits a paper.
_QUOTED = {
    *("across_runs", "changed_tasks", "counts_favour_splitting", "judge_agreement"),
    *("lower_pass_rate", "not_compared", "partial_credit", "reused", "topped_up"),
    *("unjudged", "unpaired"),
}
#: What the paper says in place of a note of another kind.
_REWORDED = {
    "unscored": "No trial has a reward, so there are no outcomes.",
    "no_pass_mark": "There is no pass rate, since no pass mark was set for these rewards.",
    "no_passes": "In a primary comparison no trial passed, so pass rates cannot tell it apart.",
    "never_loaded": "Under some condition the agent never loaded the skill.",
    "skills_cut": "The agent cut the descriptions of some skills in its list.",
    "skills_hidden": "The agent did not list some of the installed skills.",
    "unanalysed": "Some trials' trajectories were not analysed.",
    "unmatched": "A comparison leaves out trials that have no counterpart in its other condition.",
    "different_judges": "The two runs have different judges, so their uptake cannot be compared.",
    "rejected_variant": "Some variants failed the preservation check, and were not run.",
    HEURISTIC: (
        "The heuristic for uptake does no better than chance on juror's model-labelled cases, so "
        "the figures of uptake are not evidence."
    ),
}
_SCRIPTED = "scripted"
#: By a run's status, and for one whose agent is a script.
_ABOUT_RUN: Mapping[str, str] = {
    _SCRIPTED: (
        "No model was involved: the agent is a script, so these results say nothing about how a "
        "model uses skills."
    ),
    RunStatus.UNFINISHED: "The run is unfinished, so these results may change.",
    RunStatus.OUT_OF_BUDGET: "The budget ran out before all planned trials were done.",
}
#: These go into every caption too, since a figure or a table is often seen without the text.
_IN_CAPTIONS: Mapping[str, str] = {
    _SCRIPTED: "The agent is a script, with no model.",
    RunStatus.UNFINISHED: "The run is unfinished.",
    RunStatus.OUT_OF_BUDGET: "The budget ended the run early.",
}


def write_caveats(study: Study) -> str:
    writers = (_from_notes, _about_verdicts, _about_selection)
    sentences = [text for write in writers for text in of_each_run(study, write)]
    sentences += of_each_run(study, lambda each: _later_choices(study, each))
    return " ".join([*sentences, *_about_study(study)])


def caption_caveats(study: Study) -> str:
    return " ".join(of_each_run(study, lambda each: _about_runs(each, _IN_CAPTIONS)))


def _about_runs(each: StudyRun, texts: Mapping[str, str]) -> Iterator[str]:
    """With ``--against``, what holds for only one of the two runs names it."""
    runs = list(filter(None, (each.report.run, each.report.against)))
    for state, text in texts.items():
        found = [r for r in runs if state in (r.status, r.uses_model is False and _SCRIPTED)]
        if len(found) == len(runs):
            yield text
        elif found:
            yield f"In run {found[0].id}: {text[0].lower()}{text[1:]}"


def _from_notes(each: StudyRun) -> Iterator[str]:
    yield from _about_runs(each, _ABOUT_RUN)
    for note in each.report.notes:
        if note.kind in _QUOTED:
            yield note.text
        elif note.kind in _REWORDED:
            yield _REWORDED[note.kind]
    if refused := sum(task.refusal is not None for task in each.report.tasks):
        yield f"{counted(refused, 'further task')} could not be run."


def _about_verdicts(each: StudyRun) -> Iterator[str]:
    report = each.report
    for verdict in report.verdicts:
        name = name_comparison(verdict)
        if verdict.withheld and not each.has_note("no_pass_mark"):
            # Its names may be private, and its advice is for the user.
            reason = re.sub(r" \(.*\)|\. .*", "", verdict.withheld)
            yield f"There is no verdict on {name}: {reason}."
        elif verdict.lost.could_change_verdict:
            yield f"The trials that lack a result could change the verdict on {name}."
    if report.sequential and report.sequential.stopped == Stop.DECIDED:
        yield "A difference that stops a run early tends to be overstated."
    if report.parts:
        yield "A part that these tasks do not need may be vital to others."
    if each.run.origin == "import":
        yield (
            "juror did not run these trials, and the analysis assumes that their number did not "
            "depend on their results."
        )


def _about_selection(each: StudyRun) -> Iterator[str]:
    """``improve`` and ``ablate --out`` run their stages with no judge of uptake."""
    if found := each.results.improvement:
        tasks = "tasks held out from" if found.held_out else "the same tasks as"
        yield (
            "This run confirms the one candidate that an earlier search chose. It has fresh "
            f"trials of {tasks} that search, and none of the search's trials count here."
        )
    elif each.stored("judge_uptake") is False and each.stored("these_tasks"):
        if each.run.conditions == ["source", "lean"]:
            yield (
                "The lean skill lacks the parts that an earlier ablation on the same tasks found "
                "dispensable or harmful. These are fresh trials."
            )
        elif not each.report.parts:
            yield (
                "This run is one stage of a search for a better skill, and not its finished "
                "confirmation. The lead of a candidate that is picked from it is overstated."
            )


def _later_choices(study: Study, each: StudyRun) -> Iterator[str]:
    """A choice that was made with the results in view is weaker than one made before."""
    report = each.report
    if each.run.origin != "run" or not each.primary:
        return

    def compared(baseline: str | None) -> set[Comparison]:
        if study.against:
            return set()
        return {c for c in choose_comparisons(each.run.conditions, baseline) if c.primary}

    first = each.run.first_settings | each.run.stopping
    margin = first.get("margin") or Settings.model_fields["margin"].default
    changed = {
        "metric": verdict_metric(first.get("metric") or PASS_RATE).name != report.metric,
        "margin": margin != report.margin,
        "baseline": compared(study.baseline) != compared(first.get("baseline")),
        "scope of the intervals": study.these_tasks != bool(first.get("these_tasks")),
    }
    if names := [name for name, differs in changed.items() if differs]:
        verb = "were" if len(names) > 1 else "was"
        yield f"The {listed(names)} {verb} chosen after the trials had run."


def _about_study(study: Study) -> Iterator[str]:
    spends = [each.report.spend for each in study.runs]
    unpriced, attempts = sum(s.unpriced_attempts for s in spends), sum(s.attempts for s in spends)
    if 0 < unpriced < attempts:
        yield f"Costs leave out {unpriced:,} of {attempts:,} attempts, whose cost is unknown."
    if other := study.against:
        for verdict in study.runs[0].primary:
            theirs = Side(other, verdict.baseline.removesuffix(f"@{other.run.id}"))
            if find_confound(theirs, Side(study.runs[0].results, verdict.condition)):
                yield f"Under {verdict.condition}, this compares agents or models, not skills."
    if left := len(study.without_baseline):
        yield f"We left out {counted(left, 'run')} without the baseline condition."
