"""Labelled cases, and how well a judge's verdicts match them."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import Any

from pydantic import ValidationError, field_validator

from juror.analysis.judge.cases import AccessVerdict, Case
from juror.errors import JurorError, explain
from juror.files import read_text

#: Written for juror and labelled by a model.
BUNDLED_CASES = Path(__file__).with_name("labelled.jsonl")
_SIZE_LIMIT = 256 * 2**20


class LabelledCase(Case):
    id: str
    label: AccessVerdict | None = None
    labelled_by: str | None = None

    @field_validator("label", mode="before")
    @classmethod
    def _as_typed(cls, value: object) -> object:
        return (value.strip().lower() or None) if isinstance(value, str) else value

    def line(self) -> str:
        """One line of a file of cases, with the fields to fill in at its start."""
        first = self.model_dump(include={"id", "label", "labelled_by"})
        return json.dumps(first | self.model_dump(), ensure_ascii=False) + "\n"


@dataclass(frozen=True)
class Calibration:
    """All but ``exact`` and ``confusion`` are about one question: taken up, or not."""

    judge: str
    cases: int
    #: Cases with no valid answer. They are left out of every figure below.
    unjudged: int
    accuracy: float | None
    #: The 95% Wilson interval of the accuracy.
    ci_low: float | None
    ci_high: float | None
    precision: float | None
    recall: float | None
    #: Cohen's kappa: 0 is what guessing reaches.
    kappa: float | None
    #: The share of verdicts that equal the label. The heuristic names no kind of use.
    exact: float | None
    #: By label, then by verdict.
    confusion: dict[str, dict[str, int]]


def read_cases(path: Path) -> list[LabelledCase]:
    """Read JSON objects, one a line or spread over many, or an array of them."""
    text, cases = read_text(path, _SIZE_LIMIT), []
    decoder, at = json.JSONDecoder(), 0
    while (at := _next_value(text, at)) < len(text):
        try:
            fields, end = decoder.raw_decode(text, at)
            cases.append(LabelledCase.model_validate_json(_encoded(fields)))
        except (ValueError, RecursionError) as error:
            cause = explain(error) if isinstance(error, ValidationError) else "not valid JSON"
            line = text.count("\n", 0, at) + 1
            raise JurorError(
                f"{path}: line {line}: {cause}. `juror judge export` writes cases to label."
            ) from error
        at = end
    return cases


def calibrate(
    judge: str, labels: Sequence[AccessVerdict], given: Sequence[AccessVerdict | None]
) -> Calibration:
    pairs = [(label, verdict) for label, verdict in zip(labels, given, strict=True) if verdict]
    cells = Counter((label.taken_up, verdict.taken_up) for label, verdict in pairs)
    count, hits = len(pairs), cells[True, True]
    right, true, said = (
        hits + cells[False, False],
        hits + cells[True, False],
        hits + cells[False, True],
    )
    by_chance = true * said + (count - true) * (count - said)
    confusion: dict[str, Counter[str]] = {}
    for label, verdict in zip(labels, given, strict=True):
        confusion.setdefault(label.value, Counter())[verdict.value if verdict else "unjudged"] += 1
    named = AccessVerdict.REUSED not in (*labels, *given)
    low, high = _wilson(right, count) if count else (None, None)
    return Calibration(
        judge=judge,
        cases=len(labels),
        unjudged=len(labels) - count,
        accuracy=_ratio(right, count),
        ci_low=low,
        ci_high=high,
        precision=_ratio(hits, said),
        recall=_ratio(hits, true),
        kappa=_ratio(right * count - by_chance, count * count - by_chance),
        exact=_ratio(sum(label is verdict for label, verdict in pairs), count) if named else None,
        confusion={label: dict(row) for label, row in confusion.items()},
    )


def _next_value(text: str, at: int) -> int:
    while at < len(text) and (text[at].isspace() or text[at] in "[],"):
        at += 1
    return at


def _encoded(fields: Any) -> bytes:
    return json.dumps(fields, ensure_ascii=False).encode(errors="replace")


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _wilson(right: int, count: int) -> tuple[float, float]:
    z = NormalDist().inv_cdf(0.975)
    spread = z * math.sqrt(right * (count - right) / count + z * z / 4)
    low, high = ((right + z * z / 2 + side * spread) / (count + z * z) for side in (-1, 1))
    return max(low, 0), min(high, 1)
