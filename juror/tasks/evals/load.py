"""Make a task of each case. Its files go in the cache, in a folder named for their content."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from juror.errors import JurorError, explain
from juror.settings import Settings
from juror.skills.private import mark_as_copies
from juror.tasks.evals.case import BadCase, Case
from juror.tasks.evals.environment import OUTPUTS, Context
from juror.tasks.evals.find import EvalSet
from juror.tasks.evals.inputs import WORKDIR, Inputs
from juror.tasks.evals.json_form import parse_case, read_json_cases
from juror.tasks.evals.plugin_form import case_folders, parse_folder
from juror.tasks.expectations import Expectation
from juror.tasks.load import safe_name
from juror.tasks.model import Phase, Script, Task
from juror.tasks.snapshots import copy_skill, keep, skill_folder_name

_AGENT_SEC = 900
_GRADER_SEC = 600
#: The prompt names at most so many inputs, and beyond that their folders.
_MOST_NAMED = 20


def eval_loaders(evals: EvalSet, settings: Settings) -> dict[str, Callable[[], Task]]:
    """How to load each case, by name."""
    skills = {skill_folder_name(each) or each.name: each for each in evals.skills}
    readers: dict[str, Callable[[], Case]] = {}
    notes: list[str] = []
    if evals.source.is_file():
        cases, notes = read_json_cases(evals.source)
        names = {
            alias: name for name, path in skills.items() for alias in (name, path.name.lower())
        }
        readers = {name: partial(parse_case, case, names) for name, case in cases.items()}
    if evals.source.name in ("evals", "evals.json") and evals.folder.name == "evals":
        for folder in case_folders(evals.folder):
            name = safe_name(folder.name)
            name = safe_name(f"{folder.parent.name}-{name}") if name in readers else name
            readers[name] = partial(parse_folder, folder)
    for unread in (evals.folder / name for name in ("config.yml", "config.yaml")):
        notes += [f"juror does not act on evals/{unread.name}"] if unread.is_file() else []
    inputs = Inputs(evals)

    def load(name: str) -> Task:
        try:
            case = readers[name]()
            case = replace(case, notes=(*notes, *case.notes))
            return _task(name, case, evals, skills, inputs, settings)
        except ValidationError as error:
            raise JurorError(f"{evals.source}: {name}: {explain(error)}.") from error
        except BadCase as error:
            raise JurorError(f"{evals.source}: {name}: {error}.") from error

    return {name: partial(load, name) for name in readers}


def _task(
    name: str,
    case: Case,
    evals: EvalSet,
    skills: dict[str, Path],
    inputs: Inputs,
    settings: Settings,
) -> Task:
    expectations, notes = _scored(case.expectations), list(case.notes)
    files = inputs.place(case, notes)
    instruction = case.prompt
    if case.add_directions:
        instruction += _directions([*files, *case.written_files])
    cache = settings.cache_dir / "evals"
    mark_as_copies(cache)
    with tempfile.TemporaryDirectory(dir=cache, prefix=".") as scratch:
        draft = Path(scratch, "task")
        context = Context(draft / "environment", evals, inputs, case, notes)
        servers = context.write(settings.default_image, files)
        for folder_name, skill in skills.items():
            copy_skill(skill, draft / "environment" / "skills" / folder_name, settings)
        (draft / "tests").mkdir()
        # No trial reads this. It makes any change to the case a change to the task.
        facts = (instruction, expectations, case.expected_output, case.follow_ups, servers)
        (draft / "tests" / "case.txt").write_text(ascii((*facts, case.env, case.timeout_sec)))
        path = keep(draft, cache)
    return Task(
        name=name,
        path=path,
        instruction=instruction,
        agent=Phase(case.timeout_sec or _AGENT_SEC, env=case.env),
        verifier=Phase(_GRADER_SEC),
        tests=Script(path / "tests", "/tests", "test.sh"),
        follow_ups=case.follow_ups,
        mcp_servers=servers,
        expectations=expectations,
        expected_output=case.expected_output,
        skills=path / "environment" / "skills" if skills else None,
        dockerfile=path / "environment" / "Dockerfile",
        workdir=WORKDIR,
        notes=tuple(dict.fromkeys(notes)),
        tags=case.tags,
    )


def _scored(listed: Iterable[Expectation]) -> tuple[Expectation, ...]:
    """Each once, under words of its own. If none would count, all do."""
    by_text: dict[str, Expectation] = {}
    for number, each in enumerate(dict.fromkeys(listed), 1):
        text = f"{each.text} ({number})" if each.text in by_text else each.text
        by_text[text] = replace(each, text=text)
    if not by_text:
        raise BadCase("nothing to grade. Add a list of 'expectations'")
    any_counts = any(each.weight for each in by_text.values())
    return tuple(each if any_counts else replace(each, weight=1) for each in by_text.values())


def _directions(inputs: list[str]) -> str:
    while len(inputs) > _MOST_NAMED and (depth := max(path.count("/") for path in inputs)):
        folders = (path.rpartition("/")[0] if path.count("/") == depth else path for path in inputs)
        inputs = list(dict.fromkeys(folders))
    given = f"Input files, in the working directory: {', '.join(inputs)}\n" if inputs else ""
    return f"\n\n{given}Save any files that you produce in {WORKDIR}/{OUTPUTS}/."
