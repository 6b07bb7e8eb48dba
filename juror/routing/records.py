"""Evaluations as the database holds them."""

from itertools import chain

from juror import __version__
from juror.errors import JurorError
from juror.routing.benchmark import Benchmark, RoutingTask
from juror.routing.comparison import mismatch
from juror.routing.evaluation import Evaluation
from juror.routing.library import SkillLibrary
from juror.routing.metrics import Routed
from juror.routing.routers.base import RouterInfo
from juror.store.database import Store
from juror.store.routing import RouteRecord, load_route_record, route_runs, save_route_record
from juror.store.tables.routing import RouteRun, RouteSkill, RouteTask

LATEST = "latest"


def save_evaluation(store: Store, evaluation: Evaluation, library: SkillLibrary) -> None:
    router, results = evaluation.router, evaluation.results
    run = RouteRun(
        id=evaluation.id,
        juror_version=__version__,
        router=router.name,
        model=router.model,
        model_revision=router.revision,
        details=router.details,
        fitted_on=list(router.fitted_on),
        benchmark=evaluation.benchmark,
        benchmark_digest=evaluation.benchmark_digest,
        split=evaluation.split,
        library_digest=evaluation.library_digest,
        skills=evaluation.skills,
        top_k=evaluation.top_k,
        notes=list(evaluation.notes),
    )
    named = {skill for r in results for skill in (*r.ranking, *r.task.gold, *r.task.negatives)}
    skills = [
        RouteSkill(
            run_id=run.id, skill=s.id, name=s.name, description=s.description, digest=s.digest
        )
        for s in library.skills
        if s.id in named
    ]
    tasks = [task_row(run.id, each) for each in results]
    save_route_record(store, RouteRecord(run, tasks, skills))


def load_evaluation(store: Store, run_id: str | None = None) -> Evaluation:
    """The one with this id, or the latest."""
    return as_evaluation(load_route_record(store, None if run_id == LATEST else run_id))


def load_baseline(
    store: Store, run_id: str, router: str, benchmark: Benchmark, top_k: int
) -> Evaluation:
    """What a new run will be compared with. The latest is the router's own, where it has one."""
    named = load_evaluation(store, run_id)
    runs = route_runs(store) if run_id == LATEST else ()
    own_first = sorted(runs, key=lambda run: run.router != router)
    for each in chain((load_evaluation(store, run.id) for run in own_first), [named]):
        if not (problem := mismatch(each, benchmark.tasks, top_k)):
            return each
    raise JurorError(f"--against: {problem}")


def as_evaluation(record: RouteRecord) -> Evaluation:
    run = record.run
    return Evaluation(
        RouterInfo(run.router, run.model, run.model_revision, run.details, tuple(run.fitted_on)),
        benchmark=run.benchmark,
        benchmark_digest=run.benchmark_digest,
        split=run.split,
        library_digest=run.library_digest,
        skills=run.skills,
        top_k=run.top_k,
        results=tuple(_routed(row, run.top_k) for row in record.tasks),
        notes=tuple(run.notes),
        id=run.id,
    )


def task_row(run_id: str, routed: Routed) -> RouteTask:
    task = routed.task
    return RouteTask(
        run_id=run_id,
        task=task.id,
        prompt=task.prompt,
        split=task.split,
        category=task.category,
        difficulty=task.difficulty,
        labelled_by=task.labelled_by,
        tags=list(task.tags),
        gold=list(task.gold),
        negatives=list(task.negatives),
        ranking=list(routed.ranking),
        scores=list(routed.scores),
        gold_ranks=dict(routed.gold_ranks),
        failures=list(routed.failures),
        abstained=routed.abstained,
        tied=routed.tied,
        hit_at_1=routed.hit_at_1,
        recall_at_k=routed.recall_at_k,
        mrr=routed.mrr,
        ndcg_at_k=routed.ndcg_at_k,
        negative_hit=routed.negative_hit_rate,
        latency_ms=routed.latency_ms,
    )


def _routed(row: RouteTask, top_k: int) -> Routed:
    task = RoutingTask(
        id=row.task,
        prompt=row.prompt,
        gold=tuple(row.gold),
        negatives=tuple(row.negatives),
        split=row.split,
        category=row.category,
        difficulty=row.difficulty,
        tags=tuple(row.tags),
        labelled_by=row.labelled_by,
    )
    ranks = tuple(row.gold_ranks.items())
    return Routed(
        task, top_k, tuple(row.ranking), tuple(row.scores), row.latency_ms, ranks, row.tied
    )
