"""Figures for the learned scores that ``juror score fit`` does not print itself.

python benchmarks/learned_scores.py speed DIR [DIR ...]
python benchmarks/learned_scores.py agreement --directions FILE DIR [DIR ...]
python benchmarks/learned_scores.py extremes DIR [DIR ...]
python benchmarks/learned_scores.py ratings DIR [DIR ...]
python benchmarks/learned_scores.py additions DIR [DIR ...]
python benchmarks/learned_scores.py card [--directions FILE]
python benchmarks/learned_scores.py backbones DIR ... --validation DIR --test DIR --backbone MODEL
"""

import argparse
import csv
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import rankdata, spearmanr

from juror.events import Observer
from juror.models.hub import fetch_model
from juror.quality.learned.backbone import Backbone
from juror.quality.learned.corpus import SKILL_CHARACTERS, Splits, Text, without_copies
from juror.quality.learned.fit import fit
from juror.quality.learned.scorer import Scorer
from juror.quality.learned.sources import read_splits
from juror.quality.learned.stored import SHIPPED, load_fit, save_fit
from juror.quality.learned.tables import CardTable, tables
from juror.quality.metrics import LEARNED
from juror.settings import load_settings
from juror.skills.find import find_skills
from juror.skills.load import Skill, load_skill

RATINGS = Path(__file__).with_name("score_ratings.tsv")
TRIVIA = (
    "The library was first released in 2014 by a team in Lisbon, and is named after a local bird. "
    "It has been translated into nine languages."
)
#: By metric: a title, words on its topic that say nothing, and words that say something.
ADDITIONS = {
    "C1": (
        "Workflow",
        "1. First, get started.\n2. Then do the work.\n3. Finally, wrap things up.",
        "1. First, open the statement and find the opening balance.\n2. Then convert each "
        "transaction.\n3. Next, compare the totals.\n4. Finally, save the ledger.",
    ),
    "C2": (
        "Output format",
        "The output should be in a suitable format, and the input can be anything reasonable.",
        "The output is a JSON file with the fields `date` (string), `amount` (number) and `payee` "
        "(string). The input is a CSV file with the same columns.",
    ),
    "D1": (
        "Troubleshooting",
        "Errors can happen from time to time. Deal with any failures appropriately and handle "
        "edge cases as needed.",
        "If the import fails with a decoding error, retry with Latin-1. If a row is invalid or "
        "missing, report the failure and stop.",
    ),
}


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
        CardTable(
            f"Agreement with the shipped directions, {len(skills)} skills", ["", *LEARNED], rows
        )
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
    show(CardTable("Correlation between the metrics", ["", *LEARNED], rows))


def additions(skills: list[Skill], directions: Path | None) -> None:
    """What an author gains by adding one short section."""
    scorer, rows = Scorer.open(load_settings().cache_dir, directions), []
    for metric, (title, empty, real) in ADDITIONS.items():
        endings = ["", *(f"\n\n## {title}\n\n{text}" for text in ("TODO", TRIVIA, empty, real))]
        before, *after = (
            np.mean([scorer.score(each.description, each.body + end)[metric].z for each in skills])
            for end in endings
        )
        rows.append([metric, title, *(f"{each - before:+z.2f}" for each in after)])
    header = ["Metric", "Title", "TODO", "Trivia", "Empty words on the topic", "Real content"]
    show(CardTable(f"Mean change of {len(skills)} skills, in standard deviations", header, rows))


def ratings(skills: list[Skill], directions: Path | None) -> None:
    """Rank correlations with the model-labelled ratings of skills that nobody weakened."""
    readings = defaultdict(list)
    lines = [line for line in RATINGS.read_text("utf-8").splitlines() if not line.startswith("#")]
    for row in csv.DictReader(lines, delimiter="\t"):
        readings[row["skill"]].append([int(row[metric]) for metric in LEARNED])
    found = {Text(skill.description, skill.body).key[:16]: skill for skill in skills}
    if missing := readings.keys() - found.keys():
        raise SystemExit(f"{len(missing)} rated skills are not in these folders")
    rated = [found[key] for key in readings]
    first, second = np.array(list(readings.values())).transpose(1, 2, 0)
    scores, rows = z_scores(rated, directions).T, []
    for metric, z, one, other in zip(LEARNED, scores, first, second, strict=True):
        length = [len(skill.description if metric == "A2" else skill.body) for skill in rated]
        pairs = [(z, one + other), (one, other), (length, one + other)]
        plain, *others = (spearmanr(*pair).statistic for pair in pairs)
        partial = np.corrcoef(unexplained(z, length), unexplained(one + other, length))[0, 1]
        rows.append([metric, *(f"{rho:+.2f}" for rho in (plain, partial, *others))])
    header = ["Metric", "Score", "Score, at equal length", "Between the readings", "Length only"]
    show(CardTable(f"Spearman's rho with the ratings of {len(rated)} skills", header, rows))


def unexplained(values: np.ndarray, by: list[int]) -> np.ndarray:
    own, other = rankdata(values), rankdata(by)
    return own - np.polyval(np.polyfit(other, own, 1), other)


def backbones(args: argparse.Namespace) -> None:
    """Fit each on the same skills, and compare them on validation data alone."""
    read = read_splits(args.folders, args.validation, args.test, Observer())
    kept = without_copies(read, args.count)
    train, validation = kept.train, kept.validation
    rows = []
    for name in args.backbone:
        backbone = Backbone(fetch_model(name), load_settings().cache_dir)
        fitted = fit(Splits(train, validation, validation), backbone, Observer())
        save_fit(fitted, args.out / f"{Path(name).name}.safetensors")
        figures = fitted.card.test.values()
        shares = [np.mean([f.pairs[m].accuracy for f in figures]) for m in ("blur", "transplant")]
        merit = np.mean([each.validation_merit for each in fitted.card.chosen.values()])
        rows.append([name, *(f"{share:.1%}" for share in shares), f"{merit:.3f}"])
    show(CardTable("Means over the six metrics", ["Backbone", "blur", "transplant", "Merit"], rows))


def show(table: CardTable) -> None:
    print(f"\n{table.title}:\n")
    for row in [table.header, ["---"] * len(table.header), *table.rows]:
        print(f"| {' | '.join(row)} |")


def main() -> None:
    jobs = {
        "speed": (speed, 31),
        "agreement": (agreement, 200),
        "extremes": (extremes, 1000),
        "additions": (additions, 100),
        "ratings": (ratings, 100_000),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=[*jobs, "card", "backbones"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--directions", type=Path)
    parser.add_argument("--count", type=int)
    parser.add_argument("--longest", type=int, default=SKILL_CHARACTERS, help="characters of body")
    parser.add_argument("--backbone", action="append", default=[])
    parser.add_argument("--validation", action="append", type=Path, default=[])
    parser.add_argument("--test", action="append", type=Path, default=[], help="kept out")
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
