"""Read a verifier's verdict from the files that it wrote."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from juror.files import decode
from juror.outcomes import ErrorKind, Fault

REPORTS = ("reward.json", "reward.txt", "ctrf.json")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_MOST_TESTS = 2000


@dataclass(frozen=True)
class CheckResult:
    """One test or expectation."""

    name: str
    #: As in CTRF: ``passed``, ``failed``, ``skipped``, ``pending`` or ``other``.
    status: str
    message: str | None = None


@dataclass(frozen=True)
class Verdict:
    reward: float
    tests: tuple[CheckResult, ...] = ()
    #: The model that gave the reward, if a task's own verifier did not.
    graded_by: str | None = None


def read_verdict(files: Mapping[str, bytes]) -> Verdict:
    return Verdict(_reward(files), read_tests(files))


def read_tests(files: Mapping[str, bytes]) -> tuple[CheckResult, ...]:
    """The single tests of a CTRF report; none if it is missing or damaged."""
    try:
        tests = json.loads(decode(files["ctrf.json"]))["results"]["tests"][:_MOST_TESTS]
        return tuple(
            CheckResult(_text(t["name"]), _text(t["status"]), _text(t.get("message") or "") or None)
            for t in tests
        )
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        return ()


def _text(value: object) -> str:
    return str(value)[:500].encode(errors="replace").decode()


def _reward(files: Mapping[str, bytes]) -> float:
    if "reward.json" in files:
        value = _json_reward(decode(files["reward.json"]))
        # A file of named scores with no overall one leaves the word to reward.txt.
        if not (isinstance(value, dict) and "reward.txt" in files):
            return _number(value, "reward.json")
    if "reward.txt" in files:
        return _number(decode(files["reward.txt"]), "reward.txt")
    raise Fault(ErrorKind.NO_REWARD, "the verifier wrote no reward")


def _json_reward(text: str) -> object:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    if isinstance(value, dict):
        named = {key.lower(): item for key, item in value.items()}
        if "reward" in named:
            return named["reward"]
        if len(named) == 1:
            return next(iter(named.values()))
    return value


def _number(value: object, file: str) -> float:
    text = str(value).strip()
    if not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        raise Fault(ErrorKind.BAD_REWARD, f"{file} holds no finite reward: {text[:80]!r}")
    return float(text)
