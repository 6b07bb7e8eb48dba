"""What a measure is, and the decorators that make one of a function."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from juror.analysis.judged_trial import JudgedTrial

Compute = Callable[[JudgedTrial], float | None]


class Dimension(StrEnum):
    OUTCOME = "outcome"
    EFFICIENCY = "efficiency"
    REALISATION = "realisation"
    ROUTING = "routing"

    @property
    def heading(self) -> str:
        return _HEADINGS[self]


_HEADINGS = {
    Dimension.OUTCOME: "Outcome",
    Dimension.EFFICIENCY: "Efficiency",
    Dimension.REALISATION: "Paradigm realisation",
    Dimension.ROUTING: "Routing quality",
}


class Unit(StrEnum):
    FRACTION = "fraction"
    REWARD = "reward"
    COUNT = "count"
    SECONDS = "seconds"
    TOKENS = "tokens"
    USD = "usd"


@dataclass(frozen=True)
class Metric:
    """A number that reports show and compare."""

    name: str
    label: str
    dimension: Dimension
    unit: Unit
    definition: str
    #: Whether it rests on a judge's verdicts, or on the heuristic's.
    judged: bool = False


@dataclass(frozen=True)
class Measure:
    name: str
    compute: Compute
    #: Whether it rests on verdicts. It is then ``None`` unless the trial is fully judged.
    judged: bool
    #: How reports show it; ``None`` if it is only stored.
    metric: Metric | None

    def __call__(self, trial: JudgedTrial) -> float | None:
        return None if self.judged and not trial.fully_judged else self.compute(trial)


def measure(
    label: str, dimension: Dimension, unit: Unit, *, judged: bool = False
) -> Callable[[Compute], Measure]:
    """A measure that reports compare. The function's name and docstring name and define it."""

    def make(compute: Compute) -> Measure:
        name, definition = compute.__name__, " ".join((compute.__doc__ or "").split())
        metric = Metric(name, label, dimension, unit, definition, judged)
        return Measure(name, compute, judged, metric)

    return make


def unreported(*, judged: bool = False) -> Callable[[Compute], Measure]:
    """A measure that is stored for queries, and that reports leave out."""
    return lambda compute: Measure(compute.__name__, compute, judged, None)


def share(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None
