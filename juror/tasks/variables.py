"""``${NAME}`` and ``${NAME:-default}`` in task settings and compose files."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_BRACED = rf"\$\{{(?P<name>{_NAME})(?:(?P<operator>:?[-+?])|(?=\}}))"
_IN_TASKS = re.compile(_BRACED)
_IN_COMPOSE = re.compile(rf"{_BRACED}|\$(?P<bare>{_NAME})|\$\$")
_BRACES = re.compile(r"\$\{|\}")


@dataclass(frozen=True)
class _Reference:
    name: str
    operator: str = ""
    word: str = ""


def expand(text: str, variables: Mapping[str, str], *, compose: bool = False) -> str:
    """Fill in variables. One with no value and no default is empty; ``wanted`` finds those.

    ``compose`` selects Compose's rules: ``$NAME`` counts too, and ``$$`` is a dollar sign.
    """
    return "".join(
        part if isinstance(part, str) else _value(part, variables, compose)
        for part in _split(text, compose)
    )


def wanted(text: str, *, compose: bool = False) -> dict[str, bool]:
    """The variables that a text asks for, and for each whether it can do without."""
    found: dict[str, bool] = {}
    for part in _split(text, compose):
        if isinstance(part, _Reference):
            optional = part.operator.endswith(("-", "+"))
            for name, spare in [(part.name, optional), *wanted(part.word, compose=compose).items()]:
                found[name] = found.get(name, True) and spare
    return found


def _value(reference: _Reference, variables: Mapping[str, str], compose: bool) -> str:
    value = variables.get(reference.name)
    present = bool(value) if reference.operator.startswith(":") else value is not None
    if reference.operator.endswith("+"):
        return expand(reference.word, variables, compose=compose) if present else ""
    if present:
        return value or ""
    return expand(reference.word, variables, compose=compose) if "-" in reference.operator else ""


def _split(text: str, compose: bool) -> Iterator[str | _Reference]:
    pattern = _IN_COMPOSE if compose else _IN_TASKS
    at = 0
    while match := pattern.search(text, at):
        end = _closing_brace(text, match.end()) if match["name"] else match.end()
        if end is None:
            break
        yield text[at : match.start()]
        if match["name"]:
            yield _Reference(match["name"], match["operator"] or "", text[match.end() : end - 1])
        else:
            yield _Reference(match["bare"]) if match["bare"] else "$"
        at = end
    yield text[at:]


def _closing_brace(text: str, start: int) -> int | None:
    depth = 1
    for brace in _BRACES.finditer(text, start):
        depth += -1 if brace[0] == "}" else 1
        if depth == 0:
            return brace.end()
    return None
