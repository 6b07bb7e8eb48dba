"""Build the variants of a task's skills, of a whole suite, or of a library of skills."""

import hashlib
import json
import os
import posixpath
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from juror.errors import JurorError
from juror.files import read_text
from juror.models.ask import CachedModel, FileCache
from juror.models.base import ModelClient
from juror.outcomes import Fault
from juror.parallel import parallel_map, process_map
from juror.settings import Settings
from juror.skills.contents import Contents, read_source
from juror.skills.find import link_problem
from juror.skills.library import Library, read_skill, scan_library
from juror.skills.limits import SKILL_BYTES
from juror.skills.load import ENTRY, folder_name
from juror.skills.paths import joined
from juror.skills.pointers import MARKDOWN_SUFFIXES
from juror.skills.private import PrivateFiles, report_left_out
from juror.skills.tree import File, Tree, read_tree
from juror.tasks.model import Task
from juror.tasks.suites import resolve_suite
from juror.variants.check.checker import Checker
from juror.variants.check.decisions import Decisions
from juror.variants.check.exact import changed_files
from juror.variants.evidence import write_if_changed
from juror.variants.layout import Paradigm, check_pages
from juror.variants.merge import merge, stale_paths
from juror.variants.render import render
from juror.variants.sections import INDEX
from juror.variants.update import (
    DRAFT_PREFIX,
    BuiltVariant,
    Draft,
    OutputFolder,
    VariantFolder,
    folder_state,
    read_stamp,
    set_aside,
)

#: Fewer folders than this are built sooner than worker processes start.
_WORTH_PROCESSES = 32
_MOST_PROCESSES = 16
_FOLDERS_A_CHUNK = 8
_MODEL_CALLS_AT_ONCE = 4
#: A condition names a folder. ``evidence`` and ``evidence/replaced`` are taken.
_CONDITION = re.compile(r"(?i)(?!(?:evidence|replaced)$)[a-z0-9][a-z0-9_.-]*")

#: Called with how many are done, and how many there are.
OnProgress = Callable[[int, int], None]


@dataclass
class Build:
    """The outcome for many skills or tasks, of which a bad one stops no other."""

    variants: list[BuiltVariant] = field(default_factory=list)
    #: For each skill or task that could not be read, the cause.
    refused: dict[str, str] = field(default_factory=dict)
    #: Messages about what had nothing to build.
    passed_over: list[str] = field(default_factory=list)

    @property
    def names(self) -> set[str]:
        return {each.name for each in self.variants} | set(self.refused)

    @property
    def failed(self) -> set[str]:
        return {each.name for each in self.variants if not each.preserved} | set(self.refused)


def build_bundle(
    source: Path,
    out: Path,
    paradigms: Mapping[str, Paradigm],
    *,
    settings: Settings,
    rewriter: ModelClient | None = None,
    task: Task | None = None,
    rebuild: bool = False,
) -> dict[str, BuiltVariant]:
    """Make ``out/<condition>`` hold a folder of skills under that paradigm, and nothing else."""
    library, name = scan_library(source), task.name if task else out.name
    builder = _Builder(
        library, OutputFolder(out), paradigms, settings, rewriter, rebuild, name, task
    )
    loose = library.loose_files()
    shared = {c: loose if each.keeps_shared_files else Tree() for c, each in paradigms.items()}
    with builder.locked():
        notes = {c: _tidy_bundle(builder, c, shared[c]) for c in paradigms}
        build, _ = builder.build()
        return {c: _check_bundle(builder, c, shared[c], build, notes[c]) for c in paradigms}


def build_suite(
    paradigms: Mapping[str, Paradigm],
    *,
    settings: Settings,
    rewriter: ModelClient | None = None,
    rebuild: bool = False,
    on_progress: OnProgress = lambda done, total: None,
) -> Build:
    """Build ``<variants_dir>/<task>/<condition>`` for each task of the settings' suite."""
    suite, out = resolve_suite(settings), settings.variants_dir
    build = Build(refused=dict(suite.broken))
    for task in suite.tasks:
        _check_output(task.path, OutputFolder(out / task.name), paradigms)
    for number, task in enumerate(suite.tasks):
        on_progress(number, len(suite.tasks))
        if task.skills is None:
            build.passed_over.append(f"{task.name}: has no skills.")
            continue
        try:
            build.variants += build_bundle(
                task.skills,
                out / task.name,
                paradigms,
                settings=settings,
                rewriter=rewriter,
                task=task,
                rebuild=rebuild,
            ).values()
        except Fault:
            raise  # The model is out of reach, for every other task too.
        except JurorError as error:
            build.refused[task.name] = str(error)
    return build


