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
    notes += unused_keys(entry, _KEYS)
    named = str(entry.get("type") or "")
    words = _first(entry, _WORDS)
    if isinstance(check := entry.get("check"), str):
        if named or " " in check.strip():
            words = words or check
        else:
            named = check
    spelt = re.sub(r"[\s-]+", "_", named.strip().lower())
    kind, negated = _KINDS.get(_NEGATION.sub("", spelt)), bool(_NEGATION.search(spelt))
    weight = 0.0 if entry.get("arm") == "with-only" else _number(entry, "weight", 1)
    if kind is None:
        return Expectation(_statement(entry, spelt, words, notes), None, weight)
    operand = _first(entry, _OPERANDS)
    if not operand and kind in ("text", "regex") and entry.get("text"):
        operand, words = str(entry["text"]), _first(entry, _WORDS[1:])
        if kind == "text" and not words and len(operand.split()) >= _SENTENCE_WORDS:
            notes.append(f"a model grades each '{named}' check that has a sentence and no 'value'")
            return Expectation(f"A check of the type '{named}': {operand}", None, weight)
    made = _check(kind, entry, operand, negated, default_target)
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
    if kind and kind not in _BY_MODEL:
        notes.append(f"juror has no check of the type '{kind}', so a model grades its words")
    focus = entry.get("focus")
    path = focus.get("path") if isinstance(focus, dict) else _first(entry, ["path", "file"])
    return f"About the file {path}: {words}" if path else words


def _check(
    kind: str, entry: Mapping[str, Any], operand: str, negated: bool, default_target: Target
) -> Check:
    if kind == "order":
        return ToolOrder(_tool(entry.get("before")), _tool(entry.get("after")))
    if kind == "skill":
        return SkillUsed(regex.escape(operand or _first(entry, ["skill"])), not negated)
    if kind == "tool":
        used = _tool({"tool": operand, **entry} | ({"min": 0, "max": 0} if negated else {}))
        is_skill = used.tool.lower() == "skill"
        return SkillUsed(used.arguments, used.most != 0) if is_skill else used
    path = _first(entry, ["path", "file"])
    if kind == "file":
        if not (path := path or operand or _first(entry, ["text"])):
            raise BadCase("a check that a file exists needs its 'path'")
        return FileExists(path, (entry.get("exists") is not False) != negated)
    if not operand:
        raise BadCase(f"the check {str(entry)[:80]} has no 'value' or 'pattern'")
    exact = entry.get("case_sensitive", kind == "regex")
    flags = str(entry.get("flags") or "") + ("" if exact else "i")
    pattern = _compiled(operand if kind == "regex" else regex.escape(operand), flags)
    target = entry.get("target") or default_target
    if path := path or (isinstance(target, dict) and str(target.get("path") or "")) or "":
        return TextMatch(pattern, "file", path, *_how_often(entry, negated))
    if not isinstance(target, str) or target not in (*_TARGETS, default_target):
        raise BadCase(f"a check's target cannot be {target!r}")
    return TextMatch(pattern, _TARGETS.get(target, default_target), "", *_how_often(entry, negated))


def _how_often(entry: Mapping[str, Any], negated: bool) -> tuple[int, int | None]:
    wanted = str(entry.get("match") or "contains")
    if count := re.fullmatch(r"count:\s*(\d{1,9})", wanted):
        return int(count[1]), int(count[1])
    if wanted not in ("contains", "not_contains"):
        raise BadCase(f"a check's 'match' cannot be '{wanted}'")
    return (0, 0) if negated or wanted == "not_contains" else (1, None)


def _tool(entry: object) -> ToolUsed:
    fields = entry if isinstance(entry, dict) else {"tool": entry}
    if not fields.get("tool"):
        raise BadCase("a check of tools needs the name of a 'tool'")
    most = None if fields.get("max") is None else int(_number(fields, "max", 0))
    arguments = _compiled(str(fields.get("input_match") or ""), "")
    return ToolUsed(str(fields["tool"]), arguments, int(_number(fields, "min", most != 0)), most)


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
