"""Stored trials as arrays, one arm for each condition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from juror.outcomes import Outcome
from juror.report.comparisons import Comparison
from juror.report.metrics import METRICS, NORMALISED_GAIN, PASS_RATE, PER_PASS
from juror.stats.effects import PASSED
from juror.stats.samples import Arm, Pairs
from juror.store.results import TrialResult
from juror.store.tables.runs import Run

#: For each metric that is a plain mean, the column that it is the mean of.
COLUMNS = {
    name: PASSED if name == PASS_RATE else name
    for name in METRICS
    if name != NORMALISED_GAIN and name not in PER_PASS
}
_MEASURED = [*(name for name in COLUMNS if name != PASS_RATE), "total_seconds"]
#: The column that says when a trial was stored, relative to the others.
ATTEMPT_ID = "attempt_id"
#: For each amount, the column that also has what an error spent before it ended.
SPENT = {name: f"{name}_spent" for name in ("cost_usd", "tokens")}
_PASSED: dict[str | None, float] = {Outcome.PASSED: 1, Outcome.FAILED: 0}


@dataclass(frozen=True)
class Arms:
    #: An arm's task numbers index this list.
    tasks: list[str]
    by_condition: dict[str, Arm]

    def pairs(self, comparison: Comparison) -> Pairs:
        arms = self.by_condition
        return Pairs.of(arms[comparison.baseline], arms[comparison.condition])


def conditions_of(run: Run, trials: Sequence[TrialResult]) -> list[str]:
    return list(dict.fromkeys([*run.conditions, *(trial.condition for trial in trials)]))


def is_import_without_rewards(run: Run, trials: Sequence[TrialResult]) -> bool:
    """Whether the run is logs alone: with no reward in it, but worth describing."""
    return run.origin == "import" and all(trial.outcome == "error" for trial in trials)


def build_arms(
    trials: Sequence[TrialResult], conditions: Sequence[str], *, unscored: bool = False
) -> Arms:
    """A trial that ended in an error gives no metric a value, unless the run is ``unscored``."""
    tasks = sorted({trial.task for trial in trials})
    numbers = {task: number for number, task in enumerate(tasks)}
    sets: dict[tuple[str, int], int] = {}
    values = (trial.measure(name) for trial in trials for name in _MEASURED)
    table = np.fromiter(values, float, len(trials) * len(_MEASURED)).reshape(-1, len(_MEASURED))
    table[~np.isfinite(table)] = np.nan
    spent = {column: table[:, _MEASURED.index(name)].copy() for name, column in SPENT.items()}
    if not unscored:
        table[np.array([trial.outcome == Outcome.ERROR for trial in trials], bool)] = np.nan
    columns = dict(zip(_MEASURED, table.T, strict=True)) | spent
    columns[PASSED] = np.array([_PASSED.get(trial.outcome, np.nan) for trial in trials], float)
    columns[ATTEMPT_ID] = np.array([trial.attempt_id for trial in trials], float)
    everything = Arm(
        np.array([numbers[trial.task] for trial in trials], np.intp),
        np.array([sets.setdefault((t.task, t.repeat), len(sets)) for t in trials], np.intp),
        columns,
    )
    names = np.array([trial.condition for trial in trials], object)
    arms = {name: everything.take(names == name) for name in conditions}
    for name in {trial.condition for trial in trials if not trial.matched}:
        arms[name] = replace(arms[name], match=None)
    return Arms(tasks, arms)
