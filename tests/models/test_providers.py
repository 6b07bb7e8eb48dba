"""The client against each provider's own rules and habits."""

import json

import httpx
import pytest
from pydantic import BaseModel

from juror.models.base import BadRequest, Usage
from juror.models.client import connect
from juror.models.meter import Meter
from juror.outcomes import ErrorKind, Fault, Remedy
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

HELLO = [{"role": "user", "content": "Hello."}]
PARAMETERS = {
    "type": "object",
    "properties": {"path": {"type": "string"}, "limit": {"type": "integer"}},
    "required": ["path"],
}
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": PARAMETERS}}]
CLAUDE = "anthropic/claude-sonnet-4-6"
RESPONSES = "openai/responses/gpt-5.5"


class Answer(BaseModel):
    used: bool


@pytest.fixture(autouse=True)
def _made_up_keys(_own_folder_and_settings, monkeypatch):
    for provider in ("AZURE", "DEEPSEEK", "GEMINI", "GROQ", "OPENROUTER"):
        monkeypatch.setenv(f"{provider}_API_KEY", "made-up-key")


@pytest.fixture
def no_delay(monkeypatch):
    monkeypatch.setattr("juror.models.account._FIRST_DELAY", 0)


def client(server, model="openai/scripted", effort=None, meter=None, **settings):
    settings = Settings(api_base=server.url, **settings)
    return connect(model, settings, reasoning_effort=effort, meter=meter)


def after(completion, output="a cat"):
    """The conversation once the model's calls have been answered."""
    results = [
        {"role": "tool", "tool_call_id": call.id, "content": output}
        for call in completion.tool_requests
    ]
    return [*HELLO, completion.message, *results]


def chunk(delta, finish=None, **more):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return {"id": "1", "created": 1, "model": "m", "choices": [choice], **more}


@pytest.mark.parametrize(
    ("model", "refusals"), [("openai/gpt-5.5", 1), (RESPONSES, 0), ("azure/gpt-5.5", 0)]
)
def test_a_reasoning_model_keeps_its_reasoning_and_its_optional_arguments(model, refusals):
    first = Reply("I will look.", [Call("look", path="a")], reasoning="It may be a cat.")
    with ModelServer(in_turn(first, "Seen.")) as server:
        model = client(server, model, effort="high")
        asked = model.complete(HELLO, tools=TOOLS, seed=1)
        answered = model.complete(after(asked), tools=TOOLS, seed=1)
    assert json.loads(asked.tool_requests[0].arguments) == {"path": "a"}
    assert (asked.reasoning, answered.text) == ("It may be a cat.", "Seen.")
    assert asked.usage.cost_usd > 0 and len(server.refused) == refusals
    last = server.requests[-1]
    kinds = [item["type"] for item in last["input"]]
    assert kinds == ["message", "reasoning", "message", "function_call", "function_call_output"]
    assert (last["model"], last["reasoning"]) == ("gpt-5.5", {"effort": "high"})
    assert last["stream"] and not last["store"]


def test_the_scripted_server_refuses_lost_reasoning_and_fills_in_a_strict_tool():
    body = {
        "model": "gpt-5.5",
        "input": HELLO,
        "tools": [{"type": "function"} | TOOLS[0]["function"]],
    }
    with ModelServer(in_turn(Call("look", path="a"))) as server:
        url = f"{server.url}/responses"
        _, call = httpx.post(url, json=body).json()["output"]
        result = {"type": "function_call_output", "call_id": call["call_id"], "output": ""}
        second = httpx.post(url, json=body | {"input": [*HELLO, call, result]})
    assert json.loads(call["arguments"]) == {"path": "a", "limit": 1}
    assert second.status_code == 400 and "reasoning item" in second.text


def test_responses_gives_json_of_a_schema():
    with ModelServer(in_turn({"used": True})) as server:
        assert client(server, RESPONSES).complete(HELLO, schema=Answer).text == '{"used": true}'
    assert "used" in server.requests[0]["text"]["format"]["schema"]["properties"]


