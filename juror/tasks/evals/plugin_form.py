"""Read the cases of ``claude plugin eval``: a folder each, with its prompt and its graders."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from juror.files import read_text
from juror.tasks.evals.assertions import read_assertion
from juror.tasks.evals.case import BadCase, Case, unused_keys
from juror.tasks.expectations import Expectation
from juror.tasks.load import FRONTMATTER, read_yaml

_CASE_FILES = ("prompt.md", "case.yaml")
#: Settings of one case there, and of a whole run here.
_RUN_FLAGS = {"runs": "--trials", "model": "--model", "max_turns": "--max-steps"}


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    prompt: str = Field(min_length=1)
    expected_outcome: str | None = None
    timeout_seconds: float | None = Field(None, gt=0)
    env: dict[str, str] = {}
    add_dirs: list[str] = []
    scaffold_script: str | None = None
    graders: list[dict[str, Any]] = []
    tags: list[str] = []


def case_folders(evals: Path) -> list[Path]:
    """Cases may be grouped in folders, one level deep."""
    found = {file.parent for name in _CASE_FILES for file in evals.glob(f"*/{name}")}
    grouped = {file.parent for name in _CASE_FILES for file in evals.glob(f"*/*/{name}")}
    return sorted(found | {each for each in grouped if each.parent not in found})


def parse_folder(folder: Path) -> Case:
    """Raises ``BadCase`` or pydantic's ``ValidationError``."""
    given: dict[str, Any] = {}
    if (file := folder / "case.yaml").is_file():
        given = read_yaml(read_text(file), file)
        for table in ("context", "execution"):
            if isinstance(given.get(table), dict):
                given |= given.pop(table)
    if (file := folder / "prompt.md").is_file():
        settings, prompt = _split(file)
        given |= settings | {"prompt": prompt}
    entry = _Entry.model_validate({key: it for key, it in given.items() if it is not None})
    notes = list(unused_keys(given, {*_Entry.model_fields, *_RUN_FLAGS, "plugins"}))
    notes += [
        f"{flag} takes the place of '{key}'" for key, flag in _RUN_FLAGS.items() if key in given
    ]
    graders = [*entry.graders, *map(_grader, sorted(folder.glob("graders/*.md")))]
    if not graders:
        raise BadCase("nothing to grade. Add graders/NAME.md")
    return Case(
        prompt=entry.prompt,
        expectations=tuple(_expectation(each, notes) for each in graders),
        folder=folder,
        expected_output=entry.expected_outcome,
        files=tuple(entry.add_dirs),
        scaffold=entry.scaffold_script,
        env=entry.env,
        timeout_sec=entry.timeout_seconds,
        tags=tuple(entry.tags),
        add_directions=False,
        notes=tuple(notes),
    )


def _grader(file: Path) -> dict[str, Any]:
    """Its body is the pattern or the criteria, unless its frontmatter has them."""
    settings, body = _split(file)
    key = {"regex": "pattern", "llm": "criteria"}.get(str(settings.get("type")))
    return {"name": file.stem, **({key: body.strip()} if key else {}), **settings}


def _expectation(grader: dict[str, Any], notes: list[str]) -> Expectation:
    if grader.get("type") == "baseline":
        raise BadCase("juror has no grader of the type 'baseline'")
    found = read_assertion(grader, notes, default_target="message")
    name = grader.get("name")
    return replace(found, text=f"{name}: {found.text}") if name and not found.check else found


def _split(file: Path) -> tuple[dict[str, Any], str]:
    text = read_text(file)
    header = FRONTMATTER.match(text)
    return (read_yaml(header[1], file), text[header.end() :]) if header else ({}, text)
