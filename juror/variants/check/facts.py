"""What no rewording may change, and no model or person can excuse."""

import re
from collections import Counter

from juror.variants.check.units import LIST_MARKER
from juror.variants.words import NEGATIONS, tokens

_LITERAL = re.compile(
    r"(?P<ticks>`+)(?P<code>[^`]+)(?P=ticks)|[a-z]+://[^\s)>]*[^\s)>.,;]|(?<![\w-])--?[A-Za-z][\w-]*"
    r"|(?<![\w./-])(?:[\w.-]*/[\w./-]*\.\w+|[\w-]{2,}\.[a-z]{2,5}\b|\w+_\w+)"
)
_UNITS = (
    r"%|percent|°\w?|ms|s|secs?|seconds?|mins?|minutes?|h|hours?|days?|weeks?|months?|years?"
    r"|[kmgt]i?b|bytes?|bits?|[kmcnµ]?m|[km]?g|[kmg]?wh?|[kmg]?hz|px|pt|degrees?|radians?"
)
_SPELLED = re.findall(r"\w+", "zero one two three four five six seven eight nine ten eleven twelve")
_NUMBER = re.compile(
    rf"(?P<number>(?:(?<![\w)])[-\N{{MINUS SIGN}}])?[$€£]?\.?\d+(?:[.,:]\d+)*(?:e[-+]?\d+)?"
    rf"|\b(?:{'|'.join(w for w in _SPELLED if w != 'one')}|twice|half|double|hundred|thousand"
    rf"|million)\b)(?:[ -]?(?P<unit>{_UNITS})(?!\w))?"
)
_COMPARISONS = {
    ">=": r">=|≥|\bat least\b|\bno(?:t)? (?:less|fewer) than\b|\bor more\b",
    "<=": r"<=|≤|\bat most\b|\bno(?:t)? (?:more|greater) than\b|\bor (?:less|fewer)\b",
    "!=": r"!=|≠",
    ">": r"(?<![-=])>|\b(?:more|greater|larger|higher|longer) than\b|\b(?:above|over)(?= \W?\d)",
    "<": r"<|\b(?:less|fewer|smaller|lower|shorter) than\b|\b(?:below|under)(?= \W?\d)",
    "=": r"==?(?!>)",
}
_COMPARISON = re.compile("|".join(f"({pattern})" for pattern in _COMPARISONS.values()))
_CJK_NEGATION = re.compile("[不勿禁无没未非]")


def changed_fact(source: str, variant: str) -> str | None:
    """Each kind of fact in which two wordings differ, with both values."""
    ours, theirs, changes = _facts(source), _facts(variant), []
    for name, values in ours.items():
        if values != theirs[name]:
            lost, new = (
                Counter(values) - Counter(theirs[name]),
                Counter(theirs[name]) - Counter(values),
            )
            was, now = (list(lost), list(new)) if lost or new else (values, theirs[name])
            changes.append(f"{name}: {', '.join(was) or 'none'} became {', '.join(now) or 'none'}")
    return "; ".join(changes) or None


def dropped_fact(source: str, longer: str) -> str | None:
    """Like ``changed_fact``, for a text that may say more than its source."""
    ours, theirs = _facts(source), _facts(longer)
    if int(ours.pop("negations")[0]) > int(theirs["negations"][0]):
        return "negations"
    for name, values in ours.items():
        if lost := [value for value in values if value not in theirs[name]]:
            return f"{name}: {', '.join(lost)}"
    return None


def new_fact(text: str, known: str) -> str | None:
    """A command, name, address or number that ``text`` has, and ``known`` has nowhere."""
    literals = [match["code"] or match[0] for match in _LITERAL.finditer(text)]
    new = [each for each in literals if each.lower() not in known.lower()]
    numbers = set(re.findall(r"\d+", known))
    new += [each for each in re.findall(r"\d+", text) if each not in numbers]
    return ", ".join(dict.fromkeys(new)) or None


def _facts(text: str) -> dict[str, list[str]]:
    text = LIST_MARKER.sub("", text)
    literals = sorted(match["code"] or match[0] for match in _LITERAL.finditer(text))
    words = " ".join(_LITERAL.sub(" ", text).lower().split())
    signs = [list(_COMPARISONS)[(m.lastindex or 1) - 1] for m in _COMPARISON.finditer(words)]
    rest = tokens(_COMPARISON.sub(" ", words))
    negations = sum(word in NEGATIONS for word in rest) + len(_CJK_NEGATION.findall(words))
    # Numbers and signs keep their order, so that two thresholds cannot trade places.
    return {
        "commands and names": literals,
        "numbers": [_number(match) for match in _NUMBER.finditer(words)],
        "comparisons": signs,
        "negations": [str(negations)],
    }


def _number(match: re.Match[str]) -> str:
    number = (
        str(_SPELLED.index(match["number"])) if match["number"] in _SPELLED else match["number"]
    )
    unit = (match["unit"] or "").replace("percent", "%")
    return f"{number} {unit.removesuffix('s') if len(unit) > 2 else unit}".strip()
