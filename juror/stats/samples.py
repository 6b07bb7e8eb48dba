"""Values grouped by task, and the matching of trials that yields them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Sample:
    """One value for each trial or matched pair, with the number of its task."""

    task: Ints
    values: Floats

    def __len__(self) -> int:
        return len(self.values)

    def where(self, keep: Mask) -> "Sample":
        return Sample(self.task[keep], self.values[keep])

    def measured(self) -> "Sample":
        """Without the values that are NaN."""
        return self.where(np.isfinite(self.values))

    @cached_property
    def tasks(self) -> Ints:
        """The tasks that have a value, in the order of ``counts`` and ``means``."""
        return np.flatnonzero(self._sizes)

    @cached_property
    def counts(self) -> Ints:
        return self._sizes[self.tasks]

    @cached_property
    def means(self) -> Floats:
        return self.totals(self.values) / self.counts

    @cached_property
    def weights(self) -> Floats:
        """Each value's part in ``mean``."""
        return 1.0 / (self._sizes[self.task] * len(self.tasks))

    @property
    def mean(self) -> float:
        """The mean of the tasks' means, so that a task with more repeats counts for no more."""
        return float(self.means.mean())

    def totals(self, values: Floats) -> Floats:
        """Each task's sum of ``values``, of which there is one for each of this sample's."""
        return np.bincount(self.task, values)[self.tasks].astype(np.float64)

    @cached_property
    def _sizes(self) -> Ints:
        return np.bincount(self.task)


@dataclass(frozen=True)
class Arm:
    """The trials of one condition. In a column, NaN is a value that was not measured."""

    task: Ints
    #: Equal for matched trials, and for no others.
    match: Ints
    columns: Mapping[str, Floats]

    def __len__(self) -> int:
        return len(self.task)

    def take(self, rows: Ints | Mask) -> "Arm":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Arm(self.task[rows], self.match[rows], columns)

    def having(self, *columns: str) -> "Arm":
        return self.take(np.isfinite(np.sum([self.columns[name] for name in columns], axis=0)))

    def sample(self, column: str) -> Sample:
        return Sample(self.task, self.columns[column]).measured()


@dataclass(frozen=True)
class Pairs:
    """Two arms whose rows are matched one to one."""

    baseline: Arm
    condition: Arm

    @classmethod
    def of(cls, baseline: Arm, condition: Arm) -> "Pairs":
        _, left, right = np.intersect1d(
            baseline.match, condition.match, assume_unique=True, return_indices=True
        )
        return cls(baseline.take(left), condition.take(right))

    def __len__(self) -> int:
        return len(self.baseline)

    def having(self, column: str) -> "Pairs":
        """The pairs in which both trials have this measure."""
        keep = np.isfinite(self.baseline.columns[column] + self.condition.columns[column])
        return Pairs(self.baseline.take(keep), self.condition.take(keep))

    def differences(self, column: str) -> Sample:
        change = self.condition.columns[column] - self.baseline.columns[column]
        return Sample(self.baseline.task, change).measured()

    def imputed(self, column: str, *, baseline: float, condition: float) -> Sample:
        """The differences, had each arm's missing values been as given."""
        before = np.nan_to_num(self.baseline.columns[column], nan=baseline)
        after = np.nan_to_num(self.condition.columns[column], nan=condition)
        return Sample(self.baseline.task, after - before)
