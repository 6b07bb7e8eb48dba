"""Both layers together: does a variant's folder hold what its source holds?"""

from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path

from juror.errors import JurorError
from juror.models.ask import CachedModel
from juror.skills.contents import Contents, read_variant
from juror.skills.private import PrivateFiles
from juror.skills.tree import read_tree
from juror.variants.check.audit import AuditOpinion, audit
from juror.variants.check.decisions import Decisions, Doubt
from juror.variants.check.exact import Alignment, compare
from juror.variants.check.findings import Finding, Passage, Problem
from juror.variants.check.units import excerpt


@dataclass(frozen=True)
class Ruling:
    passage: Passage
    #: A model's name, ``a person``, or ``None`` if nobody was asked.
    by: str | None
    opinion: AuditOpinion


@dataclass
class Preservation:
    findings: list[Finding]
    #: ``None`` if the variant could not be read.
    alignment: Alignment | None = None
    rulings: list[Ruling] = field(default_factory=list)


@dataclass(frozen=True)
class Checker:
    decisions: Decisions
    model: CachedModel | None = None

    def check(
        self,
        source: Contents,
        folder: Path,
        boundary: Path,
        apart: Container[Path] = (),
        private: PrivateFiles | None = None,
    ) -> Preservation:
        """Check the skill in ``folder``, without the skills in ``apart``, which lie inside it.

        ``private`` are the files of a working copy that no agent gets, and no model may see.
        """
        try:
            tree = read_tree(folder, boundary, apart)
            for path in set(tree.files) - source.paths.files:
                if private and private.reason(folder / path):
                    del tree.files[path]
            variant = read_variant(folder, tree, source)
        except JurorError as error:
            return Preservation([Finding(Problem.MALFORMED, folder.name, str(error))])
        alignment = compare(source, variant)
        report = Preservation(list(alignment.findings), alignment)
        for path, why in tree.skipped.items():
            if path not in source.skipped:
                report.findings.append(Finding(Problem.ADDED, path, why))
        for passage in alignment.passages:
            ruling = self._rule(source.name, passage)
            report.rulings.append(ruling)
            if ruling.opinion.verdict != "same":
                report.findings.append(_finding(ruling))
        return report

    def _rule(self, skill: str, passage: Passage) -> Ruling:
        doubt = self.decisions.get(passage.id)
        if doubt and doubt.accepted is not None:
            verdict = (
                AuditOpinion("same", "accepted")
                if doubt.accepted
                else AuditOpinion("different", "rejected")
            )
            return Ruling(passage, "a person", verdict)
        if self.model:
            ruling = Ruling(passage, self.model.client.name, audit(passage, self.model))
        else:
            ruling = Ruling(passage, None, AuditOpinion("unsure", "no model has audited it"))
        if ruling.opinion.verdict == "unsure":
            reason = ruling.opinion.reason
            self.decisions.save(Doubt(id=passage.id, skill=skill, passage=passage, reason=reason))
        return ruling


def _finding(ruling: Ruling) -> Finding:
    passage, opinion = ruling.passage, ruling.opinion
    if passage.is_navigation:
        what = f"{excerpt(passage.variant)} is new, and may say more than where to read"
    else:
        what = f"{excerpt(passage.source)} was changed to {excerpt(passage.variant)}"
    if opinion.verdict == "different":
        problem = Problem.ADDED if passage.is_navigation else Problem.CHANGED
        return Finding(problem, passage.place, f"{what}; {ruling.by}: {opinion.reason}")
    detail = f"{what}; {opinion.reason} (passage {passage.id})"
    return Finding(Problem.IN_DOUBT, passage.place, detail)
