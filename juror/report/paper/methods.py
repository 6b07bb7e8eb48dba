"""The paragraph of methods, from what was stored. It says nothing that the store cannot show."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from juror import __version__
from juror.outcomes import BY_CODE
from juror.report.notes import HEURISTIC
from juror.report.numbers import counted, points
from juror.report.paper.sentences import listed, name_comparison, of_each_run
from juror.report.paper.study import Study, StudyRun, last_part, public_name
from juror.stats.ablation import BATCH, FALSE_DISCOVERIES
from juror.stats.estimates import ALPHA, Covers
from juror.stats.stopping import Stop
from juror.store.tables.runs import Run

_CONDITIONS = {
    "none": "no skills",
    "source": "the skills as their authors wrote them",
    "flat": "each skill with all its prose in SKILL.md",
    "pd": "progressive disclosure: a main procedure in SKILL.md, which links to references",
    "placebo": "each skill's frontmatter, with neutral text in place of its content",
}
_CUSTOM = "a custom version of the skills"
_EVALS_FILE = re.compile(r"([^/]+)/evals/[^/]+\.(?:json|ya?ml)$")
_SANDBOXES = {
    "docker": "a fresh Docker container",
    "kubernetes": "a fresh Kubernetes pod",
    "local": "a fresh folder with no isolation",
}


def write_methods(study: Study) -> str:
    sentences = [
        *_scope(study),
        *of_each_run(study, _conditions),
        *of_each_run(study, _design),
        *of_each_run(study, _scoring),
        *_errors(study),
        *of_each_run(study, _uptake),
        *of_each_run(study, _ablation if study.report.parts else _estimates),
        *of_each_run(study, _verdicts),
        *_across_runs(study),
        *of_each_run(study, _stopping),
    ]
    return " ".join(sentences)


def _scope(study: Study) -> Iterator[str]:
    runs, reports = [each.run for each in study.runs], [each.report for each in study.runs]
    trials = counted(sum(c.trials for each in reports for c in each.conditions), "trial")
    names = {task.task for each in reports for task in each.tasks if task.conditions}
    tasks = counted(len(names), "task")
    if study.report.triggers:
        tasks = "1 query" if len(names) == 1 else f"{len(names):,} queries"
    suites = listed(_suite(each.run) for each in study.all_results)
    if all(each.run.origin == "run" for each in study.all_results):
        versions = listed(each.run.juror_version for each in study.all_results)
        later = "" if versions == __version__ else f", and analysed them with juror {__version__}"
        yield f"We ran {trials} of {tasks} from {suites} with juror {versions}{later}."
    else:
        yield f"We analysed {trials} of {tasks} from {suites} with juror {__version__}."
    if len(runs) > 1:
        yield (
            f"The study has {len(runs)} runs, and conditions are compared only within a run. "
            f"They used {_agents(runs)}."
        )
    else:
        yield f"The run used {_agents(runs)}."
    if study.against:
        other = study.against.run
        yield (
            f"Each condition is compared with its counterpart in run {other.id}, which used "
            f"{_agents([other])}."
        )


def _suite(run: Run) -> str:
    if run.origin == "import":
        return f"imported results ({last_part(run.suite)})"
    if run.suite == "examples":
        return "juror's bundled examples"
    if evals := _EVALS_FILE.search(run.suite):
        return f"the evals of {evals[1]}"
    commit = f" (commit {run.suite_commit[:12]})" if run.suite_commit else ""
    return last_part(run.suite) + commit


def _agents(runs: Iterable[Run]) -> str:
    """Such as ``the agent codex (version 1.2) with gpt-5 and gpt-5-mini``."""
    models: dict[str, list[str]] = {}
    for run in runs:
        agent = f"the agent {public_name(run.agent)}" if run.agent else "an unnamed agent"
        if run.agent_version and run.agent_version != "unknown":
            agent += f" (version {public_name(run.agent_version.rpartition('==')[2])})"
        model = public_name(run.model) if run.model else "an unnamed model"
        if effort := run.settings.get("reasoning_effort"):
            model += f" at {effort} reasoning effort"
        models.setdefault(agent, []).append("no model" if run.uses_model is False else model)
    return "; ".join(f"{agent} with {listed(names)}" for agent, names in models.items())


def _conditions(each: StudyRun) -> Iterator[str]:
    if each.report.parts or not (names := each.run.conditions):
        return
    built = each.run.origin == "run"
    shown = sorted(names)
    if built:
        own = {spec.partition("=")[0] for spec in each.stored("conditions") or () if "=" in spec}
        shown = [f"{n} ({_CUSTOM if n in own else _CONDITIONS.get(n, _CUSTOM)})" for n in names]
    yield f"The {'conditions were' if len(names) > 1 else 'one condition was'} {listed(shown)}."
    if built and (layouts := [name for name in ("flat", "pd") if name in names]):
        rewriter = each.stored("rewriter")
        how = f"with the model {public_name(rewriter)}" if rewriter else "by rule"
        text = f"juror built {listed(layouts)} from the authors' text {how}"
        checks = [v.preserved for v in each.report.variants if v.condition in layouts]
        if checks and None not in checks:
            text += ", and ran only variants that passed its check that the content is preserved"
        yield f"{text}."
        if each.stored("preset") == "paper":
            yield "A task's skills were merged into one, and flat held the helpers' code as text."


def _design(each: StudyRun) -> Iterator[str]:
    run = each.run
    if run.origin == "import":
        if any(verdict.matched for verdict in each.report.verdicts):
            yield "Trials of the same task and repeat are compared as matched pairs."
        return
    if run.sandbox in _SANDBOXES:
        yield f"Each trial ran in {_SANDBOXES[run.sandbox]}."
    if each.report.parts or not run.repeats:
        return
    most = "up to " if run.stopping else ""
    planned = run.first_settings.get("trials", run.repeats)
    # Where trials were reused and then added to, the first plan was another run's.
    opening = "The run had" if each.report.top_ups and planned == run.repeats else "We planned"
    text = f"{opening} {most}{counted(planned, 'repeat')} of each task under each condition"
    if planned < run.repeats:
        text += f", and extended the run to {run.repeats:,}"
        text += " after seeing its results" if run.looks else ""
    yield f"{text}."
    if len(run.conditions) > 1:
        seed = "" if each.stored("seed") is None else f" (seed {each.stored('seed')})"
        fresh = "that were not reused " if each.results.reused else ""
        yield (
            "The trials of one task and repeat form a matched set, whose conditions "
            f"{fresh}started in a random order{seed}."
        )


def _scoring(each: StudyRun) -> Iterator[str]:
    report = each.report
    if each.has_note("unscored"):
        return
    if report.triggers:
        yield (
            "A trial passed if the agent loaded the skill on a query that should trigger it, or "
            "did not on one that should not. Recall and false triggers are means of the queries' "
            "rates, and a pass rate joins the two kinds of query."
        )
        if not each.stored("subscription"):
            yield "A trial ended as soon as the skill was loaded."
        return
    graders = {trial.graded_by for trial in each.results.trials if trial.reward is not None}
    models = sorted(public_name(name) for name in graders if name and name != BY_CODE)
    if report.expectations:
        by = listed(["code"] * (BY_CODE in graders) + [f"the model {name}" for name in models])
        yield f"A trial's reward is the share of its expectations that were met, as graded by {by}."
    elif each.run.origin == "import":
        yield "Rewards are those of the imported results."
    elif graders:
        by = listed(
            ["each task's own verifier"] * (None in graders)
            + ["code"] * (BY_CODE in graders)
            + [f"the model {name}" for name in models]
        )
        named = f" (the one named {name})" if (name := each.stored("reward")) else ""
        yield f"Rewards{named} were given by {by}."
    if (mark := report.run.pass_mark) is not None:
        yield f"A trial passed with a reward of at least {mark:g}."


def _errors(study: Study) -> Iterator[str]:
    scored = [run.report for run in study.runs if not run.has_note("unscored")]
    conditions = [each for report in scored for each in report.conditions]
    errors: Counter[str] = Counter()
    for each in conditions:
        errors[each.condition] += each.errors
    if errors.total():
        where = ", ".join(f"{count:,} under {name}" for name, count in errors.items())
        pairs = any(verdict.matched for report in scored for verdict in report.verdicts)
        yield (
            f"We left out {counted(errors.total(), 'trial')} that ended in an error ({where})"
            f"{', and their pairs from the comparisons' if pairs else ''}; an error never counts "
            "as a failure."
        )
    elif any(each.trials for each in conditions):
        yield "No trial ended in an error."
    if retries := sum(each.retries for each in conditions):
        yield f"After a fault, {counted(retries, 'attempt')} had to be run again."
    if flags := sum((Counter(each.flags) for each in conditions), Counter[str]()):
        kinds = ", ".join(f"{n:,} {flag.replace('_', ' ')}" for flag, n in flags.most_common())
        yield f"Trials flagged for the agent's own conduct count as they ended ({kinds})."


def _uptake(each: StudyRun) -> Iterator[str]:
    if any(
        condition.values["resources_touched"] is not None for condition in each.report.conditions
    ):
        yield "Accesses to the skills' files were detected by code."
    for judge in each.report.judges:
        if judge == HEURISTIC:
            yield (
                "Uptake, whether the agent used what it accessed, was guessed by a heuristic: a "
                "file counts if it ran, or if its terms turn up in a later step."
            )
            continue
        names = [public_name(name) for name in judge.split("+")]
        who = f"a majority of {listed(names)}" if len(names) > 1 else names[0]
        if judge == each.run.model:
            who = "the agent's own model"
        yield (
            f"Uptake, whether the agent used what it accessed, was judged by {who}, without being "
            "told the condition or the reward. A verdict of use had to quote a later step."
        )


def _estimates(each: StudyRun) -> Iterator[str]:
    report = each.report
    if report.conditions:
        yield "A condition's value is the mean of its tasks' means."
    effects = [report.basis_of(v) for v in report.verdicts]
    covers = {effect.covers for effect in effects if effect.pairs}
    if not covers:
        return
    yield "A difference between conditions is the mean of the tasks' differences."
    widened = "widened for ties and skew"
    if Covers.SIMILAR_TASKS in covers:
        which = "Where there are enough tasks, its" if len(covers) > 1 else "Its"
        yield (
            f"{which} 95% interval treats the tasks as a sample, and so is about tasks like "
            f"these; it is Student's t interval over tasks, {widened}."
        )
    if Covers.THESE_TASKS in covers:
        which = "Elsewhere its" if len(covers) > 1 else "Its"
        yield (
            f"{which} 95% interval is about the tasks that were run alone; it is Tango's score "
            f"interval for results that are all 0 or 1, and otherwise Student's t, {widened}."
        )


def _verdicts(each: StudyRun) -> Iterator[str]:
    report, metric = each.report, each.report.verdict_metric
    if not each.primary:
        return
    names = listed(map(name_comparison, each.primary))
    several = len(each.primary) > 1
    yield (
        f"The primary comparison{'s were' if several else ' was'} {names}, on {metric.words}"
        f"{', where lower is better' if metric.lower_is_better else ''}."
    )
    margin = metric.share_in_words(report.margin)
    yield (
        f"A condition is called better or worse if a two-sided p is below {ALPHA:g}, otherwise "
        f"equivalent if the interval lies within {margin} either way, and otherwise undecided."
    )
    families = ["the primary comparisons among themselves"] * several
    families += ["secondary comparisons among all comparisons"] * any(
        not v.primary for v in report.verdicts
    )
    if families:
        yield f"Holm's method corrects the p-values of {', and of '.join(families)}."
    yield "Nothing is corrected across metrics, tasks or groups of tasks."


def _ablation(each: StudyRun) -> Iterator[str]:
    yield (
        f"Each trial kept a random subset of {counted(len(each.report.parts), 'part')} of the "
        f"skills, with known chances that were updated after every {BATCH} trials."
    )
    yield (
        "A part's effect is the mean reward that keeping it adds, estimated from those chances, "
        "with a normal 95% interval that is about these tasks alone."
    )
    if each.stored("pass_mark") is not None:
        yield "For that estimate, a pass counts as 1 and a failure as 0."
    yield (
        "Parts are called needed or harmful by the Benjamini-Hochberg rule at a false discovery "
        f"rate of {FALSE_DISCOVERIES:.0%}, and dispensable only if their interval lies below "
        f"{points(each.stored('margin') or each.report.margin)}."
    )


def _across_runs(study: Study) -> Iterator[str]:
    if study.report.study and study.report.study.differences:
        yield (
            "A run's verdicts are not corrected for the number of runs. "
            "Differences between the runs' effects were tested on the tasks that they share, with "
            "Holm's correction over all such tests."
        )


def _stopping(each: StudyRun) -> Iterator[str]:
    report = each.report
    if rule := report.sequential:
        stopping = each.run.stopping
        whose = "The run" if stopping else "The other run"
        shape = f" (parameter {stopping['shape']:g})" if "shape" in stopping else ""
        yield (
            f"{whose} could stop after repeat {listed(map(str, rule.schedule), 'or')}, "
            "once each primary comparison was decided or unlikely ever to be, under a "
            f"Wang-Tsiatis boundary{shape} that spends {ALPHA:.0%} over those looks."
        )
        if rule.stopped:
            why = "a decision was unlikely" if rule.stopped == Stop.FUTILE else "it was decided"
            yield f"It stopped after repeat {rule.schedule[rule.look - 1]}, because {why}."
        yield (
            "Intervals and p-values allow for the looks: "
            f"look {rule.look} tests at a level of {rule.alpha:.2g}."
        )
    elif each.run.origin == "run" and not report.top_ups:
        yield "No stopping rule was used."
