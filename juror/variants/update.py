"""Bring one skill's variant up to date: check the folder that is there, or write a new one."""

import hashlib
import json
import posixpath
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from juror.errors import JurorError
from juror.files import read_text, write_atomically
from juror.skills.contents import Contents
from juror.skills.load import ENTRY
from juror.skills.tree import read_tree
from juror.variants.check.checker import Checker, Preservation
from juror.variants.check.findings import Finding, Problem
from juror.variants.evidence import write_evidence, write_if_changed
from juror.variants.layout import Paradigm, as_written
from juror.variants.merge import Merged
from juror.variants.render import render, with_frontmatter
from juror.variants.rewriter import INSTRUCTIONS, Rewriter

DRAFT_PREFIX = ".draft-"
_REJECTED = "rejected"
_STAMP = "built.json"


@dataclass(frozen=True)
class BuiltVariant:
    """One task's skills, or one skill, under one condition: an entry of ``--json``."""

    #: The task, or the skill's path.
    name: str
    condition: str
    folder: Path
    #: Manifests, diffs and rejected candidates; the agent never sees them.
    evidence: Path
    #: If not, the folder must not be run.
    preserved: bool
    findings: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class OutputFolder:
    """The folders under ``OUT`` or ``OUT/<task>``."""

    root: Path

    def variants(self, condition: str) -> Path:
        return self.root / condition

    def evidence(self, condition: str = "") -> Path:
        return self.root / "evidence" / condition


@dataclass(frozen=True)
class Draft:
    """One skill under one paradigm, before anything is written."""

    source: Contents
    paradigm: Paradigm
    #: Its model, if it has one, is also the rewriter.
    checker: Checker
    #: New paths for the files of other skills that the source points to.
    moved: Mapping[str, str]
    #: The text of each page, as the paradigm arranges it.
    arranged: dict[str, str]

    def write(self, folder: Path, evidence: Path) -> Preservation:
        """Write the variant to ``folder``, which is left absent if no candidate passes."""
        rejected = evidence / _REJECTED
        shutil.rmtree(rejected, ignore_errors=True)

        def write_and_check(texts: dict[str, str]) -> Preservation:
            self._write_files(folder, texts)
            result = self.check(folder, folder)
            if self._longest_root and (lines := _lines(texts[ENTRY])) > self._longest_root:
                detail = f"it has {lines} lines with its frontmatter, and may have"
                result.findings.append(_malformed(f"{detail} {self._longest_root}"))
            return result

        def reject(texts: dict[str, str], result: Preservation) -> None:
            shutil.rmtree(folder, ignore_errors=True)
            kept = rejected / f"round-{len(list(rejected.glob('round-*'))) + 1}"
            for path, text in texts.items():
                # No file is named SKILL.md, so that nothing takes the candidate for a skill.
                write_atomically(kept / f"{path}.txt", text)
            findings = [str(finding) for finding in result.findings]
            write_atomically(kept / "findings.json", json.dumps(findings, indent=2))

        if rewriter := self._rewriter():
            return rewriter.write(write_and_check, reject)
        if (result := write_and_check(self.arranged)).findings:
            reject(self.arranged, result)
        return result

    def check(
        self, folder: Path, boundary: Path, apart: frozenset[Path] = frozenset()
    ) -> Preservation:
        """The preservation check, and the paradigm's own demands."""
        result = self.checker.check(self.source, folder, boundary, apart)
        if result.alignment:
            flaws = self.paradigm.flaws(result.alignment.variant.contents)
            result.findings += map(_malformed, flaws)
        return result

    @property
    def _longest_root(self) -> int | None:
        longest = self.paradigm.longest_root
        return longest and max(longest, _lines(self.arranged[ENTRY]))

    def _rewriter(self) -> Rewriter | None:
        """``None`` if there is no model to ask, or a copy of the source is the answer."""
        source, brief, longest = self.source, self.paradigm.brief, self._longest_root
        if not self.checker.model or not brief:
            return None
        prose = render(source, as_written(source), self.moved)
        # A model may find a way to divide a long SKILL.md where juror found none.
        if self.arranged == prose and not (longest and _lines(prose[ENTRY]) > longest // 2):
            return None
        prose[ENTRY] = prose[ENTRY].removeprefix(source.frontmatter.rstrip()).lstrip("\n")
        if longest:
            room = longest - _lines(with_frontmatter(source, ""))
            brief += f" {ENTRY} may have at most {room} lines."
        others = [path for path, each in source.documents.items() if not each.is_entry]
        kept = list(filter(self.paradigm.keeps, others))
        return Rewriter(self.checker.model, source, prose, brief, kept)

    def _write_files(self, folder: Path, texts: dict[str, str]) -> None:
        for path, text in texts.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text.encode(errors="replace"))
        for path, file in self.source.assets.items():
            file.copy_to(folder / path)
        for path in self.source.empty_folders:
            (folder / path).mkdir(parents=True, exist_ok=True)


