"""Decide whether a request from a sandbox is relayed, and make the one that the provider gets."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from juror.models.endpoints import ANTHROPIC, GEMINI, Endpoint
from juror.models.gateway.dialects import CHAT, DIALECTS, Dialect

_KEY_HEADERS = {ANTHROPIC: "x-api-key", GEMINI: "x-goog-api-key"}
#: Headers that choose features. None that chooses an account or a destination is among them.
_FORWARDED = re.compile(
    r"anthropic-(beta|version)|openai-beta|accept|user-agent|originator|(session|thread)[-_]id"
    r"|x-(app|client-request-id|(claude-code|codex|openai|stainless)-[a-z-]+)"
)
_QUERIES = ("beta=true", "alt=sse")


class Denied(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass(frozen=True)
class RelayedRequest:
    dialect: Dialect
    url: str
    #: Without the key.
    headers: Mapping[str, str]
    body: dict[str, Any]
    #: It only counts tokens, so it is neither a step nor a cost.
    free: bool
    #: The gateway asked for a last chunk of usage that the caller does not expect.
    hide_usage: bool

    @property
    def history(self) -> list[Any]:
        items = self.body.get(self.dialect.history)
        return items if isinstance(items, list) else [{"role": "user", "content": items}]

    def with_history(self, history: list[Any]) -> "RelayedRequest":
        return replace(self, body=self.body | {self.dialect.history: history})


def presented_tokens(headers: Mapping[str, str]) -> list[str]:
    bearer = headers.get("authorization", "").partition(" ")[2]
    return [bearer, *(headers.get(name, "") for name in _KEY_HEADERS.values())]


def key_header(endpoint: Endpoint) -> dict[str, str]:
    if endpoint.key is None:
        return {}
    name = _KEY_HEADERS.get(endpoint.provider)
    return {name: endpoint.key} if name else {"authorization": f"Bearer {endpoint.key}"}


def prepare(
    endpoint: Endpoint, target: str, headers: Mapping[str, str], data: bytes
) -> RelayedRequest:
    """Raises ``Denied``. Nothing that the caller sends can change the host that is called."""
    path, _, query = target.partition("?")
    for dialect in DIALECTS:
        if match := dialect.paths.fullmatch(path):
            break
    else:
        raise Denied(404, f"juror's gateway does not serve {path[:80]}")
    if endpoint.api_base is None and dialect.provider != endpoint.provider:
        raise Denied(404, f"{endpoint.full_name} is not served at {path}")
    body = _parse(data)
    model = match.groupdict().get("model") or body.get("model")
    if model != endpoint.model:
        raise Denied(403, f"this run's model is {endpoint.model}, not {str(model)[:80]}")
    if body.get("background"):
        raise Denied(400, "a background response cannot be metered")

    base, route = str(endpoint.url), match["route"]
    if route.startswith("/v1"):
        base = re.sub(r"/v1(beta)?$", "", base)
    kept = {k: v for k, v in headers.items() if _FORWARDED.fullmatch(k) and v.isascii()}
    return RelayedRequest(
        dialect,
        base + route + (f"?{query}" if query in _QUERIES else ""),
        kept | {"content-type": "application/json"},
        body,
        free=bool(match.groupdict().get("free")),
        hide_usage=dialect is CHAT and _ask_for_usage(body),
    )


def _parse(data: bytes) -> dict[str, Any]:
    try:
        body = json.loads(data)
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise Denied(400, "the request is not a JSON object")
    return body


def _ask_for_usage(body: dict[str, Any]) -> bool:
    """A Chat stream reports usage only when asked. Says whether the caller had not asked."""
    options = body.get("stream_options")
    options = options if isinstance(options, dict) else {}
    if not body.get("stream") or options.get("include_usage") is True:
        return False
    body["stream_options"] = options | {"include_usage": True}
    return True
