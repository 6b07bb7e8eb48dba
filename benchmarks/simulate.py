"""Check juror's statistics on made-up suites whose true effect is known.

    python -m benchmarks.simulate [--studies N] [PART...]

It calls the code that `report`, `plan` and `run --until-decided` call, prints Markdown tables and
exits 1 if a target is missed. Seeds are fixed.
"""

import argparse
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product

import numpy as np

from benchmarks.simulated_suites import (
    Population,
    Suite,
    even,
    flips,
    lopsided,
    paper,
    with_measures,
)
from juror.stats.boundary import Look, plan_looks
from juror.stats.effects import PASSED, Decision, Effect, Method, decide
from juror.stats.estimates import ENOUGH_TASKS, Kind
from juror.stats.power import Spread, Study
from juror.stats.samples import Pairs, Sample
from juror.stats.stopping import reason_to_stop

MARGIN = 0.05
SIZES = [(1, 5), (1, 30), (3, 5), (6, 5), (10, 5), (30, 5), (82, 5)]
LEAST_COVERAGE, MOST_FALSE_POSITIVES = 0.93, 0.06
_POWER_HEADER = ["Suite", "Tasks x repeats", "Effect", "Plan", "Simulated"]

#: A table's cells, and whether they meet its target.
Row = tuple[list[str], bool]


@dataclass(frozen=True)
class Rates:
    covered: float
    better: float
    worse: float
    #: The share of the fixed design's trials that were run.
    used: float


def _generator(*name: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(name).encode()))


def _covers(effect: Effect, truth: float) -> bool:
    assert effect.ci_low is not None and effect.ci_high is not None
    return effect.ci_low - 1e-9 <= truth <= effect.ci_high + 1e-9


