"""A scripted model provider on loopback. It proves plumbing, never quality.

    def script(request):
        if not tool_outputs(request):
            return Call("shell", command="ls")
        return "Done."

    with ModelServer(script) as server:
        juror("run", "--model", "openai/scripted", "--api-base", server.url)

A script gets the request's JSON. It returns text, a dict (sent as JSON text), a ``Call``, a list
of calls, a ``Reply``, an ``HttpError`` or a ``Raw`` body. The server speaks Chat Completions,
Responses and Anthropic Messages, streamed or not, and needs no key. It refuses what a real
provider would (see ``model_rules``): such a request is kept in ``refused``, and no script sees it.
"""

import itertools
import json
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import model_formats, model_rules

_ids = itertools.count(1)


class Call:
    """A tool call. Give ``raw`` for arguments that are not a JSON object."""

    def __init__(self, name, /, raw=None, **arguments):
        self.id = f"call_{next(_ids)}"
        self.name = name
        self.arguments = json.dumps(arguments) if raw is None else raw
        #: A Responses tool that takes free text, such as Codex's JavaScript wrapper.
        self.freeform = raw is not None
        #: In Responses, the group that the tool belongs to, such as an MCP server.
        self.namespace = None


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    #: ``None`` leaves the usage out. It includes the cached tokens.
    tokens_in: int | None = 100
    tokens_out: int = 10
    cached: int = 0
    cache_written: int = 0
    #: Further keys for a Chat reply's usage, such as OpenRouter's ``cost``.
    more_usage: dict = field(default_factory=dict)
    reasoning: str = ""
    #: The stop reason, in the protocol's own words.
    finish: str | None = None
    #: Drop the connection part-way through.
    cut: bool = False
    #: Called after each event of a stream is sent.
    after_event: object = None


@dataclass
class HttpError:
    status: int
    message: str = "scripted error"
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    body: bytes
    status: int = 200
    content_type: str = "application/json"


def events(*documents):
    """A stream of exactly these events."""
    body = "".join(f"data: {json.dumps(document)}\r\n\r\n" for document in documents)
    return Raw(body.encode(), content_type="text/event-stream")


def in_turn(*answers):
    """A script that gives these answers one after another, then repeats the last."""
    remaining = itertools.chain(answers, itertools.repeat(answers[-1]))
    return lambda request: next(remaining)


def tool_outputs(request):
    """The text of each tool result in a request of any protocol, oldest first."""
    found = []
    for item in request.get("messages") or request.get("input") or []:
        if item.get("role") == "tool":
            found.append(item["content"])
        elif item.get("type", "").endswith("call_output"):
            found.append(item["output"])
        elif isinstance(item.get("content"), list):
            found += [p.get("content", "") for p in item["content"] if p["type"] == "tool_result"]
    return [o if isinstance(o, str) else "\n".join(p.get("text", "") for p in o) for o in found]


def prompt_text(request):
    """All the text in a request of any protocol, but for tool calls and their results."""
    items = request.get("messages") or request.get("input") or []
    contents = [item.get("content") or "" for item in items if item.get("role") != "tool"]
    return "\n".join(
        c if isinstance(c, str) else "\n".join(part.get("text", "") for part in c) for c in contents
    )


class ModelServer:
    def __init__(self, script):
        self.script = script
        #: Each request's JSON, and beside it the path and headers that it came with.
        self.requests = []
        self.paths = []
        self.headers = []
        #: The complaint for each request that broke a provider's rule.
        self.refused = []
        #: The JSON that a GET of each path brings.
        self.pages = {}
        self._reasoning_before = {}
        self._lock = threading.Lock()
        self._errors = []

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, kind, *_):
        self._server.shutdown()
        self._server.server_close()
        assert kind or not self._errors, f"the script raised:\n{self._errors[0]}"

    def _answer(self, path, headers, request):
        with self._lock:
            if complaint := model_rules.complaint(_route(path), request, self._reasoning_before):
                self.refused.append(complaint)
                return HttpError(400, complaint, "invalid_request_error")
            self.requests.append(request)
            self.paths.append(path)
            self.headers.append({name.lower(): value for name, value in headers.items()})
        try:
            answer = self.script(request)
        except Exception:
            self._errors.append(traceback.format_exc())
            return HttpError(400, "the script raised")
        if isinstance(answer, str | dict):
            return Reply(answer if isinstance(answer, str) else json.dumps(answer))
        if isinstance(answer, Call | list):
            return Reply(calls=answer if isinstance(answer, list) else [answer])
        return answer


def _route(path):
    return path.partition("?")[0].rpartition("/")[2]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        page = self.server.owner.pages.get(self.path)
        self._send(404 if page is None else 200, json.dumps(page).encode(), {})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        answer = self.server.owner._answer(self.path, self.headers, request)
        with suppress(ConnectionError):
            if isinstance(answer, HttpError):
                error = {"type": answer.code or "error", "code": answer.code}
                body = {"type": "error", "error": error | {"message": answer.message}}
                self._send(answer.status, json.dumps(body).encode(), answer.headers)
            elif isinstance(answer, Raw):
                self._send(answer.status, answer.body, {"content-type": answer.content_type})
            else:
                self._reply(request, answer)

    def _reply(self, request, reply):
        route = _route(self.path)
        whole, events = model_formats.BY_ROUTE[route](request, reply, next(_ids))
        for item in whole.get("output", []):
            if item["type"] == "reasoning":
                thought = item["encrypted_content"] or "never asked for"
                self.server.owner._reasoning_before |= {call.id: thought for call in reply.calls}
        if not request.get("stream"):
            self._send(200, json.dumps(whole).encode(), {}, cut=reply.cut)
            return
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events[: max(1, len(events) // 2)] if reply.cut else events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = event if isinstance(event, str) else json.dumps(event)
            self.wfile.write(f"{name}data: {data}\n\n".encode())
            if reply.after_event:
                reply.after_event()

    def _send(self, status, body, headers, cut=False):
        self.send_response(status)
        for name, value in ({"content-type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)
