"""What the rest of juror knows about a model."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, Protocol

from pydantic import BaseModel

from juror.errors import JurorError
from juror.outcomes import ErrorKind, Fault

#: A chat message or a tool, in OpenAI's Chat Completions form.
Message = Mapping[str, Any]


@dataclass(frozen=True)
class Usage:
    """What a call consumed. ``None`` means not known, which is not the same as nothing."""

    #: Includes the cached tokens.
    tokens_in: int | None = None
    tokens_out: int | None = None
    tokens_cached: int | None = None
    cost_usd: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        """The usage of both calls. A sum with an unknown part is unknown."""
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Usage(*(None if None in pair else sum(pair) for pair in pairs))


@dataclass(frozen=True)
class ToolRequest:
    id: str
    name: str
    #: JSON as the model wrote it, which may be invalid.
    arguments: str


@dataclass(frozen=True)
class Completion:
    text: str
    tool_requests: tuple[ToolRequest, ...]
    usage: Usage
    #: As in Chat Completions; any refusal is ``content_filter``.
    finish_reason: str | None
    #: The assistant's turn, ready to append to the conversation.
    message: Message
    #: Seconds lost to outages and rate limits before the request that was answered.
    waited: float = 0.0
    #: What the model thought before it answered, as far as the provider shows it.
    reasoning: str = ""
    #: The provider took no images, so the model was shown a note in place of each.
    images_dropped: bool = False


class ContextFull(JurorError):
    """The conversation no longer fits the model's window. Trying again cannot help."""


class BadRequest(Fault):
    """The provider rejected what the model itself wrote, or what its tool calls brought back.

    For an agent that is a flag. Other callers may treat it as any fault of the provider.
    """

    def __init__(self, detail: str, usage: Usage | None = None) -> None:
        super().__init__(ErrorKind.PROVIDER, detail)
        #: What it cost to find that out, if anything.
        self.usage = usage


class Overdue(TimeoutError):
    """The deadline passed before the answer was complete."""

    def __init__(self, silence: float) -> None:
        super().__init__()
        #: For how many seconds the provider had sent nothing.
        self.silence = silence


class ModelClient(Protocol):
    """One model. Safe to share between threads."""

    @property
    def name(self) -> str: ...

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[Message] = (),
        schema: type[BaseModel] | None = None,
        seed: int | None = None,
        deadline: float | None = None,
        cancelled: threading.Event | None = None,
    ) -> Completion:
        """Get one reply, waiting out passing faults for a bounded time.

        ``schema`` asks for JSON of that shape, which is cut out of any words around it. The
        caller still validates ``text``.
        ``deadline`` is a ``time.monotonic()`` value, which time lost to faults puts off.

        Raises ``ContextFull``, ``BadRequest``, ``Overdue`` at the deadline, or a ``Fault`` of kind
        ``PROVIDER``, ``CREDENTIALS``, ``BUDGET`` or, soon after ``cancelled`` is set,
        ``INTERRUPTED``.
        """
        ...
