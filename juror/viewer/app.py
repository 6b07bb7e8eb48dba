"""The viewer's routes. No URL holds a file path: everything is looked up in the database."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

from markupsafe import Markup
from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from juror.errors import JurorError, explain
from juror.report.build import build_report
from juror.report.html.document import report_assets
from juror.report.html.outputs import read_verifier_output
from juror.report.html.page import render_html
from juror.report.html.tasks import Column, Room, ViewerLinks, read_column
from juror.store import progress
from juror.store.attempts import save
from juror.store.database import Store, stored_version
from juror.store.evidence import TrialEvidence, read_attempts
from juror.store.reviews import reviews_of, withdraw_review
from juror.store.tables.reviews import Review
from juror.viewer.accesses import AccessCache
from juror.viewer.guard import guarded
from juror.viewer.pages import as_page, link, markup, page
from juror.viewer.progress import read_progress
from juror.viewer.reviewing import Reviewable, reviewables
from juror.viewer.studies import ListedStudy, list_studies, study_of

PAGE_SIZE = 50
LONGEST_NOTE = 4000
#: How long one request may read trajectories for a list of trials.
_READING_SEC = 0.5
_ROOM = Room(text=2_000_000, outputs=20_000_000, documents=True)


class _Answer(BaseModel):
    item: str
    #: The grade or verdict that the reviewer's page showed.
    given: str | None = None
    #: ``None`` withdraws the review.
    label: str | None
    note: str = Field("", max_length=LONGEST_NOTE)


class Viewer:
    def __init__(self, db: Path, reviewer: str) -> None:
        self.db = db
        self._reviewer = reviewer
        self._accesses = AccessCache()

    def app(self) -> ASGIApp:
        routes = [
            Route("/", self._studies),
            Route("/study", self._study),
            Route("/report", self._report),
            Route("/trial", self._trial),
            Route("/review", self._review, methods=["POST"]),
        ]
        problems = dict.fromkeys((HTTPException, JurorError, Exception), self._problem)
        return guarded(Starlette(routes=routes, exception_handlers=problems))

    def open_store(self) -> Store | None:
        """Anew for each request, since the database may be made or removed at any time."""
        return Store(self.db) if stored_version(self.db) else None

    def _studies(self, request: Request) -> Response:
        store = self.open_store()
        studies = read_progress(store, list_studies(store)) if store else []
        return page("studies", self.db, studies=studies, exists=store is not None)

    def _study(self, request: Request) -> Response:
        store, asked = self._store(), request.query_params
        study = _study_of(store, asked.get("id", ""))
        runs = study.run_ids
        wanted = progress.TrialFilter(
            *(asked.get(f.name, "") for f in fields(progress.TrialFilter))
        )
        newest = _number(request, "newest") if "newest" in asked else None
        listed = progress.page_of_trials(store, runs, wanted, newest, PAGE_SIZE)
        stored = _read_trials(store, study, listed.ids)
        complete = self._accesses.complete_within(store, stored, _READING_SEC)
        return page(
            "study",
            self.db,
            study=study,
            progress=read_progress(store, [study])[0],
            wanted=vars(wanted),
            listed=listed,
            trials=[(each.attempt, read) for each, read in zip(stored, complete, strict=True)],
            unmarked=progress.without_pass_mark(store, runs),
            queries=progress.read_queries(store, runs),
            reviews=progress.count_reviews(store, runs),
        )

    def _report(self, request: Request) -> Response:
        store, run_id = self._store(), request.query_params.get("run", "")

        def is_final() -> bool:
            return any(run.id == run_id for run in _study_of(store, run_id).reported)

        links = ViewerLinks(
            link("/study", id=run_id), lambda attempt: link("/trial", id=attempt.id, matched=1)
        )
        text = render_html(store, build_report(store, run_id), links) if is_final() else None
        # The study may have been resumed while its report was made.
        if text is None or not is_final():
            return RedirectResponse(links.study, 303)
        return as_page(text, report_assets())

    def _trial(self, request: Request) -> Response:
        store = self._store()
        study, trial = self._find_trial(store, request)
        attempt, side_by_side = trial.attempt, "matched" in request.query_params
        run = next(each for each in study.runs if each.id == attempt.run_id)
        order = {name: at for at, name in enumerate(run.conditions)}
        matched = _read_trials(store, study, progress.matched_with(store, attempt))
        matched.sort(key=lambda each: order.get(each.attempt.condition, len(order)))
        shown = [trial]
        if side_by_side and matched:
            shown = [self._accesses.complete(store, each) for each in matched]
        controls = self._controls(store, shown)
        assert attempt.id is not None
        return page(
            "trial",
            self.db,
            study=study,
            run=run,
            own=attempt,
            matched=[each.attempt for each in matched],
            columns=[_column(store, each) for each in shown],
            review=lambda shown: controls.get(id(shown), ""),
            neighbours=progress.neighbours(store, study.run_ids, attempt.id),
            query=progress.read_queries(store, [run.id]).get((run.id, attempt.task)),
            removed=progress.removed_parts(store, attempt),
            reviewer=self._reviewer,
        )

    async def _review(self, request: Request) -> Response:
        try:
            answer = _Answer.model_validate_json(await request.body())
        except ValidationError as error:
            raise HTTPException(400, f"That is no review: {explain(error)}.") from error
        return await run_in_threadpool(self._store_review, request, answer)

    def _store_review(self, request: Request, answer: _Answer) -> Response:
        store = self._store()
        _, trial = self._find_trial(store, request)
        target = next((each for each in reviewables(trial) if each.item == answer.item), None)
        if target is None or (answer.label and target.given != answer.given):
            raise HTTPException(409, "The trial was judged anew since this page loaded. Reload it.")
        if answer.label is None:
            withdraw_review(store, target.attempt_id, target.item, self._reviewer)
        elif answer.label in target.labels:
            save(store, [target.review(self._reviewer, answer.label, answer.note)])
        else:
            raise HTTPException(400, f"The label must be one of: {', '.join(target.labels)}.")
        return HTMLResponse(self._form(target, reviews_of(store, target.attempt_id)))

    def _controls(self, store: Store, trials: Sequence[TrialEvidence]) -> dict[int, Markup]:
        """By the ``id`` of the attempt, expectation or access that they belong to."""
        controls: dict[int, Markup] = {}
        for trial in trials:
            reviews = reviews_of(store, trial.attempt.id)
            controls |= {id(each.shown): self._form(each, reviews) for each in reviewables(trial)}
        return controls

    def _form(self, target: Reviewable, reviews: Sequence[Review]) -> Markup:
        said = {each.reviewer: each for each in reviews if each.item == target.item}
        mine = said.pop(self._reviewer, None)
        return Markup(
            markup("review", target=target, mine=mine, others=said.values(), longest=LONGEST_NOTE)
        )

    def _find_trial(self, store: Store, request: Request) -> tuple[ListedStudy, TrialEvidence]:
        if not (found := read_attempts(store, [_number(request, "id")])):
            raise HTTPException(404, f"{self.db} has no such trial.")
        study = _study_of(store, found[0].attempt.run_id)
        return study, self._accesses.complete(
            store, _hide_outcomes_without_pass_mark(store, study, found)[0]
        )

    def _store(self) -> Store:
        if (store := self.open_store()) is None:
            raise HTTPException(404, f"There is no database at {self.db}.")
        return store

    def _problem(self, request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            status, message = error.status_code, error.detail
        elif isinstance(error, JurorError):
            status, message = 500, str(error)
        else:
            status, message = 500, f"Unexpected {type(error).__name__}. The terminal has more."
        if request.method == "POST":
            return PlainTextResponse(message, status)
        return page("problem", self.db, status, message=message)


def _study_of(store: Store, run_id: str) -> ListedStudy:
    if (study := study_of(store, run_id)) is None:
        raise HTTPException(404, f"{store.path} has no run '{run_id}'.")
    return study


def _column(store: Store, trial: TrialEvidence) -> Column:
    column = read_column(store, trial.attempt.condition, trial, _ROOM)
    return replace(column, verifier_output=read_verifier_output(store, trial.attempt))


def _read_trials(store: Store, study: ListedStudy, ids: Sequence[int]) -> list[TrialEvidence]:
    return _hide_outcomes_without_pass_mark(store, study, read_attempts(store, ids))


def _hide_outcomes_without_pass_mark(
    store: Store, study: ListedStudy, trials: list[TrialEvidence]
) -> list[TrialEvidence]:
    """As in a report, a trial neither passes nor fails if its run lacks a needed pass mark."""
    unmarked = progress.without_pass_mark(store, study.run_ids)
    for attempt in (each.attempt for each in trials):
        if attempt.run_id in unmarked and attempt.outcome != "error":
            attempt.outcome = "scored"
    return trials


def _number(request: Request, name: str) -> int:
    text = request.query_params.get(name, "")
    if not (text.isdecimal() and len(text) < 19):  # SQLite's integers have 63 bits.
        raise HTTPException(400, f"The address needs a number as its {name}.")
    return int(text)
