"""The gateway as an agent meets it: real HTTP in front, a scripted provider behind."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest

from juror.models.account import ModelAccount
from juror.models.base import Usage
from juror.models.endpoints import find_endpoint
from juror.models.gateway.session import GatewaySession
from juror.models.meter import Meter
from juror.outcomes import ErrorKind, Flag, Remedy
from juror.settings import Settings
from tests.support.model_server import (
    Call,
    HttpError,
    ModelServer,
    Raw,
    Reply,
    events,
    in_turn,
    tool_outputs,
)

KEY = "sk-test/0123456789abcdef"
PRICES = {"m": {"input": 50, "output": 500, "cached": 5}}
ROUTES = ["/v1/messages", "/v1/responses", "/v1/chat/completions"]
AT_ONCE = {"retry-after": "0"}
LONG = Reply("One.", [Call("look"), Call("look")])
CUT = Reply("One.", LONG.calls, cut=True)


class Door:
    """A session behind a port on loopback, in place of a sandbox's relay."""

    def __init__(self, session, http):
        self.session, self.call_log, self.http = session, session.call_log, http
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.origin = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                connection, _ = self.listener.accept()
                threading.Thread(target=self.session.serve, args=[connection], daemon=True).start()

    def request(self, route="/v1/messages", *, turns=1, headers=None, **body):
        history = [{"role": "user", "content": "Hi."}] * turns
        body = {"model": "m", "input" if "responses" in route else "messages": history} | body
        headers = {"authorization": f"Bearer {self.session.token}"} | (headers or {})
        return self.http.build_request("POST", self.origin + route, json=body, headers=headers)

    def post(self, *args, **options):
        return self.http.send(self.request(*args, **options))


@pytest.fixture(scope="module")
def http():
    with httpx.Client(timeout=30, trust_env=False) as client:
        yield client


@pytest.fixture
def gateway(http, monkeypatch):
    with ExitStack() as stack:

        def open_door(*answers, server=None, provider="openai", meter=None, wait=30, max_steps=99):
            server = server or stack.enter_context(ModelServer(in_turn(*answers)))
            monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)
            endpoint = find_endpoint(f"{provider}/m", server.url)
            settings = Settings(prices=PRICES, provider_wait=wait)
            account = ModelAccount.open(endpoint, settings, meter or Meter())
            door = Door(GatewaySession(account, http, max_steps, lambda request: None), http)
            stack.callback(door.listener.close)
            return door, server

        yield open_door


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("route", ROUTES)
def test_an_answer_is_relayed_and_metered_with_its_cached_tokens(gateway, route, stream):
    meter = Meter()
    door, server = gateway(Reply("Hello.", tokens_in=1000, cached=800), meter=meter)
    response = door.post(route, stream=stream)
    assert response.status_code == 200 and "Hello." in response.text
    cost = (200 * 50 + 800 * 5 + 10 * 500) / 1e6
    assert door.call_log.usages == [Usage(1000, 10, 800, cost)] and meter.spent == cost
    assert server.paths == [route] and door.call_log.fault is None


def test_a_chat_stream_shows_its_usage_only_to_a_caller_who_asked(gateway):
    door, _ = gateway("Hello.")
    assert "usage" not in door.post(ROUTES[2], stream=True).text
    assert "usage" in door.post(ROUTES[2], stream=True, stream_options={"include_usage": True}).text


def test_a_whole_chat_reply_needs_no_finish_reason(gateway):
    door, _ = gateway(Raw(b'{"choices": [{"message": {"content": "Hi."}}]}'), wait=0)
    assert "Hi." in door.post(ROUTES[2]).text
    assert (door.call_log.answered, door.call_log.fault) == (1, None)


