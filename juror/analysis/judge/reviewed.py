"""Turn reviews of accesses into labelled cases."""

from collections import defaultdict

from juror.analysis.judge.blinding import BlindedTrial
from juror.analysis.judge.calibration import LabelledCase
from juror.analysis.judge.cases import AccessVerdict, Case
from juror.analysis.unstored import find_accesses
from juror.store.database import Store
from juror.store.reviews import access_items, access_reviews
from juror.store.tables.reviews import Review
from juror.store.tables.runs import Attempt


def reviewed_cases(store: Store, run_id: str | None) -> tuple[list[LabelledCase], list[str]]:
    """One case for each reviewed access, as a judge sees it, and warnings about the rest."""
    # ``--reuse`` copies a trial into other runs. The copies share its artifacts, and count once.
    attempts: dict[str | None, Attempt] = {}
    reviews: dict[str | None, dict[str, list[Review]]] = defaultdict(lambda: defaultdict(list))
    for attempt, review in access_reviews(store, run_id):
        attempts.setdefault(attempt.artifacts, attempt)
        reviews[attempt.artifacts][review.item].append(review)
    cases, lost, disputed = [], 0, 0
    for artifacts, attempt in attempts.items():
        found = _cases(store, attempt, set(reviews[artifacts]))
        for item, said in reviews[artifacts].items():
            if item not in found:
                lost += 1
            elif (label := _shared_label(said)) is None:
                disputed += 1
            else:
                names = " and ".join(sorted({each.reviewer for each in said}))
                name = f"{attempt.id}/{item}"
                cases.append(
                    LabelledCase(id=name, label=label, labelled_by=names, **dict(found[item]))
                )
    causes = {"their trajectory no longer shows them": lost, "their reviews disagree": disputed}
    return cases, [
        f"reviewed accesses that are left out, since {cause}: {count}."
        for cause, count in causes.items()
        if count
    ]


def _cases(store: Store, attempt: Attempt, items: set[str]) -> dict[str, Case]:
    if (found := find_accesses(store, attempt)) is None:
        return {}
    trial, rows = found
    blinded = BlindedTrial(trial)
    return {
        item: blinded.case(access)[0]
        for item, access in zip(access_items(rows), trial.accesses, strict=True)
        if item in items and trial.assessable(access)
    }


def _shared_label(reviews: list[Review]) -> AccessVerdict | None:
    """``None`` if they differ on whether it was taken up. Else the label of the latest."""
    latest_last = sorted(reviews, key=lambda each: each.reviewed_at)
    labels = [AccessVerdict(each.label) for each in latest_last]
    return labels[-1] if len({label.taken_up for label in labels}) == 1 else None
