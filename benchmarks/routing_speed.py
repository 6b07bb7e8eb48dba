"""Time the routers on a suite's real prompts, with 10,000 skills indexed.

python benchmarks/routing_speed.py --tasks DIR --skills DIR [DIR ...] [--routers NAME ...]

The real skills are repeated to fill the library, so the index has its full size but only their
vectors need a model. No prompt is cached. With --first-index, the time to embed 500 skills into
an empty cache is measured too.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from juror.routing.encoders import DEFAULT_MODEL, load_encoder
from juror.routing.evaluation import evaluate
from juror.routing.inputs import load_inputs
from juror.routing.library import SkillLibrary
from juror.routing.routers.base import Setup
from juror.routing.routers.registry import build_router
from juror.routing.texts import skill_summary
from juror.settings import load_settings


def filled(library: SkillLibrary, count: int) -> SkillLibrary:
    repeats = zip(range(count - len(library)), cycle(library.skills))
    skills = [*library.skills, *(replace(each, id=f"{each.id}~{n}") for n, each in repeats)]
    return SkillLibrary(tuple(sorted(skills, key=lambda skill: skill.id)))


def first_index(library: SkillLibrary) -> None:
    sample = {skill_summary(each) for each in library.skills[:: max(len(library) // 500, 1)][:500]}
    with tempfile.TemporaryDirectory() as scratch:
        encoder = load_encoder(Setup(Path(scratch), DEFAULT_MODEL))
        start = time.perf_counter()
        encoder.documents(sorted(sample))
    print(f"First index: {len(sample) / (time.perf_counter() - start):.0f} skills a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", required=True)
    parser.add_argument("--skills", type=Path, nargs="+", required=True)
    parser.add_argument("--routers", nargs="+", default=["keyword", "hybrid"])
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--first-index", action="store_true")
    arguments = parser.parse_args()
    settings = load_settings()
    inputs = load_inputs(settings, arguments.tasks, arguments.skills)
    library, benchmark = filled(inputs.library, arguments.count), inputs.labelled()
    print(f"{len(benchmark.tasks)} prompts, {len(library):,} skills")
    print("| Router | Seconds to load | p50 ms | p95 ms |")
    for name in arguments.routers:
        start = time.perf_counter()
        router = build_router(name, library, Setup(settings.cache_dir, DEFAULT_MODEL))
        seconds = time.perf_counter() - start
        metrics = evaluate(router, library, benchmark).metrics
        times = f"{metrics.latency_p50_ms:.1f} | {metrics.latency_p95_ms:.1f}"
        print(f"| {name} | {seconds:.1f} | {times} |", flush=True)
    if arguments.first_index:
        first_index(inputs.library)


if __name__ == "__main__":
    main()
