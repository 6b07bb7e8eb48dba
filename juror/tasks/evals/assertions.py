"""Read one expectation: a sentence, or a typed check in any of the spellings that authors use."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import regex

from juror.tasks.evals.case import BadCase, unused_keys
from juror.tasks.expectations import (
    Check,
    Expectation,
    FileExists,
    SkillUsed,
    Target,
    TextMatch,
    ToolOrder,
    ToolUsed,
)

_WORDS = ("text", "description", "assertion", "criteria", "rubric", "statement")
_OPERANDS = ("value", "pattern", "phrase", "regex", "substring", "expected")
_KEYS = {
    *_WORDS,
    *_OPERANDS,
    *("type", "check", "path", "file", "target", "focus", "flags", "case_sensitive", "match"),
    *("exists", "tool", "input_match", "min", "max", "before", "after", "weight", "arm"),
}
_NEGATION = re.compile(r"(?:^|(?<=_))(?:does_not|not|no)_")
#: Other ways to say "not", in a type that juror does not know.
_SOUNDS_NEGATED = re.compile(r"(?:^|_)(?:no|never|without|absent|exclude|forbid)")
_REVERSERS = ("negate", "negated", "not", "invert")
#: The keys that reverse a check or count it.
_MODIFIERS = ("match", "exists", "min", "max", *_REVERSERS)
#: The least and the most times that something must be found.
_Times = tuple[int, int | None]
_NEVER, _AT_ALL = (0, 0), (1, None)
_KINDS = {
    **dict.fromkeys(("contains", "contain", "contains_phrase", "includes", "icontains"), "text"),
    **dict.fromkeys(("contains_text", "output_contains", "file_contains", "substring"), "text"),
    **dict.fromkeys(("regex", "regex_match", "matches", "match", "matches_regex"), "regex"),
    **dict.fromkeys(("contains_pattern", "pattern"), "regex"),
    **dict.fromkeys(("file_exists", "file_created"), "file"),
    **dict.fromkeys(("tool_used", "tool_called"), "tool"),
    **dict.fromkeys(("skill_used", "skill_invoked", "skill_triggered"), "skill"),
    "tool_order": "order",
}
_BY_MODEL = {"llm", "llm_judge", "llm_rubric", "semantic", "rubric", "judge", "model", "behavior"}
_TARGETS: dict[str, Target] = {
    **dict.fromkeys(("last_message", "final_message", "response"), "message"),
    **dict.fromkeys(("trace", "transcript"), "steps"),
    "files": "file_names",
    "output": "work",
}
#: A ``text`` of so many words may describe the check, instead of being what to look for.
_SENTENCE_WORDS = 5
#: An escape, a wildcard, an alternative or an anchor. "C++" and "f(x)" are plain text.
_REGEX_SYNTAX = re.compile(r"\\[\w.\[\](){}]|\.[*+]|\S\|\S|^\^|\(\?")


def read_assertion(
    entry: object, notes: list[str], *, default_target: Target = "work"
) -> Expectation:
    """Adds to ``notes`` what it cannot honour."""
    if not isinstance(entry, dict):
        if not isinstance(entry, str | int | float) or not str(entry).strip():
            raise BadCase(f"the expectation {entry!r} is neither a sentence nor a check")
        return Expectation(str(entry).strip())
    entry = {key: it for key, it in entry.items() if key != "expected" or it is not True}
    notes += unused_keys(entry, _KEYS)
    named = str(entry.get("type") or "")
    words = _first(entry, _WORDS)
    if isinstance(check := entry.get("check"), str):
        if named or " " in check.strip():
            words = words or check
        else:
            named = check
    spelt = re.sub(r"[\s-]+", "_", named.strip().lower())
    kind = _KINDS.get(_NEGATION.sub("", spelt))
    weight = 0.0 if entry.get("arm") == "with-only" else _number(entry, "weight", 1)
    if kind is None:
        return Expectation(_statement(entry, spelt, words, notes), None, weight)
    operand = _first(entry, _OPERANDS)
    if not operand and kind in ("text", "regex") and entry.get("text"):
        operand, words = str(entry["text"]), _first(entry, _WORDS[1:])
        if kind == "text" and not words and len(operand.split()) >= _SENTENCE_WORDS:
            notes.append(f"a model grades each '{named}' check that has a sentence and no 'value'")
            return Expectation(_with_type(entry, named, operand), None, weight)
    times = _how_often(entry, negated=bool(_NEGATION.search(spelt)))
    made = _check(kind, entry, operand, times, default_target)
    if isinstance(made, SkillUsed) and times[1]:
        notes.append("juror checks whether a skill is loaded, and not how often")
    if isinstance(made, TextMatch) and made.target == "steps":
        notes.append("a pattern for the trace is matched against juror's record of the steps")
    if isinstance(made, SkillUsed) and made.used and entry.get("arm") != "both":
        weight = 0  # An arm without the skill could never meet it.
    literal = operand if kind == "text" else None
    return Expectation(words or _first(entry, ["name"]) or describe(made, literal), made, weight)


def must_have(wanted: str, *, present: bool) -> Expectation:
    """An entry of ``must_have`` or ``must_not_have``, which hold plain text and patterns alike."""
    is_regex = _REGEX_SYNTAX.search(wanted)
    pattern = _compiled(wanted, "m") if is_regex else f"(?i){regex.escape(wanted)}"
    check = TextMatch(pattern) if present else TextMatch(pattern, least=0, most=0)
    return Expectation(describe(check, None if is_regex else wanted), check)


def describe(check: Check, literal: str | None = None) -> str:
    """A check in words. ``literal`` is the text that a pattern was made from."""
    match check:
        case TextMatch():
            where = {"work": "The result", "message": "The answer", "steps": "The trace"}
            subject = check.path or where.get(check.target, "The list of files")
            verb, what = ("contain", f'"{literal}"') if literal else ("match", f"/{check.pattern}/")
            if check.most == 0:
                return f"{subject} does not {verb} {what}"
            return f"{subject} {'contains' if literal else 'matches'} {what}"
        case FileExists():
            return f"{check.path} is {'' if check.exists else 'not '}written"
        case ToolUsed():
            arguments = f" with /{check.arguments}/" if check.arguments else ""
            return f"{check.tool} is {'not ' if check.most == 0 else ''}called{arguments}"
        case ToolOrder():
            return f"{check.before.tool} is called before {check.after.tool}"
        case SkillUsed():
            subject = f"{check.file} is" if check.file else "The skill is"
            return f"{subject} {'' if check.used else 'not '}{'used' if check.file else 'loaded'}"


def _statement(entry: Mapping[str, Any], kind: str, words: str, notes: list[str]) -> str:
    if _first(entry, _OPERANDS) and kind not in _BY_MODEL:
        raise BadCase(f"juror has no check of the type '{kind}'. Write it as a sentence")
    if not (words := words or _first(entry, [*_OPERANDS, "name"])):
        raise BadCase(f"the expectation {str(entry)[:80]} has no 'text'")
    if kind and _NEGATION.sub("", kind) not in _BY_MODEL:
        notes.append(f"juror has no check of the type '{kind}', so a model grades its words")
        if _SOUNDS_NEGATED.search(kind) or entry.keys() & _MODIFIERS:
            words = _with_type(entry, kind, words)
    elif _NEGATION.search(kind) or _how_often(entry) == _NEVER:
        raise BadCase("a sentence cannot be reversed. Write what must hold")
    focus = entry.get("focus")
    path = focus.get("path") if isinstance(focus, dict) else _first(entry, ["path", "file"])
    return f"About the file {path}: {words}" if path else words


def _with_type(entry: Mapping[str, Any], kind: str, words: str) -> str:
    """For a model to grade, where the words alone could mean the opposite."""
    modifiers = "".join(f", {key} {entry[key]}" for key in _MODIFIERS if key in entry)
    return f"A check of the type '{kind}'{modifiers}: {words}"


def _check(
    kind: str, entry: Mapping[str, Any], operand: str, times: _Times, default_target: Target
) -> Check:
    if kind == "order":
        return _order(entry, times)
    if kind == "tool":
        tool = _tool({"tool": operand, **entry}, times)
        operand = "" if operand == tool.tool else operand
        if tool.tool.lower() != "skill":
            if operand:
                raise BadCase("a check of a tool's arguments takes its pattern as 'input_match'")
            return tool
    if kind in ("tool", "skill"):
        return SkillUsed(_skill_pattern(entry, operand), _at_all(entry, times))
    path = _first(entry, ["path", "file"])
    if kind == "file":
        if not (path := path or operand or _first(entry, ["text"])):
            raise BadCase("a check that a file exists needs its 'path'")
        if times[1]:
            raise BadCase("a check that a file exists cannot be counted")
        return FileExists(path, _at_all(entry, times))
    if not operand:
        raise BadCase(f"the check {str(entry)[:80]} has no 'value' or 'pattern'")
    exact = entry.get("case_sensitive", kind == "regex")
    flags = str(entry.get("flags") or "") + ("" if exact else "i")
    pattern = _compiled(operand if kind == "regex" else regex.escape(operand), flags)
    target = entry.get("target") or default_target
    if path := path or (isinstance(target, dict) and str(target.get("path") or "")) or "":
        return TextMatch(pattern, "file", path, *times)
    if not isinstance(target, str) or target not in (*_TARGETS, default_target):
        raise BadCase(f"a check's target cannot be {target!r}")
    return TextMatch(pattern, _TARGETS.get(target, default_target), "", *times)


def _how_often(entry: Mapping[str, Any], *, negated: bool = False) -> _Times:
    """``negated`` is whether its type says "not". A key that says so too does not undo that."""
    if entry.get("expected") is False or any(map(entry.get, _REVERSERS)):
        raise BadCase("to reverse a check, put 'not_' in its type")
    if not isinstance(exists := entry.get("exists"), bool | None):
        raise BadCase("a check's 'exists' must be true or false")
    match = str(entry.get("match") or "contains")
    count = re.fullmatch(r"count:\s*(\d{1,9})", match)
    if not count and match not in ("contains", "not_contains"):
        raise BadCase(f"a check's 'match' cannot be '{match}'")
    negated = negated or match == "not_contains" or exists is False
    most = None if entry.get("max") is None else int(_number(entry, "max", 0))
    least = int(_number(entry, "min", not negated and most != 0))
    if count:
        least = most = int(count[1])
    if negated and (least or most):
        raise BadCase("a reversed check cannot be counted. Drop the 'not', and give 'min' or 'max'")
    if most is not None and least > most:
        raise BadCase("a check's 'min' cannot be more than its 'max'")
    return _NEVER if negated else (least, most)


def _at_all(entry: Mapping[str, Any], times: _Times) -> bool:
    """For what happens or does not: whether it must."""
    if times != _NEVER and times[0] != 1:
        raise BadCase("a check of a file or a skill cannot be counted")
    if entry.get("value") is False:
        raise BadCase("to reverse a check, put 'not_' in its type")
    return times != _NEVER


def _skill_pattern(entry: Mapping[str, Any], operand: str) -> str:
    """A name must match whole. It may start with its plugin's, as in ``plugin:skill``."""
    if pattern := _first(entry, ["input_match", "pattern", "regex"]):
        return _compiled(pattern, "")
    name = "" if entry.get("value") is True else operand
    name = name or _first(entry, ["skill", "skill_name"])
    if _REGEX_SYNTAX.search(name):
        return _compiled(name, "")
    return name and f"(?i)^{regex.escape(name.rpartition(':')[2])}$"


