"""Build the variants of every skill in a folder."""

import hashlib
import multiprocessing
import os
import posixpath
import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from juror.errors import JurorError
from juror.models.base import ModelClient
from juror.settings import Settings
from juror.skills.contents import Contents, read_source
from juror.skills.library import Library
from juror.skills.paths import joined
from juror.tasks.model import Task
from juror.variants.check.verdict import Checker
from juror.variants.decisions import Decisions
from juror.variants.families import DRAFT_PREFIX, Built, Family, Output
from juror.variants.merge import merge, stale_paths
from juror.variants.paradigms import PARADIGMS
from juror.variants.replies import CachedModel

#: Fewer folders than this are built sooner than worker processes start.
_WORTH_PROCESSES = 60
_MODEL_CALLS_AT_ONCE = 4
_FOLDERS_A_BATCH = 16


@dataclass
class Batch:
    """The outcome for one folder of the output, under every condition."""

    built: list[Built] = field(default_factory=list)
    #: Paths from the library's root that its skills point to, beyond their own files.
    outside: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Builder:
    library: Library
    output: Output
    conditions: Sequence[str]
    settings: Settings
    rewriter: ModelClient | None = None
    task: Task | None = None
    #: Of the one skill that ``--preset paper`` makes of several.
    name: str = "skills"
    #: Where the library's root goes under each condition.
    prefix: str = "."
    rebuild: bool = False

    @property
    def folders(self) -> dict[str, list[str]]:
        """Each folder to build under a condition, with the skills that go into it."""
        skills = list(self.library.skills)
        if self.settings.preset == "paper" and len(skills) > 1:
            name = "-".join(re.findall(r"[a-z0-9]+", self.name.lower()))[:64].strip("-")
            return {name or "skills": skills}
        return {self._placed(head): family for head, family in self.library.families.items()}

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Refuse an output that overlaps the source, and wait for any other build into it."""
        for condition in self.conditions:
            if condition not in PARADIGMS:
                raise JurorError(
                    f"unknown paradigm '{condition}'. Choose from {', '.join(PARADIGMS)}."
                )
        refuse_overlap(self.library.root, self.output, self.conditions)
        self.output.evidence().mkdir(parents=True, exist_ok=True)
        with FileLock(self.output.evidence() / ".lock"):
            for leftover in self.output.evidence().glob(f"{DRAFT_PREFIX}*"):  # Of a killed build.
                shutil.rmtree(leftover, ignore_errors=True)
            yield

    def build_all(self, *, processes: bool = False) -> Iterator[Batch]:
        folders = list(self.folders.items())
        workers = self.settings.concurrency or os.cpu_count() or 1
        pool: Executor
        if self.rewriter:
            pool = ThreadPoolExecutor(self.settings.concurrency or _MODEL_CALLS_AT_ONCE)
        elif processes and workers > 1 and len(folders) >= _WORTH_PROCESSES:
            context = multiprocessing.get_context("spawn")
            pool = ProcessPoolExecutor(min(workers, 16), context, _exit_with_parent)
        else:
            yield from map(self._build, folders)
            return
        try:
            yield from pool.map(self._build, folders, chunksize=_FOLDERS_A_BATCH)
        finally:
            pool.shutdown(cancel_futures=True)

    def _placed(self, skill: str) -> str:
        return joined(self.prefix, skill)

    def _build(self, folder: tuple[str, list[str]]) -> Batch:
        path, skills = folder
        batch, digest = Batch(), hashlib.sha256()
        sources: dict[str, Contents] = {}
        for skill in skills:
            try:
                tree = self.library.tree(skill)
                sources[skill] = read_source(self.library.root / skill, tree)
                digest.update(os.fsencode(skill + tree.digest()))
            except (JurorError, OSError) as error:
                sources.pop(skill, None)
                name = self._placed(skill)
                batch.built += [
                    Built(name, each, [str(error)], refused=True) for each in self.conditions
                ]
            else:
                batch.outside += [joined(skill, p) for p in sources[skill].outside]
        for condition in self.conditions if sources else ():
            placed = self._sources(path, sources, condition)
            family = Family(
                self.library, self.output, condition, self._checker(), path, placed,
                digest.hexdigest(), self.prefix,
            )  # fmt: skip
            batch.built += family.update(rebuild=self.rebuild)
        return batch

    def _sources(
        self, path: str, sources: dict[str, Contents], condition: str
    ) -> dict[str, Contents]:
        placed = {self._placed(skill): source for skill, source in sources.items()}
        if self.settings.preset != "paper":
            return placed
        inlines = PARADIGMS[condition].inlines_helpers
        merged = merge(posixpath.basename(path), placed, lambda helper: inlines)
        merged.notes += stale_paths(merged, self.task)
        return {path: merged}

    def _checker(self) -> Checker:
        cache_dir = self.settings.cache_dir
        model = CachedModel(self.rewriter, cache_dir, self.rebuild) if self.rewriter else None
        return Checker(Decisions(cache_dir), model)


def _exit_with_parent() -> None:
    """End this worker when its parent ends. A parent that is killed cannot ask it to."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def refuse_overlap(source: Path, output: Output, conditions: Sequence[str]) -> None:
    """Refuse an output through which a build could write into the source."""
    for folder in [output.evidence(), *map(output.variants, conditions)]:
        if _overlap(folder, source):
            raise JurorError(
                f"{folder}: overlaps the source, {source}. Give --out a folder apart from it."
            )
        for parent, subfolders, _ in os.walk(folder):
            for path in (Path(parent, name) for name in subfolders):
                if path.is_symlink() and _overlap(path, source):
                    raise JurorError(
                        f"{path}: is a link that overlaps the source, {source}. "
                        "Remove it, or give --out another folder."
                    )


def _overlap(first: Path, second: Path) -> bool:
    first, second = first.resolve(), second.resolve()
    return first.is_relative_to(second) or second.is_relative_to(first)