def test_gemini_s_protocol_is_relayed_too(gateway):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10}
    door, server = gateway(
        events(
            {"candidates": [{}]}, {"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage}
        ),
        provider="gemini",
    )
    route = "/v1beta/models/m:streamGenerateContent?alt=sse"
    assert "STOP" in door.post(route, contents=[]).text
    assert (server.paths, server.headers[0]["x-goog-api-key"]) == ([route], KEY)
    assert door.call_log.usages == [Usage(100, 10, 0, 0.01)]


def test_a_stream_reaches_the_caller_before_the_provider_has_finished(gateway):
    sent, arrived, waits = [], threading.Event(), []

    def hold_after_the_text():
        sent.append(1)
        if len(sent) == 3:
            waits.append(arrived.wait(20))

    door, _ = gateway(Reply("Early.", after_event=hold_after_the_text))
    for line in door.http.send(door.request(stream=True), stream=True).iter_lines():
        if "Early." in line:
            arrived.set()
    assert waits == [True]


def test_the_provider_gets_the_key_and_neither_the_token_nor_a_choice_of_account(gateway):
    door, server = gateway("Hello.", provider="anthropic")
    headers = {"anthropic-beta": "tools", "openai-organization": "other", "host": "other.invalid"}
    door.post("/v1/messages?beta=true", headers=headers | {"x-api-key": door.session.token})
    (got,) = server.headers
    assert (got["x-api-key"], got["anthropic-beta"]) == (KEY, "tools")
    assert door.session.token not in str(got) and "other" not in str(got)
    assert server.paths == ["/v1/messages?beta=true"]


def test_other_callers_routes_and_models_are_refused_without_a_call(gateway):
    door, server = gateway("Hello.")
    other, _ = gateway(server=server)
    statuses = [
        door.post(headers={"authorization": ""}),
        door.post(headers={"authorization": f"Bearer {other.session.token}"}),
        door.post("/v1/files"),
        door.post("/v1/messages/batches"),
        door.post(model="dearer"),
        door.post("/v1/responses", background=True),
    ]
    assert [response.status_code for response in statuses] == [401, 401, 404, 404, 403, 400]
    door.session.close()
    assert door.post().status_code == 401
    assert server.requests == [] and door.call_log.fault is None


def test_a_request_may_come_in_chunks_but_not_as_junk_or_past_the_limit(gateway):
    door, server = gateway("Hello.")
    url, headers = door.origin + ROUTES[0], {"x-api-key": door.session.token}
    chunks = iter([b'{"model": "m", ', b'"messages": []}'])
    assert door.http.post(url, headers=headers, content=chunks).status_code == 200
    assert door.http.post(url, headers=headers, content=b"[1").status_code == 400
    with socket.create_connection(door.listener.getsockname()) as raw:
        raw.sendall(b"POST /v1/messages HTTP/1.1\r\ncontent-length: 999999999\r\n\r\n")
        assert b" 413 " in raw.recv(100)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "echo",
    [
        HttpError(400, f"bad request for {KEY}", headers={"request-id": KEY, "x-echo": KEY}),
        Raw(KEY.replace("/", "\\/").encode(), status=422),
        Reply(f"The key is {KEY}."),
        events({"type": "content_block_start"}, {"type": "error", "error": {"message": KEY}}),
    ],
    ids=["error", "escaped", "answer", "error in a stream"],
)
def test_a_key_that_the_provider_echoes_goes_no_further(gateway, echo):
    door, _ = gateway(echo)
    response = door.post(stream=True)
    assert "[key hidden]" in response.text
    assert "0123456789" not in f"{response.text} {response.headers} {door.call_log.fault}"


@pytest.mark.parametrize(
    "trouble",
    [
        HttpError(429, headers=AT_ONCE),
        HttpError(500, headers=AT_ONCE),
        Raw(b"<html>Sign in</html>", content_type="text/html"),
        events({"type": "message_start"}, {"type": "error", "error": {"type": "overloaded_error"}}),
        events({"type": "message_start"}),
    ],
    ids=["429", "500", "junk", "overloaded", "cut at once"],
)
def test_trouble_before_an_answer_is_waited_out_unseen_or_else_ends_the_trial(gateway, trouble):
    door, server = gateway(trouble, "Hello.", trouble)
    assert door.post(stream=True).text.count("event: message_start") == 1
    assert door.call_log.fault is None and door.call_log.lost > 0

    door, _ = gateway(server=server, wait=0.05)
    assert door.post(stream=True).status_code == 400
    assert door.call_log.over and door.call_log.fault.kind is ErrorKind.PROVIDER


@pytest.mark.parametrize("route", ROUTES)
def test_a_cut_stream_is_a_fault_until_the_same_conversation_is_answered(gateway, route):
    meter = Meter(100)
    door, _ = gateway(CUT, LONG, meter=meter)
    with pytest.raises(httpx.RemoteProtocolError):
        door.post(route, turns=3, stream=True)
    assert door.call_log.fault.kind is ErrorKind.PROVIDER and not door.call_log.over
    assert meter.spent > 0

    door.post(route, turns=1, stream=True)
    assert door.call_log.fault.kind is ErrorKind.PROVIDER
    door.post(route, turns=3, stream=True)
    assert door.call_log.fault is None
    assert all(usage.cost_usd for usage in door.call_log.usages)


def test_a_bad_key_ends_the_trial_at_once(gateway):
    door, server = gateway(HttpError(401, KEY))
    door.post(), door.post()
    assert door.call_log.fault.kind is ErrorKind.CREDENTIALS and len(server.requests) == 1


