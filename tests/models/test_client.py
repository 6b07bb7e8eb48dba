import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel

from juror.errors import JurorError
from juror.models.base import ContextFull, Usage
from juror.models.client import connect
from juror.models.meter import Meter
from juror.outcomes import ErrorKind, Fault
from juror.settings import Settings
from tests.support.model_server import Call, HttpError, ModelServer, Raw, Reply, in_turn

HELLO = [{"role": "user", "content": "Hello."}]
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]
KEY = "sk-test-0123456789abcdef"
AT_ONCE = {"retry-after": "0"}
#: A call of 100 tokens in and 10 out costs one cent.
CENT = {"scripted": {"input": 50, "output": 500}}
#: Chat until the server asks for Responses; litellm; Responses from the start.
MODELS = ["openai/gpt-5.5", "anthropic/claude-sonnet-4-6", "openai/gpt-5-codex"]


class Answer(BaseModel):
    used: bool


def client(server, model="openai/scripted", meter=None, **settings):
    return connect(model, Settings(api_base=server.url, **settings), meter=meter)


def fault_of(call):
    with pytest.raises(Fault) as raised:
        call()
    return raised.value


@pytest.mark.parametrize("model", MODELS)
def test_a_tool_call_goes_there_and_back_with_its_usage(model):
    first = Reply(calls=[Call("look", path="a")], tokens_in=1000, cached=400)
    with ModelServer(in_turn(first, "Seen.")) as server:
        model = client(server, model)
        asked = model.complete(HELLO, tools=TOOLS, seed=2**40 + 5)
        (call,) = asked.tool_requests
        result = {"role": "tool", "tool_call_id": call.id, "content": "a cat"}
        answered = model.complete([*HELLO, asked.message, result], tools=TOOLS)
    assert (call.name, json.loads(call.arguments)) == ("look", {"path": "a"})
    assert (asked.usage.tokens_in, asked.usage.tokens_cached) == (1000, 400)
    assert asked.usage.cost_usd > 0
    assert answered.text == "Seen." and "a cat" in json.dumps(server.requests[-1])
    assert HELLO == [{"role": "user", "content": "Hello."}]


def test_anthropic_is_asked_to_cache_the_conversation_and_the_write_is_priced():
    prices = {"claude-sonnet-4-6": {"input": 1, "output": 0, "cache_write": 2}}
    with ModelServer(in_turn(Reply("Hi.", tokens_in=1000, cache_written=600))) as server:
        usage = client(server, MODELS[1], prices=prices).complete(HELLO, tools=TOOLS).usage
    assert "cache_control" in json.dumps(server.requests[0]["messages"])
    assert usage.cost_usd == pytest.approx((400 * 1 + 600 * 2) / 1e6)


@pytest.mark.parametrize(
    "trouble",
    [
        HttpError(429, headers=AT_ONCE),
        HttpError(529, headers=AT_ONCE),
        Reply("Half of it.", cut=True),
        Raw(b"<html>Bad gateway</html>", content_type="text/html"),
        Raw(b'{"choices": []}'),
        Raw(b'{"error": {"message": "upstream fell over"}}'),
    ],
    ids=["429", "529", "cut", "html", "no choices", "error as 200"],
)
def test_a_passing_fault_is_waited_out_and_a_lasting_one_is_the_provider_s(trouble):
    with ModelServer(in_turn(trouble, "Fine.", trouble)) as server:
        completion = client(server).complete(HELLO)
        fault = fault_of(lambda: client(server, provider_wait=0.05).complete(HELLO))
    assert completion.text == "Fine." and completion.waited > 0
    assert fault.kind is ErrorKind.PROVIDER


def test_a_bare_reply_that_is_not_labelled_as_json_is_read():
    reply = Raw(b'{"choices": [{"message": {"content": "Hi."}}]}', content_type="text/plain")
    with ModelServer(in_turn(reply)) as server:
        assert client(server, provider_wait=0).complete(HELLO).text == "Hi."


