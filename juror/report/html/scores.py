"""The section on document scores."""

from dataclasses import dataclass

from juror.report import scores
from juror.report.table import Table
from juror.store.database import Store
from juror.store.scored import ScoredSet
from juror.store.scores import latest_scorings

_MOST_SCORINGS = 10


@dataclass(frozen=True)
class ScoresView:
    date: str
    scoring: ScoredSet
    #: A row for each of the scoring's skills, in their order.
    table: Table
    uplift: list[Table]
    verdict: str


def read_scores(store: Store) -> list[ScoresView] | None:
    return [
        ScoresView(
            f"{when[:10]} {when[11:16]} UTC",
            scoring,
            scores.scores_table(scoring),
            scores.uplift_tables(scoring),
            scores.uplift_verdict(scoring) if scoring.run_id else "",
        )
        for when, scoring in latest_scorings(store, _MOST_SCORINGS)
    ] or None
