"""Bring one folder of a condition up to date: a skill, with the skills inside it."""

import hashlib
import json
import posixpath
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from juror.errors import JurorError
from juror.files import read_text
from juror.skills.contents import Contents
from juror.skills.library import Library
from juror.skills.tree import read_tree
from juror.variants.check.verdict import Checker, Report
from juror.variants.drafts import REJECTED, Drafter, neighbours_moved
from juror.variants.evidence import write_evidence, write_if_changed
from juror.variants.merge import Merged
from juror.variants.paradigms import PARADIGMS, code_digest

DRAFT_PREFIX = ".draft-"
_STAMP = "built.json"


@dataclass(frozen=True)
class Output:
    """The layout under ``OUT`` or ``OUT/<task>``."""

    root: Path

    def variants(self, condition: str) -> Path:
        return self.root / condition

    def evidence(self, condition: str = "") -> Path:
        return self.root / "evidence" / condition


@dataclass
class Built:
    """One skill under one condition."""

    skill: str
    condition: str
    findings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: Whether the source itself could not be read; ``findings`` then names the cause.
    refused: bool = False


@dataclass(frozen=True)
class Family:
    """One folder under one condition."""

    library: Library
    output: Output
    condition: str
    checker: Checker
    #: The folder's path under the condition's.
    path: str
    #: By their paths under the condition's folder, outermost first.
    sources: dict[str, Contents]
    #: Of the source's files.
    digest: str
    #: The way from the library's paths to these, if a lone skill was given a folder of its own.
    prefix: str = "."

    @property
    def _folder(self) -> Path:
        return self.output.variants(self.condition) / self.path

    @property
    def _evidence(self) -> Path:
        return self.output.evidence(self.condition)

    @property
    def _drafter(self) -> Drafter:
        return Drafter(PARADIGMS[self.condition], self.checker)

    def update(self, *, rebuild: bool = False) -> list[Built]:
        """Check the folder that is there, or build a new one if the source has changed."""
        recipe, stamp = self._recipe(), read_stamp(self._evidence / self.path)
        present = self._folder.exists() or self._folder.is_symlink()
        edited = present and folder_state(self._folder) != stamp.get("variant")
        current = present and stamp.get("recipe", recipe) == recipe and not rebuild
        # New code builds anew what the old code built, but does not replace a person's edits.
        current &= edited or stamp.get("code") == code_digest(PARADIGMS[self.condition])
        reports = self._check() if current else {}
        notes = ["was edited or made by hand"] if current and edited else []
        if not current or (not edited and any(each.findings for each in reports.values())):
            reports, notes = self._build(recipe, keep_old=edited)
        elif any(each.findings for each in reports.values()):
            notes = ["was edited by hand; mend it, or delete it to have it built again"]
        return [self._result(skill, report, notes) for skill, report in reports.items()]

    def _recipe(self) -> str:
        model = self.checker.model and self.checker.model.client.name
        merged = any(isinstance(source, Merged) for source in self.sources.values())
        parts = json.dumps([model, merged, self.digest])
        return hashlib.sha256(parts.encode()).hexdigest()

    def _check(self) -> dict[str, Report]:
        variants = self.output.variants(self.condition)
        apart = frozenset(variants / skill for skill in self.sources)
        return {
            skill: self._drafter.judge(source, variants / skill, variants, apart)
            for skill, source in self.sources.items()
        }

    def _build(self, recipe: str, *, keep_old: bool) -> tuple[dict[str, Report], list[str]]:
        """Build aside and then swap, so that the folder is never seen half written."""
        reports, notes = {}, []
        with tempfile.TemporaryDirectory(
            prefix=DRAFT_PREFIX, dir=self.output.evidence()
        ) as scratch:
            staged = Path(scratch, "new")
            for number, (skill, source) in enumerate(self.sources.items()):
                draft = Path(scratch, str(number), "skill")
                moved = self._moved(skill, source)
                reports[skill] = self._drafter.make(source, moved, draft, self._evidence / skill)
                if draft.exists():
                    _move(draft, staged / posixpath.relpath(skill, self.path))
            if keep_old:
                notes.append(set_aside(self.output, self.condition, self.path))
            elif self._folder.exists():
                self._folder.rename(Path(scratch, "old"))
            code = code_digest(PARADIGMS[self.condition])
            stamp = {"recipe": recipe, "code": code, "variant": folder_state(staged)}
            if staged.exists():
                _move(staged, self._folder)
            write_if_changed(self._evidence / self.path / _STAMP, json.dumps(stamp, indent=2))
        for report in reports.values():
            if report.findings:
                notes.append(f"no candidate passed; see {REJECTED}/ in its evidence")
        return reports, notes

    def _moved(self, skill: str, source: Contents) -> dict[str, str]:
        if isinstance(source, Merged):
            return {}
        in_library = posixpath.relpath(skill, self.prefix)
        return neighbours_moved(self.library, in_library, source, PARADIGMS[self.condition])

    def _result(self, skill: str, report: Report, notes: list[str]) -> Built:
        source = self.sources[skill]
        about = [note for note in notes if report.findings or "no candidate" not in note]
        notes = [*source.notes, *about]
        if report.comparison and not report.findings:
            notes += PARADIGMS[self.condition].notes(source, report.comparison.variant.contents)
        write_evidence(self._evidence / skill, skill, report, notes)
        return Built(skill, self.condition, [str(each) for each in report.findings], notes)


def read_stamp(evidence: Path) -> dict[str, str]:
    """What a folder was built from, and what it was like then; empty if juror did not build it."""
    try:
        stamp = json.loads(read_text(evidence / _STAMP))
    except (JurorError, ValueError):
        return {}
    return stamp if isinstance(stamp, dict) else {}


def folder_state(folder: Path) -> str:
    """Changes with any edit to a folder."""
    try:
        tree = read_tree(folder, folder)
    except JurorError:
        return "unreadable"
    return tree.digest() + "".join(tree.skipped)


def set_aside(output: Output, condition: str, path: str) -> str:
    """Keep what a person wrote when its place is needed, and say where it is."""
    folder = output.variants(condition) / path
    name = f"{posixpath.normpath(f'{condition}/{path}')}-{folder_state(folder)[:8]}"
    kept = output.evidence("replaced") / name
    shutil.rmtree(kept, ignore_errors=True)
    _move(folder, kept)
    return f"the copy that was edited by hand is now in evidence/replaced/{name}"


def _move(folder: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    folder.rename(target)
