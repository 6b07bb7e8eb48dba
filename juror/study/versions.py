"""A user's own versions of a skill: folders, or folders as they were at a git revision."""

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from juror.errors import JurorError
from juror.settings import Settings
from juror.skills.find import folder_of
from juror.skills.private import mark_as_copies
from juror.tasks.evals.find import EvalSet, find_evals, is_skill
from juror.tasks.git import GitError, export, find_commit, git
from juror.tasks.snapshots import copy_skill, keep, skill_folder_name
from juror.tasks.suites import library_at, library_task, may_select, skill_of_task
from juror.tasks.trigger import installed_skills, subject_name


@dataclass(frozen=True)
class Version:
    path: Path
    commit: str | None = None

    def __str__(self) -> str:
        return f"{self.path}@{self.commit}" if self.commit else str(self.path)


@dataclass(frozen=True)
class OwnSkills:
    """A frozen copy of a user's version: a folder of skills, or one for each task or skill."""

    folder: Path
    by_task: bool = False
    #: The suite is a library, and each of its skills has a folder here.
    by_skill: bool = False
    #: The library's skills that this version lacks. Their tasks run with no skill.
    absent: frozenset[str] = frozenset()

    def folder_for(self, task: str) -> Path | None:
        folder = self.folder / (
            skill_of_task(task) if self.by_skill else task if self.by_task else ""
        )
        return folder if folder.is_dir() else None

    def covers(self, task: str) -> bool:
        return bool(self.folder_for(task)) or skill_of_task(task) in self.absent


def locate_versions(places: Mapping[str, str], settings: Settings) -> dict[str, Version]:
    """Read each ``PATH``, ``PATH@REVISION`` or ``REVISION``.

    A bare revision is one of the only folder that the other versions name, or else of the skill
    or the library whose evals are the suite.
    """
    located = {name: _with_path(name, place) for name, place in places.items()}
    paths = {version.path for version in located.values() if version}
    root = Path(settings.tasks).expanduser().resolve()
    if not paths and settings.trigger:
        paths = {settings.trigger}
    elif not paths and (evals := find_evals(root)):
        paths = {evals.home}
    elif not paths and root.is_dir() and library_at(root):
        paths = {root}
    return {name: version or _bare(name, places[name], paths) for name, version in located.items()}


def freeze_versions(versions: Mapping[str, Version], settings: Settings) -> dict[str, OwnSkills]:
    """Copy each version into the cache, without its evals."""
    cache = settings.cache_dir / "conditions"
    mark_as_copies(cache)
    with tempfile.TemporaryDirectory(dir=cache, prefix=".") as scratch:
        folders = {
            name: _files(version, Path(scratch, "revisions", name))
            for name, version in versions.items()
        }
        single = {name: folder for name, folder in folders.items() if is_skill(folder)}
        shared_name = _shared_name(single) if single else ""
        rivals: dict[str, Path] = {}
        if settings.trigger and single:
            shared_name, rivals = subject_name(settings.trigger), installed_skills(settings)[0]
        frozen = {}
        root = Path(settings.tasks).expanduser().resolve()
        library = library_at(root) if root.is_dir() and not settings.trigger else {}
        for name, folder in folders.items():
            if library and name not in single and not _is_by_task(folder, library):
                frozen[name] = _freeze_library(
                    folder, root, library, Path(scratch, f"of-{name}"), settings
                )
                continue
            for_all = rivals | {shared_name: folder} if name in single else _skills_in(folder)
            if not (skills := for_all or _skills_by_task(folder)):
                raise JurorError(
                    f"{versions[name]}: no SKILL.md in it or in its folders. '{name}=' takes one "
                    "skill's folder, a folder of skills, or a folder that holds <task>/<skill>."
                )
            draft = Path(scratch, "drafts", name)
            for path, skill in skills.items():
                copy_skill(skill, draft / path, settings)
            frozen[name] = OwnSkills(keep(draft, cache), by_task=not for_all)
        return frozen


def _is_by_task(folder: Path, library: Mapping[str, EvalSet]) -> bool:
    """Whether it holds <task>/<skill> for the library's tasks, and so is no version of it."""
    starts = tuple(library_task(skill, "") for skill in library)
    return any(task.name.startswith(starts) and _skills_in(task) for task in folder.iterdir())