def _order(entry: Mapping[str, Any], times: _Times) -> ToolOrder:
    """The reverse of an order has no one meaning where a tool is not called."""
    given = (entry.get("before"), entry.get("after"))
    before, after = (each if isinstance(each, dict) else {"tool": each} for each in given)
    if {times, _how_often(before), _how_often(after)} != {_AT_ALL}:
        raise BadCase("an order cannot be reversed or counted. Say which tool must come 'before'")
    return ToolOrder(_tool(before, times), _tool(after, times))


def _tool(fields: Mapping[str, Any], times: _Times) -> ToolUsed:
    if not fields.get("tool"):
        raise BadCase("a check of tools needs the name of a 'tool'")
    arguments = _compiled(str(fields.get("input_match") or ""), "")
    return ToolUsed(str(fields["tool"]), arguments, *times)


def _compiled(pattern: str, flags: str) -> str:
    """The pattern with its flags in it. Those of JavaScript that change no match are dropped."""
    kept = "".join(sorted(set(flags) & set("ims")))
    whole = f"(?{kept}){pattern}" if kept else pattern
    try:
        regex.compile(whole)
    except (regex.error, RecursionError, OverflowError) as error:
        raise BadCase(f"/{pattern[:80]}/ is no regular expression: {error}") from error
    return whole


def _first(entry: Mapping[str, Any], keys: Sequence[str]) -> str:
    for key in keys:
        if isinstance(value := entry.get(key), list | dict) and value:
            raise BadCase(f"an expectation's '{key}' must be one text. Write one check for each")
        if value not in (None, "", [], {}):
            return str(value).strip() or str(value)
    return ""


def _number(entry: Mapping[str, Any], key: str, default: float) -> float:
    value = entry.get(key, default)
    if not isinstance(value, int | float) or not 0 <= value < 1e9:
        raise BadCase(f"an expectation's '{key}' must be a number, 0 or more")
    return float(value)
