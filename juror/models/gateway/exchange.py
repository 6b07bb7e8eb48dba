"""One request to the provider, read piece by piece: checked, counted and cleared of the key."""

import json
import re
from collections.abc import Generator, Iterable, Iterator
from typing import Any

import httpx

from juror.models.endpoints import Endpoint
from juror.models.failures import Cause, Failure, classify, classify_error
from juror.models.gateway.dialects import Reading
from juror.models.gateway.requests import RelayedRequest, key_header
from juror.models.streams import DONE, StreamProgress, cut_stream, data_of, split_events
from juror.models.tokens import Tokens

_RETURNED = re.compile(r"content-type|(x-)?request-id|openai-model|x-reasoning-included")


class Exchange:
    """``begin`` may be given up and tried anew; after it, the caller sees what happens."""

    def __init__(self, http: httpx.Client, endpoint: Endpoint, request: RelayedRequest) -> None:
        self._endpoint = endpoint
        self._request = request
        self._http = http
        self._sent = json.dumps(request.body, separators=(",", ":")).encode()
        self._pieces = self._read()
        self._usage: dict[str, Any] = {}
        self._begun = False
        self.status: int | None = None
        self.headers: dict[str, str] = {}
        #: The provider's own words for an error, as the caller would have had them.
        self.error_body = b""
        self.progress = StreamProgress()
        self.finished = False
        self.cut_short: Cause | None = None

    @property
    def billed(self) -> bool:
        return self.status == 200 and not self._request.free and (self._begun or bool(self._usage))

    @property
    def tokens(self) -> Tokens | None:
        return self._request.dialect.count(self._usage)

    @property
    def guess(self) -> Tokens:
        return Tokens.guess(self._sent, self.progress.bytes_received)

    def begin(self) -> bytes:
        """The reply up to its first real content. Raises ``Failure``."""
        held = b""
        for piece in self._pieces:
            held += piece
            if self._begun:
                break
        return held

    def rest(self) -> Iterator[bytes]:
        """Raises ``Failure`` if the stream is cut or ends in an error."""
        return self._pieces

    def close(self) -> None:
        self._pieces.close()

    def _read(self) -> Generator[bytes, None, None]:
        headers = {**self._request.headers, **key_header(self._endpoint)}
        url = self._request.url
        try:
            with self._http.stream("POST", url, headers=headers, content=self._sent) as response:
                self.status = response.status_code
                self.headers = {
                    name: self._endpoint.scrub(value)
                    for name, value in response.headers.items()
                    if _RETURNED.fullmatch(name) and value.isascii()
                }
                if self.status != 200:
                    text = self._clean(response.read())
                    self.error_body = text.encode()
                    raise classify(self.status, text, response.headers)
                if "text/event-stream" in self.headers.get("content-type", ""):
                    yield from self._stream(response.iter_bytes())
                else:
                    yield self._whole(self._clean(response.read()))
        except httpx.HTTPError as error:
            if not self.finished:
                detail = self._endpoint.scrub(f"{type(error).__name__}: {error}")
                raise Failure(Cause.OUTAGE, detail) from None
        if not self.finished:
            raise cut_stream()

    def _whole(self, text: str) -> bytes:
        self.progress.bytes_received = len(text)
        if self._request.free:
            self.finished = True
        elif not self._note(text, text).finished:
            raise Failure(Cause.OUTAGE, f"the reply is not an answer: {text}")
        self._begun = True
        return text.encode()

    def _stream(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        # Only in whole events is the key found however the bytes were divided.
        for event in map(self._clean, split_events(chunks)):
            self.progress.note_event()
            if (data := data_of(event)) and data != DONE:
                reading = self._note(data, event)
                self._begun |= not reading.preamble
                if (
                    self._request.hide_usage
                    and reading.usage
                    and not json.loads(data).get("choices")
                ):
                    continue
            yield event.encode()

    def _note(self, data: str, source: str) -> Reading:
        try:
            document = json.loads(data)
        except (ValueError, RecursionError):
            document = None
        if not isinstance(document, dict):
            raise Failure(Cause.OUTAGE, f"the reply is not JSON: {data}")
        reading = self._request.dialect.read(document)
        self._usage |= {key: value for key, value in reading.usage.items() if value}
        if reading.error:
            self.error_body = source.encode()
            raise classify_error(reading.error)
        self.finished |= reading.finished
        self.cut_short = reading.cut_short or self.cut_short
        return reading

    def _clean(self, data: bytes) -> str:
        return self._endpoint.scrub(data.decode(errors="replace"))
