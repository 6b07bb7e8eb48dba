"""Diagnose, revise, check and rescore, until a draft is better and has lost nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from juror.events import Observer
from juror.models.ask import CachedModel, UnusableReply
from juror.quality.assess import Assessor
from juror.quality.fields import description_lines
from juror.quality.revision.description import description_faults
from juror.quality.revision.drafts import full_text, redraft, room_to_grow, with_entry
from juror.quality.revision.gains import shortfalls
from juror.quality.revision.knowledge import Edit, KnowledgeCheck, TextChange, account_for
from juror.quality.revision.writer import Writer, conflicts, rewrites_description
from juror.skills.contents import Contents
from juror.skills.load import Skill
from juror.store.scored import ScoredSkill
from juror.variants.check.audit import audit
from juror.variants.check.findings import Finding, Problem
from juror.variants.check.units import excerpt

#: Each costs a call to the judge.
_MOST_REWORDINGS = 10


@dataclass(frozen=True)
class RevisionRound:
    #: The draft's ``SKILL.md``, or the reply if that held none.
    text: str
    #: Why it was refused; empty if it was kept.
    reasons: list[str]
    #: ``None`` if it was refused before it was scored.
    scored: ScoredSkill | None = None
    changes: list[TextChange] = field(default_factory=list)


@dataclass(frozen=True)
class Reviser:
    original: Skill
    contents: Contents
    before: ScoredSkill
    targets: Sequence[str]
    assessor: Assessor
    writer: CachedModel
    judge: CachedModel

    def revise(self, rounds: int, observer: Observer) -> Iterator[RevisionRound]:
        """Each attempt, up to the first that is kept.

        To go on from there would climb the scorer's quirks rather than mend the skill.
        """
        writer = Writer(self.writer, self.original, self.contents, self.before, self.targets)
        reasons: list[str] = []
        observer.stage("Drafts", rounds)
        for _ in range(rounds):
            try:
                attempt = self._judge(redraft(self.original, *writer.write(reasons)))
            except UnusableReply as error:
                attempt = RevisionRound(writer.reply, [f"the reply is unusable: {error}"])
            yield attempt
            observer.advance()
            if not (reasons := attempt.reasons):
                return

    def _judge(self, draft: Skill) -> RevisionRound:
        """The free checks come first, so that a draft that fails them costs no more."""
        text, room = full_text(draft), room_to_grow(self.original)
        if (growth := len(text) - len(full_text(self.original))) > room:
            return RevisionRound(text, [f"it adds {growth:,} characters, and may add {room:,}"])
        account = account_for(self.contents, with_entry(self.contents, draft))
        may_change = rewrites_description(self.targets)
        faults = description_faults(self.original, draft, may_change=may_change)
        reasons = [str(finding) for finding in [*faults, *account.findings]]
        if (count := len(account.passages)) > _MOST_REWORDINGS:
            reasons.append(f"it rewords {count} passages, and may reword {_MOST_REWORDINGS}")
        if reasons:
            return RevisionRound(text, reasons)
        after = self.assessor.assess(draft)
        reasons = [f"score: {each}" for each in shortfalls(self.before, after, self.targets)]
        reasons = reasons or [str(finding) for finding in self._audit(draft, account)]
        return RevisionRound(text, reasons, after, [*self._head_changes(draft), *account.changes])

    def _audit(self, draft: Skill, account: KnowledgeCheck) -> list[Finding]:
        findings = []
        for passage in account.passages:
            opinion = audit(passage, self.judge)
            if opinion.verdict != "same":
                problem = Problem.CHANGED if opinion.verdict == "different" else Problem.IN_DOUBT
                what = f"{excerpt(passage.source)} became {excerpt(passage.variant)}"
                findings.append(Finding(problem, passage.place, f"{what}; {opinion.reason}"))
        return findings or conflicts(self.original, draft, self.judge)

    def _head_changes(self, draft: Skill) -> list[TextChange]:
        if draft.frontmatter.text == self.original.frontmatter.text:
            return []
        lines, was = description_lines(draft), self.original.description or None
        edit = Edit.REWORDED if was else Edit.ADDED
        return [TextChange(edit, lines.start, lines.stop - 1, was, in_description=True)]
