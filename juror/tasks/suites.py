"""Turn the name of a suite into its tasks."""

import difflib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from juror.errors import JurorError
from juror.settings import Settings
from juror.skills.find import folder_of
from juror.tasks.evals.find import EvalSet, find_evals, find_library
from juror.tasks.evals.load import eval_loaders
from juror.tasks.git import GitError, Remote
from juror.tasks.load import is_task, load_task, safe_name
from juror.tasks.model import Task
from juror.tasks.registry import PinnedTask, pinned_tasks
from juror.tasks.trigger import trigger_tasks

_GIT_URL = re.compile(r"[a-z][a-z0-9+]*://|[\w.-]+@[\w.-]+:")
_AT_REVISION = re.compile(r"((?:\w+://[^/]*/|[^/@]+@[^/:]+:|[/.~])[^@]*)@([^@]+)")
_FORMS = "examples, skillsbench[@VERSION], a git URL, a folder of tasks, or skills with evals/"

#: Between the skill and the case, in the name of a library's task.
_SEPARATOR = "--"

#: How to load each task, by name. Only the tasks that the user selects are loaded.
_Loaders = dict[str, Callable[[], Task]]


@dataclass(frozen=True)
class Suite:
    #: Resolves to the same suite again, from any folder.
    name: str
    commit: str | None = None
    tasks: tuple[Task, ...] = ()
    #: Why each task that could not be read was left out.
    broken: dict[str, str] = field(default_factory=dict)
    #: Warnings about the suite as a whole.
    notes: tuple[str, ...] = ()


def examples_folder() -> Path:
    """The bundled suite: inside the package in a wheel, beside it in a checkout."""
    here = Path(__file__).resolve().parent
    return here / "examples" if (here / "examples").is_dir() else here.parents[1] / "tasks"


def resolve_suite(settings: Settings, commit: str | None = None) -> Suite:
    """Load the tasks that the settings select. ``commit`` pins a suite that comes from git."""
    suite, loaders = _locate(settings, commit)
    tasks, broken = [], {}
    for name in _select(loaders, settings.task, suite.name):
        try:
            task = loaders[name]()
        except JurorError as error:
            broken[name] = str(error)
        except OSError as error:
            broken[name] = f"{error.filename}: {error.strerror}."
        else:
            tasks.append(replace(task, name=name, bundled=task.path.parent == examples_folder()))
    if not tasks:
        first, *others = broken.values()
        more = f" The other {len(others)} selected cannot be read either." if others else ""
        raise JurorError(first + more)
    notes = (*suite.notes, *grouped_notes({task.name: task.notes for task in tasks}))
    return replace(suite, tasks=tuple(tasks), broken=broken, notes=notes)


def grouped_notes(by_task: Mapping[str, Iterable[str]]) -> Iterator[str]:
    """Each note once, with the tasks that it is about."""
    tasks_by_note: dict[str, list[str]] = {}
    for task, notes in by_task.items():
        for note in notes:
            tasks_by_note.setdefault(note, []).append(task)
    for note, (first, *others) in tasks_by_note.items():
        yield f"{first}{f' and {len(others)} more' if others else ''}: {note}"


def _locate(settings: Settings, commit: str | None) -> tuple[Suite, _Loaders]:
    if settings.trigger:
        tasks, notes = trigger_tasks(settings)
        suite = Suite(str(settings.queries or settings.trigger), notes=tuple(notes))
        return suite, {task.name: partial(replace, task) for task in tasks}
    spec = settings.tasks.strip()
    if spec.lower() == "examples":
        return Suite("examples"), _in_folder(examples_folder(), load_task)
    if match := re.fullmatch(r"skillsbench(?:@(.+))?", spec, re.IGNORECASE):
        return _skillsbench(match[1], settings, commit)
    path = Path(spec).expanduser()
    if spec and not _GIT_URL.match(spec) and path.exists() and not _is_bare_repository(path):
        return _local(folder_of(path).resolve(), settings)
    pinned = None if path.exists() else _AT_REVISION.fullmatch(spec)
    url, revision = pinned.groups() if pinned else (spec, None)
    if not _GIT_URL.match(url) and not (url and Path(url).expanduser().is_dir()):
        raise JurorError(f"{spec or '--tasks'}: no such folder. A suite is {_FORMS}.")
    remote = _remote(url, settings)
    name = f"{remote.url}@{revision}" if revision else remote.url
    return _at_commit(name, remote, remote.resolve(commit or revision or "HEAD"))


def _local(path: Path, settings: Settings) -> tuple[Suite, _Loaders]:
    if path.is_file() and path.name in ("task.toml", "task.md"):
        path = path.parent
    if not is_task(path) and (evals := find_evals(path)):
        return Suite(str(evals.source)), eval_loaders(evals, settings)
    if library := library_at(path):
        return Suite(str(path)), _of_library(library, settings)
    return Suite(str(path)), _in_folder(path, load_task)


def library_at(path: Path) -> dict[str, EvalSet]:
    """The skills with evals below a folder, unless it is a suite of another kind."""
    has_tasks = is_task(path) or _tasks_in(path / "tasks") or _tasks_in(path)
    return {} if has_tasks or find_evals(path) else find_library(path)


