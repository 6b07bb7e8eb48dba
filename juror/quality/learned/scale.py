"""From a skill's evidence to standard deviations of real skills, whatever its length."""

from dataclasses import dataclass, replace

import numpy as np

from juror.quality.learned.reading import Floats
from juror.quality.metrics import METRICS

#: Any steeper, and so little is expected of a stub that it outranks real text.
_STEEPEST = 3.0


@dataclass(frozen=True)
class Scale:
    """Longer skills score higher, so we subtract the score that is expected at their length.

    That is linear in the logarithm of length, with one slope below the median and one above. A
    single slope, fitted to short texts too, would ask too much of long ones.
    """

    #: Added before the logarithm is taken, so that next to nothing is not an extreme.
    least_evidence: float
    median_description: float
    median_body: float
    #: Of the description and the body below their medians, then above. None is negative: a
    #: correction that paid for length would pay for padding.
    slopes: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    mean: float = 0.0
    deviation: float = 1.0

    def z(self, evidence: Floats, description: Floats, body: Floats) -> Floats:
        expected = np.array(self.slopes) @ self.lengths(description, body) + self.mean
        return np.asarray((np.log(evidence + self.least_evidence) - expected) / self.deviation)

    def lengths(self, description: Floats, body: Floats) -> Floats:
        """A row for each slope."""
        own = _logarithms(description / self.median_description, body / self.median_body)
        own -= _logarithms(np.ones(1), np.ones(1))
        return np.concatenate([np.minimum(own, 0), np.maximum(own, 0)])

    def is_sound(self) -> bool:
        sizes = self.deviation, self.least_evidence, self.median_description, self.median_body
        return min(sizes) > 0 and min(self.slopes) >= 0


def _logarithms(description: Floats, body: Floats) -> Floats:
    """Level for a short description, or a single word would beat a plain sentence."""
    return np.log([np.hypot(description, 0.5), body + 0.25])


def fit_scale(metric: str, evidence: Floats, description: Floats, body: Floats) -> Scale:
    """Standardise on these untouched skills, and take out what their length explains."""
    from scipy.optimize import lsq_linear

    # Far less evidence than length, so that an empty text ranks near the bottom.
    least = float(0.01 * evidence.mean() + 1e-9)
    scale = Scale(least, float(np.median(description)), float(np.median(body)))
    reads = METRICS[metric].reads
    used = np.array([reads != "body", reads != "description"] * 2)
    lengths, raw = scale.lengths(description, body), np.log(evidence + least)
    centred, slopes = lengths[used].T - lengths[used].mean(axis=1), np.zeros(len(used))
    slopes[used] = lsq_linear(centred, raw - raw.mean(), (0, _STEEPEST), method="bvls").x
    rest = raw - slopes @ lengths
    return replace(
        scale,
        slopes=tuple(np.maximum(slopes, 0).tolist()),
        mean=float(rest.mean()),
        deviation=float(rest.std()) or 1.0,
    )