def test_a_server_that_is_not_there_is_the_provider_s_fault():
    with ModelServer(in_turn("Fine.")) as server:
        model = client(server, provider_wait=0)
    assert fault_of(lambda: model.complete(HELLO)).kind is ErrorKind.PROVIDER


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "error",
    [
        HttpError(401, f"Incorrect API key provided: {KEY}"),
        HttpError(429, "You exceeded your current quota", "insufficient_quota"),
        HttpError(400, "Your credit balance is too low to access the API"),
        HttpError(404, "no such model", "model_not_found"),
    ],
    ids=["key", "quota", "credit", "model"],
)
def test_no_access_stops_at_the_first_try_and_never_shows_the_key(model, error, monkeypatch):
    monkeypatch.setenv(f"{model.partition('/')[0].upper()}_API_KEY", f" {KEY}\n")
    with ModelServer(in_turn(error)) as server:
        fault = fault_of(lambda: client(server, model, provider_wait=1).complete(HELLO))
    assert fault.kind is ErrorKind.CREDENTIALS and len(server.requests) == 1
    assert KEY in json.dumps(server.headers) and KEY not in str(fault)
    assert fault.__cause__ is None and fault.__suppress_context__


def test_a_judge_s_key_does_not_go_to_the_server_of_an_agent_from_another_provider(monkeypatch):
    with ModelServer(in_turn("Agent's.")) as agents, ModelServer(in_turn("Judge's.")) as judges:
        monkeypatch.setenv("OPENAI_BASE_URL", judges.url)
        settings = Settings(model="anthropic/local", api_base=agents.url)
        assert connect("openai/judge", settings).complete(HELLO).text == "Agent's."
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        assert connect("openai/judge", settings).complete(HELLO).text == "Judge's."
    assert KEY not in json.dumps(agents.headers)


