"""Figures for the learned scores that ``juror score fit`` does not print itself.

python benchmarks/learned_scores.py speed DIR [DIR ...]
python benchmarks/learned_scores.py agreement --directions FILE DIR [DIR ...]
python benchmarks/learned_scores.py extremes DIR [DIR ...]
python benchmarks/learned_scores.py card [--directions FILE]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from juror.quality.learned.scorer import Scorer
from juror.quality.learned.stored import SHIPPED, load_fit
from juror.quality.learned.tables import Table, tables
from juror.quality.metrics import LEARNED
from juror.settings import load_settings
from juror.skills.find import find_skills
from juror.skills.load import Skill, load_skill


def sample(folders: list[Path], count: int) -> list[Skill]:
    """Distinct skills, evenly spread from the shortest to the longest."""
    skills = [load_skill(path) for folder in folders for path in find_skills(folder)]
    distinct = {skill.body: skill for skill in skills if skill.description and skill.body.strip()}
    ordered = sorted(distinct.values(), key=lambda skill: len(skill.body))
    count = min(count, len(ordered))
    return [ordered[int((at + 0.5) * len(ordered) / count)] for at in range(count)]


def z_scores(skills: list[Skill], directions: Path | None) -> np.ndarray:
    scorer = Scorer.open(load_settings().cache_dir, directions)
    scorer.prepare((skill.description, skill.body) for skill in skills)
    scores = [scorer.score(skill.description, skill.body) for skill in skills]
    return np.array([[each[metric].z for metric in LEARNED] for each in scores])


def speed(skills: list[Skill], directions: Path | None) -> None:
    """With an empty cache, so that the model reads every window."""
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        scorer = Scorer.open(Path(cache), directions)
        scorer.load()
        print(f"loading: {time.perf_counter() - start:.1f} s")
        for label in ("first time", "from the cache"):
            seconds = []
            for skill in skills:
                start = time.perf_counter()
                scorer.score(skill.description, skill.body)
                seconds.append(time.perf_counter() - start)
            median, high = np.quantile(seconds, [0.5, 0.9])
            print(f"{label}: median {median:.2f} s, 90th percentile {high:.2f} s")
    print(
        f"{len(skills)} skills, median {np.median([len(s.body) for s in skills]):,.0f} characters"
    )


def agreement(skills: list[Skill], directions: Path | None) -> None:
    ours, theirs = z_scores(skills, None).T, z_scores(skills, directions).T
    rows = [
        [name, *(f"{measure(a, b):.2f}" for a, b in zip(ours, theirs, strict=True))]
        for name, measure in [
            ("Pearson's r", lambda a, b: np.corrcoef(a, b)[0, 1]),
            ("Spearman's rho", lambda a, b: spearmanr(a, b).statistic),
        ]
    ]
    show(
        Table(f"Agreement with the shipped directions, {len(skills)} skills", ["", *LEARNED], rows)
    )


def extremes(skills: list[Skill], directions: Path | None) -> None:
    """For reading: a score should mean something on skills that nobody weakened."""
    scores = z_scores(skills, directions).T
    for metric, own in zip(LEARNED, scores, strict=True):
        order = np.argsort(own)
        for at in [*order[:4], *order[-4:]]:
            print(f"{metric} {own[at]:+.1f} {skills[at].folder}")
    rows = [
        [m, *(f"{r:+.2f}" for r in row)]
        for m, row in zip(LEARNED, np.corrcoef(scores), strict=True)
    ]
    show(Table("Correlation between the metrics", ["", *LEARNED], rows))


def show(table: Table) -> None:
    print(f"\n{table.title}:\n")
    for row in [table.header, ["---"] * len(table.header), *table.rows]:
        print(f"| {' | '.join(row)} |")


def main() -> None:
    jobs = {"speed": (speed, 31), "agreement": (agreement, 200), "extremes": (extremes, 1000)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=[*jobs, "card"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--directions", type=Path)
    parser.add_argument("--count", type=int)
    args = parser.parse_intermixed_args()
    if args.job == "card":
        for table in tables(load_fit(args.directions or SHIPPED).card):
            show(table)
    elif not args.folders:
        parser.error("give a folder of skills")
    else:
        job, count = jobs[args.job]
        job(sample(args.folders, args.count or count), args.directions)


if __name__ == "__main__":
    main()
