"""Hermes SkillEval's task folders: ``task.yaml`` beside ``prompt.md``."""

import difflib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from juror.errors import JurorError
from juror.files import LITTER, read_text, write_atomically
from juror.routing.benchmark import DEV, TEST, Benchmark, RoutingTask
from juror.routing.gate.prompts import prompt_key
from juror.routing.library import SkillLibrary, some
from juror.skills.limits import YAML_CHARACTERS
from juror.skills.load import folder_name

_PROMPT_BYTES = 2**20
_LABEL_FILES = ("task.yaml", "task.yml")
_PROMPT_FILE = "prompt.md"
#: A slip in one of these would silently drop a label.
_GUARDED = ("gold_skills", "negative_skills", "split")
_SPELLINGS = {"labeled_by": "labelled_by"}
_NULLS = ("", "~", "null", "Null", "NULL")


class _Loader(yaml.BaseLoader):
    """Builds only text, so that a skill named ``007`` or ``no`` keeps its name."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        fields = {}
        for key_node, value in node.value:
            key = (
                self.construct_scalar(key_node).strip().lower().replace("-", "_").replace(" ", "_")
            )
            key = _SPELLINGS.get(key, key)
            if key == "<<":
                raise yaml.YAMLError("merging with '<<' is not supported; write the keys out")
            if key in fields:
                raise yaml.YAMLError(f"'{key}' is given twice")
            fields[key] = self.construct_object(value, deep=True)
        return fields


def read_benchmark(root: Path, library: SkillLibrary, name: str | None = None) -> Benchmark:
    """Every task at or under ``root``, in the order of their ids."""
    root = root.expanduser()
    if not root.is_dir():
        cause = "is not a folder" if root.exists() else "no such folder"
        raise JurorError(f"{root}: {cause}. Give a folder of routing tasks.")
    tasks: dict[str, RoutingTask] = {}
    files: dict[str, Path] = {}
    for labels, prompt in _find(root):
        task = _read_task(labels, prompt, library)
        if task.id in tasks:
            raise JurorError(f"{labels}: {files[task.id]} has the id '{task.id}' too. Change one.")
        tasks[task.id], files[task.id] = task, labels
    if not tasks:
        raise JurorError(
            f"{root}: no routing tasks found. Each is a folder with task.yaml and prompt.md; "
            "for a suite of agent tasks, use --tasks."
        )
    ordered = tuple(tasks[each] for each in sorted(tasks))
    return Benchmark(name or str(root), ordered, tuple(_repeats(ordered)))


def write_benchmark(benchmark: Benchmark, root: Path) -> None:
    """For tasks whose ids can be folders' names, as a suite's are."""
    for task in benchmark.tasks:
        fields = {
            "id": task.id,
            "category": task.category,
            "difficulty": task.difficulty,
            "verifier": "skill_selection",
            "gold_skills": list(task.gold),
            "negative_skills": list(task.negatives),
        }
        labels = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True)
        write_atomically(root / task.id / _LABEL_FILES[0], labels)
        write_atomically(root / task.id / _PROMPT_FILE, task.prompt + "\n")


def _repeats(tasks: Sequence[RoutingTask]) -> Iterator[str]:
    """A copied folder easily keeps its prompt."""
    by_prompt = defaultdict(list)
    for task in tasks:
        by_prompt[prompt_key(task.prompt)].append(task)
    groups = [group for group in by_prompt.values() if len(group) > 1]
    leaks = [group for group in groups if {DEV, TEST} <= {task.split for task in group}]
    for found, effect in [
        ([group for group in groups if group not in leaks], "count twice in every figure"),
        (leaks, "are in both dev and test, so test is not held out"),
    ]:
        if names := [" = ".join(task.id for task in group) for group in found]:
            yield f"Tasks with the same prompt {effect}: {some(names, 3)}."


def _find(root: Path) -> list[tuple[Path, Path]]:
    def refuse(error: OSError) -> None:
        raise JurorError(f"{error.filename}: cannot be read: {error.strerror}.") from error

    found, seen = [], set()
    for place, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        folder, names = Path(place), {name.lower(): name for name in files}
        folders[:] = sorted(set(folders) - LITTER)
        labels = next((names[each] for each in _LABEL_FILES if each in names), None)
        if (real := folder.resolve()) in seen:
            folders.clear()
        elif labels:
            found.append((folder / labels, folder / names.get(_PROMPT_FILE, _PROMPT_FILE)))
            folders.clear()
        elif _PROMPT_FILE in names:
            raise JurorError(f"{folder}: has a prompt but no task.yaml. Add one, with its labels.")
        seen.add(real)
    return found


def _read_task(path: Path, prompt_file: Path, library: SkillLibrary) -> RoutingTask:
    fields = _read_fields(path)
    gold, negatives = (_names(fields, key, path) for key in ("gold_skills", "negative_skills"))
    for skill in (*gold, *negatives):
        library.require(skill, path)
    if both := [skill for skill in gold if skill in negatives]:
        raise JurorError(f"{path}: '{both[0]}' is both gold and negative. Remove it from one.")
    split = (_text(fields, "split", path) or "").lower() or None
    if split not in (DEV, TEST, None):
        raise JurorError(f"{path}: the split is '{split}'. Make it {DEV} or {TEST}.")
    prompt = read_text(prompt_file, _PROMPT_BYTES).strip()
    if not prompt or "\0" in prompt:
        cause = "is not text" if prompt else "is empty"
        raise JurorError(f"{prompt_file}: {cause}. Write the user's request in it, as UTF-8.")
    return RoutingTask(
        id=_text(fields, "id", path) or folder_name(path.parent),
        prompt=prompt,
        gold=gold,
        negatives=negatives,
        split=split,
        category=_text(fields, "category", path),
        difficulty=_text(fields, "difficulty", path),
        tags=_names(fields, "robustness_tags", path),
        labelled_by=(_text(fields, "labelled_by", path) or "").lower() or None,
    )


def _read_fields(path: Path) -> dict[str, Any]:
    try:
        fields = yaml.load(read_text(path, YAML_CHARACTERS), _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise JurorError(f"{path}: not valid YAML: {' '.join(str(error).split())}.") from error
    if not isinstance(fields, dict):
        raise JurorError(f"{path}: holds no keys. It needs at least `gold_skills: [NAME]`.")
    absent = [key for key in _GUARDED if key not in fields]
    for key in sorted(fields.keys() - _GUARDED):
        noun = key.rpartition("_")[2].removesuffix("s")
        named = [each for each in absent if each.partition("_")[0] == noun]
        if close := named or difflib.get_close_matches(key, absent, n=1, cutoff=0.8):
            raise JurorError(f"{path}: unknown key '{key}'. Did you mean '{close[0]}'?")
        if isinstance(fields[key], dict) and (hidden := [k for k in absent if k in fields[key]]):
            raise JurorError(f"{path}: {hidden[0]} is under '{key}'. Move it to the top level.")
    # A list left blank must not pass for "no skill fits".
    if fields.get("gold_skills") != [] and not _names(fields, "gold_skills", path):
        raise JurorError(f"{path}: has no gold_skills. List them, or write [] if no skill fits.")
    return fields


def _text(fields: dict[str, Any], key: str, path: Path) -> str | None:
    value = fields.get(key, "")
    if not isinstance(value, str):
        raise JurorError(f"{path}: {key} must be one word or phrase, not a list or a table.")
    return None if value.strip() in _NULLS else value.strip()


def _names(fields: dict[str, Any], key: str, path: Path) -> tuple[str, ...]:
    value = fields.get(key, "")
    if isinstance(value, str):
        value = [] if value in _NULLS else value.split(",")
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise JurorError(f"{path}: {key} must be a list of names, such as [pdf, docx].")
    return tuple(dict.fromkeys(each.strip() for each in value if each.strip()))