@pytest.mark.parametrize(
    ("answer", "flag"),
    [
        (HttpError(400, "prompt is too long"), Flag.CONTEXT_FULL),
        (Reply("So", finish="model_context_window_exceeded"), Flag.CONTEXT_FULL),
        (Reply("No.", finish="refusal"), Flag.REFUSED),
    ],
)
def test_a_full_window_or_a_refusal_is_a_flag_unless_the_agent_gets_over_it(gateway, answer, flag):
    door, _ = gateway("Hello.", answer, "Hello.")
    door.post(stream=True), door.post(stream=True)
    assert (door.call_log.flag, door.call_log.fault) == (flag, None)
    door.post(stream=True)
    assert door.call_log.flag is None


def test_a_window_that_the_first_prompt_does_not_fit_is_not_the_agent_s_doing(gateway):
    door, _ = gateway(HttpError(400, "prompt is too long"))
    door.post()
    assert (door.call_log.flag, door.call_log.fault.kind) == (None, ErrorKind.PROVIDER)


def test_a_spend_cap_ends_the_trial_at_once_and_stops_the_run(gateway):
    door, server = gateway(HttpError(429, "API usage is paused", "enforced_spend_limit_reached"))
    door.post()
    assert door.call_log.over and door.call_log.fault.remedy is Remedy.STOP_RUN
    assert len(server.requests) == 1


def turn_of(route, output):
    """A conversation in which the agent made one call, and was shown this."""
    if route == "/v1/messages":
        call = {"type": "tool_use", "id": "c", "name": "look", "input": {"at": "it"}}
        result = {"type": "tool_result", "tool_use_id": "c", "content": output}
        turn = [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    elif route == "/v1/responses":
        call = {"type": "function_call", "call_id": "c", "name": "look", "arguments": "{}"}
        turn = [call, {"type": "function_call_output", "call_id": "c", "output": output}]
    else:
        call = {"id": "c", "function": {"name": "look", "arguments": "{}"}}
        result = {"role": "tool", "tool_call_id": "c", "content": output}
        turn = [{"role": "assistant", "tool_calls": [call]}, result]
    key = "input" if route == "/v1/responses" else "messages"
    return {key: [{"role": "user", "content": "Hi."}, *turn], "stream": True}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("rejects", "flag"),
    [
        (lambda request, count: "poison" in tool_outputs(request), Flag.BAD_REQUEST),
        (lambda request, count: tool_outputs(request), None),
        (lambda request, count: count == 2, None),
    ],
    ids=["its output", "any tool result", "once, by chance"],
)
def test_a_rejection_is_flagged_only_if_the_agent_s_output_caused_it(gateway, route, rejects, flag):
    def script(request):
        return HttpError(400, "no") if rejects(request, len(server.requests)) else "Hello."

    with ModelServer(script) as server:
        door, _ = gateway(server=server)
        door.post(route)
        door.post(route, **turn_of(route, "poison"))
        door.post(route)  # An aside, such as for a title, does not mean that the agent got over it.
        door.session.examine_rejection(threading.Event())
    assert door.call_log.flag is flag
    assert (door.call_log.fault and door.call_log.fault.kind) is (
        None if flag else ErrorKind.PROVIDER
    )


def test_a_finish_reason_that_names_a_fault_is_asked_again_unseen(gateway):
    broken = events({"candidates": [{"finishReason": "UNEXPECTED_TOOL_CALL"}]})
    door, _ = gateway(broken, events({"candidates": [{"finishReason": "STOP"}]}), provider="gemini")
    answer = door.post("/v1beta/models/m:streamGenerateContent?alt=sse", contents=[]).text
    assert "STOP" in answer and "UNEXPECTED" not in answer


def test_counting_tokens_is_free_and_a_server_may_lack_it(gateway):
    door, _ = gateway(Raw(b'{"input_tokens": 5}'), HttpError(404))
    assert door.post("/v1/messages/count_tokens").json() == {"input_tokens": 5}
    assert door.post("/v1/messages/count_tokens").status_code == 404
    assert (door.call_log.usages, door.call_log.answered, door.call_log.fault) == ([], 0, None)


def test_the_budget_holds_across_concurrent_trials(gateway):
    meter, trials = Meter(0.2), 8
    _, server = gateway("Hello.")
    doors = [gateway(server=server, meter=meter)[0] for _ in range(trials)]

    def spend(door):
        while door.post(stream=True).status_code == 200:
            pass
        return door.call_log.fault.kind

    with ThreadPoolExecutor(trials) as pool:
        assert set(pool.map(spend, doors)) == {ErrorKind.BUDGET}
    assert 20 <= len(server.requests) < 20 + trials
    booked = sum(usage.cost_usd for door in doors for usage in door.call_log.usages)
    assert booked == pytest.approx(meter.spent) == pytest.approx(0.01 * len(server.requests))
