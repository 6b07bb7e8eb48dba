"""Figures for the learned scores that ``juror score fit`` does not print itself.

python benchmarks/learned_scores.py speed DIR [DIR ...]
python benchmarks/learned_scores.py agreement --directions FILE DIR [DIR ...]
python benchmarks/learned_scores.py extremes DIR [DIR ...]
python benchmarks/learned_scores.py card [--directions FILE]
python benchmarks/learned_scores.py backbones TRAIN VALIDATION TEST... --backbone MODEL ...
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from juror.models.hub import fetch_model
from juror.observer import Observer
from juror.quality.learned.backbone import Backbone
from juror.quality.learned.corpus import SKILL_CHARACTERS, Source, Splits, texts_of, without_copies
from juror.quality.learned.fit import fit
from juror.quality.learned.scorer import Scorer
from juror.quality.learned.sources import read_splits
from juror.quality.learned.stored import SHIPPED, load_fit, save_fit
from juror.quality.learned.tables import Table, tables
from juror.quality.metrics import LEARNED
from juror.settings import load_settings
from juror.skills.find import find_skills
from juror.skills.load import Skill, load_skill


def sample(folders: list[Path], count: int, longest: int) -> list[Skill]:
    """Distinct skills, evenly spread from the shortest to the longest."""
    skills = [load_skill(path) for folder in folders for path in find_skills(folder)]
    skills = [skill for skill in skills if len(skill.body) <= longest]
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


def backbones(args: argparse.Namespace) -> None:
    """Fit each on the same skills, and compare them on validation data alone."""
    read = without_copies(
        read_splits(args.folders[:1], args.folders[1:2], args.folders[2:], Observer())
    )
    train, validation = (
        [Source("", tuple(t for t in texts_of(some) if len(t.body) <= args.longest)[: args.count])]
        for some in (read.train, read.validation)
    )
    rows = []
    for name in args.backbone:
        backbone = Backbone(fetch_model(name), load_settings().cache_dir)
        fitted = fit(Splits(train, validation, validation), backbone, Observer())
        save_fit(fitted, args.out / f"{Path(name).name}.safetensors")
        figures = fitted.card.test.values()
        shares = [np.mean([f.pairs[m].accuracy for f in figures]) for m in ("blur", "transplant")]
        merit = np.mean([each.validation_merit for each in fitted.card.chosen.values()])
        rows.append([name, *(f"{share:.1%}" for share in shares), f"{merit:.3f}"])
    show(Table("Means over the six metrics", ["Backbone", "blur", "transplant", "Merit"], rows))


def show(table: Table) -> None:
    print(f"\n{table.title}:\n")
    for row in [table.header, ["---"] * len(table.header), *table.rows]:
        print(f"| {' | '.join(row)} |")


def main() -> None:
    jobs = {"speed": (speed, 31), "agreement": (agreement, 200), "extremes": (extremes, 1000)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=[*jobs, "card", "backbones"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--directions", type=Path)
    parser.add_argument("--count", type=int)
    parser.add_argument("--longest", type=int, default=SKILL_CHARACTERS, help="characters of body")
    parser.add_argument("--backbone", action="append", default=[])
    parser.add_argument("--out", type=Path, default=Path())
    args = parser.parse_intermixed_args()
    if args.job == "card":
        for table in tables(load_fit(args.directions or SHIPPED).card):
            show(table)
    elif not args.folders:
        parser.error("give a folder of skills")
    elif args.job == "backbones":
        backbones(args)
    else:
        job, count = jobs[args.job]
        job(sample(args.folders, args.count or count, args.longest), args.directions)


if __name__ == "__main__":
    main()