@dataclass(frozen=True)
class VariantFolder:
    """The folder of one skill under one condition, with any skills that lie inside it."""

    output: OutputFolder
    condition: str
    #: Its path under the condition's folder.
    path: str
    #: By their skills' paths under the condition's folder, outermost first.
    drafts: dict[str, Draft]
    #: Of the source's files.
    source_digest: str

    def update(self, *, rebuild: bool = False) -> list[BuiltVariant]:
        stamp = read_stamp(self._evidence / self.path)
        present = self._folder.exists() or self._folder.is_symlink()
        edited = present and folder_state(self._folder) != stamp.get("variant")
        current = present and stamp.get("recipe", self._recipe) == self._recipe and not rebuild
        # A changed paradigm replaces what juror wrote, but not a person's edits.
        current &= edited or stamp.get("arrangement") == self._arrangement
        results = self._check() if current else {}
        failed = any(each.findings for each in results.values())
        notes: list[str] = []
        if not current or (failed and not edited):
            results, notes = self._build(keep_old=edited)
        elif failed:
            notes = ["was edited by hand; fix it, or delete it to have it built again"]
        elif edited:
            notes = ["was edited or made by hand"]
        return [self._record(skill, result, notes) for skill, result in results.items()]

    @property
    def _folder(self) -> Path:
        return self.output.variants(self.condition) / self.path

    @property
    def _evidence(self) -> Path:
        return self.output.evidence(self.condition)

    @cached_property
    def _recipe(self) -> str:
        """Changes with the source, the preset and the rewriter."""
        draft = next(iter(self.drafts.values()))
        model = draft.checker.model and draft.checker.model.client.name
        return _digest([model, isinstance(draft.source, Merged), self.source_digest])

    @cached_property
    def _arrangement(self) -> str:
        """Changes with what the paradigm writes, so with its code and its parameters."""
        drafts = self.drafts.values()
        written = [[d.arranged, list(d.source.assets), d.paradigm.brief] for d in drafts]
        return _digest([written, INSTRUCTIONS])

    def _check(self) -> dict[str, Preservation]:
        variants = self.output.variants(self.condition)
        apart = frozenset(variants / skill for skill in self.drafts)
        return {s: draft.check(variants / s, variants, apart) for s, draft in self.drafts.items()}

    def _build(self, *, keep_old: bool) -> tuple[dict[str, Preservation], list[str]]:
        """Build aside and then swap, so that the folder is never seen half written."""
        results, notes = {}, []
        with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=self.output.evidence()) as name:
            scratch = Path(name)
            staged = scratch / "new"
            for number, (skill, draft) in enumerate(self.drafts.items()):
                written = scratch / str(number) / "skill"
                results[skill] = draft.write(written, self._evidence / skill)
                if written.exists():
                    _move(written, staged / posixpath.relpath(skill, self.path))
            if keep_old:
                notes.append(set_aside(self.output, self.condition, self.path))
            elif self._folder.exists():
                self._folder.rename(scratch / "old")
            stamp = {
                "recipe": self._recipe,
                "arrangement": self._arrangement,
                "variant": folder_state(staged),
            }
            if staged.exists():
                _move(staged, self._folder)
            write_if_changed(self._evidence / self.path / _STAMP, json.dumps(stamp, indent=2))
        return results, notes

    def _record(self, skill: str, result: Preservation, notes: list[str]) -> BuiltVariant:
        draft, evidence = self.drafts[skill], self._evidence / skill
        folder = self.output.variants(self.condition) / skill
        notes = [*draft.source.notes, *notes]
        notes += [
            f"{path} signs the source's files, so sign the variant again before you publish it"
            for path in draft.source.assets
            if path.lower().endswith((".sig", ".sigstore"))
        ]
        if result.alignment and not result.findings:
            notes += draft.paradigm.notes(draft.source, result.alignment.variant.contents)
        elif not (folder / ENTRY).exists() and (evidence / _REJECTED).exists():
            notes.append(f"no candidate passed; see {_REJECTED}/ in its evidence")
        write_evidence(evidence, skill, result, notes)
        findings = tuple(map(str, result.findings))
        return BuiltVariant(
            skill, self.condition, folder, evidence, not findings, findings, tuple(notes)
        )


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _lines(text: str) -> int:
    return text.count("\n")


def _malformed(detail: str) -> Finding:
    return Finding(Problem.MALFORMED, ENTRY, detail)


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


def set_aside(output: OutputFolder, condition: str, path: str) -> str:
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
