"""Both layers together: does a variant's folder hold what its source holds?"""

from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path

from juror.errors import JurorError
from juror.skills.contents import Contents, read_variant
from juror.skills.tree import read_tree
from juror.variants.check.audit import Opinion, audit
from juror.variants.check.exact import Comparison, compare
from juror.variants.check.findings import Finding, Passage, Problem
from juror.variants.check.units import excerpt
from juror.variants.decisions import Decisions, Doubt
from juror.variants.replies import CachedModel


@dataclass(frozen=True)
class Ruling:
    passage: Passage
    #: A model's name, ``a person``, or ``None`` if nobody was asked.
    by: str | None
    opinion: Opinion


@dataclass
class Report:
    findings: list[Finding]
    #: ``None`` if the variant could not be read.
    comparison: Comparison | None = None
    rulings: list[Ruling] = field(default_factory=list)


@dataclass(frozen=True)
class Checker:
    decisions: Decisions
    model: CachedModel | None = None

    def check(
        self, source: Contents, folder: Path, boundary: Path, apart: Container[Path] = ()
    ) -> Report:
        """Check the skill in ``folder``, without the skills in ``apart``, which lie inside it."""
        try:
            tree = read_tree(folder, boundary, apart)
            variant = read_variant(folder, tree, source)
        except JurorError as error:
            return Report([Finding(Problem.MALFORMED, folder.name, str(error))])
        comparison = compare(source, variant)
        report = Report(list(comparison.findings), comparison)
        for path, why in tree.skipped.items():
            if path not in source.skipped:
                report.findings.append(Finding(Problem.ADDED, path, why))
        # A variant that has failed already is not worth a model's fee.
        model = None if report.findings else self.model
        for passage in comparison.passages:
            ruling = self._rule(source.name, passage, model)
            report.rulings.append(ruling)
            if ruling.opinion.verdict != "same" and (ruling.by or not self.model):
                report.findings.append(_finding(ruling))
        return report

    def _rule(self, skill: str, passage: Passage, model: CachedModel | None) -> Ruling:
        doubt = self.decisions.get(passage.id)
        if doubt and doubt.accepted is not None:
            verdict = (
                Opinion("same", "accepted") if doubt.accepted else Opinion("different", "rejected")
            )
            return Ruling(passage, "a person", verdict)
        if model:
            ruling = Ruling(passage, model.client.name, audit(passage, model))
        else:
            ruling = Ruling(passage, None, Opinion("unsure", "no model has audited it"))
        if ruling.opinion.verdict == "unsure" and (ruling.by or not self.model):
            reason = ruling.opinion.reason
            self.decisions.save(Doubt(id=passage.id, skill=skill, passage=passage, reason=reason))
        return ruling


def _finding(ruling: Ruling) -> Finding:
    passage, opinion = ruling.passage, ruling.opinion
    if passage.objection:
        what = f"added {excerpt(passage.variant)} is not mere navigation: {passage.objection}"
    else:
        what = f"{excerpt(passage.source)} was changed to {excerpt(passage.variant)}"
    if opinion.verdict == "different":
        return Finding(Problem.CHANGED, passage.place, f"{what}; {ruling.by}: {opinion.reason}")
    detail = f"{what}; {opinion.reason} (passage {passage.id})"
    return Finding(Problem.IN_DOUBT, passage.place, detail)
