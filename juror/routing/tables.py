"""Routing results as tables of text, which the terminal and Markdown both show."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from juror.report.numbers import MISSING, counted, p_text
from juror.report.table import Table
from juror.routing.analysis import confusions, slices
from juror.routing.comparison import RouterComparison
from juror.routing.evaluation import Evaluation
from juror.routing.library import some
from juror.routing.metrics import Routed, RoutingMetrics
from juror.stats.estimates import ENOUGH_TASKS

_TITLES = {
    "hit_at_1": "Hit@1",
    "recall_at_k": "Recall@{k}",
    "mrr": "MRR",
    "ndcg_at_k": "NDCG@{k}",
    "negative_hit_rate": "Negative Hit Rate@{k}",
}


def metric_title(metric: str, top_k: int) -> str:
    return _TITLES[metric].format(k=top_k)


def figure(value: float | None, form: str = ".3f") -> str:
    return MISSING if value is None else format(value, form)


def describe(evaluation: Evaluation) -> str:
    split = "" if evaluation.split == "all" else f" ({evaluation.split} split)"
    return (
        f"{counted(len(evaluation.results), 'task')} of {evaluation.benchmark}{split}, "
        f"among {counted(evaluation.skills, 'skill')}"
    )


def evaluation_tables(
    evaluations: Sequence[Evaluation],
    comparisons: Sequence[RouterComparison],
    most: int | None = None,
) -> list[Table]:
    """Every router's metrics and differences, then the failures of the last."""
    last = evaluations[-1]
    details = [*map(diffs_table, comparisons)]
    details += [confusions_table(last), slices_table(last), failures_table(last)]
    runs = with_baselines(evaluations, comparisons)
    same = [each for each in runs if each.benchmark_digest == last.benchmark_digest]
    tables = [metrics_table(same), *map(comparison_table, comparisons)]
    return [table for table in (*tables, *(cut(each, most) for each in details)) if table.rows]


def with_baselines(
    evaluations: Sequence[Evaluation], comparisons: Sequence[RouterComparison]
) -> list[Evaluation]:
    """Each run once."""
    runs = [*(each.baseline for each in comparisons), *evaluations]
    return [*{each.id: each for each in runs}.values()]


def cut(table: Table, most: int | None) -> Table:
    if most is None or len(table.rows) <= most:
        return table
    rest = f"{counted(len(table.rows) - most, 'more row')} with --full."
    return replace(table, rows=table.rows[:most], caption=f"{table.caption} {rest}".strip())


def metrics_table(evaluations: Sequence[Evaluation]) -> Table:
    """For evaluations of the same tasks."""
    first, names = evaluations[0].metrics, [each.router.name for each in evaluations]
    titles = [metric_title(metric, first.top_k) for metric in _TITLES]
    rows = [
        [
            each.router.name + f" ({each.id})" * (names.count(each.router.name) > 1),
            *(figure(getattr(each.metrics, metric)) for metric in list(_TITLES)[:-1]),
            _negative_hits(each.metrics),
            f"{each.metrics.abstentions}/{each.metrics.tasks}",
            figure(each.metrics.latency_p50_ms, ".1f"),
            figure(each.metrics.latency_p95_ms, ".1f"),
        ]
        for each in evaluations
    ]
    header = ["router", *titles, "abstained", "p50 ms", "p95 ms"]
    return Table("Metrics", header, rows, " ".join(_denominators(evaluations)))


def comparison_table(comparison: RouterComparison) -> Table:
    effects = {metric: each for metric, each in comparison.effects.items() if each.tasks}
    rows = [
        [
            metric_title(metric, comparison.candidate.top_k),
            figure(each.delta, "+.3f"),
            MISSING if each.ci_low is None else f"{each.ci_low:+.3f} to {each.ci_high:+.3f}",
            p_text(each.p_value),
            *map(str, (each.tasks, each.wins, each.ties, each.losses)),
        ]
        for metric, each in effects.items()
    ]
    header = ["metric", "difference", "95% interval", "p", "tasks", "higher", "same", "lower"]
    caption = "Paired by task; not corrected for the number of comparisons."
    if any(each.tasks < ENOUGH_TASKS for each in effects.values()):
        caption += f" Fewer than {ENOUGH_TASKS} tasks say little about other tasks."
    return Table(_versus(comparison), header, rows, caption)