def test_reasoning_that_was_cut_before_any_answer_is_not_sent_back():
    with ModelServer(in_turn(Reply(finish="max_output_tokens"), "Done.")) as server:
        model = client(server, RESPONSES)
        cut = model.complete(HELLO)
        assert cut.finish_reason == "length"
        assert model.complete([*after(cut), *HELLO]).text == "Done."


@pytest.mark.parametrize("model", ["openai/scripted", RESPONSES, CLAUDE, "groq/llama"])
def test_a_cut_stream_is_asked_again_but_is_not_paid_for_without_end(model, no_delay):
    cut, meter = Reply("Half of it.", [Call("look", path="a")], cut=True), Meter(100)
    prices = {model: {"input": 50, "output": 500}}
    with ModelServer(in_turn(cut, "Whole.", cut)) as server:
        model = client(server, model, meter=meter, prices=prices)
        assert model.complete(HELLO).text == "Whole."
        assert meter.spent > 0.01, "the cut answer counts against the budget too"
        with pytest.raises(Fault, match="no whole answer in 5 tries"):
            model.complete(HELLO)
    assert len(server.requests) == 7 and all(request["stream"] for request in server.requests)


def test_an_error_before_any_content_is_waited_out_like_any_outage(no_delay):
    failed = {"type": "response.failed", "response": {"error": {"code": "server_error"}}}
    trouble = events({"type": "response.created"}, failed)
    with ModelServer(in_turn(*[trouble] * 6, "Fine.")) as server:
        assert client(server, RESPONSES).complete(HELLO).text == "Fine."


@pytest.mark.parametrize("model", ["openai/scripted", RESPONSES, "groq/llama"])
def test_an_account_that_may_not_stream_gets_whole_answers(model):
    unverified = HttpError(400, "Your organization must be verified to stream this model.")
    with ModelServer(lambda request: unverified if request.get("stream") else "Hi.") as server:
        model = client(server, model)
        assert [model.complete(HELLO).usage.tokens_in for _ in range(2)] == [100, 100]
    assert len(server.requests) == 3


def test_an_error_that_only_mentions_a_feature_does_not_switch_it_off():
    echo = HttpError(400, "cannot serve {'seed': 1, 'stream': true}")
    with ModelServer(in_turn(echo, echo, "Hi.")) as server:
        model = client(server)
        with pytest.raises(Fault):
            model.complete(HELLO, seed=1)
        model.complete(HELLO, seed=1)
    assert (server.requests[-1]["seed"], server.requests[-1]["stream"]) == (1, True)


def test_calls_are_joined_from_a_stream_that_repeats_its_fields_and_numbers_them_all_zero():
    def piece(id, arguments):
        call = {"index": 0, "id": id, "function": {"name": "look", "arguments": arguments}}
        return chunk({"role": "assistant", "content": None, "tool_calls": [call]})

    stream = events(
        piece("a", '{"path"'), piece("a", ': "x"}'), piece("b", "{}"), chunk({}, "stop")
    )
    with ModelServer(in_turn(stream)) as server:
        calls = client(server).complete(HELLO, tools=TOOLS).tool_requests
    assert [(c.id, c.name, c.arguments) for c in calls] == [
        ("a", "look", '{"path": "x"}'),
        ("b", "look", "{}"),
    ]


@pytest.mark.parametrize("model", ["groq/llama", "deepseek/deepseek-chat"])
def test_litellm_s_own_count_is_not_taken_for_the_provider_s(model):
    with ModelServer(in_turn(Reply("Hi.", tokens_in=None))) as server:
        assert client(server, model).complete(HELLO).usage == Usage()


@pytest.mark.parametrize("model", ["openai/scripted", RESPONSES, CLAUDE])
def test_a_spend_cap_stops_the_run_at_the_first_try(model):
    error = {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}
    capped = Raw(json.dumps({"type": "error", "error": error}).encode(), status=429)
    with ModelServer(in_turn(capped)) as server, pytest.raises(Fault) as raised:
        client(server, model, provider_wait=1).complete(HELLO)
    assert raised.value.remedy is Remedy.STOP_RUN and len(server.requests) == 1


