"""Find out whether a provider rejected a conversation for what the agent had put in it.

If so, the trial is flagged and verified, and gets no second try. If not, it is an error, and
must not count as the agent's failure. The functions here take a conversation in any protocol.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from juror.models.failures import Cause, Failure

_PLACEHOLDER = "ok"
_TEXT_KEYS = ("text", "content", "output", "input")
_OBJECT_KEYS = ("input", "args", "response")
#: Each protocol's kind of image part, and its kind of text part.
_IMAGE_TYPES = {"image": "text", "image_url": "text", "input_image": "input_text"}


def is_agents_doing(
    failure: Failure, history: Sequence[Any], accepted: Callable[[list[Any]], bool]
) -> bool:
    """``accepted`` sends the request with another conversation, and says if it was answered.

    Where the error's words do not settle it, a control request does: the same turns, with all
    that the agent wrote or was shown replaced by placeholders. A fault of the account, the
    server or the request's format gets the control rejected too.
    """
    if failure.cause is Cause.BAD_OUTPUT:
        return True
    start = next((at for at, item in enumerate(history) if _is_models_turn(item)), None)
    if start is None or failure.cause not in (Cause.BAD_CONTENT, Cause.REJECTED):
        return False
    if failure.cause is Cause.BAD_CONTENT:
        return True
    # A rejection that does not repeat was a passing fault.
    if accepted(list(history)):
        return False
    return accepted([*history[:start], *map(_blanked, history[start:])])


def _is_models_turn(item: object) -> bool:
    return isinstance(item, Mapping) and (
        item.get("role") in ("assistant", "model") or str(item.get("type")).endswith("_call")
    )


def _blanked(value: Any, key: str = "") -> Any:
    if isinstance(value, list):
        return [_blanked(item) for item in value]
    if isinstance(value, str):
        return "{}" if key == "arguments" else _PLACEHOLDER if key in _TEXT_KEYS else value
    if not isinstance(value, Mapping):
        return value
    kind = str(value.get("type"))
    if kind in _IMAGE_TYPES:
        return {"type": _IMAGE_TYPES[kind], "text": _PLACEHOLDER}
    if kind.startswith("reasoning"):
        return value  # It may be signed.
    return {} if key in _OBJECT_KEYS else {k: _blanked(v, k) for k, v in value.items()}
