"""Run a release's models on a set of tasks."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from juror.events import Observer
from juror.routing.benchmark import Benchmark
from juror.routing.comparison import compare
from juror.routing.evaluation import Evaluation, evaluate
from juror.routing.gate.checks import mean_deltas, regressions_by_seed, release_checks
from juror.routing.gate.folder import ReleaseFolder
from juror.routing.gate.records import (
    BASELINE,
    CANDIDATE,
    Arm,
    GateAttempt,
    GateStage,
    Latency,
    Manifest,
    Registration,
    RoutingFigures,
)
from juror.routing.routers.base import Router, Setup
from juror.routing.routers.registry import build_router

_TIMED_PROMPTS = 200
_ROUNDS = 3

Evaluations = dict[tuple[Arm, int], Evaluation]


@dataclass(frozen=True)
class Release:
    """A release whose artifacts have been verified."""

    folder: ReleaseFolder
    registration: Registration
    manifest: Manifest

    @property
    def seed(self) -> int:
        """The seed whose model is released. Choosing it by its results would be tuning."""
        return self.manifest.seeds[0]


def measure(
    release: Release, benchmark: Benchmark, cache_dir: Path, observer: Observer
) -> tuple[Evaluations, Latency]:
    registration, library = release.registration, release.folder.library()
    top_k = registration.thresholds.top_k
    prompts = [task.prompt for task in benchmark.tasks[:_TIMED_PROMPTS]]
    evaluations: Evaluations = {}
    times: list[list[float]] = []
    observer.stage("Evaluating models", len(release.manifest.models))
    for seed in release.manifest.seeds:
        routers = {}
        for model in (each for each in release.manifest.models if each.seed == seed):
            setup = Setup(cache_dir, str(release.folder.root / model.folder))
            router = routers[model.arm] = build_router(registration.router, library, setup)
            # Runs are listed by their model, and a folder's path would not tell them apart.
            name = f"arm {model.arm}, seed {seed}, of {registration.id}"
            evaluation = evaluate(router, library, benchmark, top_k)
            evaluations[model.arm, seed] = replace(
                evaluation, router=replace(evaluation.router, model=name)
            )
            observer.advance()
        times += time_in_turns([routers[BASELINE], routers[CANDIDATE]], prompts, top_k)
    before, after = np.percentile(times, 95, axis=0).tolist()
    return evaluations, Latency(baseline_p95_ms=before, candidate_p95_ms=after)


def time_in_turns(
    routers: Sequence[Router], prompts: Sequence[str], top_k: int
) -> list[list[float]]:
    """Each router's best milliseconds on each prompt. They take turns, so load hits all alike."""
    best = [[math.inf] * len(routers) for _ in prompts]
    for lap in range(_ROUNDS):
        for number, prompt in enumerate(prompts):
            for turn in range(len(routers)):
                which = (turn + number + lap) % len(routers)
                start = time.perf_counter()
                routers[which].route(prompt, top_k)
                best[number][which] = min(best[number][which], (time.perf_counter() - start) * 1000)
    return best


def judge(
    stage: GateStage,
    registration: Registration,
    evaluations: Evaluations,
    latency: Latency,
    notes: Sequence[str],
) -> GateAttempt:
    """Only the candidate against the baseline decides. Arm B is there to be read."""
    seeds = {
        seed: compare(evaluations[BASELINE, seed], evaluations[CANDIDATE, seed])
        for seed in registration.recipe.seeds
    }
    checks = release_checks(seeds, latency, registration.thresholds)
    first = next(iter(evaluations.values()))
    caveats = [note for evaluation in evaluations.values() for note in evaluation.notes]
    return GateAttempt(
        stage=stage,
        benchmark_digest=first.benchmark_digest,
        tasks=first.metrics.tasks,
        tasks_with_gold=first.metrics.tasks_with_gold,
        improved=all(check.passed for check in checks),
        checks=checks,
        figures=tuple(_figures(*key, evaluations[key]) for key in sorted(evaluations)),
        deltas=mean_deltas(seeds),
        regressions=regressions_by_seed(seeds),
        latency=latency,
        notes=tuple(dict.fromkeys([*notes, *caveats, *_busy()])),
    )


def _figures(arm: Arm, seed: int, evaluation: Evaluation) -> RoutingFigures:
    measured = {
        n: v for n, v in vars(evaluation.metrics).items() if n in RoutingFigures.model_fields
    }
    return RoutingFigures(arm=arm, seed=seed, run_id=evaluation.id, **measured)


def _busy() -> Iterator[str]:
    cores = os.cpu_count() or 1
    if hasattr(os, "getloadavg") and (load := os.getloadavg()[0]) > cores + 1:
        yield f"Latency was measured on a busy machine: a load of {load:.1f} on {cores} cores."
