"""Check juror's statistics on real outcomes, by replaying studies from a table of results.

    python -m benchmarks.replay FILE.csv... [--studies N]

A file has the columns model, task, condition (none or source), repeat and reward, and may have
skill. Each replayed study is of one model. It goes through the code that `report`, `plan` and
`run --until-decided` call. Seeds are fixed.
"""

import argparse
import csv
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.simulate import DIFFERS, MARGIN, covers, finish, generator
from juror.stats.effects import Decision, decide
from juror.stats.estimates import ENOUGH_TASKS
from juror.stats.power import PowerModel, Spread
from juror.stats.samples import Floats, Sample

SIZES = [(3, 5), (10, 5), (18, 5), (82, 5)]
#: A task with fewer repeats shows too little of its noise to draw from.
FEWEST_REPEATS = 4


@dataclass(frozen=True)
class Task:
    skill: str
    #: The rewards without and with skills, each in the order of the repeats.
    arms: tuple[Floats, Floats]

    @property
    def differences(self) -> Floats:
        return self.arms[1] - self.arms[0]


@dataclass(frozen=True)
class Table:
    name: str
    #: For each model, its tasks.
    suites: list[list[Task]]

    @property
    def binary(self) -> bool:
        rewards = np.concatenate([arm for s in self.suites for task in s for arm in task.arms])
        return bool(np.isin(rewards, (0, 1)).all())


#: Draws a study's differences, with a row for each task, and gives their true mean. It gives
#: ``None`` if the table is too small for these numbers of tasks and repeats.
Draw = Callable[[Generator, Table, int, int], tuple[Floats, float] | None]


def read_table(file: Path) -> Table:
    rewards = defaultdict(lambda: defaultdict(dict))
    with file.open(encoding="utf-8-sig", newline="") as lines:
        for row in csv.DictReader(lines):
            task = row["model"], row.get("skill", ""), row["task"]
            rewards[task][int(row["repeat"])][row["condition"]] = float(row["reward"])
    suites = defaultdict(list)
    for (model, skill, _), repeats in rewards.items():
        both = [each for _, each in sorted(repeats.items()) if {"none", "source"} <= each.keys()]
        pairs = [(each["none"], each["source"]) for each in both]
        if len(pairs) >= FEWEST_REPEATS:
            suites[model].append(Task(skill, tuple(np.array(pairs).T)))
    return Table(file.stem, list(suites.values()))


def _pick(rng: Generator, items: Sequence, count: int, *, replace: bool) -> list:
    return [items[index] for index in rng.choice(len(items), count, replace=replace)]


def _one_arm(rng: Generator, table: Table, tasks: int, needed: int) -> list[Floats]:
    """One arm's rewards on distinct tasks that have the needed repeats."""
    long = ([task for task in suite if len(task.differences) >= needed] for suite in table.suites)
    if not (suites := [suite for suite in long if len(suite) >= tasks]):
        return []
    suite, arm = suites[rng.integers(len(suites))], rng.integers(2)
    return [task.arms[arm] for task in _pick(rng, suite, tasks, replace=False)]


def against_itself(rng: Generator, table: Table, tasks: int, repeats: int):
    """Neighbouring repeats of one arm make a pair, in random order, as matched trials do."""
    rows = []
    for rewards in _one_arm(rng, table, tasks, 2 * repeats):
        first = rng.integers(len(rewards) - 2 * repeats + 1)
        pairs = rng.permuted(rewards[first : first + 2 * repeats].reshape(-1, 2), axis=1)
        rows.append(pairs[:, 1] - pairs[:, 0])
    return (np.array(rows), 0.0) if rows else None


def against_its_past(rng: Generator, table: Table, tasks: int, repeats: int):
    """One arm at two random times in its history. Whatever drifted between them is in the delta."""
    times, rows = np.sort(rng.random(2)), []
    for rewards in _one_arm(rng, table, tasks, 2 * repeats):
        early, late = (times * (len(rewards) - 2 * repeats + 1)).astype(int)
        rows.append(rewards[late + repeats :][:repeats] - rewards[early:][:repeats])
    return (np.array(rows), 0.0) if rows else None


def _resampled(rng: Generator, chosen: Sequence[Task], suite: Sequence[Task], repeats: int):
    about = suite if len(chosen) >= ENOUGH_TASKS else chosen
    truth = float(np.mean([task.differences.mean() for task in about]))
    return np.array([rng.choice(task.differences, repeats) for task in chosen]), truth


def with_skills(rng: Generator, table: Table, tasks: int, repeats: int):
    """Tasks and their pairs are drawn with replacement, so the table's own delta is the truth."""
    suite = table.suites[rng.integers(len(table.suites))]
    return _resampled(rng, _pick(rng, suite, tasks, replace=True), suite, repeats)


