"""The list of skills that Claude Code and Codex put in their prompts."""

import re

_ENTRY = re.compile(r"^- ([^\s:]+(?::[^\s:]+)*)(?=: |:?$| \()", re.MULTILINE)
_CODEX_LIST = re.compile(
    r"^### Available skills\n(.*?)(?=^###|</skills_instructions>|\Z)", re.M | re.S
)


def entries_of(listing: str, names: object = None) -> dict[str, str]:
    """Each skill's text. With a list of ``names``, a list within a description starts no entry."""
    starts = [m for m in _ENTRY.finditer(listing) if not isinstance(names, list) or m[1] in names]
    ends = [*(each.start() for each in starts[1:]), len(listing)]
    return {
        each[1]: listing[each.start() : end].strip()
        for each, end in zip(starts, ends, strict=False)
    }


def codex_entries(message: str) -> dict[str, str]:
    found = _CODEX_LIST.search(message)
    return entries_of(found[1]) if found else {}
