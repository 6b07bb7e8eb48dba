"""Code in a language that juror does not parse: only its string literals are looked at."""

import posixpath
import re
from collections.abc import Iterator

from juror.analysis.access.model import AccessKind
from juror.analysis.access.process import UNKNOWN, CommandState
from juror.analysis.access.words import unescape

_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`"""
_TOKEN = re.compile(rf"//[^\n]*|^[ \t]*#[^\n]*|{_STRING}|[\w$.]+|\S", re.DOTALL | re.MULTILINE)
_LONGEST_ARRAY = 500
_LOADERS = ("require", "import", "from", "source", "load", "require_relative", "include")


def run_foreign(process: CommandState, code: str, folder: str) -> None:
    """Note the skill files that a script loads or names. ``folder`` holds the script."""
    tokens = _tokens(code)
    for at, token in enumerate(tokens):
        if not _is_string(token):
            continue
        text, before = unescape(token[1:-1]), tokens[max(at - 2, 0) : at]
        if any(word in _LOADERS for word in before):
            stem = posixpath.join(folder, text)
            paths = [stem, f"{stem}.js", f"{stem}/index.js", f"{stem}.rb"]
            known = (path for path in paths if process.layout.is_file(process.resolve(path)))
            if "/" in text or "." in text:
                process.touch(next(known, stem), AccessKind.IMPORT)
        elif any(re.search(r"exec|system|spawn", word) for word in before):
            process.notes.shell(process.child(), text)
        elif not any(re.search(r"log|print|puts|exists|stat", word) for word in before):
            process.offer(text)


def wrapped_commands(code: str) -> Iterator[tuple[str, str | None]]:
    """The command and working directory of each ``tools.exec_command({...})`` in JavaScript."""
    tokens, names = _tokens(code), dict[str, list[str]]()
    for at, token in enumerate(tokens):
        following = tokens[at + 1 : at + 2]
        if following in (["="], ["of"]) and tokens[at + 2 : at + 3] not in ([">"], ["="]):
            names[token] = _values(tokens, at + 2, names)
        elif token == "[":
            names[""] = _values(tokens, at, names)  # What a ".map" right after it goes over.
        elif token.endswith(".map") and (items := names.get(token.removesuffix(".map"))):
            parameters = (word for word in tokens[at + 2 : at + 5] if word not in ("(", "async"))
            names[next(parameters, "")] = items
        elif token.endswith(("exec_command", "shell_command")) and following == ["("]:
            fields = _fields(tokens, at + 3, names)
            for command in fields.get("cmd") or fields.get("command") or ():
                yield command, next(iter(fields.get("workdir", ())), None)


def _tokens(code: str) -> list[str]:
    return [token for token in _TOKEN.findall(code) if not token.lstrip().startswith(("//", "#"))]


def _is_string(token: str) -> bool:
    return len(token) > 1 and token[0] in "\"'`"


def _fields(tokens: list[str], start: int, names: dict[str, list[str]]) -> dict[str, list[str]]:
    fields = {}
    for at in range(start, len(tokens) - 1):
        if tokens[at] == "}":
            break
        if tokens[at - 1] in "{,":
            shorthand = tokens[at + 1] != ":"
            fields[tokens[at].strip("\"'")] = _values(tokens, at if shorthand else at + 2, names)
    return fields


def _values(tokens: list[str], at: int, names: dict[str, list[str]]) -> list[str]:
    """What a sum of strings and names, or an array of such sums, may stand for."""
    if tokens[at : at + 1] == ["["]:
        ahead = tokens[at : at + _LONGEST_ARRAY]
        end = at + ahead.index("]") if "]" in ahead else at
        starts = [item for item in range(at + 1, end) if tokens[item - 1] in "[,"]
        return [v for item in starts if tokens[item] != "[" for v in _values(tokens, item, names)]
    values = [""]
    while at < len(tokens):
        token = tokens[at]
        for part in _parts(token, names) if _is_string(token) else [names.get(token) or [UNKNOWN]]:
            values = [(value + option)[:50_000] for value in values for option in part][:100]
        if tokens[at + 1 : at + 2] != ["+"]:
            break
        at += 2
    return values


def _parts(string: str, names: dict[str, list[str]]) -> list[list[str]]:
    if string[0] != "`":
        return [[unescape(string[1:-1])]]
    pieces = re.split(r"(?<!\\)\$\{([^}]*)\}", string[1:-1])
    return [
        names.get(piece.strip()) or [UNKNOWN] if at % 2 else [unescape(piece)]
        for at, piece in enumerate(pieces)
    ]
