"""Read trigger queries: what a user might say, and whether that should load a skill."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from juror.errors import JurorError
from juror.files import read_text
from juror.tasks.evals.json_form import PROMPTS, cases_in
from juror.tasks.load import read_yaml
from juror.tasks.model import Query

_FILES = ("trigger_eval.json", "trigger-evals.json", "trigger_evals.json", "evals.json")
_ANSWERS = {"true": True, "yes": True, "false": False, "no": False}


def read_queries(path: Path, skill: str | None, known: Mapping[str, str]) -> list[Query]:
    """From a JSON file or a routing benchmark's folder.

    ``skill`` is the one that they test, if there is only one. ``known`` maps each name that a label
    may use to the skill that it means.
    """
    labelled = _in_folders(path) if path.is_dir() else _in_file(path, skill or _owner(path, known))
    queries = []
    for text, labels, should_trigger in labelled:
        named = tuple(known.get(name, name) for name in labels)
        if skill:
            wanted = should_trigger and (skill in named or not named)
            queries.append(Query(text, (skill,), wanted))
        elif installed := tuple(name for name in named if name in known.values()):
            queries.append(Query(text, installed, should_trigger))
        elif not (named or should_trigger):
            queries.append(Query(text, (), should_trigger=False))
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
        if not isinstance(case, dict) or not case.keys() & {"should_trigger", "expected_skill"}:
            continue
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
