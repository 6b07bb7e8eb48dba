"""Make one skill's variant: write a candidate, check it, and keep it only if it passes."""

import json
import posixpath
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from juror.errors import JurorError
from juror.files import write_atomically
from juror.skills.contents import Contents
from juror.skills.library import Library, read_skill
from juror.skills.load import ENTRY
from juror.skills.paths import joined
from juror.skills.pointers import MARKDOWN_SUFFIXES
from juror.variants.check.findings import Finding, Problem
from juror.variants.check.verdict import Checker, Report
from juror.variants.layout import Excerpt, Page, Paradigm
from juror.variants.render import render, with_frontmatter
from juror.variants.replies import UnusableReply
from juror.variants.rewriter import ROUNDS, Rewriter

REJECTED = "rejected"


@dataclass(frozen=True)
class Drafter:
    paradigm: Paradigm
    #: Its model, if it has one, is also the rewriter.
    checker: Checker

    def make(self, source: Contents, moved: dict[str, str], folder: Path, evidence: Path) -> Report:
        """Write the variant to ``folder``, which is left absent if no candidate passes."""
        arranged = render(source, self.paradigm.arrange(source), moved)
        longest = self.paradigm.longest_root
        longest = longest and max(longest, _lines(arranged[ENTRY]))
        rewriter = self._rewriter(source, moved, arranged, longest)
        shutil.rmtree(evidence / REJECTED, ignore_errors=True)
        report = Report([])
        for number in range(1, (ROUNDS if rewriter else 1) + 1):
            texts: dict[str, str] = {}
            try:
                texts = rewriter.write(report.findings) if rewriter else arranged
                _write(folder, texts, source)
                report = self.judge(source, folder, folder)
                report.findings += rewriter.giveaways(texts) if rewriter else ()
                if longest and (lines := _lines(texts[ENTRY])) > longest:
                    detail = f"it has {lines} lines with its frontmatter, and may have {longest}"
                    report.findings.append(Finding(Problem.MALFORMED, ENTRY, detail))
            except UnusableReply as error:
                report = Report([Finding(Problem.MALFORMED, "the model's reply", str(error))])
            if not report.findings:
                break
            shutil.rmtree(folder, ignore_errors=True)
            reply = rewriter.reply if rewriter else ""
            _keep_rejected(evidence / REJECTED / f"round-{number}", texts, reply, report)
        return report

    def _rewriter(
        self, source: Contents, moved: dict[str, str], arranged: dict[str, str], longest: int | None
    ) -> Rewriter | None:
        """``None`` if there is no model, or the source already has the paradigm's form."""
        if not self.checker.model:
            return None
        prose, brief = _as_it_is(source, moved), self.paradigm.brief
        if arranged == prose and not (longest and _lines(prose[ENTRY]) > longest // 2):
            return None
        prose[ENTRY] = prose[ENTRY].removeprefix(source.frontmatter.rstrip()).lstrip("\n")
        if longest:
            room = longest - _lines(with_frontmatter(source, ""))
            brief += f" {ENTRY} may have at most {room} lines."
        others = [path for path, each in source.documents.items() if not each.is_entry]
        kept = list(filter(self.paradigm.keeps, others))
        return Rewriter(self.checker.model, source, prose, brief, kept)

    def judge(
        self, source: Contents, folder: Path, boundary: Path, apart: frozenset[Path] = frozenset()
    ) -> Report:
        """The preservation check, and the paradigm's own demands."""
        report = self.checker.check(source, folder, boundary, apart)
        if report.comparison:
            flaws = self.paradigm.flaws(report.comparison.variant.contents)
            report.findings += [Finding(Problem.MALFORMED, ENTRY, flaw) for flaw in flaws]
        return report


def neighbours_moved(
    library: Library, skill: str, source: Contents, paradigm: Paradigm
) -> dict[str, str]:
    """New paths for the files of other skills that this one points to.

    Their prose moves too. Their entry then holds it or says where it is, unless ``paradigm``
    leaves it in place.
    """
    moved = {}
    neighbours: dict[str, Contents] = {}
    for path in source.outside:
        full = joined(skill, path)
        owner = library.owner(full)
        if owner in (None, skill) or not owner or not path.lower().endswith(MARKDOWN_SUFFIXES):
            continue
        inner = posixpath.relpath(full, owner)
        if inner == ENTRY or not path.endswith(inner) or paradigm.keeps(inner):
            continue
        with suppress(JurorError):  # A neighbour that cannot be read is reported in its own turn.
            neighbours[owner] = neighbours.get(owner) or read_skill(library, owner)
            if inner in neighbours[owner].documents:
                moved[path] = path.removesuffix(inner) + ENTRY
    return moved


def _as_it_is(source: Contents, moved: dict[str, str]) -> dict[str, str]:
    """The prose in the author's files."""
    pages = [
        Page(ENTRY if path == source.entry else path, [Excerpt(each, 0, len(each.blocks))])
        for path, each in source.documents.items()
    ]
    return render(source, pages, moved)


def _lines(text: str) -> int:
    return text.count("\n")


def _write(folder: Path, texts: dict[str, str], source: Contents) -> None:
    for path, text in texts.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode(errors="replace"))
    for path, file in source.assets.items():
        file.copy_to(folder / path)
    for path in source.empty_folders:
        (folder / path).mkdir(parents=True, exist_ok=True)


def _keep_rejected(folder: Path, texts: dict[str, str], reply: str, report: Report) -> None:
    # No file is named SKILL.md, so that nothing takes a rejected candidate for a skill.
    for path, text in texts.items():
        write_atomically(folder / f"{path}.txt", text)
    if reply and not texts:
        write_atomically(folder / "reply.txt", reply)
    findings = [str(finding) for finding in report.findings]
    write_atomically(folder / "findings.json", json.dumps(findings, indent=2))
