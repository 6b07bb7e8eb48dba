"""From a route command's input flags to a library and a benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from juror.errors import JurorError
from juror.routing.benchmark import Benchmark, RoutingTask
from juror.routing.index_file import as_found, read_index
from juror.routing.library import IndexedSkill, SkillLibrary, Unread, assemble, some
from juror.routing.queries import benchmark_of_queries
from juror.routing.task_folders import read_benchmark
from juror.settings import Settings
from juror.skills.find import search_skills
from juror.skills.load import folder_name, load_skill
from juror.tasks.suites import resolve_suite

BUNDLED = Path(__file__).with_name("bundled")
NO_PROMPTS = "--skill-path gives no prompts. Add --benchmark-path or --tasks."


@dataclass(frozen=True)
class Inputs:
    library: SkillLibrary
    #: ``None`` if only skills were given.
    benchmark: Benchmark | None

    def labelled(self) -> Benchmark:
        if self.benchmark is None:
            raise JurorError(NO_PROMPTS)
        return self.benchmark


def load_inputs(
    settings: Settings,
    suite: str | None = None,
    skill_paths: Sequence[Path] | None = None,
    benchmark_path: Path | None = None,
    *,
    merge_versions: bool = False,
) -> Inputs:
    """With no input, the configured suite, else the bundled benchmark.

    ``skill_paths`` add to a suite's own skills.
    """
    paths = skill_paths or ()
    if suite is None and not paths and not benchmark_path and "tasks" in settings.model_fields_set:
        suite = settings.tasks
    if suite is not None:
        if benchmark_path:
            raise JurorError("--tasks and --benchmark-path both give the prompts. Use one.")
        return _from_suite(settings.model_copy(update={"tasks": suite}), paths, merge_versions)
    if not paths:
        if benchmark_path:
            raise JurorError("--benchmark-path needs --skill-path, the skills to choose among.")
        library = load_library([BUNDLED / "skills"])
        return Inputs(library, read_benchmark(BUNDLED / "tasks", library, "bundled"))
    library = load_library(paths, merge_versions=merge_versions)
    if benchmark_path and benchmark_path.suffix.lower() == ".json":
        return Inputs(library, benchmark_of_queries(benchmark_path, library))
    return Inputs(library, read_benchmark(benchmark_path, library) if benchmark_path else None)


def load_library(paths: Sequence[Path], *, merge_versions: bool = False) -> SkillLibrary:
    """Each path is a folder of skills, one skill's folder, or an exported index."""
    unread: Unread = {}
    found = [skill for path in paths for skill in _read_path(path, unread)]
    return assemble(found, unread, merge_versions=merge_versions)


def _from_suite(settings: Settings, paths: Sequence[Path], merge_versions: bool) -> Inputs:
    """A task's instruction is its prompt, and its own skills are its gold."""
    # --task chooses prompts. With fewer skills as well, routing would look easier than it is.
    suite = resolve_suite(settings.model_copy(update={"task": ()}))
    unread: Unread = {}
    own = {
        task.name: _read_folder(task.skills, task.name, unread) if task.skills else []
        for task in suite.tasks
    }
    found = [skill for skills in own.values() for skill in skills]
    if not found:
        raise JurorError(f"{suite.name}: no task has a skill, so there is nothing to route to.")
    found += [skill for path in paths for skill in _read_path(path, unread)]
    library = assemble(found, unread, merge_versions=merge_versions)
    tasks = tuple(
        RoutingTask(
            id=task.name,
            prompt=task.instruction.strip(),
            gold=tuple(dict.fromkeys(library.id_of(skill) for skill in own[task.name])),
            category=task.category,
            difficulty=task.difficulty,
        )
        for task in suite.tasks
        if own[task.name]
    )
    notes = [*suite.notes, *(f"{name} is left out: {why}" for name, why in suite.broken.items())]
    if bare := [name for name, skills in own.items() if not skills]:
        notes.append(f"Tasks with no skill have no label, and are left out: {some(bare)}.")
    return Inputs(library, Benchmark(suite.name, tasks, tuple(notes)).matching(settings.task))


def _read_path(path: Path, unread: Unread) -> list[IndexedSkill]:
    path, before = path.expanduser(), len(unread)
    if path.is_file():
        found = [as_found(skill) for skill in read_index(path)]
    else:
        found = _read_folder(path, folder_name(path), unread)
    if not found:
        cause = [*unread.values()][before:] or ["A skill is a folder with a SKILL.md."]
        raise JurorError(f"{path}: no skills found. {cause[0]}")
    return found


def _read_folder(root: Path, label: str, unread: Unread) -> list[IndexedSkill]:
    search = search_skills(root)
    unread.update(sorted(search.refused.items()))
    found = []
    for folder in search.skills:
        try:
            skill = load_skill(folder)
        except JurorError as error:
            unread[folder] = str(error)
            continue
        place = (label / folder.relative_to(root)).as_posix()
        found.append(
            IndexedSkill(folder_name(folder), skill.name, skill.description, skill.body, (place,))
        )
    return found
