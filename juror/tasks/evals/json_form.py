"""Read a JSON file of evals: skill-creator's, NVIDIA's, BenchFlow's, and their dialects."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from juror.errors import JurorError
from juror.files import read_text
from juror.tasks.evals.assertions import describe, must_have, read_assertion
from juror.tasks.evals.case import BadCase, Case, unused_keys
from juror.tasks.expectations import Expectation, SkillUsed
from juror.tasks.load import safe_name
from juror.tasks.mcp import read_servers

_LISTS = ("evals", "cases", "test_cases", "tests")
PROMPTS = ("prompt", "question", "task", "query", "input")
_OUTPUTS = ("expected_output", "ground_truth")
_QUERY_KEYS = {"query", "should_trigger"}
_TURNS = ("turns", "follow_ups", "followups")
_TIMEOUTS = ("timeout_sec", "timeout_seconds")


def _as_list(value: object) -> object:
    return [] if value in (None, "") else value if isinstance(value, list) else [value]


_Entries = Annotated[list[Any], BeforeValidator(_as_list)]
_Texts = Annotated[list[str], BeforeValidator(_as_list)]


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    prompt: str = Field(min_length=1, validation_alias=AliasChoices(*PROMPTS))
    expected_output: str | None = Field(None, validation_alias=AliasChoices(*_OUTPUTS))
    turns: _Entries = Field([], validation_alias=AliasChoices(*_TURNS))
    timeout_sec: float | None = Field(None, gt=0, validation_alias=AliasChoices(*_TIMEOUTS))
    files: _Entries = []
    expectations: _Entries = []
    assertions: _Entries = []
    expected_behavior: _Entries = []
    must_not: _Texts = []
    must_have: _Texts = []
    must_not_have: _Texts = []
    should_trigger: bool | None = None
    expected_skill: str | None = None
    expected_script: _Texts = []
    expected_references: _Texts = []
    environment: dict[str, str] | None = None
    mcp_servers: Any = None
    tags: _Texts = []


def read_json_cases(file: Path) -> tuple[dict[str, object], list[str]]:
    """The file's cases by name, still to be checked by ``parse_case``, and notes on the file."""
    try:
        document = json.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise JurorError(f"{file}: not valid JSON: {error}.") from error
    if not (cases := cases_in(document)):
        raise JurorError(f'{file}: no evals. List them as {{"evals": [{{"prompt": ...}}]}}.')
    if all(
        isinstance(each, dict) and each.keys() - {"written_by"} == _QUERY_KEYS for each in cases
    ):
        raise JurorError(f"{file}: these are trigger queries. Give them to `juror trigger`.")
    notes = []
    if isinstance(document, dict) and cases != [document]:
        notes = list(unused_keys(document, (*_LISTS, "defaults", "written_by")))
        if isinstance(defaults := document.get("defaults"), dict):
            cases = [defaults | each if isinstance(each, dict) else each for each in cases]
    names = [_name(case, number) for number, case in enumerate(cases, 1)]
    for name, count in Counter(name.casefold() for name in names).items():
        if count > 1:
            raise JurorError(f"{file}: {count} evals are called '{name}'. Give each its own id.")
    return dict(zip(names, cases, strict=True)), notes


def cases_in(document: object) -> list[Any]:
    """A list of cases, a list under a key, or one case alone."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else []
    listed = (document[key] for key in _LISTS if isinstance(document.get(key), list))
    return next(listed, [document] if document.keys() & PROMPTS else [])


def parse_case(given: object, skill_names: Mapping[str, str]) -> Case:
    """``skill_names`` maps each name of an installed skill to its folder in the sandbox.

    Raises ``BadCase`` or pydantic's ``ValidationError``.
    """
    if not isinstance(given, dict):
        raise BadCase("a case must be an object with a 'prompt'")
    entry = _Entry.model_validate({key: it for key, it in given.items() if it is not None})
    spellings = (PROMPTS, _OUTPUTS, _TURNS, _TIMEOUTS)
    # Of two spellings of one key, only the first is read.
    read = {next((key for key in keys if given.get(key) is not None), "") for keys in spellings}
    notes = list(unused_keys(given, {*_Entry.model_fields, *read}))
    listed = [*entry.expectations, *entry.assertions, *entry.expected_behavior]
    expectations = [
        *(read_assertion(each, notes) for each in listed),
        *(Expectation(f"The agent does not do this: {each}") for each in entry.must_not),
        *(must_have(each, present=True) for each in entry.must_have if each),
        *(must_have(each, present=False) for each in entry.must_not_have if each),
    ]
    if entry.expected_output and not expectations:
        expectations = [Expectation(entry.expected_output)]
    uses = _skill_use(entry, "expected_skill" in given, skill_names, notes)
    expectations += [Expectation(describe(each), each, 0 if each.used else 1) for each in uses]
    return Case(
        prompt=entry.prompt,
        expectations=tuple(expectations),
        follow_ups=tuple(map(_turn, entry.turns)),
        expected_output=entry.expected_output if listed else None,
        files=tuple(each for each in entry.files if isinstance(each, str)),
        written_files=dict(_written(each) for each in entry.files if not isinstance(each, str)),
        env=entry.environment or {},
        mcp_servers=read_servers(entry.mcp_servers),
        timeout_sec=entry.timeout_sec,
        tags=tuple(entry.tags),
        notes=tuple(notes),
    )


def _skill_use(
    entry: _Entry, names_a_skill: bool, skill_names: Mapping[str, str], notes: list[str]
) -> Iterator[SkillUsed]:
    """An ``expected_skill`` of null says that no skill must be loaded."""
    expected = entry.expected_skill
    if entry.should_trigger is not None:
        yield SkillUsed(used=entry.should_trigger)
    elif names_a_skill and not expected:
        yield SkillUsed(used=False)
    elif expected and expected.lower() in skill_names:
        yield SkillUsed(f"^{re.escape(skill_names[expected.lower()])}$")
    elif expected:
        notes.append(f"'expected_skill' is not checked, since {expected} is not installed")
    for path in (*entry.expected_script, *entry.expected_references):
        yield SkillUsed(file=path)


def _turn(turn: object) -> str:
    if isinstance(turn, dict) and turn.get("role", "user") == "user":
        if extra := turn.keys() - {"role", "content", "prompt", "message"}:
            raise BadCase(f"juror does not act on '{min(extra)}' in a turn")
        turn = turn.get("content") or turn.get("prompt") or turn.get("message")
    if not isinstance(turn, str) or not turn.strip():
        raise BadCase("each of 'turns' must be what the user says next")
    return turn


def _written(file: object) -> tuple[str, str]:
    fields = file if isinstance(file, dict) else {}
    path, content = fields.get("path") or fields.get("name"), fields.get("content")
    if not isinstance(path, str) or not isinstance(content, str):
        raise BadCase("each of 'files' must be a path, or an object with 'path' and 'content'")
    return path, content


def _name(case: object, number: int) -> str:
    fields = case if isinstance(case, dict) else {}
    label = fields.get("name") or fields.get("eval_name") or fields.get("id", number)
    label = str(label).removesuffix(".0")
    return safe_name(f"eval-{label}" if label.isdecimal() else label)
