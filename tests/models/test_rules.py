"""Names, prices, token counts and errors: the decisions that need no server."""

import time
from email.utils import formatdate

import pytest

from juror.errors import JurorError
from juror.models import tokens
from juror.models.endpoints import find_endpoint
from juror.models.failures import Cause, classify
from juror.models.prices import find_price
from juror.models.tokens import Tokens
from juror.models.transports import load_litellm

LOCAL = "http://127.0.0.1:9/v1"


@pytest.mark.parametrize(
    ("model", "api_base", "full_name"),
    [
        ("openai/gpt-5.5", None, "openai/gpt-5.5"),
        ("OpenAI/gpt-5.5", None, "openai/gpt-5.5"),
        ("claude-sonnet-4-6", None, "anthropic/claude-sonnet-4-6"),
        ("my-model", LOCAL, "openai/my-model"),
        ("HuggingFaceTB/SmolLM2", LOCAL, "openai/HuggingFaceTB/SmolLM2"),
        ("ollama_chat/qwen3", None, "ollama_chat/qwen3"),
    ],
)
def test_a_model_is_named_as_in_litellm(model, api_base, full_name, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-0123456789")
    endpoint = find_endpoint(model, api_base)
    assert endpoint.full_name == full_name
    assert "sk-0123456789" not in repr(endpoint)


@pytest.mark.parametrize(
    ("model", "api_base", "says"),
    [
        ("openai/gpt-5.5", None, "set OPENAI_API_KEY"),
        ("anthropic/claude-sonnet-4-6", None, "set ANTHROPIC_API_KEY"),
        ("groq/llama", None, "set GROQ_API_KEY"),
        ("opnai/gpt-5.5", None, "provider of 'opnai/gpt-5.5' is not known"),
        ("openai/", None, "is not a model"),
        ("openai/x", "localhost:8000", "must be an address"),
        ("openai/x", "http://localhost:port", "must be an address"),
        ("openai/x", "http://me:hunter2@localhost", "may hold no password"),
        ("openai/x", "http://localhost/v1?key=hunter2", "may hold no password"),
    ],
)
def test_a_model_that_cannot_be_called_is_refused_with_the_remedy(model, api_base, says):
    with pytest.raises(JurorError, match=says) as raised:
        find_endpoint(model, api_base)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("given", [LOCAL, f"{LOCAL}/", f"{LOCAL}/chat/completions"])
def test_an_address_may_be_pasted_whole(given, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", given)
    assert find_endpoint("x", given).url == find_endpoint("openai/x", None).url == LOCAL


@pytest.mark.parametrize(
    "model", ["openai/gpt-5.5", "anthropic/claude-sonnet-4-6", "gemini/gemini-2.5-pro"]
)
@pytest.mark.parametrize("prompt", [10_000, 300_000])
def test_listed_prices_agree_with_litellm_s_own_sums(model, prompt):
    written = 1000 if "claude" in model else 0
    theirs = load_litellm().cost_per_token(
        model,
        prompt_tokens=prompt,
        completion_tokens=500,
        cache_read_input_tokens=4000,
        cache_creation_input_tokens=written,
    )
    ours = find_price(model, {}).cost(Tokens(prompt, 500, cached=4000, cache_write=written))
    assert ours == pytest.approx(sum(theirs))


def test_the_user_s_price_comes_first_and_an_unknown_one_is_none():
    own = {"gpt-5.5": {"Input": 2, "output": 10, "cache-write-1h": 4}}
    used = Tokens(1_000_000, 100_000, cached=100_000, cache_write=300_000, cache_write_1h=100_000)
    assert find_price("openai/gpt-5.5", own).cost(used) == pytest.approx(0.9 * 2 + 0.4 + 1)
    assert find_price("openai/scripted", own) is None
    assert find_price("openai/claude-sonnet-4-6", {}) is None


@pytest.mark.parametrize("table", [{"input": 1}, {"input": -1, "output": 1}, {"in": 1, "out": 1}])
def test_a_wrong_price_table_is_named(table):
    with pytest.raises(JurorError, match=r'juror.toml: \[prices."other"\]'):
        find_price("openai/gpt-5.5", {"other": table})


def test_each_protocol_s_usage_comes_to_the_same_counts():
    details = {"cached_tokens": 60, "cache_write_tokens": 30}
    chat = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": details}
    responses = {"input_tokens": 100, "output_tokens": 7, "input_tokens_details": details}
    messages = {"input_tokens": 10, "output_tokens": 7}
    messages |= {"cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}
    gemini = {"promptTokenCount": 100, "cachedContentTokenCount": 60}
    gemini |= {"candidatesTokenCount": 2, "thoughtsTokenCount": 5}
    counts = {
        tokens.from_chat(chat),
        tokens.from_responses(responses),
        tokens.from_messages(messages),
    }
    assert counts == {Tokens(100, 7, cached=60, cache_write=30)}
    assert tokens.from_gemini(gemini) == Tokens(100, 7, cached=60)
    assert tokens.from_chat({"prompt_tokens": 0, "prompt_tokens_details": None}) is None


@pytest.mark.parametrize(
    ("status", "text", "cause"),
    [
        (429, "Request too large: exceeds the context limit per minute", Cause.RATE_LIMIT),
        (None, '{"type": "rate_limit_error"}', Cause.RATE_LIMIT),
        (None, '{"type": "overloaded_error"}', Cause.OUTAGE),
        (408, "", Cause.OUTAGE),
        (409, "", Cause.OUTAGE),
        (307, "", Cause.ACCESS),
        (403, "", Cause.ACCESS),
        (400, "API key not valid. Please pass a valid API key.", Cause.ACCESS),
        (None, '{"code": "context_length_exceeded"}', Cause.CONTEXT_FULL),
        (400, "the request exceeds the available context size", Cause.CONTEXT_FULL),
        (400, "The input token count (9) exceeds the maximum number of tokens", Cause.CONTEXT_FULL),
        (413, "", Cause.CONTEXT_FULL),
        (413, '{"code": "rate_limit_exceeded"}', Cause.RATE_LIMIT),
        (400, "The input (9 tokens) is longer than the model's context length", Cause.CONTEXT_FULL),
        (400, "This model's maximum prompt length is 8", Cause.CONTEXT_FULL),
        (400, "Your request exceeded model token limit: 8", Cause.CONTEXT_FULL),
        (400, '{"code": "content_filter"}', Cause.REFUSED),
        (503, "the content_filter service is down", Cause.OUTAGE),
        (None, "{'choices': [], 'content_filter_results': {}}", Cause.OUTAGE),
        (None, '{"code": "bio_policy"}', Cause.REFUSED),
        (400, "registry.ollama.ai/x does not support tools", Cause.UNSUPPORTED),
        (429, '{"details": {"error_code": "enforced_spend_limit_reached"}}', Cause.QUOTA),
        (429, '{"code": "project_spend_limit_exceeded"}', Cause.QUOTA),
        (429, '{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}', Cause.QUOTA),
        (429, '{"quotaId": "GenerateRequestsPerMinutePerProjectPerModel"}', Cause.RATE_LIMIT),
        (429, "Rate limit exceeded: free-models-per-day", Cause.QUOTA),
        (429, "Rate limit reached on tokens per min (TPM). Upgrade today", Cause.RATE_LIMIT),
        (429, "Request too large for gpt-5.5 on tokens per min (TPM)", Cause.QUOTA),
        (413, 'Request too large for model x, "code": "rate_limit_exceeded"', Cause.QUOTA),
        (400, '{"type": "budget_exceeded"}', Cause.QUOTA),
        (400, "Output blocked by content filtering policy", Cause.REFUSED),
        (403, "x requires moderation on OpenAI. Your input was flagged", Cause.REFUSED),
        (400, '{"code": "tool_use_failed", "failed_generation": "best effort"}', Cause.BAD_OUTPUT),
        (400, "Invalid 'input[3].arguments': string too long", Cause.BAD_CONTENT),
        (404, "No endpoints found that support image input", Cause.BAD_CONTENT),
        (500, "image input is not supported - hint: provide the mmproj", Cause.BAD_CONTENT),
        (400, "messages.1: roles must alternate", Cause.REJECTED),
    ],
)
def test_an_error_is_known_by_its_status_and_its_words(status, text, cause):
    assert classify(status, text).cause is cause


def test_a_quota_is_waited_for_only_if_it_reopens_soon():
    daily = "Rate limit reached on tokens per day (TPD)"
    assert classify(429, daily, {"retry-after": "9"}).passing
    assert classify(429, daily, {"retry-after": "2000"}).ends_access
    assert classify(429, daily).ends_access


@pytest.mark.parametrize(
    ("model", "api_base", "responses"),
    [
        ("openai/gpt-5.5", None, True),
        ("openai/gpt-5.5", "https://eu.api.openai.com/v1", True),
        ("openai/gpt-4o", None, False),
        ("openai/gpt-5.5", LOCAL, False),
        ("openai/responses/gpt-5.5", LOCAL, True),
        ("azure/gpt-5.5", LOCAL, True),
    ],
)
def test_reasoning_models_are_called_through_responses(model, api_base, responses, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    endpoint = find_endpoint(model, api_base)
    assert (endpoint.responses, endpoint.model) == (responses, model.rpartition("/")[2])


def test_an_image_counts_in_an_estimate_as_an_image_and_not_as_its_base64():
    assert Tokens.guess(b'{"url": "data:image/png;base64,%b"}' % (b"QUJD" * 10**5), 0).input < 2500


def test_retry_after_is_read_in_each_of_its_forms():
    def seconds(**headers):
        return classify(429, "", {k.replace("_", "-"): v for k, v in headers.items()}).retry_after

    assert seconds(Retry_After="2.5") == 2.5
    assert seconds(retry_after="9", retry_after_ms="250") == 0.25
    assert 3000 < seconds(retry_after=formatdate(time.time() + 3600, usegmt=True)) <= 3600
    assert {seconds(retry_after=junk) for junk in ("soon", "nan", "inf", "-1", "")} == {None}