def test_claude_on_bedrock_is_allowed_its_whole_output(monkeypatch):
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"):
        monkeypatch.setenv(f"AWS_{name}", "made-up-key")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    with ModelServer(in_turn(HttpError(400, "no"))) as server, pytest.raises(Fault):
        client(server, "bedrock/us.anthropic.claude-sonnet-4-6").complete(HELLO, tools=TOOLS)
    assert server.requests[0]["inferenceConfig"]["maxTokens"] == 64_000
    assert server.paths[0].endswith("/converse-stream")


@pytest.mark.parametrize(
    ("model", "refusal"),
    [
        (CLAUDE, HttpError(400, "Output blocked by content filtering policy")),
        ("openrouter/x/y", HttpError(403, "x/y requires moderation on X. Your input was flagged")),
    ],
)
def test_moderation_is_a_refusal_and_not_a_fault(model, refusal):
    with ModelServer(in_turn(refusal)) as server:
        assert client(server, model).complete(HELLO).finish_reason == "content_filter"


def ollama_says(text):
    message = {"role": "assistant", "content": text}
    done = {"done": True, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 1}
    body = json.dumps({"model": "m", "message": message} | done) + "\n"
    return Raw(body.encode(), content_type="application/x-ndjson")


@pytest.mark.parametrize("model", ["ollama_chat/m", "ollama/m", "openai/m"])
def test_ollama_is_given_a_window_and_may_not_cut_the_conversation(model):
    def script(request):
        if server.paths[-1] == "/v1/chat/completions":
            return events(
                chunk({"content": "From a part."}, "stop", system_fingerprint="fp_ollama")
            )
        return ollama_says("From the whole.")

    with ModelServer(script) as server:
        server.pages["/api/version"] = {"version": "0.24.0"}
        base = server.url if model == "openai/m" else server.url.removesuffix("/v1")
        completion = connect(model, Settings(api_base=base)).complete(HELLO, tools=TOOLS)
    assert (completion.text, completion.usage.tokens_in) == ("From the whole.", 9)
    request = server.requests[server.paths.index("/api/chat")]
    assert request["options"]["num_ctx"] == 64_000 and request["tools"]
    assert (request["truncate"], request["shift"]) == (False, False)


def gemini_says(finish, **candidate):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return events({"candidates": [{"finishReason": finish, **candidate}], "usageMetadata": usage})


@pytest.mark.parametrize(
    ("model", "broken", "whole"),
    [
        ("deepseek/deepseek-chat", Reply("So", finish="insufficient_system_resource"), "Fine."),
        ("openai/scripted", Reply("So", finish="insufficient_system_resource"), "Fine."),
        (
            "gemini/gemini-2.5-pro",
            gemini_says("UNEXPECTED_TOOL_CALL"),
            gemini_says("STOP", content={"role": "model", "parts": [{"text": "Fine."}]}),
        ),
    ],
    ids=["deepseek", "compatible", "gemini"],
)
def test_a_finish_reason_that_names_a_fault_is_not_the_model_finishing(
    model, broken, whole, no_delay
):
    with ModelServer(in_turn(broken, whole)) as server:
        completion = client(server, model).complete(HELLO)
    assert (completion.text, completion.usage.tokens_in) == ("Fine.", 200)


def test_a_local_server_s_reasoning_is_kept_and_sent_back_unless_it_declines_that():
    def script(request):
        if request["model"] == "picky" and "A cat?" in json.dumps(request):
            return HttpError(400, "messages.1: property 'reasoning' is unsupported")
        return Reply(calls=[Call("look", path="a")], reasoning="A cat?")

    with ModelServer(script) as server:
        for name, sent_back in [("plain", True), ("picky", False)]:
            model = client(server, name)
            asked = model.complete(HELLO, tools=TOOLS)
            model.complete(after(asked), tools=TOOLS)
            assert asked.reasoning == "A cat?"
            assert ("A cat?" in json.dumps(server.requests[-1])) == sent_back


