"""What can be reviewed in a trial, and what a reviewer's answer means."""

from dataclasses import dataclass

from juror.analysis.judge.cases import AccessVerdict
from juror.store.evidence import TrialEvidence
from juror.store.reviews import GRADE_ITEM, Subject, access_items, expectation_items
from juror.store.tables.reviews import Review

#: For each subject, the labels that a reviewer may choose, with their meaning.
LABELS: dict[Subject, dict[str, str]] = {
    Subject.GRADE: {"passed": "the work is right", "failed": "the work is wrong"},
    Subject.EXPECTATION: {"met": "", "not met": ""},
    Subject.ACCESS: {
        AccessVerdict.IMPLEMENTATION: "used to shape the work",
        AccessVerdict.VALIDATION: "used to check it",
        AccessVerdict.CORRECTION: "used to fix it",
        AccessVerdict.DIAGNOSIS: "used to understand an error",
        AccessVerdict.ROUTING: "only led to another file",
        AccessVerdict.MISAPPLIED: "used wrongly",
        AccessVerdict.UNUSED: "not used",
    },
}


@dataclass(frozen=True)
class Reviewable:
    attempt_id: int
    subject: Subject
    item: str
    #: The attempt, expectation or access on the page that its controls belong to.
    shown: object
    #: ``None`` if there is no grade or verdict, in which case a reviewer can still give a label.
    given: str | None
    given_by: str | None

    @property
    def labels(self) -> dict[str, str]:
        """The labels to offer. ``reused`` is among them only if the heuristic gave that verdict."""
        reused = {self.given: "used in some way"} if self.given == AccessVerdict.REUSED else {}
        return reused | LABELS[self.subject]

    def review(self, reviewer: str, label: str, note: str) -> Review:
        agrees = None if self.given is None else label == self.given
        if self.given == AccessVerdict.REUSED:
            agrees = AccessVerdict(label).taken_up
        return Review(
            attempt_id=self.attempt_id,
            item=self.item,
            reviewer=reviewer,
            given=self.given,
            given_by=self.given_by if self.given else None,
            label=label,
            agrees=agrees,
            note=note.strip() or None,
        )


def reviewables(trial: TrialEvidence) -> list[Reviewable]:
    """An error has no grade, and an access that no judge is asked about takes no label."""
    attempt, found = trial.attempt, []
    assert attempt.id is not None
    if attempt.outcome != "error":
        grade = attempt.outcome if attempt.outcome in LABELS[Subject.GRADE] else None
        grader = attempt.graded_by or "verifier"
        found.append(Reviewable(attempt.id, Subject.GRADE, GRADE_ITEM, attempt, grade, grader))
    if attempt.graded_by:
        for item, test in zip(expectation_items(trial.tests), trial.tests, strict=True):
            met = "met" if test.passed else "not met"
            found.append(
                Reviewable(attempt.id, Subject.EXPECTATION, item, test, met, attempt.graded_by)
            )
    return found + [
        Reviewable(attempt.id, Subject.ACCESS, item, access, access.verdict, trial.judge)
        for item, access in zip(access_items(trial.accesses), trial.accesses, strict=True)
        if access.assessable
    ]
