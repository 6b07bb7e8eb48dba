"""How the learned scores do on real skills that nobody weakened.

python benchmarks/learned_scores.py ratings DIR [DIR ...]
python benchmarks/learned_scores.py descriptions DIR [DIR ...]
python benchmarks/learned_scores.py speed DIR [DIR ...]
"""

import argparse
import csv
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from juror.quality.learned.corpus import SKILL_CHARACTERS, Text
from juror.quality.learned.scorer import Scorer
from juror.quality.metrics import LEARNED
from juror.settings import load_settings
from juror.skills.find import find_skills
from juror.skills.load import Skill, load_skill

RATINGS = Path(__file__).with_name("score_ratings.tsv")
VAGUE = Path(__file__).with_name("vague_descriptions.txt")
RESAMPLES = 2000


def read_skills(folder: Path) -> dict[str, Skill]:
    """Distinct skills by their text's key, in an order that is fixed but arbitrary."""
    skills = map(load_skill, find_skills(folder))
    usable = (
        each for each in skills if each.description and 300 <= len(each.body) <= SKILL_CHARACTERS
    )
    return dict(sorted({Text(s.description, s.body).key[:16]: s for s in usable}.items()))


def uncommented(file: Path) -> list[str]:
    return [line for line in file.read_text("utf-8").splitlines() if not line.startswith("#")]


def z_scores(skills: list[Skill], directions: Path | None) -> np.ndarray:
    scorer = Scorer.open(load_settings().cache_dir, directions)
    scorer.prepare((skill.description, skill.body) for skill in skills)
    scores = [scorer.score(skill.description, skill.body) for skill in skills]
    return np.array([[each[metric].z for metric in LEARNED] for each in scores])


def drawn_by_group(groups: list) -> list[np.ndarray]:
    """Bootstrap samples of places, each of which draws whole groups."""
    members = [np.flatnonzero(np.array(groups) == each) for each in sorted(set(groups))]
    draws = np.random.default_rng(0).integers(len(members), size=(RESAMPLES, len(members)))
    return [np.concatenate([members[at] for at in draw]) for draw in draws]


def correlation(draws: list[np.ndarray], *columns: np.ndarray) -> str:
    """Spearman's rho of two columns with its 95% interval. A third column is held constant."""

    def rho(places: np.ndarray | slice) -> float:
        first, second, *held = (rankdata(each[places]) for each in columns)
        for other in held:
            first, second = (
                x - np.polyval(np.polyfit(other, x, 1), other) for x in (first, second)
            )
        return np.corrcoef(first, second)[0, 1]

    low, high = np.nanquantile([rho(draw) for draw in draws], [0.025, 0.975])
    return f"{rho(slice(None)):+z.2f} ({low:+z.2f} to {high:+z.2f})"


def ratings(folders: list[Path], directions: Path | None, _count: int) -> None:
    """Rank correlations with the model-labelled ratings of those skills that are in the folders."""
    readings = defaultdict(list)
    for row in csv.DictReader(uncommented(RATINGS), delimiter="\t"):
        readings[row["skill"]].append([int(row[metric]) for metric in LEARNED])
    found = {key: skill for folder in folders for key, skill in read_skills(folder).items()}
    if not (keys := [key for key in readings if key in found]):
        raise SystemExit("no rated skill is in these folders")
    rated, means = [found[key] for key in keys], [np.mean(readings[key], axis=0) for key in keys]
    draws, rows = drawn_by_group(keys), []
    for metric, z, rating in zip(
        LEARNED, z_scores(rated, directions).T, np.transpose(means), strict=True
    ):
        length = np.array(
            [len(each.description if metric == "A2" else each.body) for each in rated]
        )
        columns = [(z, rating), (z, rating, length), (length, rating)]
        rows.append([metric, *(correlation(draws, *each) for each in columns)])
    header = ["Metric", "Score", "Score, at equal length", "Length alone"]
    show(f"Spearman's rho with the ratings of {len(rated)} skills", header, rows)


def descriptions(folders: list[Path], directions: Path | None, count: int) -> None:
    """A2 on descriptions that say nothing, and B1 on those of another skill of the repository."""
    scorer, own, swapped = Scorer.open(load_settings().cache_dir, directions), [], []
    for folder in folders:
        distinct = {each.description: each for each in read_skills(folder).values()}
        skills = list(distinct.values())[:count]
        scorer.prepare((each.description, each.body) for each in skills)
        own += [scorer.score(each.description, each.body) for each in skills]
        swapped += [scorer.score(skills[at - 1].description, s.body) for at, s in enumerate(skills)]
    real = np.array([each["A2"].z for each in own])
    beaten = np.array(
        [(real <= scorer.score(text, "")["A2"].z).mean() for text in uncommented(VAGUE)]
    )
    shares = [f"{each:.1%}" for each in (beaten[0], np.median(beaten), beaten.mean(), beaten.max())]
    title = (
        f"Share of {len(own)} real descriptions whose A2 each of {len(beaten)} vague ones reaches"
    )
    show(title, ["The first", "Median", "Mean", "Worst"], [shares])
    rows = []
    for name, scores in (("Its own", own), ("Another skill's", swapped)):
        shown = np.array([each["B1"].percentile for each in scores])
        below = (f"{(shown < edge).mean():.1%}" for edge in (1, 5, 50))
        rows.append([name, f"{np.median(shown):.0f}", *below])
    show(
        f"B1 of {len(own)} skills",
        ["Description", "Median", "Under 1", "Under 5", "Under 50"],
        rows,
    )


def speed(folders: list[Path], directions: Path | None, count: int) -> None:
    """With an empty cache, so that the model reads every window."""
    skills = [skill for folder in folders for skill in list(read_skills(folder).values())[:count]]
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


def show(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n{title}:\n")
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |")


def add_directions(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--directions", type=Path, help="from `juror score fit`")


def main() -> None:
    jobs = {"ratings": ratings, "descriptions": descriptions, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=60, help="the most skills from each folder")
    add_directions(parser)
    args = parser.parse_intermixed_args()
    jobs[args.job](args.folders, args.directions, args.count)


if __name__ == "__main__":
    main()
