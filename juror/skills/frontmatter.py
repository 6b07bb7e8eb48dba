"""The YAML block at the top of ``SKILL.md``, read as leniently as agents read it."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from juror.skills.limits import YAML_CHARACTERS

# The closing rule must start its line: a description may contain "---", even on a line of its own.
_BLOCK = re.compile(r"\s*?^---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S | re.M)
_KEY = re.compile(r"([A-Za-z_][\w -]*?)[ \t]*:(?:[ \t]+(.*))?")
_MAX_BRACKETS = 200
# The base loader builds only strings, lists and mappings, so dates and "no" stay as written.
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass(frozen=True)
class Frontmatter:
    #: As written, with both rules; empty if the file has none.
    text: str = ""
    #: Keys in lower case; values are strings, or lists and mappings of strings.
    fields: dict[str, Any] = field(default_factory=dict)
    valid: bool = True

    def get(self, key: str) -> str:
        """A field as text; empty if it is missing."""
        value = self.fields.get(key, "")
        if isinstance(value, list):
            value = ", ".join(item for item in value if isinstance(item, str))
        return value.strip() if isinstance(value, str) else ""


def split_frontmatter(text: str) -> tuple[Frontmatter, str]:
    """Cut a file into its frontmatter and its body."""
    match = _BLOCK.match(text)
    if not match:
        return Frontmatter(), text
    inner = match[1]
    parsed = _as_yaml(inner)
    fields = _by_line(inner) if parsed is None else parsed
    if not fields and inner.strip():
        return Frontmatter(), text  # Two horizontal rules with prose between them.
    lowered = {key.lower(): value for key, value in fields.items()}
    return Frontmatter(match[0], lowered, parsed is not None), text[match.end() :]


def _as_yaml(text: str) -> dict[str, Any] | None:
    # libyaml recurses on the C stack, so deep nesting must not reach it.
    nesting = text.count("[") + text.count("{") + 10 * text.count("- - - ")
    if len(text) > YAML_CHARACTERS or nesting > _MAX_BRACKETS:
        return None
    try:
        value = yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError):
        return None
    return value if isinstance(value, dict) else None if value else {}


def _by_line(text: str) -> dict[str, Any]:
    """Read ``key: value`` lines and their indented continuations."""
    parts: dict[str, list[str]] = {}
    current: list[str] = []
    for line in text.split("\n"):
        if match := _KEY.fullmatch(line):
            value = (match[2] or "").strip()
            current = parts[match[1]] = [] if re.fullmatch(r"[|>][+-]?", value) else [value]
        else:
            current.append(line.strip())
    return {key: _unquote(" ".join(filter(None, lines))) for key, lines in parts.items()}


def _unquote(value: str) -> str:
    quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
    return value[1:-1] if quoted else value
