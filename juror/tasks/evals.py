"""A skill's ``evals/evals.json``, in skill-creator's format, as a suite of tasks."""

import json
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from juror.errors import JurorError, explain
from juror.files import LITTER, read_text
from juror.settings import Settings
from juror.skills.private import PrivateFiles, mark_as_copies, report_left_out
from juror.tasks.load import safe_name
from juror.tasks.model import Phase, Script, Task
from juror.tasks.snapshots import copy_skill, keep, skill_folder_name

WORKDIR = "/workspace"
#: Where the agent is asked to leave its results, relative to the working directory.
OUTPUTS = "outputs"
_AGENT_SEC = 900
_GRADER_SEC = 600


def _statement(value: object) -> object:
    """Expectations are strings, or objects that hold one."""
    if isinstance(value, dict):
        texts = (value.get(key) for key in ("text", "description", "assertion", "check", "name"))
        return next(filter(None, texts), value)
    return value


_Statement = Annotated[str, BeforeValidator(_statement), Field(min_length=1)]


class Eval(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    prompt: str = Field(min_length=1)
    expected_output: str | None = None
    files: list[str] | None = None
    expectations: list[_Statement] | None = None
    assertions: list[_Statement] | None = None


def evals_file(path: Path) -> Path | None:
    """The file that ``path`` means, if it is such a file, its folder or a skill that has one."""
    if path.is_file():
        return path if path.suffix.lower() == ".json" else None
    candidates = (path / "evals" / "evals.json", path / "evals.json")
    return next((file for file in candidates if file.is_file()), None)


def skill_of(file: Path) -> Path:
    return file.parent.parent if file.parent.name == "evals" else file.parent


def read_evals(file: Path) -> dict[str, object]:
    """The file's cases by task name, each still to be checked by ``load_eval``."""
    try:
        document = json.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise JurorError(f"{file}: not valid JSON: {error}.") from error
    cases = document.get("evals") if isinstance(document, dict) else document
    if not isinstance(cases, list) or not cases:
        raise JurorError(f'{file}: no evals. List them as {{"evals": [{{"prompt": ...}}]}}.')
    names = [_name(case, number) for number, case in enumerate(cases, 1)]
    for name, count in Counter(name.casefold() for name in names).items():
        if count > 1:
            raise JurorError(f"{file}: {count} evals are called '{name}'. Give each its own id.")
    return dict(zip(names, cases, strict=True))


def load_eval(name: str, entry: object, file: Path, settings: Settings) -> Task:
    """Make a task of one case. Its files go in the cache, in a folder named for their content."""
    try:
        case = Eval.model_validate(entry)
    except ValidationError as error:
        raise JurorError(f"{file}: {name}: {explain(error)}.") from error
    listed = [*(case.expectations or []), *(case.assertions or [])]
    expectations = tuple(dict.fromkeys(listed or filter(None, [case.expected_output or ""])))
    if not expectations:
        raise JurorError(f"{file}: {name}: nothing to grade. Add a list of 'expectations'.")
    skill = skill_of(file)
    private = PrivateFiles(skill, wanted=file)
    inputs = _inputs(case.files or [], file, name, private)
    instruction = _instruction(case.prompt, list(inputs))
    cache = settings.cache_dir / "evals"
    mark_as_copies(cache)
    with tempfile.TemporaryDirectory(dir=cache, prefix=".") as scratch:
        draft = Path(scratch, "task")
        _write_environment(draft / "environment", settings.default_image, inputs, private)
        if skill_name := skill_folder_name(skill):
            copy_skill(skill, draft / "environment" / "skills" / skill_name, settings)
        (draft / "instruction.md").write_text(instruction, errors="replace", encoding="utf-8")
        (draft / "tests").mkdir()
        (draft / "tests" / "expectations.json").write_text(
            json.dumps([expectations, case.expected_output])
        )
        path = keep(draft, cache)
    return Task(
        name=name,
        path=path,
        instruction=instruction,
        agent=Phase(_AGENT_SEC),
        verifier=Phase(_GRADER_SEC),
        tests=Script(path / "tests", "/tests", "test.sh"),
        expectations=expectations,
        expected_output=case.expected_output if listed else None,
        skills=path / "environment" / "skills" if skill_name else None,
        dockerfile=path / "environment" / "Dockerfile",
        workdir=WORKDIR,
    )


def input_files(task: Task) -> Path:
    """The files that lie in the working directory before the agent starts."""
    return task.context / "inputs"


def _name(case: object, number: int) -> str:
    fields = case if isinstance(case, dict) else {}
    label = str(fields.get("name") or fields.get("id", number)).removesuffix(".0")
    return safe_name(f"eval-{label}" if label.isdecimal() else label)


def _inputs(names: list[str], file: Path, case: str, private: PrivateFiles) -> dict[str, Path]:
    """Each listed file by its path in the sandbox, where there is no ``evals/``."""
    skill = skill_of(file)
    found: list[Path] = []
    for name in names:
        relative = PurePosixPath(name.replace("\\", "/"))
        places = [(base / relative).resolve() for base in (skill, file.parent)]
        source = next((place for place in places if place.exists()), None)
        if source is None or not source.is_relative_to(skill):
            raise JurorError(f"{file}: {case}: '{name}' is not a file in {skill}. Put it there.")
        if file.is_relative_to(source):
            raise JurorError(f"{file}: {case}: '{name}' would show the agent the expectations.")
        if source.parent == skill and source.name.lower() == "skill.md":
            raise JurorError(f"{file}: {case}: '{name}' would give the skill to every condition.")
        if reason := private.reason(source):
            raise JurorError(
                f"{file}: {case}: '{name}' {reason}, so no agent gets it. "
                "An input must not be named .env*, and git must track it or not ignore it."
            )
        found.append(source)
    if not found:
        return {}
    # Files keep their places among each other, since they may be a project's.
    shared = os.path.commonpath([source.parent for source in found])
    return {path.relative_to(shared).as_posix().removeprefix("evals/"): path for path in found}


def _instruction(prompt: str, inputs: list[str]) -> str:
    given = f"Input files, in the working directory: {', '.join(inputs)}\n" if inputs else ""
    return f"{prompt}\n\n{given}Save any files that you produce in {WORKDIR}/{OUTPUTS}/."


def _write_environment(
    context: Path, image: str, inputs: dict[str, Path], private: PrivateFiles
) -> None:
    def left_out(folder: str, names: list[str]) -> set[str]:
        found = {name for name in set(names) - LITTER if private.reason(Path(folder, name))}
        report_left_out(Path(folder), found)
        return found | LITTER

    (context / "inputs" / OUTPUTS).mkdir(parents=True)
    for name, source in inputs.items():
        target = context / "inputs" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, symlinks=True, ignore=left_out, dirs_exist_ok=True)
        else:
            shutil.copy(source, target)
    (context / "Dockerfile").write_text(f"FROM {image}\nWORKDIR {WORKDIR}\nCOPY inputs/ ./\n")