def test_openrouter_s_signed_reasoning_goes_back_whole():
    def thought(text, **more):
        detail = {"type": "reasoning.text", "index": 0, "text": text, **more}
        return chunk({"reasoning": text, "reasoning_details": [detail]})

    stream = events(
        thought("A "), thought("cat?", signature="s"), chunk({"content": "Hi."}, "stop")
    )
    with ModelServer(in_turn(stream)) as server:
        model = client(server, "openrouter/x/y")
        model.complete([*after(model.complete(HELLO)), *HELLO])
    (detail,) = server.requests[1]["messages"][1]["reasoning_details"]
    assert (detail["text"], detail["signature"]) == ("A cat?", "s")


@pytest.mark.parametrize("model", ["openrouter/x/y", "openai/x/y"])
@pytest.mark.parametrize(
    ("bill", "prices", "cost"),
    [
        ({"cost": 0.25}, {}, 0.25),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, {}, 5.25),
        ({"cost": 0.25}, {"x/y": {"input": 50, "output": 500}}, 0.01),
    ],
    ids=["billed", "own key", "own price"],
)
def test_the_provider_s_bill_is_the_cost_unless_the_user_gave_a_price(model, bill, prices, cost):
    meter = Meter()
    with ModelServer(in_turn(Reply("Hi.", more_usage=bill))) as server:
        usage = client(server, model, meter=meter, prices=prices).complete(HELLO).usage
    assert usage.cost_usd == meter.spent == pytest.approx(cost)


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ('<think>Is it {"used": false}? {no}</think>\n{"used": true}', '{"used": true}'),
        ('Is it {"used": false}?</think>{"used": true}', '{"used": true}'),
        ('Here {as asked}:\n```json\n{"used": true}\n```\nSee {"this": 1}.', '{"used": true}'),
        ('{"used": true, "why": "</think>{}"}', '{"used": true, "why": "</think>{}"}'),
        ('<think>Perhaps {"used": true}', ""),
        ('Perhaps {"used": true}</think>No idea.', "No idea."),
        ('{"used": true} or {"used": false}', '{"used": true} or {"used": false}'),
    ],
)
def test_json_is_found_among_thinking_and_prose_but_a_draft_is_no_answer(said, text):
    with ModelServer(in_turn(said)) as server:
        assert client(server).complete(HELLO, schema=Answer).text == text


@pytest.mark.parametrize("model", ["openai/scripted", RESPONSES, CLAUDE])
@pytest.mark.parametrize(
    ("rejects", "agents_doing"),
    [
        (lambda request: "poison" in tool_outputs(request), True),
        (lambda request: "venom" in json.dumps(request), True),
        (tool_outputs, False),
    ],
    ids=["its output", "its call", "any tool result"],
)
def test_a_rejection_is_the_agent_s_doing_only_if_its_output_caused_it(
    model, rejects, agents_doing
):
    def script(request):
        return HttpError(400, "no") if rejects(request) else Call("look", path="venom")

    with ModelServer(script) as server, pytest.raises(Fault) as raised:
        model = client(server, model)
        model.complete(after(model.complete(HELLO, tools=TOOLS), "poison"), tools=TOOLS)
    assert raised.value.kind is ErrorKind.PROVIDER
    assert isinstance(raised.value, BadRequest) == agents_doing
    assert not agents_doing or raised.value.usage.tokens_in == 100


def test_a_rejection_that_does_not_repeat_costs_nothing():
    with ModelServer(in_turn(Call("look"), HttpError(400, "upstream error"), "Fine.")) as server:
        model = client(server)
        completion = model.complete(after(model.complete(HELLO, tools=TOOLS)), tools=TOOLS)
    assert (completion.text, completion.usage.tokens_in) == ("Fine.", 100)


def test_a_call_with_a_name_that_no_provider_takes_back_does_not_end_the_conversation():
    with ModelServer(in_turn(Call("functions.look<|x|>"), "Fine.")) as server:
        model = client(server)
        assert model.complete(after(model.complete(HELLO, tools=TOOLS))).text == "Fine."
