"""Routing results as JSON, JSON Lines and Markdown."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from juror.report.markdown import escape, markdown_table
from juror.routing.analysis import confusions, slices
from juror.routing.comparison import RouterComparison
from juror.routing.evaluation import Evaluation
from juror.routing.tables import describe, evaluation_tables, with_baselines

FORMAT_VERSION = 1


def evaluation_json(
    evaluations: Sequence[Evaluation], comparisons: Sequence[RouterComparison] = ()
) -> dict[str, object]:
    """The last evaluation's keys are at the top; any before it are under ``others``."""
    return {
        "format_version": FORMAT_VERSION,
        **_one(evaluations[-1]),
        "others": [_one(each) for each in evaluations[:-1]],
        "comparisons": [comparison_json(each) for each in comparisons],
    }


def comparison_json(comparison: RouterComparison) -> dict[str, object]:
    return {
        "baseline": comparison.baseline.id,
        "baseline_router": comparison.baseline.router.name,
        "baseline_model": comparison.baseline.router.model,
        "candidate": comparison.candidate.id,
        "candidate_router": comparison.candidate.router.name,
        "candidate_model": comparison.candidate.router.model,
        "effects": {metric: asdict(effect) for metric, effect in comparison.effects.items()},
        "diffs": [asdict(diff) for diff in comparison.diffs],
        "notes": comparison.notes,
    }


def results_jsonl(*evaluations: Evaluation) -> str:
    """One line for each router and task."""
    records = (
        {
            "format_version": FORMAT_VERSION,
            "run_id": evaluation.id,
            "router": evaluation.router.name,
            "model": evaluation.router.model,
            "task_id": each.task.id,
            "split": each.task.split,
            "category": each.task.category,
            "difficulty": each.task.difficulty,
            "robustness_tags": each.task.tags,
            "gold_skills": each.task.gold,
            "negative_skills": each.task.negatives,
            "top_k": each.top_k,
            "ranking": each.ranking,
            "scores": each.scores,
            "gold_ranks": dict(each.gold_ranks),
            "hit_at_1": each.hit_at_1,
            "recall_at_k": each.recall_at_k,
            "mrr": each.mrr,
            "ndcg_at_k": each.ndcg_at_k,
            "negative_hit": each.negative_hit_rate,
            "abstained": each.abstained,
            "tied": each.tied,
            "failures": each.failures,
            "latency_ms": each.latency_ms,
        }
        for evaluation in evaluations
        for each in evaluation.results
    )
    return "".join(json.dumps(record, allow_nan=False) + "\n" for record in records)


def evaluation_markdown(
    evaluations: Sequence[Evaluation],
    comparisons: Sequence[RouterComparison],
    most: int | None = None,
) -> str:
    lines = [*run_lines(evaluations, comparisons), *all_notes(evaluations, comparisons)]
    blocks = ["# Skill routing", escape(f"{describe(evaluations[-1])}.")]
    blocks.append("\n".join(f"- {escape(line)}" for line in lines))
    blocks += map(markdown_table, evaluation_tables(evaluations, comparisons, most))
    return "\n\n".join(blocks) + "\n"


def run_lines(
    evaluations: Sequence[Evaluation], comparisons: Sequence[RouterComparison]
) -> list[str]:
    runs = with_baselines(evaluations, comparisons)
    return [f"Run {each.id}: router {each.router.label}" for each in runs]


def all_notes(
    evaluations: Sequence[Evaluation], comparisons: Sequence[RouterComparison]
) -> list[str]:
    sources: list[Evaluation | RouterComparison] = [*evaluations, *comparisons]
    return list(dict.fromkeys(note for each in sources for note in each.notes))


def _one(evaluation: Evaluation) -> dict[str, object]:
    router = evaluation.router
    return {
        "run_id": evaluation.id,
        "router": router.name,
        "model": router.model,
        "model_revision": router.revision,
        "router_details": router.details,
        "benchmark": evaluation.benchmark,
        "benchmark_digest": evaluation.benchmark_digest,
        "split": evaluation.split,
        "skills": evaluation.skills,
        "library_digest": evaluation.library_digest,
        "metrics": asdict(evaluation.metrics),
        "rankings": evaluation.rankings,
        "gold": {each.task.id: each.task.gold for each in evaluation.results},
        "negatives": {each.task.id: each.task.negatives for each in evaluation.results},
        "confusions": [asdict(each) for each in confusions(evaluation)],
        "slices": [asdict(each) for each in slices(evaluation)],
        "notes": evaluation.notes,
    }
