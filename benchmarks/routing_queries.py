"""The routers on the prompts in a library's own evals, without those that name their skill.

python benchmarks/routing_queries.py --skills NVIDIA/skills/skills
"""

import argparse
import re
import statistics
from pathlib import Path

import numpy as np

from juror.routing.inputs import load_library
from juror.routing.routers.base import Setup
from juror.routing.routers.registry import build_router
from juror.settings import Settings
from juror.tasks.queries import query_files, read_queries

ROUTERS = ("keyword", "embedding", "hybrid")


def words(text: str) -> str:
    return f" {' '.join(re.findall(r'[a-z0-9]+', text.lower()))} "


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=Path, required=True)
    root = parser.parse_args().skills
    library = load_library([root])
    known = {each: each for each in library.ids}
    files = [file for skill in sorted(root.iterdir()) for file in query_files(skill)]
    found = {q for file in files for q in read_queries(file, None, known) if q.should_trigger}
    queries = sorted(
        (q for q in found if words(q.skills[0]) not in words(q.text)),
        key=lambda q: (q.text, q.skills),
    )
    gold = np.array([query.skills[0] for query in queries])
    print(f"{len(library)} skills; {len(queries)} of {len(found)} prompts, for {len(set(gold))}")
    setup, draw = Setup(Settings().cache_dir), np.random.default_rng(0)
    groups = [np.flatnonzero(gold == skill) for skill in sorted(set(gold))]
    resamples = [
        np.concatenate([groups[at] for at in draw.integers(len(groups), size=len(groups))])
        for _ in range(1000)
    ]
    for name in ROUTERS:
        router = build_router(name, library, setup)
        rankings = [router.route(query.text, 5).skills for query in queries]
        for top in (1, 5):
            hits = np.array([it in ranked[:top] for it, ranked in zip(gold, rankings, strict=True)])
            cuts = statistics.quantiles([hits[rows].mean() for rows in resamples], n=40)
            limits = f"{cuts[0]:.3f} to {cuts[-1]:.3f}"
            print(f"{router.info.label}: in the top {top}, {hits.mean():.3f} ({limits})")


if __name__ == "__main__":
    main()