def _freeze_library(
    version: Path, root: Path, library: Mapping[str, EvalSet], draft: Path, settings: Settings
) -> OwnSkills:
    """Each task gets only the skill that it tests, from the same place in this version."""
    absent = set()
    draft.mkdir()
    for name, evals in library.items():
        if may_select(settings.task, name):
            home = version / evals.home.relative_to(root)
            # The folder is named as in today's version, or its name could give the arm away.
            names = {each.relative_to(evals.home): skill_folder_name(each) for each in evals.skills}
            for skill in replace(evals, home=home).skills:
                folder = names.get(skill.relative_to(home)) or skill.name
                copy_skill(skill, draft / name / folder, settings)
            if not (draft / name).is_dir():
                absent.add(name)
    cache = settings.cache_dir / "conditions"
    return OwnSkills(keep(draft, cache), by_skill=True, absent=frozenset(absent))


def no_revision(folder: Path, revision: str) -> str:
    """Why git does not know a revision, and what to do."""
    with suppress(GitError):
        if git(folder, "rev-parse", "--is-shallow-repository") == "true":
            return (
                f"'{revision}' is not in this shallow clone. Fetch more with `git fetch "
                "--unshallow`, or in GitHub Actions give actions/checkout `fetch-depth: 0`."
            )
    return (
        f"git knows no revision '{revision}' in {folder}. "
        "The folder must be in a git repository that has it."
    )


def _with_path(name: str, place: str) -> Version | None:
    if path := _folder(place):
        return Version(path)
    for at in reversed([at for at, character in enumerate(place) if at and character == "@"]):
        if path := _folder(place[:at]):
            if commit := find_commit(path, place[at + 1 :]):
                return Version(path, commit)
            raise JurorError(f"{name}={place}: {no_revision(path, place[at + 1 :])}")
    return None


def _folder(text: str) -> Path | None:
    path = folder_of(Path(text).expanduser())
    return path.resolve() if path.is_dir() else None


def _bare(name: str, revision: str, paths: set[Path]) -> Version:
    if len(paths) == 1:
        (path,) = paths
        if commit := find_commit(path, revision):
            return Version(path, commit)
        raise JurorError(f"{name}={revision}: no such folder, and {no_revision(path, revision)}")
    raise JurorError(
        f"{name}={revision}: no such folder. For a git revision, say of which folder: "
        f"{name}=PATH@REVISION."
    )


def _files(version: Version, scratch: Path) -> Path:
    """The version's folder. A revision is exported: its whole tree, if the folder has symlinks."""
    if not version.commit:
        return version.path
    top = Path(git(version.path, "rev-parse", "--show-toplevel")).resolve()
    inside = version.path.relative_to(top)
    tree = f"{version.commit}:{'/'.join(inside.parts)}"
    try:
        linked = "\n120000 " in "\n" + git(top, "ls-tree", "-r", tree)
    except GitError as error:
        raise JurorError(
            f"{version.path}: not in commit {version.commit[:12]}. Choose a revision that has it."
        ) from error
    root = scratch / top.name
    export(top, version.commit if linked else tree, root if linked else root / inside)
    # Marks how far the skill's links may lead, as it does in the real repository.
    (root / ".git").mkdir()
    return root / inside


def _shared_name(skills: Mapping[str, Path]) -> str:
    """One folder name for all versions, since names such as ``v1`` would give the arm away."""
    folder_names = {folder.name for folder in skills.values()}
    if len(skills) > 1 and len(folder_names) == 1:
        return folder_names.pop()
    declared = {name: skill_folder_name(folder) or "" for name, folder in skills.items()}
    if len(set(declared.values())) > 1:
        listed = ", ".join(f"'{skill}' in {name}" for name, skill in declared.items())
        raise JurorError(
            f"--conditions: the versions have different names ({listed}), which would tell the "
            "agent its arm. Give them one 'name' in SKILL.md; to compare different skills, put "
            "each in a folder of skills."
        )
    return next(iter(declared.values()))


def _skills_in(folder: Path) -> dict[str, Path]:
    """A folder's skills, looking also where repositories usually keep them."""
    for base in (folder, folder / "skills", folder / ".claude/skills", folder / ".agents/skills"):
        children = sorted(base.iterdir()) if base.is_dir() else []
        if skills := {child.name: child for child in children if is_skill(child)}:
            return skills
    return {}


def _skills_by_task(folder: Path) -> dict[str, Path]:
    return {
        f"{task.name}/{name}": skill
        for task in sorted(folder.iterdir())
        if task.is_dir() and not task.name.startswith(".")
        for name, skill in _skills_in(task).items()
    }
