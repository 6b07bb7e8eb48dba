"""Admission fails closed, whatever the reviewers send over HTTP."""

import itertools
import json
from pathlib import Path

import pytest

from juror.errors import JurorError
from juror.events import Observer
from juror.models.ask import CachedModel, FileCache
from juror.models.client import connect
from juror.models.meter import Meter
from juror.routing.benchmark import RoutingTask
from juror.routing.library import IndexedSkill, assemble
from juror.routing.training.mining import Confusion
from juror.routing.training.review import Fate, Opinion, ReviewPanel, fate_of
from juror.settings import Settings
from tests.support.model_server import HttpError, ModelServer, Reply

LIBRARY = assemble(IndexedSkill(name, name, f"About {name}.", "") for name in ("pdf", "docx"))
ROLES = ("first", "second", "adjudicator")
WRONG = {"reason": "Another format.", "verdict": "wrong"}


def review(server, cache="cache", tasks=1, meter=None, text=""):
    prices = {f"openai/{role}": {"input": 1000, "output": 1000} for role in ROLES}
    settings = Settings(provider_wait=0, prices=prices)
    clients = (connect(f"openai/{r}", settings, api_base=server.url, meter=meter) for r in ROLES)
    panel = ReviewPanel(
        *(CachedModel(client, FileCache(Path(cache))) for client in clients), concurrency=1
    )
    asked = [RoutingTask(f"t{n}", f"{text}Merge {n} scans.", ("pdf",)) for n in range(tasks)]
    confusions = [Confusion(task.id, "docx", 1, 0.5, 0.4, labelled=True) for task in asked]
    return [each.fate for each in panel.review(confusions, asked, LIBRARY, Observer())]


def test_only_three_votes_of_three_admit():
    for votes in itertools.product(["wrong", "useful", "unsure", None], repeat=3):
        *reviews, adjudication = (Opinion("model", vote, "Why.") for vote in votes)
        assert (fate_of(reviews, adjudication) is Fate.ADMITTED) == (votes == ("wrong",) * 3)
        assert fate_of(reviews, None) is not Fate.ADMITTED


@pytest.mark.parametrize("role", ROLES)
def test_one_bad_answer_keeps_even_a_labelled_negative_out(role):
    cases = [
        (f"```json\n{json.dumps(WRONG)}\n```", Fate.ADMITTED),
        (WRONG | {"verdict": "unsure"}, Fate.DISPUTED),
        (WRONG | {"verdict": "useful"}, Fate.DISPUTED),
        (WRONG | {"verdict": "not wrong"}, Fate.UNANSWERED),
        (WRONG | {"reason": " "}, Fate.UNANSWERED),
        (json.dumps(WRONG) + json.dumps(WRONG | {"verdict": "useful"}), Fate.UNANSWERED),
        (Reply(json.dumps(WRONG)[:-2], finish="length"), Fate.UNANSWERED),
        (Reply("", finish="content_filter"), Fate.UNANSWERED),
        (HttpError(400, "too long", "context_length_exceeded"), Fate.UNANSWERED),
        (HttpError(500), Fate.UNANSWERED),
    ]
    with ModelServer(None) as server:
        for number, (answer, fate) in enumerate(cases):
            server.script = lambda request, odd=answer: odd if request["model"] == role else WRONG
            assert review(server, f"cache{number}") == [fate], answer


def test_the_reviews_are_separate_and_only_the_adjudicator_reads_them():
    with ModelServer(lambda request: WRONG | {"reason": f"Said {request['model']}."}) as server:
        review(server)
    first, second, third = (json.loads(r["messages"][1]["content"]) for r in server.requests)
    assert set(first) == {"request", "candidate_skill"}
    assert set(second) == {"request", "candidate_skill", "right_skills"}
    assert third["reviews"] == ["Said first.", "Said second."]


def test_reviewers_see_the_request_at_the_end_of_a_long_prompt():
    with ModelServer(lambda request: WRONG) as server:
        review(server, text="Here is the log. " + "line " * 9000)
    for request in server.requests:
        shown = json.loads(request["messages"][1]["content"])["request"]
        assert (shown[:16], shown[-14:]) == ("Here is the log.", "Merge 0 scans.")
        assert len(shown) < 9000


def test_an_invalid_reply_is_asked_for_again_and_a_vote_never_is():
    with ModelServer(lambda request: "No idea.") as server:
        assert review(server) == [Fate.UNANSWERED]
        server.script = lambda request: WRONG
        assert review(server) == [Fate.ADMITTED]
        calls, server.script = len(server.requests), lambda request: "No idea."
        assert review(server) == [Fate.ADMITTED]
    assert len(server.requests) == calls


def test_a_provider_that_keeps_failing_stops_the_training():
    with (
        ModelServer(lambda request: HttpError(500)) as server,
        pytest.raises(JurorError, match="openai/first cannot review"),
    ):
        review(server, tasks=5)


def test_a_spent_budget_stops_the_reviews_and_keeps_their_answers():
    with ModelServer(lambda request: WRONG) as server:
        with pytest.raises(JurorError, match="--budget is spent"):
            review(server, tasks=2, meter=Meter(0.3))
        assert review(server, tasks=2) == [Fate.ADMITTED] * 2
    assert len(server.requests) == 6
