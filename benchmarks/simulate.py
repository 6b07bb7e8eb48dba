"""Check juror's statistics on made-up suites whose true effect is known.

    python -m benchmarks.simulate [--studies N] [PART...]

It calls the code that `report`, `plan` and `run --until-decided` call, prints Markdown tables and
exits 1 if a target is missed. Seeds are fixed.
"""

import argparse
import math
import sys
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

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
from juror.report.comparisons import choose_comparisons
from juror.stats.boundary import FIXED, Look, TopUp, plan_looks
from juror.stats.effects import (
    PASSED,
    Changes,
    Decision,
    Effect,
    Method,
    decide,
    difference_of_effects,
)
from juror.stats.estimates import ALPHA, ENOUGH_TASKS, ValueKind, estimate_delta
from juror.stats.power import PowerModel, Spread
from juror.stats.samples import Pairs, Sample
from juror.stats.stopping import reason_to_stop

MARGIN = 0.05
SIZES = [(1, 5), (1, 30), (3, 5), (6, 5), (10, 5), (30, 5), (82, 5)]
LEAST_COVERAGE, MOST_FALSE_POSITIVES = 0.93, 0.06
#: For tables that come sorted, and for runs that are topped up.
MOST_FALSE_VERDICTS = 0.07
DIFFERS = (Decision.BETTER, Decision.WORSE)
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


def generator(*name: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(name).encode()))


def covers(effect: Effect, truth: float) -> bool:
    assert effect.ci_low is not None and effect.ci_high is not None
    return effect.ci_low - 1e-9 <= truth <= effect.ci_high + 1e-9


