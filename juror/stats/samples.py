"""Values grouped by task, and the differences between two arms' trials."""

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

    def of_tasks(self, tasks: Ints) -> "Sample":
        return self.where(np.isin(self.task, tasks))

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

    @property
    def variances(self) -> Floats:
        """Each task's mean squared distance from its own mean."""
        return self.totals(self.residuals**2) / self.counts

    @property
    def residuals(self) -> Floats:
        """Each value's distance from its task's mean."""
        return self.values - self.means[np.searchsorted(self.tasks, self.task)]

    @property
    def deviations(self) -> Floats:
        """Independent terms whose squares add up to the variance of ``mean``."""
        return self.weights * (self.values - self.mean)

    @property
    def largest(self) -> float:
        """The size of the value that is furthest from zero."""
        return float(np.abs(self.values).max())

    @property
    def is_binary(self) -> bool:
        """Whether each value is a pass, a failure or a difference of two such."""
        return bool(((self.values == 0) | (np.abs(self.values) == 1)).all())

    @cached_property
    def _sizes(self) -> Ints:
        return np.bincount(self.task)


@dataclass(frozen=True)
class UnpairedDifferences(Sample):
    """The differences between two arms whose trials were not matched.

    Nothing here depends on the order of trials: each figure is that of every trial of one arm
    against every trial of the same task in the other. A task counts for as many pairs as its
    smaller arm has trials, and ``values`` holds its mean difference that many times.
    """

    baseline: Sample
    condition: Sample

    @classmethod
    def of(cls, baseline: Sample, condition: Sample) -> "UnpairedDifferences":
        baseline, condition = baseline.of_tasks(condition.tasks), condition.of_tasks(baseline.tasks)
        pairs = np.minimum(baseline.counts, condition.counts)
        deltas = np.repeat(condition.means - baseline.means, pairs)
        return cls(np.repeat(baseline.tasks, pairs), deltas, baseline, condition)

    def of_tasks(self, tasks: Ints) -> "UnpairedDifferences":
        return self.of(self.baseline.of_tasks(tasks), self.condition)

    @property
    def variances(self) -> Floats:
        return self.baseline.variances + self.condition.variances

    @property
    def deviations(self) -> Floats:
        before, after = (arm.weights * arm.residuals for arm in (self.baseline, self.condition))
        return np.concatenate([super().deviations, -before, after])

    @property
    def largest(self) -> float:
        low_before, high_before = _extremes(self.baseline)
        low_after, high_after = _extremes(self.condition)
        return float(np.maximum(high_after - low_before, high_before - low_after).max())

    @property
    def is_binary(self) -> bool:
        return (self.baseline.is_binary and self.condition.is_binary) or self.largest == 0


def _extremes(sample: Sample) -> tuple[Floats, Floats]:
    """Each task's least and greatest value."""
    ordered, ends = sample.values[np.lexsort((sample.values, sample.task))], sample.counts.cumsum()
    return ordered[ends - sample.counts], ordered[ends - 1]


@dataclass(frozen=True)
class Arm:
    """The trials of one condition. In a column, NaN is a value that was not measured."""

    task: Ints
    #: Equal for matched trials, and for no others. ``None`` if these trials were not matched.
    match: Ints | None
    columns: Mapping[str, Floats]

    def __len__(self) -> int:
        return len(self.task)

    def take(self, rows: Ints | Mask) -> "Arm":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Arm(self.task[rows], None if self.match is None else self.match[rows], columns)

    def having(self, *columns: str) -> "Arm":
        return self.take(np.isfinite(np.sum([self.columns[name] for name in columns], axis=0)))

    def sample(self, column: str) -> Sample:
        return Sample(self.task, self.columns[column]).measured()


@dataclass(frozen=True)
class Pairs:
    """The trials of two arms that can be compared.

    Matched trials stand row by row. Trials that were not matched only share their tasks.
    """

    baseline: Arm
    condition: Arm

    @classmethod
    def of(cls, baseline: Arm, condition: Arm) -> "Pairs":
        if baseline.match is None or condition.match is None:
            left, right = (
                np.flatnonzero(np.isin(one.task, other.task))
                for one, other in ((baseline, condition), (condition, baseline))
            )
        else:
            _, left, right = np.intersect1d(
                baseline.match, condition.match, assume_unique=True, return_indices=True
            )
        return cls(baseline.take(left), condition.take(right))

    @property
    def matched(self) -> bool:
        return self.baseline.match is not None and self.condition.match is not None

    def having(self, column: str) -> "Pairs":
        """Only what both sides have this measure for."""
        if not self.matched:
            return Pairs.of(self.baseline.having(column), self.condition.having(column))
        keep = np.isfinite(self.baseline.columns[column] + self.condition.columns[column])
        return Pairs(self.baseline.take(keep), self.condition.take(keep))

    def subtract(self, before: Floats, after: Floats) -> Sample:
        """The differences, given a value for each trial of the baseline and of the condition."""
        if self.matched:
            return Sample(self.baseline.task, after - before).measured()
        return UnpairedDifferences.of(
            Sample(self.baseline.task, before).measured(),
            Sample(self.condition.task, after).measured(),
        )

    def differences(self, column: str) -> Sample:
        return self.subtract(self.baseline.columns[column], self.condition.columns[column])

    def imputed(
        self, column: str, *, baseline: float | Floats, condition: float | Floats
    ) -> Sample:
        """The differences, had each arm's missing values been as given, for all or row by row."""
        before, after = (
            np.where(np.isnan(arm.columns[column]), fill, arm.columns[column])
            for arm, fill in ((self.baseline, baseline), (self.condition, condition))
        )
        return self.subtract(before, after)