@pytest.mark.parametrize("run", [{"model": "anthropic/m"}, {"model": "m", "agent": "claude-code"}])
def test_a_judge_without_a_prefix_speaks_the_protocol_of_the_agent_s_server(run, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ModelServer(in_turn("Agent's.")) as server:
        judge = connect("m", Settings(api_base=server.url, **run))
        assert judge.complete(HELLO).text == "Agent's."
    assert server.paths == ["/v1/messages"] and KEY not in json.dumps(server.headers)


def test_a_request_that_takes_long_to_fail_is_still_tried_again():
    answers = in_turn(HttpError(500, headers=AT_ONCE), "Fine.")
    with ModelServer(lambda request: time.sleep(0.3) or answers(request)) as server:
        assert client(server, provider_wait=0.2).complete(HELLO).text == "Fine."


def test_a_key_in_an_answer_is_hidden(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ModelServer(in_turn(f"Your key is {KEY}.")) as server:
        assert client(server).complete(HELLO).text == "Your key is [key hidden]."


@pytest.mark.parametrize("model", MODELS[:2])
def test_a_full_window_is_not_tried_again(model):
    with ModelServer(in_turn(HttpError(400, "prompt is too long: 9 > 8"))) as server:
        with pytest.raises(ContextFull):
            client(server, model).complete(HELLO)
        assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("model", "refusal"),
    [
        (MODELS[0], HttpError(400, "flagged", "invalid_prompt")),
        (MODELS[0], Reply(finish="content_filter")),
        (MODELS[1], Reply("No.", finish="refusal")),
    ],
)
def test_every_form_of_refusal_reads_the_same(model, refusal):
    with ModelServer(in_turn(refusal)) as server:
        assert client(server, model).complete(HELLO).finish_reason == "content_filter"


def test_a_server_without_seeds_or_schemas_is_asked_in_words_from_then_on():
    def script(request):
        for name in {"seed", "response_format"} & request.keys():
            return HttpError(400, f"Unsupported parameter: '{name}'", "unsupported_parameter")
        return {"used": True}

    with ModelServer(script) as server:
        model = client(server)
        texts = [model.complete(HELLO, schema=Answer, seed=1).text for _ in range(2)]
    assert texts == ['{"used": true}'] * 2 and len(server.requests) == 4
    assert server.requests[0]["response_format"]["json_schema"]["strict"]
    assert '"used"' in server.requests[-1]["messages"][-1]["content"]


def test_a_reasoning_effort_that_the_model_lacks_stops_the_run_rather_than_being_dropped():
    with ModelServer(in_turn(HttpError(400, "Unsupported value: 'reasoning_effort'"))) as server:
        model = connect("scripted", Settings(api_base=server.url), reasoning_effort="high")
        assert fault_of(lambda: model.complete(HELLO)).kind is ErrorKind.CREDENTIALS
    assert [request["reasoning_effort"] for request in server.requests] == ["high"]


def test_what_the_provider_or_the_price_list_does_not_say_is_none():
    with ModelServer(in_turn("Counted.", Reply("Not counted.", tokens_in=None))) as server:
        assert client(server).complete(HELLO).usage == Usage(100, 10, 0, None)
        assert client(server, prices=CENT).complete(HELLO).usage == Usage()


def test_a_budget_asks_for_a_price_that_is_not_known():
    with pytest.raises(JurorError, match=r'\[prices."openai/scripted"\]'):
        connect("openai/scripted", Settings(api_base="http://127.0.0.1:9"), meter=Meter(1))


def test_a_budget_is_overshot_by_no_more_than_the_calls_in_flight():
    meter, threads = Meter(0.2), 8

    def spend(model):
        while True:
            model.complete(HELLO)

    with ModelServer(in_turn("Hi.")) as server, ThreadPoolExecutor(threads) as pool:
        jobs = [
            pool.submit(spend, client(server, meter=meter, prices=CENT)) for _ in range(threads)
        ]
        assert {job.exception().kind for job in jobs} == {ErrorKind.BUDGET}
    assert 20 <= len(server.requests) < 20 + threads
    assert meter.spent == pytest.approx(0.01 * len(server.requests))


def test_a_budget_holds_when_the_provider_counts_no_tokens():
    with ModelServer(in_turn(Reply("Hi.", tokens_in=None))) as server:
        model = client(server, meter=Meter(0.1), prices=CENT)
        fault = fault_of(lambda: [model.complete(HELLO) for _ in range(50)])
    assert fault.kind is ErrorKind.BUDGET


def test_one_caller_s_rate_limit_holds_back_the_others_until_they_are_cancelled():
    meter, cancelled, limited = (
        Meter(),
        threading.Event(),
        HttpError(429, headers={"retry-after": "99"}),
    )
    with ModelServer(in_turn(limited, "Hi.")) as server, ThreadPoolExecutor() as pool:
        agent, judge = client(server, meter=meter), client(server, meter=meter)
        jobs = [pool.submit(agent.complete, HELLO, cancelled=cancelled)]
        while not judge._account._brake.until:
            time.sleep(0.01)
        jobs.append(pool.submit(judge.complete, HELLO, cancelled=cancelled))
        time.sleep(0.3)
        cancelled.set()
        assert {job.exception().kind for job in jobs} == {ErrorKind.INTERRUPTED}
    assert len(server.requests) == 1


def test_a_call_left_at_the_deadline_is_still_charged():
    release, meter = threading.Event(), Meter()
    with ModelServer(lambda request: release.wait() and "Late.") as server:
        with pytest.raises(TimeoutError):
            client(server, meter=meter, prices=CENT).complete(
                HELLO, deadline=time.monotonic() + 0.1
            )
        release.set()
        while not meter.spent:
            time.sleep(0.01)
    assert meter.spent == pytest.approx(0.01)


def test_agents_without_a_model_and_openai_compatible_ones_load_no_heavy_library():
    code = """
import sys
from juror.agents.registry import open_agent
from juror.models.meter import Meter
from juror.settings import Settings
with open_agent(Settings(agent="oracle"), Meter()):
    assert not {"openai", "litellm", "httpx"} & sys.modules.keys()
with open_agent(Settings(model="openai/gpt-5.5", api_base="http://127.0.0.1:9"), Meter(1)):
    assert "litellm" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
