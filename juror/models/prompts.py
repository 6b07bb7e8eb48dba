"""Write a Chat Completions request, less the features that its provider has declined."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from juror.models import catalogue
from juror.models.base import Message
from juror.models.endpoints import ANTHROPIC, Endpoint
from juror.models.failures import Cause, Failure

#: Features that a call can do without, and the words in which providers decline each.
_OPTIONAL = {
    "seed": r"seed",
    "response_format": r"response_format|json_schema|output_format|(output_config|text)\.format",
    "stream": r"\bstream(ing)?\b",
    "stream_options": r"stream_options|include_usage",
    "include": r"\binclude\b|encrypted.content",
    "max_tokens": r"max_?tokens|maximum tokens",
    "strict": r"\bstrict\b",
    "past_reasoning": r"reasoning_content|['\".]reasoning\\?['\":]",
}
_PAST_REASONING = ("reasoning", "reasoning_content")
#: The output limit of a model that is not in the catalogue. Recent Claude models all allow it.
_USUAL_OUTPUT_LIMIT = 32_000


@dataclass(frozen=True)
class Prompt:
    messages: Sequence[Message]
    tools: Sequence[Message]
    schema: type[BaseModel] | None
    seed: int | None
    effort: str | None

    def request(self, endpoint: Endpoint, without: Collection[str]) -> dict[str, Any]:
        dropped = _PAST_REASONING if "past_reasoning" in without else ()
        messages = [{k: v for k, v in m.items() if k not in dropped} for m in self.messages]
        # Responses, also behind a proxy, makes every argument mandatory unless told otherwise.
        loose = {} if "strict" in without or "claude" in endpoint.model else {"strict": False}
        if self.schema and "response_format" in without:
            shape = json.dumps(self.schema.model_json_schema())
            ask = f"Answer with one JSON object of this schema, and nothing else:\n{shape}"
            messages.append({"role": "user", "content": ask})
        request = {
            "messages": messages,
            "tools": [{**t, "function": {**loose, **t["function"]}} for t in self.tools] or None,
            "reasoning_effort": self.effort,
            # Some providers take only 32 bits.
            "seed": None if self.seed is None else self.seed % 2**31,
            "response_format": _response_format(self.schema) if self.schema else None,
            "stream": True,
            "stream_options": None if "stream" in without else {"include_usage": True},
            "include": ["reasoning.encrypted_content"] if endpoint.responses else None,
            "max_tokens": _output_limit(endpoint),
        }
        return {k: v for k, v in request.items() if v is not None and k not in without}

    def declined(self, failure: Failure, endpoint: Endpoint, without: set[str]) -> set[str]:
        """The features of the request that the provider's error names."""
        if failure.cause is Cause.CONTEXT_FULL:
            possible = ["max_tokens"]  # The prompt alone may fit the window.
        elif failure.cause in (Cause.REJECTED, Cause.UNSUPPORTED):
            possible = list(_OPTIONAL)
        else:
            return set()
        sent = self.request(endpoint, without)
        return {
            name
            for name in possible
            if re.search(_OPTIONAL[name], str(failure), re.IGNORECASE)
            and self.request(endpoint, without | {name}) != sent
        }


def _response_format(schema: type[BaseModel]) -> dict[str, Any]:
    from openai import pydantic_function_tool

    strict = pydantic_function_tool(schema)["function"]["parameters"]
    shaped = {"name": "answer", "strict": True, "schema": strict}
    return {"type": "json_schema", "json_schema": shaped}


def _output_limit(endpoint: Endpoint) -> int | None:
    """Claude gets 4,096 tokens unless more are asked for. Others default to their maximum."""
    on_cloud = endpoint.provider in ("bedrock", "vertex_ai")
    # A Bedrock inference profile is named by an ARN, which does not show its model.
    if endpoint.provider == ANTHROPIC or (on_cloud and re.search("claude|arn:", endpoint.model)):
        listed = catalogue.look_up(endpoint.full_name).get("max_output_tokens")
        return int(listed or _USUAL_OUTPUT_LIMIT)
    return None
