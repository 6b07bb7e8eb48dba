"""Variants of a library of skills, which belongs to no task."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from juror.errors import JurorError
from juror.models.base import ModelClient
from juror.settings import Settings
from juror.skills.find import link_problem
from juror.skills.library import Library, survey
from juror.skills.limits import SKILL_BYTES
from juror.skills.load import ENTRY, folder_name
from juror.skills.private import PrivateFiles, report_left_out
from juror.skills.tree import File
from juror.variants.builder import Builder
from juror.variants.evidence import write_if_changed
from juror.variants.families import Built, Output
from juror.variants.sections import INDEX


def open_library(root: Path) -> Library:
    """Find the skills in a folder that a user named, and refuse one that has none."""
    library = survey(root)
    if not library.skills:
        cause = f"{root}: holds no {ENTRY}. Give a skill's folder, or a folder of skills."
        raise JurorError(library.passed_over[0] if library.passed_over else cause)
    return library


def build_library(
    library: Library,
    conditions: Sequence[str],
    *,
    settings: Settings,
    rewriter: ModelClient | None = None,
    rebuild: bool = False,
    on_progress: Callable[[int], None] = lambda done: None,
) -> list[Built]:
    """Build ``<variants_dir>/<condition>/<path of the skill>``; one bad skill stops no other."""
    name, output = folder_name(library.root), Output(settings.variants_dir)
    # A lone skill keeps a folder of its own name, which agents expect.
    prefix = name if "." in library.skills else "."
    builder = Builder(library, output, conditions, settings, rewriter, None, name, prefix, rebuild)
    built: list[Built] = []
    outside: set[str] = set()
    left_out: set[str] = set()
    with builder.locked():
        for batch in builder.build_all(processes=True):
            built += batch.built
            outside.update(batch.outside)
            on_progress(len(built) // len(conditions))
        for condition in conditions:
            left_out.update(_copy_shared(library, outside, output.variants(condition)))
            skills = [e.skill for e in built if e.condition == condition and not e.refused]
            write_if_changed(output.evidence(condition) / INDEX, json.dumps({"skills": skills}))
    report_left_out(library.root, left_out)
    return built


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