def library_task(skill: str, case: str) -> str:
    return f"{skill}{_SEPARATOR}{case}"


def skill_of_task(task: str) -> str:
    return task.partition(_SEPARATOR)[0]


def may_select(patterns: tuple[str, ...], skill: str) -> bool:
    """Whether ``--task`` could pick one of this skill's tasks in a library."""
    skills = [skill_of_task(each) for each in patterns]
    return not patterns or any(
        re.search(r"[*?[]", each) or each.casefold() == skill.casefold() for each in skills
    )


def _of_library(library: dict[str, EvalSet], settings: Settings) -> _Loaders:
    """One skill's unreadable file does not stop the others."""

    def of_skill(skill: str, load: Callable[[], Task]) -> Task:
        return replace(load(), category=skill)

    def fail(error: JurorError) -> Task:
        raise error

    loaders: _Loaders = {}
    for skill, evals in library.items():
        try:
            for case, load in eval_loaders(evals, settings).items():
                loaders[library_task(skill, case)] = partial(of_skill, skill, load)
        except JurorError as error:
            loaders[library_task(skill, "evals")] = partial(fail, error)
    return loaders


def _skillsbench(
    version: str | None, settings: Settings, commit: str | None
) -> tuple[Suite, _Loaders]:
    remote = _remote(settings.skillsbench_url, settings)
    if version is None:
        return _at_commit("skillsbench", remote, remote.resolve(commit or "HEAD"))
    name = f"skillsbench@{version}"
    registry = remote.read(remote.resolve(), "registry.json")
    if registry is None:
        remote.notes.append(f"{remote.url} has no registry.json, so no digest was checked.")
        return _at_commit(name, remote, remote.resolve(commit) if commit else _tag(remote, version))
    pins = pinned_tasks(registry, remote.url, "skillsbench", version)
    first = remote.resolve(pins[0].git_commit_id)
    if commit and commit != first:
        raise JurorError(f"{remote.url}: {name} was commit {commit}, but is now {first}.")
    loaders = _named((Path(pin.path).name, partial(_load_pinned, remote, pin)) for pin in pins)
    return Suite(name, first, notes=tuple(remote.notes)), loaders


def _tag(remote: Remote, version: str) -> str:
    try:
        return remote.resolve(f"v{version}")
    except GitError:
        return remote.resolve(version)


def _remote(url: str, settings: Settings) -> Remote:
    if not _GIT_URL.match(url):
        url = f"file://{Path(url).expanduser().resolve()}"
    return Remote(url, settings.cache_dir / "suites")


def _at_commit(name: str, remote: Remote, commit: str) -> tuple[Suite, _Loaders]:
    root = remote.checkout(commit)
    loaders = _in_folder(root, partial(_load_fetched, root), shown_as=remote.url)
    return Suite(name, commit, notes=tuple(remote.notes)), loaders


def _load_pinned(remote: Remote, pin: PinnedTask) -> Task:
    root = remote.checkout(remote.resolve(pin.git_commit_id))
    pin.check(root / pin.path)
    return _load_fetched(root, root / pin.path)


def _load_fetched(root: Path, folder: Path) -> Task:
    """Someone else's task must not reach the user's own files through a link."""
    for path in [folder, *folder.rglob("*")]:
        if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
            raise JurorError(f"{path}: a link that leads out of the repository. Commit the file.")
    return load_task(folder)


def _in_folder(root: Path, load: Callable[[Path], Task], shown_as: str = "") -> _Loaders:
    folders = [root] if is_task(root) else _tasks_in(root / "tasks") or _tasks_in(root)
    if not folders:
        raise JurorError(
            f"{shown_as or root}: no tasks found. A task is a folder with task.toml or task.md, "
            "which `juror tasks new` makes. A skill needs evals, which `juror evals draft` writes."
        )
    return _named((folder.name, partial(load, folder)) for folder in folders)


def _tasks_in(folder: Path) -> list[Path]:
    children = sorted(folder.iterdir()) if folder.is_dir() else []
    return [child for child in children if not child.name.startswith(".") and is_task(child)]


def _named(loaders: Iterable[tuple[str, Callable[[], Task]]]) -> _Loaders:
    """Give each task a name that is its own even where the file system ignores case."""
    named: _Loaders = {}
    taken: set[str] = set()
    for folder_name, loader in loaders:
        name, number = safe_name(folder_name), 1
        while name.casefold() in taken:
            number += 1
            name = f"{safe_name(folder_name)}-{number}"
        taken.add(name.casefold())
        named[name] = loader
    return named


def _select(names: Iterable[str], patterns: tuple[str, ...], suite: str) -> list[str]:
    known = list(names)
    chosen: set[str] = set()
    for pattern in patterns:
        matches = [name for name in known if name == pattern] or [
            name for name in known if fnmatchcase(name.casefold(), pattern.casefold())
        ]
        if not matches:
            close = difflib.get_close_matches(pattern, known, n=1)
            hint = f"Did you mean '{close[0]}'?" if close else "'juror tasks list' names them."
            raise JurorError(f"{suite}: no task matches '{pattern}'. {hint}")
        chosen.update(matches)
    return [name for name in known if name in chosen or not patterns]


def _is_bare_repository(path: Path) -> bool:
    return (path / "HEAD").is_file() and (path / "objects").is_dir()