def finish(
    samples: list[Sample], repeats: int, sequential: bool, primary: int = 1, *, binary: bool = True
) -> tuple[list[Effect], int]:
    """The effects as reported when a run ends, and the repeats it took. Primary ones come first."""
    schedule = plan_looks(repeats) if sequential else (repeats,)
    for index, done in enumerate(schedule):
        look = Look(schedule, index)
        seen = [each.where(np.arange(len(each)) < len(each) * done // repeats) for each in samples]
        changes = [Changes(each, binary=binary) for each in seen[:primary]]
        if done == repeats or reason_to_stop(changes, look, MARGIN, these_tasks=False):
            break
    return [Method(look).effect(each) for each in seen], done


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
    rng = generator(population.__name__, tasks, repeats, effect)
    results = []
    for _ in range(studies):
        suite = Suite.draw(rng, population, tasks, effect)
        differences = suite.run(rng, repeats, lost).differences(PASSED)
        if not differences:
            continue
        [found], done = finish([differences], repeats, sequential)
        decision = decide([found], MARGIN)[0]
        better, worse = decision is Decision.BETTER, decision is Decision.WORSE
        results.append((covers(found, suite.truth), better, worse, done / repeats))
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
    """Runs with a false verdict, among the comparisons of three conditions that are alike."""
    yield ["Conditions", "Design", "Among", *(f"{t} x {r}" for t, r in SIZES)], True
    for names, sequential in product((["old", "a", "b"], ["none", "flat", "pd"]), (False, True)):
        found = [_false_among(names, *size, sequential, studies) for size in SIZES]
        cells = [",".join(names), "until decided" if sequential else "fixed"]
        primary, every = zip(*found, strict=True)
        met = max(primary) <= MOST_FALSE_POSITIVES
        yield [*cells, "primary", *(f"{share:.1%}" for share in primary)], met
        if "none" in names:  # Secondary comparisons have an allowance of their own.
            yield [*cells, "all", *(f"{share:.1%}" for share in every)], True


def _false_among(
    names: list[str], tasks: int, repeats: int, sequential: bool, studies: int
) -> list[float]:
    """The share of runs with a false primary verdict, and with any false verdict."""
    rng, comparisons = generator("three", tasks, repeats), choose_comparisons(names, None)
    primary, false = [each.primary for each in comparisons], []
    for _ in range(studies):
        suite = Suite.draw(rng, even, tasks, 0)
        arms = {name: suite.run(rng, repeats).baseline for name in names}
        samples = [
            Pairs(arms[each.baseline], arms[each.condition]).differences(PASSED)
            for each in comparisons
        ]
        effects, _ = finish(samples, repeats, sequential, sum(primary))
        wrong = [decision in DIFFERS for decision in decide(effects, MARGIN, primary)]
        false.append((any(wrong[: sum(primary)]), any(wrong)))
    return np.mean(false, axis=0).tolist()


def two_models(studies: int) -> Iterator[Row]:
    """The test of whether two models' effects differ. Each model has its own draw of each task."""
    yield ["Figure", "Suite", "Effects", "Design", *(f"{t} x {r}" for t, r in SIZES)], True
    cases = [(p, e, e) for p in (paper, even, flips, lopsided) for e in (0.0, 0.13)]
    for (population, *effects), sequential in product([*cases, (even, 0.0, 0.25)], (False, True)):
        found = [_differs(population, effects, *size, sequential, studies) for size in SIZES]
        alike = effects[0] == effects[1]
        cells = ["False positives" if alike else "Power", population.__name__]
        cells += [", ".join(f"{e:g}" for e in effects), "until decided" if sequential else "fixed"]
        met = not alike or max(found) <= MOST_FALSE_POSITIVES
        yield [*cells, *(f"{share:.1%}" for share in found)], met


def _differs(
    population: Population,
    effects: Sequence[float],
    tasks: int,
    repeats: int,
    sequential: bool,
    studies: int,
) -> float:
    rng, found = generator("two models", population.__name__, effects, tasks, repeats), 0
    schedule = plan_looks(repeats) if sequential else (repeats,)
    for _ in range(studies):
        suites = [Suite.draw(rng, population, tasks, effect) for effect in effects]
        if tasks < ENOUGH_TASKS and effects[0] == effects[1]:
            suites[1] = suites[0]  # For a few tasks, the claim is about those tasks' own effects.
        samples, looks = [], []
        for suite in suites:
            differences = suite.run(rng, repeats).differences(PASSED)
            done = finish([differences], repeats, sequential)[1] if sequential else repeats
            samples.append(differences.where(np.arange(len(differences)) < tasks * done))
            looks.append(Look(schedule, schedule.index(done)))
        method = Method(min(looks, key=lambda look: look.alpha))
        p_value = difference_of_effects(*samples, ValueKind.SCORE, method).p_value
        found += p_value is not None and p_value < ALPHA
    return found / studies


def _sorted_table(pairs: Pairs, baseline_repeats: int) -> Pairs:
    """The trials as a table holds them that has no repeats, and is sorted by reward."""
    tasks = pairs.baseline.task.max() + 1
    arms = (pairs.baseline.take(np.arange(tasks * baseline_repeats)), pairs.condition)
    ordered = (arm.take(np.lexsort((-arm.columns[PASSED], arm.task))) for arm in arms)
    return Pairs.of(*(replace(arm, match=None) for arm in ordered))


def sorted_tables(studies: int) -> Iterator[Row]:
    """Tables with no repeat column, sorted by reward. "Uneven": one arm has 2 trials in 5."""
    sizes = [*((*size, False) for size in SIZES), (30, 2, True), (30, 5, True)]
    titles = [f"{t} x {r}" + ", these tasks" * these for t, r, these in sizes]
    yield ["Figure", "Suite", "Effect", *titles], True
    cases = [(paper, 0.0, 1.0), (even, 0.0, 1.0), (lopsided, 0.0, 1.0), (even, 0.0, 0.4)]
    for population, effect, share in [*cases, (paper, 0.13, 1.0), (even, 0.13, 0.4)]:
        found = [_table_rates(population, effect, share, *size, studies) for size in sizes]
        cells = [population.__name__ + ", uneven" * (share < 1), f"{effect:g}"]
        covered, differs = zip(*found, strict=True)
        if effect:
            met = min(covered) >= LEAST_COVERAGE
            yield ["Coverage", *cells, *(f"{each:.1%}" for each in covered)], met
        else:
            met = max(differs) <= MOST_FALSE_VERDICTS
            yield ["False verdicts", *cells, *(f"{each:.1%}" for each in differs)], met


def _table_rates(
    population: Population,
    effect: float,
    share: float,
    tasks: int,
    repeats: int,
    these_tasks: bool,
    studies: int,
) -> list[float]:
    rng = generator("sorted", population.__name__, effect, share, tasks, repeats)
    method, results = Method(these_tasks=these_tasks), []
    for _ in range(studies):
        suite = Suite.draw(rng, population, tasks, effect, these_tasks=these_tasks)
        table = _sorted_table(suite.run(rng, repeats), math.ceil(share * repeats))
        found = method.effect(table.differences(PASSED))
        results.append((covers(found, suite.truth), decide([found], MARGIN)[0] in DIFFERS))
    return np.mean(results, axis=0).tolist()


def topped_up(differences: Sample, sizes: Sequence[int], *, allow: bool = True) -> int:
    """Look at the first pairs, and add more until a look shows a difference.

    Returns 1 for "better", -1 for "worse" and otherwise 0. ``allow=False`` ignores earlier looks.
    """
    for number, size in enumerate(sizes, 1):
        seen = Sample(differences.task[:size], differences.values[:size])
        look = TopUp(tuple(sizes[:number])) if allow and number > 1 else FIXED
        # The verdict needs only the p-value, and an interval would take most of the time.
        estimate = estimate_delta(seen, ValueKind.SCORE, Method().covers(len(seen.tasks)))
        if estimate and look.adjust(estimate.p_value()) < ALPHA:
            return 1 if estimate.mean > 0 else -1
    return 0


def top_ups(studies: int) -> Iterator[Row]:
    """False verdicts at any look, when a run is topped up five times. Four times the studies."""
    counts = (1, 3, 10, 82)
    yield ["Suite", "Repeats at each look", "Looks", *(f"{t} tasks" for t in counts)], True
    steady, small, doubling = range(5, 31, 5), range(5, 11), [2**n for n in range(2, 8)]
    cases = [(even, steady, False), (even, steady, True), (even, small, True)]
    cases += [(even, doubling, True), (paper, steady, True), (lopsided, steady, True)]
    for population, repeats, allow in cases:
        shares = []
        for tasks in counts:
            rng = generator("top-ups", population.__name__, tasks, list(repeats))
            sizes, false = [tasks * n for n in repeats], []
            for _ in range(4 * studies):  # The rate is near its target, so it must be precise.
                pairs = Suite.draw(rng, population, tasks, 0).run(rng, repeats[-1])
                false.append(topped_up(pairs.differences(PASSED), sizes, allow=allow) != 0)
            shares.append(float(np.mean(false)))
        cells = [population.__name__, ", ".join(map(str, repeats))]
        cells += ["allowed for" if allow else "ignored", *(f"{share:.1%}" for share in shares)]
        yield cells, not allow or max(shares) <= MOST_FALSE_VERDICTS


def top_up_power(studies: int) -> Iterator[Row]:
    """What allowing for top-ups costs: the chance of "better" at any look. It has no target."""
    titles = ["All at once", "Looks ignored", "Looks allowed for"]
    yield ["Suite", "Tasks", "Effect", "Repeats at each look", *titles], True
    designs = [(paper, 82, 0.06), (even, 30, 0.1), (even, 3, 0.2)]
    for (population, tasks, effect), repeats in product(designs, ((5, 10), range(5, 31, 5))):
        rng, found = generator("top-up power", population.__name__, tasks, effect), []
        sizes = [tasks * n for n in repeats]
        for _ in range(studies):
            run = Suite.draw(rng, population, tasks, effect).run(rng, repeats[-1])
            differences = run.differences(PASSED)
            stepwise = (topped_up(differences, sizes, allow=allow) for allow in (False, True))
            found.append([topped_up(differences, sizes[-1:]), *stepwise])
        cells = [population.__name__, str(tasks), f"{effect:g}", ", ".join(map(str, repeats))]
        yield [*cells, *(f"{share:.1%}" for share in (np.array(found) == 1).mean(axis=0))], True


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
    rng, method, lift = generator("metrics", tasks, repeats, growth), Method(), 0.13 * bool(growth)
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
            ("cost", method.effect(pairs.differences("cost"), ValueKind.AMOUNT), true["cost"]),
            ("count", method.effect(pairs.differences("count"), ValueKind.COUNT), true["count"]),
            ("share", method.effect(pairs.differences("share"), ValueKind.SCORE), true["share"]),
            ("cost per pass", method.per_pass(pairs, "cost"), per_pass),
            ("normalised gain", method.normalised_gain(pairs), gain),
        ]:
            hits = covered.setdefault(name, [])
            if effect.ci_low is not None:
                hits.append(covers(effect, truth))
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
    rng = generator("plan", population.__name__, tasks, repeats, effect)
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
    planned = PowerModel(suite.truth, Spread(within, between)).power(tasks, repeats)
    cells = [population.__name__, f"{tasks} x {repeats}", f"{suite.truth:.3f}"]
    return [*cells, f"{planned:.1%}", f"{simulated:.1%}"], abs(planned - simulated)


PARTS = {
    part.__name__: part
    for part in (
        *(fixed, sequential, three_conditions, sorted_tables, top_ups, top_up_power),
        *(two_models, savings, metrics, plan, plan_skewed),
    )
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