def finish(samples: list[Sample], repeats: int, sequential: bool) -> tuple[list[Effect], int]:
    """The effects as reported when a run ends, and the repeats it took. The first is primary."""
    schedule = plan_looks(repeats) if sequential else (repeats,)
    primary = [sample is samples[0] for sample in samples]
    for index, done in enumerate(schedule):
        method = Method(Look(schedule, index))
        seen = [each.where(np.arange(len(each)) < len(each) * done // repeats) for each in samples]
        if done == repeats or reason_to_stop(seen, primary, method, MARGIN):
            break
    return [method.effect(each) for each in seen], done


@cache
def rates(
    population: Population,
    tasks: int,
    repeats: int,
    effect: float,
    sequential: bool,
    studies: int,
    lost: float = 0,
) -> Rates:
    rng = _generator(population.__name__, tasks, repeats, effect)
    results = []
    for _ in range(studies):
        suite = Suite.draw(rng, population, tasks, effect)
        differences = suite.run(rng, repeats, lost).differences(PASSED)
        if not differences:
            continue
        [found], done = finish([differences], repeats, sequential)
        decision = decide([found], MARGIN)[0]
        better, worse = decision is Decision.BETTER, decision is Decision.WORSE
        results.append((_covers(found, suite.truth), better, worse, done / repeats))
    return Rates(*np.mean(results, axis=0).tolist())


def _validity(studies: int, sequential: bool) -> Iterator[Row]:
    cases = [
        (paper, 0.041, 0.0),
        (paper, 0.13, 0.0),
        (even, 0.13, 0.0),
        (flips, 0.041, 0.0),
        (flips, 0.13, 0.0),
        (lopsided, 0.13, 0.0),
    ]
    nulls = [(paper, 0.0, 0.0), (even, 0.0, 0.0), (lopsided, 0.0, 0.0)]
    if not sequential:
        cases += [(even, 0.95, 0.0), (paper, 0.13, 0.2)]
        nulls += [(even, 0.0, 0.2)]
    yield ["Figure", "Suite", "Effect", *(f"{t} x {r}" for t, r in SIZES)], True
    for figure, chosen in (("Coverage", nulls + cases), ("False positives", nulls)):
        for population, effect, lost in chosen:
            found = [rates(population, *size, effect, sequential, studies, lost) for size in SIZES]
            if figure == "Coverage":
                values = [each.covered for each in found]
                met = min(values) >= LEAST_COVERAGE
            else:
                values = [each.better + each.worse for each in found]
                met = max(values) <= MOST_FALSE_POSITIVES
            name = population.__name__ + (f", {lost:.0%} errors" if lost else "")
            yield [figure, name, f"{effect:g}", *(f"{value:.1%}" for value in values)], met


def fixed(studies: int) -> Iterator[Row]:
    """Pass rate in a fixed design, by tasks x repeats."""
    return _validity(studies, sequential=False)


def sequential(studies: int) -> Iterator[Row]:
    """Pass rate with --until-decided, as reported where the run stopped."""
    return _validity(studies, sequential=True)


def three_conditions(studies: int) -> Iterator[Row]:
    """Runs with any false verdict, among the comparisons of three conditions that are alike."""
    yield ["Design", *(f"{t} x {r}" for t, r in SIZES)], True
    for name in ("fixed", "until decided"):
        shares = []
        for tasks, repeats in SIZES:
            rng, false = _generator("three", tasks, repeats), 0
            for _ in range(studies):
                suite = Suite.draw(rng, even, tasks, 0)
                arms = [suite.run(rng, repeats).baseline for _ in range(3)]
                samples = [Pairs(*two).differences(PASSED) for two in combinations(arms, 2)]
                effects, _ = finish(samples, repeats, name != "fixed")
                false += bool({Decision.BETTER, Decision.WORSE} & set(decide(effects, MARGIN)))
            shares.append(false / studies)
        yield [name, *(f"{share:.1%}" for share in shares)], max(shares) <= MOST_FALSE_POSITIVES


def savings(studies: int) -> Iterator[Row]:
    """--until-decided against the fixed design, on 82 tasks and at most 5 repeats."""
    yield ["Suite", "Effect", "Trials used", "Power, fixed", "Power, until decided"], True
    for effect in (0, 0.041, 0.08, 0.13, 0.2):
        full, early = (rates(paper, 82, 5, effect, each, studies, 0.0) for each in (False, True))
        met = effect != 0.13 or (early.used <= 0.5 and full.better - early.better < 0.03)
        yield (
            [
                "paper",
                f"{effect:g}",
                f"{early.used:.1%}",
                f"{full.better:.1%}",
                f"{early.better:.1%}",
            ],
            met,
        )


def metrics(studies: int) -> Iterator[Row]:
    """Coverage for the other kinds of metric, of the intervals that juror gives."""
    yield ["Metric", "Growth", *(f"{t} x {r}" for t, r in SIZES)], True
    for growth in (0, 0.3, 1):
        found = [_metric_coverage(*size, growth, studies) for size in SIZES]
        for metric in found[0]:
            # A figure from the few studies that got an interval at all would be noise.
            shares = [
                np.mean(each[metric]) if len(each[metric]) > studies / 4 else None for each in found
            ]
            met = all(share >= LEAST_COVERAGE for share in shares if share is not None)
            cells = ["no interval" if share is None else f"{share:.1%}" for share in shares]
            yield [metric, f"{growth:.0%}", *cells], met


def _metric_coverage(
    tasks: int, repeats: int, growth: float, studies: int
) -> dict[str, list[bool]]:
    rng, method, lift = _generator("metrics", tasks, repeats, growth), Method(), 0.13 * bool(growth)
    population_rate = paper(rng, 2_000_000, lift)[0].mean()
    covered: dict[str, list[bool]] = {}
    for _ in range(studies):
        suite = Suite.draw(rng, paper, tasks, lift)
        pairs, true = with_measures(rng, suite.run(rng, repeats), growth)
        rate = suite.chances.mean() if tasks < ENOUGH_TASKS else population_rate
        cost = true["baseline_cost"]
        with np.errstate(divide="ignore", invalid="ignore"):
            per_pass = (cost + true["cost"]) / (rate + suite.truth) - cost / rate
            gain = suite.truth / (1 - rate)
        for name, effect, truth in [
            ("cost", method.effect(pairs.differences("cost"), Kind.AMOUNT), true["cost"]),
            ("count", method.effect(pairs.differences("count"), Kind.COUNT), true["count"]),
            ("share", method.effect(pairs.differences("share"), Kind.SCORE), true["share"]),
            ("cost per pass", method.per_pass(pairs, "cost"), per_pass),
            ("normalised gain", method.normalised_gain(pairs), gain),
        ]:
            hits = covered.setdefault(name, [])
            if effect.ci_low is not None:
                hits.append(_covers(effect, truth))
    return covered


def plan(studies: int) -> Iterator[Row]:
    """The power that `plan` gives from a suite's true noise and spread, and the simulated power."""
    yield _POWER_HEADER, True
    designs = [(82, 5, 0.041), (82, 5, 0.08), (82, 5, 0.13), (82, 1, 0.13), (30, 5, 0.13)]
    designs += [(10, 5, 0.13), (10, 5, 0.3), (10, 20, 0.3), (3, 5, 0.3), (3, 20, 0.13)]
    designs += [(3, 20, 0.3), (1, 5, 0.3), (1, 30, 0.3), (1, 100, 0.13)]
    for population, design in product((paper, even), designs):
        cells, gap = _power(population, *design, studies)
        yield cells, gap <= 0.05


def plan_skewed(studies: int) -> Iterator[Row]:
    """The same where effects are strongly skewed, which `plan` does not model. It has no target."""
    yield _POWER_HEADER, True
    for population, design in product(
        (flips, lopsided), [(82, 5, 0.06), (30, 5, 0.2), (10, 5, 0.4)]
    ):
        yield _power(population, *design, studies)[0], True


def _power(
    population: Population, tasks: int, repeats: int, effect: float, studies: int
) -> tuple[list[str], float]:
    rng = _generator("plan", population.__name__, tasks, repeats, effect)
    if tasks >= ENOUGH_TASKS:
        suite = Suite.draw(rng, population, 1_000_000, effect)
        simulated = rates(population, tasks, repeats, effect, False, studies, 0.0).better
    else:
        while (suite := Suite.draw(rng, population, tasks, effect)).truth < effect / 2:
            pass
        runs = (suite.run(rng, repeats).differences(PASSED) for _ in range(studies))
        decisions = [decide([Method().effect(run)], MARGIN)[0] for run in runs]
        simulated = decisions.count(Decision.BETTER) / studies
    before, after = suite.chances, suite.chances + suite.effects
    within = float((before * (1 - before) + after * (1 - after)).mean())
    between = float(suite.effects.var(ddof=1)) if tasks > 1 else 0.0
    planned = Study(suite.truth, Spread(within, between)).power(tasks, repeats)
    cells = [population.__name__, f"{tasks} x {repeats}", f"{suite.truth:.3f}"]
    return [*cells, f"{planned:.1%}", f"{simulated:.1%}"], abs(planned - simulated)


PARTS = {
    part.__name__: part
    for part in (fixed, sequential, three_conditions, savings, metrics, plan, plan_skewed)
}


def main() -> int:
    parser = argparse.ArgumentParser(description="Check juror's statistics by simulation.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--studies", type=int, default=2000, help="for each figure")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    missed = 0
    for name in options.parts or PARTS:
        print(f"\n{PARTS[name].__doc__}\n")
        for number, (cells, met) in enumerate(PARTS[name](options.studies)):
            print(f"| {' | '.join(cells)} |{'' if met else ' MISSED'}", flush=True)
            if number == 0:
                print("|---" * len(cells) + "|")
            missed += not met
    print(f"\n{options.studies:,} studies for each figure; {missed} rows missed their target.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
