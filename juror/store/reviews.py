"""Store reviews, each under a name for what was reviewed that no later analysis changes."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum, auto

from sqlmodel import col, delete, select

from juror.store.database import Store
from juror.store.evidence import CheckOutcome, JudgedAccess
from juror.store.tables.reviews import Review
from juror.store.tables.runs import Attempt

_ACCESS_FIELDS = ("step", "subagent", "call_id", "skill", "path", "kind")


class Subject(StrEnum):
    GRADE = auto()
    EXPECTATION = auto()
    ACCESS = auto()


GRADE_ITEM = json.dumps({"subject": Subject.GRADE})


@dataclass(frozen=True)
class GradeAgreement:
    """How often reviewers agreed with one grader, on whole trials or on expectations."""

    subject: str
    graded_by: str
    reviews: int
    agreed: int


def expectation_items(expectations: Iterable[CheckOutcome]) -> list[str]:
    return _items(Subject.EXPECTATION, ({"name": each.name} for each in expectations))


def access_items(accesses: Iterable[JudgedAccess]) -> list[str]:
    named = ({name: getattr(each, name) for name in _ACCESS_FIELDS} for each in accesses)
    return _items(Subject.ACCESS, named)


def _items(subject: Subject, described: Iterable[dict[str, object]]) -> list[str]:
    """Those of one trial. Any that are described alike are told apart by their order."""
    items, seen = [], Counter[str]()
    for fields in described:
        seen[repr(fields)] += 1
        items.append(json.dumps({"subject": subject, **fields, "number": seen[repr(fields)]}))
    return items


def withdraw_review(store: Store, attempt_id: int, item: str, reviewer: str) -> None:
    with store.writing() as session:
        session.exec(delete(Review).filter_by(attempt_id=attempt_id, item=item, reviewer=reviewer))


def reviews_of(store: Store, attempt_id: int | None) -> list[Review]:
    query = select(Review).filter_by(attempt_id=attempt_id).order_by(col(Review.reviewer))
    with store.reading() as session:
        return list(session.exec(query))


def access_reviews(store: Store, run_id: str | None) -> list[tuple[Attempt, Review]]:
    """Those of one run or of all, in the order of their attempts."""
    query = (
        select(Attempt, Review)
        .join(Review)
        .where(col(Review.item).startswith(f'{{"subject": "{Subject.ACCESS}"'))
        .where(*([Attempt.run_id == run_id] if run_id else []))
        .order_by(col(Attempt.id), col(Review.item), col(Review.reviewer))
    )
    with store.reading() as session:
        return list(session.exec(query))


def grade_agreement(store: Store, run_id: str | None) -> list[GradeAgreement]:
    sql = """
        SELECT subject, given_by, count(*), sum(agrees) FROM trial_reviews
        WHERE subject != 'access' AND agrees NOT NULL AND run_id = coalesce(?, run_id)
        GROUP BY 1, 2 ORDER BY 1 DESC, 2"""
    with store.reading() as session:
        rows = session.connection().exec_driver_sql(sql, (run_id,))
        return [GradeAgreement(*row) for row in rows]
