"""Stored trials as arrays, one arm for each condition."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from juror.report.comparisons import Comparison
from juror.report.metrics import METRICS, NORMALISED_GAIN, PASS_RATE, PER_PASS
from juror.stats.effects import PASSED
from juror.stats.samples import Arm, Pairs
from juror.store.results import MEASURES, Trial
from juror.store.tables.runs import Run

#: For each metric that is a plain mean, the column that it is the mean of.
COLUMNS = {
    name: PASSED if name == PASS_RATE else name
    for name in METRICS
    if name != NORMALISED_GAIN and name not in PER_PASS
}


@dataclass(frozen=True)
class Arms:
    #: An arm's task numbers index this list.
    tasks: list[str]
    by_condition: dict[str, Arm]

    def pairs(self, comparison: Comparison) -> Pairs:
        arms = self.by_condition
        return Pairs.of(arms[comparison.baseline], arms[comparison.condition])


def conditions_of(run: Run, trials: Sequence[Trial]) -> list[str]:
    return list(dict.fromkeys([*run.conditions, *(trial.condition for trial in trials)]))


def is_unscored(run: Run, trials: Sequence[Trial]) -> bool:
    """Whether the run is logs alone: with no reward in it, but worth describing."""
    return run.origin == "import" and all(trial.outcome == "error" for trial in trials)


def build_arms(
    trials: Sequence[Trial], conditions: Sequence[str], *, unscored: bool = False
) -> Arms:
    """A trial that ended in an error gives no metric a value, unless the run is ``unscored``."""
    tasks = sorted({trial.task for trial in trials})
    numbers = {task: number for number, task in enumerate(tasks)}
    sets: dict[tuple[str, int], int] = {}
    table = np.array([trial.measures for trial in trials], float).reshape(-1, len(MEASURES))
    table[~np.isfinite(table)] = np.nan
    columns = dict(zip(MEASURES, table.T, strict=True))
    if not unscored:
        table[np.isnan(columns[PASSED])] = np.nan
    everything = Arm(
        np.array([numbers[trial.task] for trial in trials], np.intp),
        np.array([sets.setdefault((t.task, t.repeat), len(sets)) for t in trials], np.intp),
        columns,
    )
    names = np.array([trial.condition for trial in trials], object)
    return Arms(tasks, {name: everything.take(names == name) for name in conditions})
