"""Put each of a benchmark's prompts to a router."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from juror.errors import JurorError
from juror.events import Observer
from juror.report.numbers import counted
from juror.routing.benchmark import Benchmark, RoutingTask
from juror.routing.library import SkillLibrary
from juror.routing.metrics import Routed, RoutingMetrics, summarise
from juror.routing.routers.base import Ranking, Router, RouterInfo
from juror.store.runs import new_run_id

TOP_K = 5
#: How far down a missed gold skill is looked for.
_DEPTH = 100


@dataclass(frozen=True)
class Evaluation:
    router: RouterInfo
    benchmark: str
    benchmark_digest: str
    split: str
    library_digest: str
    #: How many skills there were to choose among.
    skills: int
    top_k: int
    results: tuple[Routed, ...]
    #: What a reader of the figures should know.
    notes: tuple[str, ...] = ()
    id: str = field(default_factory=new_run_id)

    @cached_property
    def metrics(self) -> RoutingMetrics:
        return summarise(self.results, self.top_k)

    @property
    def rankings(self) -> dict[str, tuple[str, ...]]:
        return {each.task.id: each.ranking for each in self.results}


def evaluate(
    router: Router,
    library: SkillLibrary,
    benchmark: Benchmark,
    top_k: int = TOP_K,
    observer: Observer | None = None,
) -> Evaluation:
    if top_k < 1:
        raise JurorError(f"--top-k: must be at least 1, not {top_k}.")
    observer = observer or Observer()
    observer.stage(f"Routing with {router.info.name}", len(benchmark.tasks))
    router.route("Warm up, since a model's first call is slower than the rest.", top_k)
    results = []
    for task in benchmark.tasks:
        results.append(_route(router, task, top_k))
        observer.advance()
    caveats = _caveats(results, router.info, len(library), top_k)
    return Evaluation(
        router=router.info,
        benchmark=benchmark.name,
        benchmark_digest=benchmark.digest,
        split=benchmark.split,
        library_digest=library.digest,
        skills=len(library),
        top_k=top_k,
        results=tuple(results),
        notes=(*library.notes, *benchmark.notes, *router.info.notes, *caveats),
    )


def fitted_notes(results: Sequence[Routed], router: RouterInfo) -> Iterator[str]:
    if seen := len({each.task.id for each in results}.intersection(router.fitted_on)):
        yield (
            f"The {router.name} router was fitted on {seen:,} of these tasks, which flatters it. "
            "Use --split test."
        )


def _route(router: Router, task: RoutingTask, top_k: int) -> Routed:
    start = time.perf_counter()
    ranking = router.route(task.prompt, max(top_k + 1, _DEPTH))
    latency_ms = (time.perf_counter() - start) * 1000
    return Routed(
        task,
        top_k,
        ranking.skills[:top_k],
        ranking.scores[:top_k],
        latency_ms,
        tuple((skill, rank) for rank, skill in enumerate(ranking.skills, 1) if skill in task.gold),
        _tied(ranking, task, top_k),
    )


def _tied(ranking: Ranking, task: RoutingTask, top_k: int) -> bool:
    """Whether a run of equal scores that reaches into the top k mixes labels."""
    reached = set(ranking.scores[:top_k])
    return any(
        score == next_score
        and score in reached
        and any((skill in group) != (next_skill in group) for group in (task.gold, task.negatives))
        for (skill, score), (next_skill, next_score) in pairwise(
            zip(ranking.skills, ranking.scores, strict=True)
        )
    )


def _caveats(results: list[Routed], router: RouterInfo, skills: int, top_k: int) -> Iterator[str]:
    tasks = [each.task for each in results]
    if by_model := sum(task.labelled_by == "model" for task in tasks):
        share = "All" if by_model == len(tasks) else f"{by_model:,} of the"
        yield f"{share} tasks are model-labelled."
    yield from fitted_notes(results, router)
    if skills <= top_k:
        yield (
            f"The top {top_k} can hold the whole library of {counted(skills, 'skill')}, so recall "
            "and negative hits say little. Lower --top-k."
        )
    if tied := sum(each.tied for each in results):
        yield (
            f"With the {router.name} router, a labelled skill tied with another on "
            f"{counted(tied, 'task')}. Ties go to the id that sorts first."
        )
