"""Read a verifier's rewards and checks from the files that it wrote."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from juror.files import decode
from juror.outcomes import ErrorKind, Fault
from juror.trials.rewards import OVERALL, Rewards

REPORTS = ("reward.json", "reward.txt", "ctrf.json")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_MOST_TESTS = 2000
_MOST_REWARDS = 2000


@dataclass(frozen=True)
class CheckResult:
    """One test or expectation."""

    name: str
    #: As in CTRF: ``passed``, ``failed``, ``skipped``, ``pending`` or ``other``.
    status: str
    message: str | None = None


@dataclass(frozen=True)
class VerifierResult:
    rewards: Rewards
    tests: tuple[CheckResult, ...] = ()
    #: For an eval, the grading model's name or ``BY_CODE``; ``None`` if a verifier script ran.
    graded_by: str | None = None
    #: Of an eval: the folders of the skills that the agent loaded.
    skills_loaded: tuple[str, ...] | None = None


def read_result(files: Mapping[str, bytes]) -> VerifierResult:
    return VerifierResult(_rewards(files), read_tests(files))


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


def _rewards(files: Mapping[str, bytes]) -> Rewards:
    given: dict[str, object] = {}
    if "reward.json" in files:
        value = _json(decode(files["reward.json"]))
        given = value if isinstance(value, dict) else {OVERALL: value}
    # Among several named rewards with no overall one, reward.txt is the overall one.
    if "reward.txt" in files and len(given) != 1 and OVERALL not in map(str.casefold, given):
        given = {OVERALL: decode(files["reward.txt"]), **given}
    if not given:
        raise Fault(ErrorKind.NO_REWARD, "the verifier wrote no reward")
    if len(given) > _MOST_REWARDS:
        raise Fault(ErrorKind.BAD_REWARD, f"the verifier wrote over {_MOST_REWARDS:,} rewards")
    rewards = {_text(name): _number(value) for name, value in given.items()}
    if all(reward is None for reward in rewards.values()):
        written = str(next(iter(given.values()))).strip()
        raise Fault(ErrorKind.BAD_REWARD, f"the verifier wrote no finite reward: {written[:80]!r}")
    return rewards


def _json(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _number(value: object) -> float | None:
    text = str(value).strip()
    return float(text) if _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None
