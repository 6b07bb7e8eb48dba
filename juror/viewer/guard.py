"""Answer only the viewer's own pages, and keep other sites from using what it sends."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

#: With any port, since one that SSH forwards may have another number.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
NO_FRAMING = "frame-ancestors 'none'"
#: A page brings its own policy. In any other answer, nothing may run.
_HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; sandbox; {NO_FRAMING}",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def guarded(app: ASGIApp) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        reason = _refusal(scope["method"], Headers(scope=scope))
        answer = PlainTextResponse(reason, 403) if reason else app
        await answer(scope, receive, send_with_headers)

    return guard


def _refusal(method: str, headers: Headers) -> str | None:
    # A site that makes its own name lead to loopback still sends that name as the host.
    if not _LOCAL_HOST.fullmatch(host := headers.get("host", "")):
        return "juror view answers only at 127.0.0.1 and localhost."
    # Browsers name the origin of every request that can change something.
    origins = {f"http://{host}", None} if method in ("GET", "HEAD") else {f"http://{host}"}
    # Another port of this machine is "same-site", and is refused too.
    site = headers.get("sec-fetch-site", "none")
    if headers.get("origin") not in origins or site not in ("same-origin", "none"):
        return "juror view refuses requests from other sites. Type its address in the address bar."
    return None
