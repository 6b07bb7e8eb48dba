"""``--changed``: narrow a study to the skills that differ from a git revision."""

import os
from pathlib import Path

from juror.errors import JurorError
from juror.settings import Settings
from juror.skills.find import find_skills
from juror.study.versions import no_revision
from juror.tasks.evals.find import EvalSet, find_evals
from juror.tasks.git import find_commit, git
from juror.tasks.suites import library_at, library_task


class NothingChanged(JurorError):
    """There is nothing to run, which is no failure."""


def narrow_to_changed(settings: Settings) -> tuple[dict[str, object], list[str]]:
    """The settings that pick those skills' tasks and, by default, compare ``old`` with ``new``.

    Also a warning for each skill that differs and has no evals.
    """
    assert settings.changed
    if settings.task:
        raise JurorError("--changed chooses the tasks. Drop --task.")
    path = Path(settings.tasks).expanduser().resolve()
    single, library = find_evals(path), library_at(path) if path.is_dir() else {}
    if not (single or library):
        raise JurorError(
            f"--changed: {settings.tasks} is no skill with evals, nor a folder of such."
        )
    root = single.home if single else path
    if not (commit := find_commit(root, settings.changed)):
        raise JurorError(f"--changed: {no_revision(root, settings.changed)}")
    differing = _differing_files(root, commit)
    sets = {"": single} if single else library
    changed = [name for name, evals in sets.items() if _is_touched(evals, differing)]
    untested = [
        f"{skill.relative_to(root)} differs from {settings.changed}, but has no evals and is not "
        "tested. `juror evals draft` writes some."
        for skill in ([] if single else find_skills(root))
        if any(file.is_relative_to(skill) for file in differing)
        and not any(skill.resolve().is_relative_to(evals.home) for evals in library.values())
    ]
    if not changed:
        nothing = f"No skill with evals differs from {settings.changed}."
        raise NothingChanged(" ".join([nothing, *untested]))
    values: dict[str, object] = {}
    if library:
        values["task"] = tuple(library_task(name, "*") for name in changed)
    if "conditions" not in settings.model_fields_set:
        is_new = single and not git(root, "ls-tree", "--name-only", commit, ".")
        values["conditions"] = ("none" if is_new else f"old={root}@{commit}", f"new={root}")
    return values, untested


def _differing_files(root: Path, commit: str) -> set[Path]:
    """In the whole repository, committed or not, tracked or not, with the links to them."""
    top = Path(git(root, "rev-parse", "--show-toplevel")).resolve()

    def listed(command: str, *arguments: str) -> set[Path]:
        return {top / name for name in git(top, command, "-z", *arguments).split("\0") if name}

    added = listed("ls-files", "--others", "--exclude-standard")
    differing = added | listed("diff", "--name-only", "--no-renames", commit, "--")
    targets = {
        link: Path(os.path.normpath(link.parent / link.readlink()))
        for link in listed("ls-files")
        if link.is_symlink()
    }
    # A link may lead to a folder, to another link, or through one.
    found = differing
    while found := {
        link
        for link, target in targets.items()
        if link not in differing
        and any(file.is_relative_to(target) or target.is_relative_to(file) for file in found)
    }:
        differing |= found
    return differing


def _is_touched(evals: EvalSet, files: set[Path]) -> bool:
    """A change to the evals alone leaves the two versions identical."""
    skills = evals.home if evals.skills == [evals.home] else evals.home / "skills"
    own = (file for file in files if file.is_relative_to(skills))
    return any(file != evals.source and not file.is_relative_to(skills / "evals") for file in own)
