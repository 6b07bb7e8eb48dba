"""Ask a model for JSON: validate the reply, ask again if it is refused, and keep a good one."""

import hashlib
import json
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from juror.errors import explain
from juror.files import write_atomically
from juror.models.base import Message, ModelClient, Usage

_Shape = TypeVar("_Shape", bound=BaseModel)
_Value = TypeVar("_Value")


class UnusableReply(Exception):
    """Why a reply is refused. The model is shown the message when it is asked again."""


@dataclass(frozen=True)
class Request:
    model: str
    messages: Sequence[Message]
    shape: type[BaseModel]

    @property
    def digest(self) -> str:
        parts = [self.model, self.messages, self.shape.model_json_schema()]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class ReplyCache(Protocol):
    def replies(self, request: Request) -> Sequence[str]:
        """Earlier replies to this request, oldest first."""
        ...

    def record(self, request: Request, reply: str, problem: str | None, usage: Usage) -> None:
        """Called for each new reply. ``problem`` says why it was refused, if it was."""
        ...


@dataclass(frozen=True)
class FileCache:
    """Keeps the accepted reply to each request in a file, and never a refused one."""

    cache_dir: Path
    #: Ask again, and replace what is kept.
    refresh: bool = False

    def replies(self, request: Request) -> Sequence[str]:
        path = self._path(request)
        return [path.read_bytes().decode()] if path.is_file() and not self.refresh else []

    def record(self, request: Request, reply: str, problem: str | None, usage: Usage) -> None:
        if problem is None:
            write_atomically(self._path(request), reply)
        else:
            self._path(request).unlink(missing_ok=True)

    def _path(self, request: Request) -> Path:
        return self.cache_dir / "rewrites" / f"{request.digest}.txt"


def ask(
    client: ModelClient,
    messages: Sequence[Message],
    shape: type[BaseModel],
    read: Callable[[str], _Value],
    *,
    tries: int = 1,
    cache: ReplyCache | None = None,
    seeded: bool = False,
    echo_length: int | None = None,
    deadline: float | None = None,
    cancelled: threading.Event | None = None,
) -> _Value:
    """What ``read`` makes of the first reply that it accepts, cached or new.

    ``read`` refuses a reply by raising ``UnusableReply``. The model is then shown its last reply
    and the reason, up to ``tries`` calls in all, after which the last refusal is raised.
    ``seeded`` gives each call the number of replies so far as its seed. ``echo_length`` limits
    how many characters of a refused reply the model is shown.
    """
    request = Request(client.name, messages, shape)
    earlier = cache.replies(request) if cache else []
    for reply in earlier:
        with suppress(UnusableReply):
            return read(reply)

    feedback: list[Message] = []
    refusal = UnusableReply("the model was not asked")
    for number in range(len(earlier), len(earlier) + tries):
        completion = client.complete(
            [*messages, *feedback],
            schema=shape,
            seed=number if seeded else None,
            deadline=deadline,
            cancelled=cancelled,
        )
        reply = completion.text.encode(errors="replace").decode()  # JSON can hold half an emoji.
        try:
            value = read(reply)
        except UnusableReply as error:
            refusal = error
        else:
            if cache:
                cache.record(request, reply, None, completion.usage)
            return value
        if cache:
            cache.record(request, reply, str(refusal), completion.usage)
        feedback = [
            {"role": "assistant", "content": reply[:echo_length] or "(nothing)"},
            {"role": "user", "content": f"Refused: {refusal}\nAnswer again, with that mended."},
        ]
    raise refusal


def parse(reply: str, shape: type[_Shape]) -> _Shape:
    """A reply as ``shape``. The client has already cut the JSON out of any words around it."""
    try:
        return shape.model_validate_json(reply)
    except ValidationError as error:
        raise UnusableReply(f"not the JSON that was asked for ({explain(error)})") from error


@dataclass(frozen=True)
class CachedModel:
    """A model whose accepted replies are kept in files."""

    client: ModelClient
    cache: FileCache

    def ask(
        self,
        messages: Sequence[Message],
        shape: type[BaseModel],
        read: Callable[[str], _Value],
        tries: int = 1,
    ) -> _Value:
        return ask(self.client, messages, shape, read, tries=tries, cache=self.cache)
