"""Decide which input files a case gets, and where they lie in the sandbox.

Every arm gets the same inputs, so none may hold the expectations or the skill's own text.
"""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath

from juror.files import LITTER, file_hash, list_files, read_text
from juror.skills.load import load_skill
from juror.skills.private import PrivateFiles, report_left_out
from juror.tasks.evals.case import BadCase, Case
from juror.tasks.evals.find import EvalSet, holds_expectations

WORKDIR = "/workspace"
_PATH = re.compile(r"(?<![\w/.:~-])/?(?:[\w.@+-]+/)+[\w.@+-]*")
#: NVIDIA's harness puts ``evals/files`` here, and its prompts count on that.
_STAGED = f"{WORKDIR}/input"
_PROSE_OR_CODE = (".md", ".mdx", ".rst", ".py", ".sh", ".js", ".mjs", ".ts")
_SKILL_FOLDERS = ("references", "reference", "scripts")
_CASE_FILES = ("prompt.md", "case.yaml")


class Inputs:
    """For the cases of one set of evals."""

    def __init__(self, evals: EvalSet) -> None:
        self._evals = evals
        self._private = PrivateFiles(evals.home, wanted=evals.source)

    def place(self, case: Case, notes: list[str]) -> dict[str, Path]:
        """Each file by its path from the working directory. Adds a note on each one left out."""
        listed = {name: self.locate(name, case) for name in map(_posix, case.files)}
        named = list(self._named_in(case))
        placed: dict[str, Path] = {}
        if listed:
            # Files keep their places among each other, since they may be a project's.
            shared = os.path.commonpath([source.parent for source in listed.values()])
            for name, source in listed.items():
                usual = source.relative_to(shared).as_posix().removeprefix("evals/")
                places = [path for path in named if _refers_to(path, name)]
                in_named_folder = any(name.startswith(f"{path}/") for path in named)
                placed |= dict.fromkeys(places or [name if in_named_folder else usual], source)
        for path in named:
            if path not in placed and (unlisted := self._unlisted(path)):
                placed[path] = unlisted
        files = {
            posixpath.join(path, inner).rstrip("/"): source / inner
            for path, source in placed.items()
            for inner in self.files_in(source, notes)
        }
        return dict(sorted(files.items()))

    def locate(self, name: str, case: Case) -> Path:
        """A path that a case lists. It may start at the case, the skill or ``evals/``."""
        home = self._evals.home
        bases = filter(None, (case.folder, home, self._evals.folder, self._evals.folder / "files"))
        places = [(base / _posix(name)).resolve() for base in bases]
        source = next((place for place in places if place.exists()), None)
        if source is None or not source.is_relative_to(home):
            raise BadCase(f"'{name}' is not a file in {home}. Put it there")
        if reason := self._private.reason(source):
            raise BadCase(
                f"'{name}' {reason}, so no agent gets it. "
                "An input must not be named .env*, and git must track it or not ignore it"
            )
        return source

    def files_in(self, source: Path, notes: list[str]) -> Iterator[str]:
        """Those that any arm may get, relative to ``source``; ``""`` for a single file."""
        home, private = self._evals.home, []
        for inner in _walk(source):
            file = source / inner
            if self._private.reason(file):
                private.append(inner)
            elif not (file.is_file() and file.resolve().is_relative_to(home)):
                notes.append(
                    f"{file.relative_to(home)} is left out, as a link to no file of the skill"
                )
            elif reason := self._gives_away(file.resolve()):
                notes.append(f"{file.relative_to(home)} is left out of the inputs: {reason}")
            else:
                yield inner
        report_left_out(source, private)

    def _named_in(self, case: Case) -> Iterator[str]:
        """The paths in what the user says, from the working directory where they lie in it."""
        for found in _PATH.findall("\n".join([case.prompt, *case.follow_ups])):
            path = posixpath.normpath(found.rstrip(".")).removeprefix(f"{WORKDIR}/")
            if ".." not in path.split("/") and path not in (".", "/", WORKDIR):
                yield path

    def _unlisted(self, path: str) -> Path | None:
        """A file of the evals that only the prompt names. Any other path may be for a result."""
        folder, staged = self._evals.folder, posixpath.join(WORKDIR, path)
        if PurePosixPath(staged).is_relative_to(_STAGED):
            source = folder / "files" / PurePosixPath(staged).relative_to(_STAGED)
        elif inside := re.search(r"(?:^|/)evals/(.+)", path):
            source = folder / inside[1]
        else:
            return None
        return source if source.exists() and not self._private.reason(source) else None

    def _gives_away(self, file: Path) -> str | None:
        in_case = any((file.parent.parent / name).is_file() for name in _CASE_FILES)
        if (
            file == self._evals.source
            or (file.name in _CASE_FILES and file.is_relative_to(self._evals.source))
            or (file.parent.name == "graders" and in_case)
            or (file.parent in (self._evals.folder, self._evals.home) and holds_expectations(file))
        ):
            return "it would show the agent the expectations"
        if file.stat().st_size and file_hash(file) in self._skill_texts:
            return "it would give every condition a part of the skill"
        return None

    @cached_property
    def _skill_texts(self) -> set[bytes]:
        """The hashes of the skills' instructions and helpers. Their assets may serve as inputs."""
        hashes = set()
        for skill in self._evals.skills:
            entry = read_text(skill / load_skill(skill).entry)
            for name in list_files(skill):
                top, _, below = name.partition("/")
                is_text = name.lower().endswith(_PROSE_OR_CODE) and (not below or name in entry)
                if top != "evals" and (is_text or top in _SKILL_FOLDERS):
                    hashes.add(file_hash(skill / name))
        return hashes


def _posix(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/"))


def _refers_to(path: str, listed: str) -> bool:
    """Whether a prompt's path is a listed one, with folders added or dropped at its start."""
    shorter, longer = sorted((path, listed), key=len)
    staged = posixpath.join(WORKDIR, path) == f"{_STAGED}/{posixpath.basename(listed)}"
    return staged or path == listed or ("/" in shorter and longer.endswith(f"/{shorter}"))


def _walk(source: Path) -> Iterator[str]:
    if not source.is_dir():
        yield ""
    for folder, children, files in os.walk(source):
        children[:] = sorted(set(children) - LITTER)
        links = [name for name in children if Path(folder, name).is_symlink()]
        for name in sorted({*files, *links} - LITTER):
            yield Path(folder, name).relative_to(source).as_posix()