def whole_skills(rng: Generator, table: Table, tasks: int, repeats: int):
    """The same, but a skill's tasks are drawn together, so that they are not independent."""
    suite = table.suites[rng.integers(len(table.suites))]
    if not suite[0].skill or tasks < ENOUGH_TASKS:
        return None
    skills, chosen = sorted({task.skill for task in suite}), []
    while len(chosen) < tasks:
        skill = skills[rng.integers(len(skills))]
        chosen += [task for task in suite if task.skill == skill]
    return _resampled(rng, chosen[:tasks], suite, repeats)


def _sample(differences: Floats) -> Sample:
    """In the order of the repeats."""
    tasks, repeats = differences.shape
    return Sample(np.tile(np.arange(tasks), repeats), differences.T.ravel())


def replay(
    table: Table, draw: Draw, size: tuple[int, int], sequential: bool, studies: int
) -> dict[str, float]:
    """Each figure as a share of the studies; nothing if the table is too small."""
    rng, binary, results = generator(table.name, draw.__name__, size), table.binary, []
    for _ in range(studies):
        if not (drawn := draw(rng, table, *size)):
            return {}
        [found], done = finish([_sample(drawn[0])], size[1], sequential, binary=binary)
        [decision] = decide([found], MARGIN)
        results.append(
            {
                "covered": found.ci_low is not None and covers(found, drawn[1]),
                "differs": decision in DIFFERS,
                "decided": decision is not Decision.UNDECIDED,
                "used": done / size[1],
            }
        )
    return {name: float(np.mean([each[name] for each in results])) for name in results[0]}


def _as_sample(suite: Sequence[Task]) -> Sample:
    differences = [task.differences for task in suite]
    task = np.repeat(np.arange(len(suite)), [len(each) for each in differences])
    return Sample(task, np.concatenate(differences))


def describe(table: Table) -> Iterator[str]:
    """What `plan` would measure with each model's results as its pilot."""
    for suite in table.suites:
        sample = _as_sample(suite)
        spread = Spread.of(sample)
        yield (
            f"{len(suite)} tasks, {len(sample)} pairs: delta {sample.mean:+.3f}, "
            f"noise {spread.within:.3f}, spread {math.sqrt(spread.between):.3f}"
        )
    if table.binary:
        arms = [arm for suite in table.suites for task in suite for arm in task.arms]
        disagree = sum(arm.sum() * (1 - arm).sum() for arm in arms)
        yield f"Two like trials disagree: {disagree / sum(math.comb(len(a), 2) for a in arms):.1%}"


def planned_power(table: Table, size: tuple[int, int]) -> float | None:
    """The power that `plan` gives from the replay's true effect, noise and spread."""
    if size[0] < ENOUGH_TASKS:
        return None
    powers = []
    for sample in map(_as_sample, table.suites):
        spread = Spread(float(sample.variances.mean()), float(sample.means.var()))
        powers.append(PowerModel(abs(sample.mean), spread, binary=table.binary).power(*size))
    return float(np.mean(powers))


def rows(table: Table, studies: int) -> Iterator[tuple[str, list[float | None]]]:
    def replays(draw: Draw, *, sequential: bool = False) -> Callable[[str], list[float | None]]:
        found = [replay(table, draw, size, sequential, studies) for size in SIZES]
        return lambda figure: [each.get(figure) for each in found]

    yield "False verdicts, an arm against itself", replays(against_itself)("differs")
    alike = replays(against_itself, sequential=True)
    yield "The same, until decided", alike("differs")
    yield "Trials used for that", alike("used")
    yield "Verdicts of an arm against its past", replays(against_its_past)("differs")
    fixed, early = replays(with_skills), replays(with_skills, sequential=True)
    yield "Coverage, skills against none", fixed("covered")
    yield "The same, until decided", early("covered")
    yield "Trials used for that", early("used")
    yield "Decided, fixed design", fixed("decided")
    yield "Decided, until decided", early("decided")
    yield "A difference found, fixed design", fixed("differs")
    yield "The power that plan gives", [planned_power(table, size) for size in SIZES]
    yield "Coverage, whole skills drawn", replays(whole_skills)("covered")


def main() -> None:
    parser = argparse.ArgumentParser(description="Check juror's statistics on real outcomes.")
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE.csv")
    parser.add_argument("--studies", type=int, default=2000, help="for each figure")
    options = parser.parse_args()
    for table in map(read_table, options.files):
        print(f"\n{table.name}\n", *describe(table), sep="\n")
        print(f"\n| Figure | {' | '.join(f'{t} x {r}' for t, r in SIZES)} |")
        print("|---" * (len(SIZES) + 1) + "|")
        for title, shares in rows(table, options.studies):
            cells = ("" if share is None else f"{share:.1%}" for share in shares)
            print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