def diffs_table(comparison: RouterComparison) -> Table:
    rows = [
        [
            diff.task,
            diff.change,
            " -> ".join(
                dict.fromkeys((*(diff.before or ["none"])[:1], *(diff.after or ["none"])[:1]))
            ),
            _signed(diff.gained_gold, diff.lost_gold),
            _signed(diff.new_negatives, diff.dropped_negatives),
        ]
        for diff in comparison.diffs
        if diff.change != "neutral"
    ]
    neutral = len(comparison.diffs) - len(rows)
    caption = f"{counted(neutral, 'other route')} changed to no effect." if neutral else ""
    header = ["task", "change", "first choice", "gold", "negatives"]
    return Table(
        f"Route diffs: {_versus(comparison)}", header, rows, caption, text_columns=len(header)
    )


def confusions_table(evaluation: Evaluation) -> Table:
    rows = [
        [each.gold, each.chosen + " (negative)" * each.negative, f"{len(each.tasks)}/{each.out_of}"]
        for each in confusions(evaluation)
    ]
    header = ["gold skill", "ranked above it", "tasks"]
    return Table(f"Most confused: {evaluation.router.name}", header, rows, text_columns=2)


def slices_table(evaluation: Evaluation) -> Table:
    rows = [
        [
            f"{each.facet}: {each.value}",
            f"{each.failed}/{each.metrics.tasks}",
            figure(each.metrics.recall_at_k),
            figure(each.metrics.ndcg_at_k),
            _negative_hits(each.metrics),
        ]
        for each in sorted(slices(evaluation), key=lambda s: (s.facet != "split", -s.failed))
    ]
    shown = ("recall_at_k", "ndcg_at_k", "negative_hit_rate")
    header = ["slice", "failed", *(metric_title(metric, evaluation.top_k) for metric in shown)]
    return Table(f"Failure slices: {evaluation.router.name}", header, rows)


def failures_table(evaluation: Evaluation) -> Table:
    failed = [each for each in evaluation.results if each.failures]
    failed.sort(key=lambda each: 1 if each.ndcg_at_k is None else each.ndcg_at_k)
    rows = [
        [
            each.task.id,
            each.ranking[0] if each.ranking else "(abstained)",
            _placed(each),
            some(each.negatives_selected, 2) or MISSING,
        ]
        for each in failed
    ]
    header = ["task", "first choice", "gold (rank)", "negatives selected"]
    return Table(f"Failures: {evaluation.router.name}", header, rows, text_columns=len(header))


def _denominators(evaluations: Sequence[Evaluation]) -> Iterator[str]:
    first = evaluations[0].metrics
    if first.tasks_without_gold:
        right = ", ".join(f"{e.router.name} on {e.metrics.right_abstentions}" for e in evaluations)
        yield f"Hit@1 to NDCG are over the {counted(first.tasks_with_gold, 'task')} with gold."
        yield f"No skill fits {counted(first.tasks_without_gold, 'task')}; abstained: {right}."
    if not first.tasks_with_negatives:
        yield "No task labels a negative."
    elif first.tasks_with_negatives < first.tasks:
        yield "Negative Hit Rate is over the tasks that label a negative."


def _negative_hits(metrics: RoutingMetrics) -> str:
    if metrics.negative_hit_rate is None:
        return MISSING
    share = f"{metrics.negative_hits}/{metrics.tasks_with_negatives}"
    return f"{figure(metrics.negative_hit_rate)} ({share})"


def _versus(comparison: RouterComparison) -> str:
    before, after = comparison.baseline, comparison.candidate
    same = before.router.name == after.router.name
    return f"{after.router.name} against {f'run {before.id}' if same else before.router.name}"


def _signed(added: Sequence[str], removed: Sequence[str]) -> str:
    return some([*(f"+{each}" for each in added), *(f"-{each}" for each in removed)], 3) or MISSING


def _placed(routed: Routed) -> str:
    ranks = dict(routed.gold_ranks)
    gold = sorted(routed.task.gold, key=lambda skill: skill in routed.ranking)
    return some([f"{skill} ({ranks.get(skill, MISSING)})" for skill in gold], 2) or "(none fits)"
