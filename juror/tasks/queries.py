"""Read trigger queries: what a user might say, and whether that should load a skill."""

import json
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

from juror.errors import JurorError
from juror.files import read_text
from juror.tasks.evals.json_form import PROMPTS, cases_in
from juror.tasks.load import read_yaml
from juror.tasks.model import Query

_FILES = ("trigger_eval.json", "trigger-evals.json", "trigger_evals.json", "evals.json")
_log = logging.getLogger(__name__)
_ANSWERS = {"true": True, "yes": True, "false": False, "no": False}


def read_queries(path: Path, skill: str | None, known: Mapping[str, str]) -> list[Query]:
    """From a JSON file or a routing benchmark's folder.

    ``skill`` is the one that they test, if there is only one. ``known`` maps each name that a label
    may use to the skill that it means.
    """
    labelled = _in_folders(path) if path.is_dir() else _in_file(path, skill or _owner(path, known))
    queries = []
    absent: set[str] = set()
    for text, labels, should_trigger in labelled:
        named = tuple(known[name] for name in labels if name in known)
        if labels and not named and not (skill and path.is_dir()):
            # That may be another skill, or this one under an older name.
            absent.update(labels)
        elif skill:
            queries.append(Query(text, (skill,), should_trigger and (skill in named or not labels)))
        elif named or not should_trigger:
            queries.append(Query(text, named, should_trigger))
        else:
            raise JurorError(
                f"{path}: which skill should '{text[:60]}' load? Add 'expected_skill'."
            )
    if absent:
        names = ", ".join(sorted(absent)[:5])
        _log.warning("%s: left out the queries for skills that are not installed: %s.", path, names)
    return list(dict.fromkeys(queries))


def query_files(skill: Path) -> list[Path]:
    """The files in a skill's ``evals/`` that may hold queries."""
    return [file for name in _FILES if (file := skill / "evals" / name).is_file()]


def _owner(file: Path, known: Mapping[str, str]) -> str | None:
    folder = file.absolute().parent
    return folder.parent.name if folder.name == "evals" and folder.parent.name in known else None


def _in_file(file: Path, owner: str | None) -> Iterator[tuple[str, tuple[str, ...], bool]]:
    """Each labelled query, the skills that its label is about, and the label."""
    try:
        document = json.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise JurorError(f"{file}: not valid JSON: {error}.") from error
    listed = document.get("queries") if isinstance(document, dict) else None
    for number, case in enumerate(listed if isinstance(listed, list) else cases_in(document), 1):
        if not isinstance(case, dict):
            raise JurorError(f"{file}: query {number} must be an object with a 'query'.")
        if not case.keys() & {"should_trigger", "expected_skill"}:
            if "query" in case:
                raise JurorError(f"{file}: query {number} has no 'should_trigger'.")
            continue  # An eval that says nothing about triggering.
        text = next((case[key] for key in PROMPTS if case.get(key)), None)
        if not isinstance(text, str) or not text.strip():
            raise JurorError(f"{file}: query {number} has no text. Give it a 'query'.")
        expected = case.get("expected_skill")
        own = (owner,) if owner else ()
        if (label := case.get("should_trigger")) is None:
            yield text.strip(), (str(expected),) if expected else own, bool(expected)
        elif str(label).lower() in _ANSWERS:
            should_trigger = _ANSWERS[str(label).lower()]
            yield (
                text.strip(),
                (str(expected),) if expected and should_trigger else own,
                should_trigger,
            )
        else:
            raise JurorError(f"{file}: query {number}: 'should_trigger' must be true or false.")


def _in_folders(root: Path) -> Iterator[tuple[str, tuple[str, ...], bool]]:
    for file in sorted(root.rglob("task.y*ml")):
        gold = read_yaml(read_text(file), file).get("gold_skills") or []
        named = tuple(map(str, gold if isinstance(gold, list) else [gold]))
        yield read_text(file.with_name("prompt.md")).strip(), named, bool(named)
