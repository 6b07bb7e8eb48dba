"""Ask a model for JSON, and keep each reply under the content of its request."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from juror.errors import explain
from juror.files import write_atomically
from juror.models.base import Message, ModelClient

_Shape = TypeVar("_Shape", bound=BaseModel)


class UnusableReply(Exception):
    """The model answered, but not in the shape that was asked for."""


@dataclass(frozen=True)
class CachedModel:
    client: ModelClient
    cache_dir: Path
    #: Ask again, and replace what is kept.
    refresh: bool = False

    def reply(
        self,
        messages: Sequence[Message],
        shape: type[BaseModel],
        validate: Callable[[str], object] | None = None,
    ) -> str:
        """The model's reply. It is kept only if it is usable, so that a bad one is asked again.

        ``validate`` raises ``UnusableReply`` if it is not; the default is to parse it as ``shape``.
        """
        validate = validate or (lambda text: parse_reply(text, shape))
        request = json.dumps(
            [self.client.name, messages, shape.model_json_schema()], sort_keys=True
        )
        path = self.cache_dir / "rewrites" / f"{hashlib.sha256(request.encode()).hexdigest()}.txt"
        if path.is_file() and not self.refresh:
            with suppress(UnusableReply):
                validate(text := path.read_bytes().decode(errors="replace"))
                return text
        path.unlink(missing_ok=True)
        text = self.client.complete(messages, schema=shape).text.encode(errors="replace").decode()
        with suppress(UnusableReply):
            validate(text)
            write_atomically(path, text)
        return text


def parse_reply(text: str, shape: type[_Shape]) -> _Shape:
    """Read a reply's JSON, which models like to wrap in a fence or a sentence."""
    try:
        return shape.model_validate_json(text[max(text.find("{"), 0) : text.rfind("}") + 1])
    except ValidationError as error:
        raise UnusableReply(f"not the JSON that was asked for ({explain(error)})") from error