def build_library(
    library: Library,
    paradigms: Mapping[str, Paradigm],
    *,
    settings: Settings,
    rewriter: ModelClient | None = None,
    rebuild: bool = False,
    on_progress: OnProgress = lambda done, total: None,
) -> Build:
    """Build ``<variants_dir>/<condition>/<path of the skill>`` for each skill."""
    name, output = folder_name(library.root), OutputFolder(settings.variants_dir)
    # A lone skill keeps a folder of its own name, which agents expect.
    prefix = name if "." in library.skills else "."
    builder = _Builder(library, output, paradigms, settings, rewriter, rebuild, name, None, prefix)
    left_out: set[str] = set()
    with builder.locked():
        build, outside = builder.build(on_progress, processes=True)
        for condition, paradigm in paradigms.items():
            if paradigm.keeps_shared_files:
                left_out.update(_copy_shared(library, outside, output.variants(condition)))
            skills = [each.name for each in build.variants if each.condition == condition]
            write_if_changed(output.evidence(condition) / INDEX, json.dumps({"skills": skills}))
    report_left_out(library.root, left_out)
    return build


@dataclass(frozen=True)
class _Builder:
    library: Library
    output: OutputFolder
    paradigms: Mapping[str, Paradigm]
    settings: Settings
    rewriter: ModelClient | None
    rebuild: bool
    #: Of the one skill that ``--preset paper`` makes of several.
    name: str
    task: Task | None
    #: Where the library's root goes under each condition.
    prefix: str = "."

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        """Each folder to build under a condition, with the skills that go into it."""
        skills = list(self.library.skills)
        if self.settings.preset == "paper" and len(skills) > 1:
            name = "-".join(re.findall(r"[a-z0-9]+", self.name.lower()))[:64].strip("-")
            return {name or "skills": skills}
        return {joined(self.prefix, head): group for head, group in self.library.groups.items()}

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Refuse an output that overlaps the source, and wait for any other build into it."""
        _check_output(self.library.root, self.output, self.paradigms)
        self.output.evidence().mkdir(parents=True, exist_ok=True)
        with FileLock(self.output.evidence() / ".lock"):
            for leftover in self.output.evidence().glob(f"{DRAFT_PREFIX}*"):  # Of a killed build.
                shutil.rmtree(leftover, ignore_errors=True)
            yield

    def build(
        self, on_progress: OnProgress = lambda done, total: None, *, processes: bool = False
    ) -> tuple[Build, set[str]]:
        """Also returns the paths in the library that skills point to, beyond their own files."""
        paths, at_once = list(self.folders), self.settings.concurrency
        finished: Iterable[tuple[str, tuple[Build, set[str]]]]
        if self.rewriter:
            finished = parallel_map(self._build_folder, paths, at_once or _MODEL_CALLS_AT_ONCE)
        else:
            many = processes and len(paths) >= _WORTH_PROCESSES
            workers = (at_once or _MOST_PROCESSES) if many else 1
            built = process_map(self._build_folder, paths, workers, _FOLDERS_A_CHUNK)
            finished = zip(paths, built, strict=True)
        by_path = {}
        for path, outcome in finished:
            by_path[path] = outcome
            on_progress(len(by_path), len(paths))
        total, outside = Build(passed_over=list(self.library.passed_over)), set()
        for build, pointed_to in map(by_path.__getitem__, paths):
            total.variants += build.variants
            total.refused |= build.refused
            outside |= pointed_to
        return total, outside

    def _build_folder(self, path: str) -> tuple[Build, set[str]]:
        build, digest, sources = Build(), hashlib.sha256(), {}
        for skill in self.folders[path]:
            placed = joined(self.prefix, skill)
            try:
                tree = self.library.tree(skill)
                digest.update(os.fsencode(skill + tree.digest()))
                sources[skill] = read_source(self.library.root / skill, tree, placed)
            except (JurorError, OSError) as error:
                build.refused[placed] = str(error)
        for condition in self.paradigms if sources else ():
            drafts = self._drafts(path, sources, condition)
            folder = VariantFolder(self.output, condition, path, drafts, digest.hexdigest())
            build.variants += folder.update(rebuild=self.rebuild)
        return build, {joined(skill, p) for skill, each in sources.items() for p in each.outside}

    def _drafts(self, path: str, sources: dict[str, Contents], condition: str) -> dict[str, Draft]:
        paradigm = self.paradigms[condition]
        cache = FileCache(self.settings.cache_dir, refresh=self.rebuild)
        model = CachedModel(self.rewriter, cache) if self.rewriter else None
        checker = Checker(Decisions(self.settings.cache_dir), model)

        def draft(source: Contents, moved: dict[str, str]) -> Draft:
            with _blamed_on(condition, source):
                pages = paradigm.arrange(source)
                check_pages(pages, source)
                return Draft(source, paradigm, checker, moved, render(source, pages, moved))

        rest = dict(sources)
        for skill, source in sources.items():
            if paradigm.removes:
                with _blamed_on(condition, source):
                    rest[skill] = paradigm.removes(source).apply(source)
        if self.settings.preset == "paper":
            members = {each.path: each for each in rest.values()}
            merged = merge(posixpath.basename(path), members, lambda _: paradigm.inlines_helpers)
            merged.notes += stale_paths(merged, self.task)
            return {path: draft(merged, {})}
        return {
            each.path: draft(each, self._moved_in_other_skills(skill, each, paradigm))
            for skill, each in rest.items()
        }

    def _moved_in_other_skills(
        self, skill: str, source: Contents, paradigm: Paradigm
    ) -> dict[str, str]:
        """New paths for the files of other skills that this one points to.

        Their prose moves too. Their ``SKILL.md`` then holds it or says where it is, unless the
        paradigm leaves it in place.
        """
        moved = {}
        others: dict[str, Contents] = {}
        for path in source.outside:
            full = joined(skill, path)
            owner = self.library.owner(full)
            if not owner or owner == skill or not path.lower().endswith(MARKDOWN_SUFFIXES):
                continue
            inner = posixpath.relpath(full, owner)
            if inner == ENTRY or not path.endswith(inner) or paradigm.keeps(inner):
                continue
            with suppress(JurorError):  # A skill that cannot be read is reported in its own turn.
                others[owner] = others.get(owner) or read_skill(self.library, owner)
                if inner in others[owner].documents:
                    moved[path] = path.removesuffix(inner) + ENTRY
        return moved


@contextmanager
def _blamed_on(condition: str, source: Contents) -> Iterator[None]:
    """A paradigm may be the user's own code, which can raise anything."""
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, JurorError) else f"{type(error).__name__}: {error}."
        raise JurorError(f"paradigm '{condition}' failed on {source.name}: {cause}") from error


