"""A task's variants: each condition's folder holds the task's skills and nothing else."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from juror.errors import JurorError
from juror.files import read_text
from juror.models.base import ModelClient
from juror.settings import Settings
from juror.skills.library import survey
from juror.skills.tree import Tree, read_tree
from juror.tasks.model import Task
from juror.variants.builder import Builder
from juror.variants.check.assets import changed_files
from juror.variants.evidence import write_if_changed
from juror.variants.families import Built, Output, folder_state, read_stamp, set_aside
from juror.variants.sections import INDEX


@dataclass(frozen=True)
class BuiltBundle:
    folder: Path
    #: Manifests, diffs and rejected candidates; the agent never sees them.
    evidence: Path
    #: If not, the folder must not be run.
    preserved: bool
    findings: tuple[str, ...]
    notes: tuple[str, ...]


def build_bundle(
    source: Path,
    out: Path,
    conditions: Sequence[str],
    *,
    settings: Settings,
    rewriter: ModelClient | None = None,
    task: Task | None = None,
    rebuild: bool = False,
) -> dict[str, BuiltBundle]:
    """Build ``out/<condition>`` from a folder of skills, or check it if it is up to date."""
    library, name = survey(source), task.name if task else out.name
    builder = Builder(
        library, Output(out), conditions, settings, rewriter, task, name, ".", rebuild
    )
    loose = library.loose_files()
    with builder.locked():
        tidying = {condition: _tidy(builder, condition, loose) for condition in conditions}
        built = [each for batch in builder.build_all() for each in batch.built]
        return {
            condition: _bundle(builder, condition, loose, built, tidying[condition])
            for condition in conditions
        }


def _tidy(builder: Builder, condition: str, loose: Tree) -> list[str]:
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


def _bundle(
    builder: Builder, condition: str, loose: Tree, built: list[Built], notes: list[str]
) -> BuiltBundle:
    variants, evidence = builder.output.variants(condition), builder.output.evidence(condition)
    ours = [each for each in built if each.condition == condition]
    findings = [f"{each.skill}: {finding}" for each in ours for finding in each.findings]
    variants.mkdir(parents=True, exist_ok=True)
    if "." not in builder.folders:
        rest = read_tree(variants, variants, {variants / path for path in builder.folders})
        findings += map(str, changed_files(loose.files, rest.files))
        findings += [f"added: {path}: {why}" for path, why in rest.skipped.items()]
    notes = [*notes, *builder.library.passed_over]
    notes += [f"{name} {why}, and is left out" for name, why in loose.skipped.items()]
    notes += [f"{each.skill}: {note}" for each in ours for note in each.notes]
    index = {
        "skills": [each.skill for each in ours if not each.refused],
        "folders": list(builder.folders),
        "loose": list(loose.files),
        "loose_digest": [loose.digest()],
    }
    write_if_changed(evidence / INDEX, json.dumps(index, indent=2))
    return BuiltBundle(variants, evidence, not findings, tuple(findings), tuple(notes))
