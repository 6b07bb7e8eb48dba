"""Build the shell scripts that juror runs in a sandbox, and read their answers."""

import os
import re
import shlex
from collections.abc import Iterable

_PATHS_PER_COMMAND = 1000
#: Defines ``$sha``, the command that hashes files. macOS has no sha256sum.
PICK_HASHER = "sha=sha256sum; command -v sha256sum >/dev/null || sha='shasum -a 256'\n"


def each(command: str, paths: Iterable[str], after: str = "") -> str:
    """Lines that run a command over any number of paths; none for no paths."""
    quoted = [shlex.quote(path) for path in paths]
    return "".join(
        f"{command} {' '.join(quoted[start : start + _PATHS_PER_COMMAND])} {after}\n"
        for start in range(0, len(quoted), _PATHS_PER_COMMAND)
    )


def section(name: str) -> str:
    """A line that starts a named part of the script's output."""
    return f"printf '\\n\\036%s\\n' {name}\n"


def sections(output: bytes) -> dict[str, list[str]]:
    parts = [part.split("\n") for part in os.fsdecode(output).split("\n\x1e")[1:]]
    return {name: list(filter(None, lines)) for name, *lines in parts}


def read_hashes(lines: Iterable[str]) -> dict[str, str]:
    """Paths and hashes from ``sha256sum``, which escapes odd names."""
    hashes = {}
    for line in lines:
        if match := re.fullmatch(r"(\\?)([0-9a-f]{64}) [ *](.+)", line):
            escaped, digest, path = match.groups()
            if escaped:
                path = re.sub(r"\\(.)", lambda m: {"n": "\n", "r": "\r"}.get(m[1], m[1]), path)
            hashes[path] = digest
    return hashes