def _tidy_bundle(builder: _Builder, condition: str, loose: Tree) -> list[str]:
    """Remove what the source no longer has, and copy the files that belong to no skill."""
    variants, evidence = builder.output.variants(condition), builder.output.evidence(condition)
    index, notes = _read_index(evidence), []
    for path in index.get("folders", []):
        if path not in builder.folders:
            if folder_state(variants / path) == read_stamp(evidence / path).get("variant"):
                shutil.rmtree(variants / path, ignore_errors=True)
            elif (variants / path).exists():
                notes.append(f"{path}: {set_aside(builder.output, condition, path)}")
            shutil.rmtree(evidence / path, ignore_errors=True)
    stale = builder.rebuild or index.get("loose_digest") != [loose.digest()]
    for path in index.get("loose", []) if stale else []:
        (variants / path).unlink(missing_ok=True)
    for path, file in loose.files.items():
        if not (variants / path).exists() and not (variants / path).is_symlink():
            file.copy_to(variants / path)
    return notes


def _read_index(evidence: Path) -> dict[str, list[str]]:
    """What the last build wrote. Its paths are deleted from, so they must lie inside."""
    with suppress(JurorError, ValueError, AttributeError, TypeError):
        return {
            key: [p for p in paths if not Path(p).is_absolute() and ".." not in Path(p).parts]
            for key, paths in json.loads(read_text(evidence / INDEX)).items()
        }
    return {}


def _check_bundle(
    builder: _Builder, condition: str, loose: Tree, build: Build, notes: list[str]
) -> BuiltVariant:
    """Sum up the skills' results, and check that the folder holds no other files."""
    variants, evidence = builder.output.variants(condition), builder.output.evidence(condition)
    ours = [each for each in build.variants if each.condition == condition]
    findings = [f"{skill}: {cause}" for skill, cause in build.refused.items()]
    findings += [f"{each.name}: {finding}" for each in ours for finding in each.findings]
    variants.mkdir(parents=True, exist_ok=True)
    if "." not in builder.folders:
        rest = read_tree(variants, variants, {variants / path for path in builder.folders})
        findings += map(str, changed_files(loose.files, rest.files))
        findings += [f"added: {path}: {why}" for path, why in rest.skipped.items()]
    notes = [*notes, *builder.library.passed_over]
    notes += [f"{name} {why}, and is left out" for name, why in loose.skipped.items()]
    notes += [f"{each.name}: {note}" for each in ours for note in each.notes]
    index = {
        "skills": [each.name for each in ours],
        "folders": list(builder.folders),
        "loose": list(loose.files),
        "loose_digest": [loose.digest()],
    }
    write_if_changed(evidence / INDEX, json.dumps(index, indent=2))
    return BuiltVariant(
        builder.name, condition, variants, evidence, not findings, tuple(findings), tuple(notes)
    )


def _copy_shared(library: Library, paths: set[str], variants: Path) -> list[str]:
    """Bring along the files that skills point to and that lie between them, in no skill.

    Returns those that are private, and so left out.
    """
    boundary, private, left_out = library.root.resolve(), PrivateFiles(library.root), []
    for name in sorted(paths):
        path, target = library.root / name, variants / name
        inside = not name.startswith("..") and not link_problem(path, boundary)
        if not inside or library.owner(name) or not path.is_file():
            continue
        if private.reason(path):
            left_out.append(name)
            target.unlink(missing_ok=True)
        else:
            file = File.at(path)
            if file.size <= SKILL_BYTES and not (
                target.is_file() and file.same_bytes(File.at(target))
            ):
                target.unlink(missing_ok=True)
                file.copy_to(target)
    return left_out


def _check_output(source: Path, output: OutputFolder, conditions: Collection[str]) -> None:
    """Refuse an output through which a build could write into the source, or anywhere else."""
    for condition in conditions:
        if not _CONDITION.fullmatch(condition):
            raise JurorError(f"--conditions: '{condition}' cannot name a folder of variants.")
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
