"""Which figures a study has, what each one plots, and its caption. Every number is a report's."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import cycle

from matplotlib.figure import Figure

from juror.analysis.judge.cases import AccessVerdict
from juror.report.ablation import part_name, verdict_words
from juror.report.metrics import MEAN_REWARD, METRICS, PASS_RATE, PER_PASS, Metric, Unit
from juror.report.model import ConditionSummary, Report, TaskDelta, Verdict
from juror.report.notes import HEURISTIC
from juror.report.numbers import change, counted, format_value
from juror.report.paper import charts
from juror.report.paper.charts import Row, Scale, Segment, Value
from juror.report.paper.sentences import listed, name_comparison
from juror.report.paper.study import Study, StudyRun
from juror.report.verdict_metric import VerdictMetric
from juror.report.verdicts import describe_scope
from juror.stats.effects import Effect
from juror.stats.estimates import Covers

_CONDITION_COLOURS = (charts.SKY, charts.ORANGE, charts.GREEN, charts.PINK, charts.YELLOW)
_KINDS: dict[str, Segment] = {
    AccessVerdict.IMPLEMENTATION: Segment("Implementation", charts.BLUE),
    AccessVerdict.VALIDATION: Segment("Validation", charts.SKY),
    AccessVerdict.CORRECTION: Segment("Correction", charts.GREEN),
    AccessVerdict.DIAGNOSIS: Segment("Diagnosis", charts.YELLOW),
    AccessVerdict.REUSED: Segment("Reused", charts.BLUE, "...."),
    AccessVerdict.ROUTING: Segment("Routing", charts.LIGHT_GREY, "\\\\\\\\"),
    AccessVerdict.MISAPPLIED: Segment("Misapplied", charts.RED, "xxxx"),
    AccessVerdict.UNUSED: Segment("Unused", "white", "////"),
}
_THIRDS = {
    "early_share": Segment("First third", charts.BLUE),
    "middle_share": Segment("Second third", charts.SKY),
    "late_share": Segment("Last third", charts.YELLOW),
}
_UNITS = {Unit.FRACTION: " (%)", Unit.USD: " (US$)", Unit.SECONDS: " (s)"}
_NO_UPTAKE = "no judge counted uptake"
_MEANS = "Each value is a mean of the tasks' means."


@dataclass(frozen=True)
class Drawn:
    #: The words of its file's name.
    name: str
    figure: Figure
    caption: str


@dataclass(frozen=True)
class LeftOut:
    what: str
    why: str


Figures = Iterator[Drawn | LeftOut]


def draw_figures(study: Study) -> Figures:
    """Call it within ``charts.print_style``."""
    if any(run.report.parts for run in study.runs):
        yield from _parts(study)
        why = "nearly every trial of an ablation has a subset of its own"
        yield LeftOut("the figures by condition", why)
        return
    yield from _triggering(study) if study.report.triggers else _outcomes(study)
    yield from _cost(study)
    yield from _effects(study)
    primary = [(run, verdict) for run in study.runs for verdict in run.primary]
    for run, verdict in primary:
        yield from _tasks(run, verdict)
    if study.report.triggers:
        why = "a test of triggering asks only whether the skill is loaded"
        yield LeftOut("uptake and use over time", why)
        return
    yield from _uptake(study)
    yield from _timing(study)
    for run, verdict in primary:
        yield from _uptake_and_outcome(run, verdict)


def _outcomes(study: Study) -> Figures:
    """The mean reward has a panel where it says more than the pass rate does."""
    summaries = [each for run in study.runs for each in run.report.conditions]
    rate = METRICS[PASS_RATE]
    reward = replace(study.report, metric=MEAN_REWARD).verdict_metric.metric
    panels = {}
    if _measured(study, PASS_RATE):
        panels[PASS_RATE] = Scale(_title(rate), rate.unit, (0, 1))
    if any(each.values[MEAN_REWARD] != each.values[PASS_RATE] for each in summaries):
        ranges = [end for run in study.runs for end in run.report.reward_range]
        panels[MEAN_REWARD] = Scale(_title(reward), reward.unit, (min(ranges), max(ranges)))
    if not panels:
        yield LeftOut("outcomes by condition", "no trial has a reward")
        return

    def values(each: ConditionSummary) -> dict[str, Value]:
        passing = _level(each, rate)
        return {
            PASS_RATE: replace(passing, low=each.pass_rate_low, high=each.pass_rate_high),
            MEAN_REWARD: _level(each, reward),
        }

    caption = f"Outcomes by condition. {_MEANS}"
    if PASS_RATE in panels:
        caption += (
            " Lines are 95% intervals of each pass rate alone. Comparisons are made task by task,"
            " so an overlap of these lines does not show that conditions are alike."
        )
    figures = [charts.bars(rows, panels) for rows in charts.pages(_by_condition(study, values))]
    yield from _numbered("outcomes", figures, caption + _unequal_tasks(study))


def _cost(study: Study) -> Figures:
    metrics = [METRICS[name] for name in ("cost_usd", "cost_per_pass", "tokens", "seconds")]
    if not (shown := [each for each in metrics if _measured(study, each.name)]):
        yield LeftOut("cost by condition", "no trial has a cost, a count of tokens or a time")
        return
    if not _measured(study, "cost_usd"):
        yield LeftOut("dollars in the figure of cost", "no trial has a price")
    rows = _by_condition(study, lambda each: {m.name: _level(each, m) for m in shown})
    caption = f"What the agent spent, by condition. {_MEANS}"
    if METRICS["cost_per_pass"] in shown:
        caption += " Cost per pass is the cost per trial over the pass rate."
    panels = {each.name: Scale(_title(each), each.unit) for each in shown}
    figures = [charts.bars(page, panels) for page in charts.pages(rows)]
    yield from _numbered("cost", figures, caption + _unequal_tasks(study))


def _effects(study: Study) -> Figures:
    """With several runs, each comparison is a heading, so that its runs stand together."""
    metric = study.report.verdict_metric
    unit = metric.unit
    groups: dict[str, list[Row]] = {}
    drawn: list[tuple[Verdict, Effect]] = []
    for run in study.runs:
        report = run.report
        for verdict in report.verdicts:
            effect = report.basis_of(verdict)
            mark = Value(None, text="no verdict")
            if effect.delta is not None and not verdict.withheld:
                text = f"{change(effect.delta, unit)}, {verdict.decision}"
                mark = Value(effect.delta, effect.ci_low, effect.ci_high, text)
                drawn.append((verdict, effect))
            band, label = report.band(verdict), run.name or name_comparison(verdict)
            row = Row(label, {report.metric: mark}, hollow=not verdict.primary, band=band)
            groups.setdefault(name_comparison(verdict) if run.name else "", []).append(row)
    if not drawn:
        why = f"no comparison has a difference in {metric.words}"
        yield LeftOut("the forest plots", why if groups else "there is nothing to compare")
        return
    scopes = {
        "tasks like these" if each.covers is Covers.SIMILAR_TASKS else "the tasks that were run"
        for _, each in drawn
    }
    scope = f" for {scopes.pop()}" if len(scopes) == 1 else ""
    caption = (
        f"The difference in {metric.words} between conditions, with 95% intervals{scope} and "
        f"verdicts. {'Lower' if metric.lower_is_better else 'Higher'} is better. The grey band is "
        f"the margin of {metric.share_in_words(study.report.margin)} either way."
    )
    if not all(verdict.primary for verdict, _ in drawn):
        caption += " Hollow marks are secondary comparisons."
    if any(len(run.report.verdicts) > 1 for run in study.runs):
        caption += " Verdicts allow for the number of comparisons, and intervals do not."
    scale = Scale(_change_in(metric.metric), unit)
    figures = [charts.forest(rows, scale) for rows in charts.pages(_under_headings(groups))]
    yield from _numbered("effects", figures, caption)


def _tasks(run: StudyRun, verdict: Verdict) -> Figures:
    metric, overall = run.report.verdict_metric, run.report.basis_of(verdict)
    deltas, title = _deltas(run.report, verdict), run.titled(name_comparison(verdict))
    if not deltas:
        why = f"no task has a difference in {metric.words}"
        yield LeftOut(f"the forest plot of tasks for {title}", why)
        return
    rows = [Row(each.task, {metric.name: _interval(each.effect)}) for each in deltas]
    rows.append(Row("All tasks", {metric.name: _interval(overall)}, heading=True, colour="black"))
    caption = (
        f"The difference in {metric.words} of {title} on each of {counted(len(deltas), 'task')}, "
        "the largest gain first. Each line is a 95% interval for that task alone, with no "
        "correction for the number of tasks. The diamond is their mean, with its interval for "
        f"{describe_scope(overall.covers, overall.tasks)}."
    )
    if not metric.bounds:
        caption += " A line that reaches the plot's edge is cut there."
    scale = _task_scale(metric, deltas)
    yield from _numbered(f"tasks {title}", charts.dense_forests(rows, scale), caption)


def _uptake(study: Study) -> Figures:
    summaries = [each for run in study.runs for each in run.report.conditions]
    found = {kind for each in summaries for kind, n in (each.access_verdicts or {}).items() if n}
    if not found:
        judged = _measured(study, "uptake_events")
        yield LeftOut("uptake by kind", "no access was judged" if judged else _NO_UPTAKE)
        return

    def values(each: ConditionSummary) -> dict[str, Value]:
        counts = each.access_verdicts
        return {} if counts is None else {kind: Value(counts.get(kind, 0)) for kind in _KINDS}

    segments = {kind: segment for kind, segment in _KINDS.items() if kind in found}
    uptake = [each.label.lower() for kind, each in segments.items() if AccessVerdict(kind).taken_up]
    caption = f"Accesses to a skill's files, by what the agent did with their content. {_MEANS}"
    if uptake:
        caption += f" Those marked {listed(uptake)} are uptake."
    if AccessVerdict.ROUTING in found:
        caption += " A routing access only led to another file."
    caption += " Counts rise with splitting a skill alone." + _who_judged(study.runs)
    scale = Scale(f"Judged accesses per trial{_heuristic(study.runs)}", Unit.COUNT)
    pages = charts.pages(_by_condition(study, values))
    yield from _numbered(
        "uptake", [charts.stacked_bars(p, segments, scale) for p in pages], caption
    )


def _timing(study: Study) -> Figures:
    if not _measured(study, "early_share"):
        read = _measured(study, "resources_touched")
        why = "no step accessed a skill" if read else "no trajectory was analysed"
        yield LeftOut("use over time", why)
        return
    rows = _by_condition(
        study,
        lambda each: {name: Value(each.values[name]) for name in _THIRDS},
        only=lambda each: each.values["early_share"] is not None,
    )
    caption = (
        "When skills were used: of the steps that accessed a skill, the share in each third of "
        f"the trajectory. {_MEANS} Trials and conditions with no such step are left out."
    )
    scale = Scale("Share of the steps that accessed a skill (%)", Unit.FRACTION, (0, 1.002))
    figures = [charts.stacked_bars(page, _THIRDS, scale) for page in charts.pages(rows)]
    yield from _numbered("timing", figures, caption)


def _uptake_and_outcome(run: StudyRun, verdict: Verdict) -> Figures:
    what, title = "uptake against outcome", run.titled(name_comparison(verdict))
    points = [
        (each.uptake_delta, each.metric_delta)
        for each in _deltas(run.report, verdict)
        if each.uptake_delta is not None and each.metric_delta is not None
    ]
    if not run.report.judges:
        yield LeftOut(what, _NO_UPTAKE)
    elif run.has_note("different_judges"):
        yield LeftOut(what, "the two runs have different judges")
    elif not points:
        yield LeftOut(f"{what} for {title}", "no task has both differences")
    else:
        metric = run.report.verdict_metric
        caption = (
            f"The difference in uptake against that in {metric.words}, for {title}, on "
            f"{counted(len(points), 'task')}. Tasks that coincide are one larger mark. "
            "Counts of uptake rise with splitting a skill alone, and a relation here "
            f"would not show a cause.{_who_judged([run])}"
        )
        across = Scale(f"Difference in uptake events per trial{_heuristic([run])}", Unit.COUNT)
        up = _task_scale(metric, _deltas(run.report, verdict))
        yield Drawn(f"uptake outcome {title}", charts.scatter(points, across, up), caption)


def _triggering(study: Study) -> Figures:
    def rate(value: float | None, limits: tuple[float, float] | None) -> Value:
        return Value(value, limits[0], limits[1], format_value(value)) if limits else Value(None)

    colours = _colours(study)
    groups = {
        run.name: [
            Row(
                each.condition,
                {
                    "recall": rate(each.recall, each.recall_interval),
                    "false": rate(each.false_trigger_rate, each.false_trigger_interval),
                },
                colour=colours[each.condition],
            )
            for each in run.report.triggers
        ]
        for run in study.runs
    }
    rows, panels = _under_headings(groups), {}
    for name, title in (("recall", "Recall"), ("false", "False triggers")):
        if any(row.values[name].value is not None for row in rows if row.values):
            panels[name] = Scale(f"{title} (%)", Unit.FRACTION, (0, 1))
        else:
            yield LeftOut(title.lower(), "no such query has a result")
    caption = (
        "How often the agent loaded the skill on queries that should trigger it (recall) and on "
        "those that should not (false triggers). Each value is a mean of the queries' rates, and "
        "lines are 95% intervals."
    )
    if panels:
        figures = [charts.bars(page, panels) for page in charts.pages(rows)]
        yield from _numbered("triggering", figures, caption)


def _parts(study: Study) -> Figures:
    """A figure for each skill."""
    for run in study.runs:
        for skill in dict.fromkeys(part.skill for part in run.report.parts):
            parts, title = [p for p in run.report.parts if p.skill == skill], run.titled(skill)
            if all(part.effect is None for part in parts):
                yield LeftOut(f"the parts of {title}", "none has an estimate yet")
                continue
            rows = [
                Row(
                    part_name(part),
                    {"effect": Value(part.effect, part.ci_low, part.ci_high, verdict_words(part))},
                )
                for part in parts
            ]
            caption = (
                f"The reward that keeping each part of {title} adds on these tasks, with 95% "
                "intervals and verdicts."
            )
            scale = Scale("Effect on reward\n(points)", Unit.FRACTION)
            figures = [charts.forest(page, scale) for page in charts.pages(rows)]
            yield from _numbered(f"parts {title}", figures, caption)


def _numbered(name: str, figures: list[Figure], caption: str) -> Figures:
    for number, figure in enumerate(figures, 1):
        page = f" Page {number} of {len(figures)}." if len(figures) > 1 else ""
        yield Drawn(name, figure, caption + page)


def _unequal_tasks(study: Study) -> str:
    """Then the higher bar can belong to the condition that is worse on the shared tasks."""
    for report in (run.report for run in study.runs):
        with_results = (
            sum(each.trials > each.errors for each in task.conditions) for task in report.tasks
        )
        if any(0 < count < len(report.conditions) for count in with_results):
            return " The conditions do not all have the same tasks, so do not compare their bars."
    return ""


def _by_condition(
    study: Study,
    values: Callable[[ConditionSummary], Mapping[str, Value]],
    only: Callable[[ConditionSummary], bool] = lambda each: True,
) -> list[Row]:
    colours = _colours(study)
    return _under_headings(
        {
            run.name: [
                Row(each.condition, values(each), colour=colours[each.condition])
                for each in filter(only, run.report.conditions)
            ]
            for run in study.runs
        }
    )


def _under_headings(groups: Mapping[str, list[Row]]) -> list[Row]:
    rows: list[Row] = []
    for heading, members in groups.items():
        rows += [Row(heading, heading=True), *members] if heading and members else members
    return rows


def _colours(study: Study) -> dict[str, str]:
    names = dict.fromkeys(each.condition for run in study.runs for each in run.report.conditions)
    return dict(zip(names, cycle(_CONDITION_COLOURS)))


def _measured(study: Study, metric: str) -> bool:
    return any(
        each.values[metric] is not None for run in study.runs for each in run.report.conditions
    )


def _deltas(report: Report, verdict: Verdict) -> list[TaskDelta]:
    return [each for each in report.by_task(verdict) if each.metric_delta is not None]


def _task_scale(metric: VerdictMetric, deltas: list[TaskDelta]) -> Scale:
    """It spans every possible delta of a score, or twice those that were seen of an amount."""
    if metric.span:
        reach = 1.08 * metric.span
    else:
        reach = 2 * max(abs(each.metric_delta or 0) for each in deltas) or 1
    return Scale(_change_in(metric.metric), metric.unit, (-reach, reach))


def _level(summary: ConditionSummary, metric: Metric) -> Value:
    value = summary.values[metric.name]
    if value is None:
        no_pass = metric.name in PER_PASS and summary.values[PASS_RATE] == 0
        return Value(None, text="no pass" if no_pass else "")
    return Value(value, text=format_value(value, metric.unit))


def _interval(effect: Effect) -> Value:
    return Value(effect.delta, effect.ci_low, effect.ci_high)


def _title(metric: Metric) -> str:
    return metric.label.removeprefix("The ").capitalize() + _UNITS.get(metric.unit, "")


def _change_in(metric: Metric) -> str:
    words = metric.label.lower().removeprefix("the share of ")
    unit = " (points)" if metric.unit is Unit.FRACTION else _UNITS.get(metric.unit, "")
    return f"Difference in\n{words}{unit}"


def _heuristic(runs: list[StudyRun]) -> str:
    return " (heuristic)" if any(HEURISTIC in run.report.judges for run in runs) else ""


def _who_judged(runs: list[StudyRun]) -> str:
    judges = {judge for run in runs for judge in run.report.judges}
    text = " Uptake is a heuristic's guess, not a judge's verdict." if _heuristic(runs) else ""
    return text + (" The runs have different judges." if len(judges) > 1 else "")
