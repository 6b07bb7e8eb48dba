"""Expand shell words: quotes, variables, substitutions, braces and globs."""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from tree_sitter import Node

from juror.analysis.access.process import UNKNOWN, VALUE_LIMIT, CommandState

#: Separates the items of an array, or of ``$@``, in a variable's value.
ITEM = "\x1f"
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MOST_WORDS = 500


class _Piece(NamedTuple):
    text: str
    quoted: bool = False
    #: The value of a variable or a substitution.
    expanded: bool = False


def source(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def unescape(text: str) -> str:
    """Read the backslash escapes of ``$'...'``, ``printf`` and most languages' strings."""
    known = {"n": "\n", "t": "\t", "\n": ""}
    return re.sub(
        r"\\(u[0-9a-fA-F]{4}|.)",
        lambda m: chr(int(m[1][1:], 16)) if len(m[1]) > 1 else known.get(m[1], m[1]),
        text,
        flags=re.DOTALL,
    )


class Expander:
    def __init__(self, process: CommandState, substitute: Callable[[Node], str]) -> None:
        self._process = process
        self._substitute = substitute

    def text(self, node: Node | None) -> str:
        """One value, as on the right of an assignment."""
        if node is not None and node.type == "array":
            return ITEM.join(word for item in node.named_children for word in self.words(item))
        pieces = self._pieces(node) if node else ()
        return "".join(piece.text for piece in pieces).replace(ITEM, " ")[:VALUE_LIMIT]

    def words(self, node: Node) -> list[str]:
        """The arguments that one word of a command becomes."""
        words: list[str] = []
        for field in _fields(list(self._pieces(node))):
            bare = "".join(piece.text for piece in field if not piece.quoted)
            whole = "".join(piece.text for piece in field)[:VALUE_LIMIT]
            for word in _alternatives(whole) if "{" in bare else [whole]:
                matches = self._process.glob(word) if re.search(r"[*?\[]", bare) else []
                words += matches or [word]
        return words

    def _pieces(self, node: Node) -> Iterator[_Piece]:
        text = source(node)
        match node.type:
            case "concatenation" | "command_name" | "translated_string":
                for child in node.children:
                    yield from self._pieces(child)
            case "raw_string":
                yield _Piece(text[1:-1], quoted=True)
            case "ansi_c_string":
                yield _Piece(unescape(text[2:-1]), quoted=True)
            case "string":
                yield _Piece(self._interpolated(node), quoted=True)
            case "simple_expansion" | "expansion":
                yield _Piece(self._variable(node), expanded=True)
            case "command_substitution" | "process_substitution":
                yield _Piece(self._substitute(node), expanded=True)
            case "arithmetic_expansion":
                yield _Piece(UNKNOWN)
            case _:
                yield _Piece(re.sub(r"\\(.)", r"\1", self._process.expand_home(text)))

    def _interpolated(self, node: Node) -> str:
        """Text between double quotes. The parser leaves some of it out of the node's children."""
        data, start, parts = node.text or b"", node.start_byte + 1, []

        def literal(stop: int) -> str:
            raw = data[start - node.start_byte : stop - node.start_byte].decode(errors="replace")
            return re.sub(r'\\([$`"\\])|\\\n', r"\1", raw)

        for child in node.named_children:
            if child.type != "string_content":
                indent = re.match(r"\s*", source(child))
                parts += [literal(child.start_byte), indent[0] if indent else ""]
                parts += [piece.text for piece in self._pieces(child)]
                start = child.end_byte
        return "".join([*parts, literal(node.end_byte - 1)])

    def _variable(self, node: Node) -> str:
        parsed = re.fullmatch(r"\s*\$\{?(\w+|[@*])(?:\[(.*?)\])?(.*?)\}?", source(node), re.DOTALL)
        if parsed is None:
            return UNKNOWN
        name, index, operation = parsed.groups()
        value = self._process.env.get("@" if name == "*" else name)
        if name == "PWD":
            value = self._process.cwd
        if value is not None and index and index.isdecimal():
            value = dict(enumerate(value.split(ITEM))).get(int(index[:9]), "")
        if default := re.match(r":?[-=]", operation):
            return value or self._plain(operation[default.end() :])
        if value is None:
            return UNKNOWN
        return _trimmed(value, operation) if operation else value

    def _plain(self, text: str) -> str:
        text = self._process.expand_home(text.strip("\"'"))
        return re.sub(r"\$\{?(\w+)\}?", lambda m: self._process.env.get(m[1], UNKNOWN), text)


def _fields(pieces: list[_Piece]) -> list[list[_Piece]]:
    """Split a word where an unquoted value has white space, and between an array's items."""
    fields: list[list[_Piece]] = [[]]
    for piece in pieces:
        first, *rest = re.split(r"\s+" if piece.expanded else ITEM, piece.text)
        fields[-1].append(piece._replace(text=first))
        fields += [[piece._replace(text=text)] for text in rest]
    return [field for field in fields if any(piece.text or piece.quoted for piece in field)]


def _alternatives(word: str) -> list[str]:
    done, pending = list[str](), [word]
    while pending and len(done) < _MOST_WORDS:
        word = pending.pop()
        if braces := _BRACES.search(word):
            head, tail = word[: braces.start()], word[braces.end() :]
            pending += [head + option + tail for option in reversed(braces[1].split(","))]
        else:
            done.append(word)
    return done


def _trimmed(value: str, operation: str) -> str:
    """``${name#pattern}``, ``${name%pattern}``, their greedy forms and ``${name/old/new}``."""
    if swap := re.fullmatch(r"(//?)([^/]+)/?(.*)", operation):
        return value.replace(swap[2], swap[3], -1 if swap[1] == "//" else 1)
    trim = re.fullmatch(r"(##?|%%?)(.*)", operation)
    if trim is None or len(value) > 4096:
        return UNKNOWN
    cuts = range(len(value) + 1)
    if trim[1][0] == "#":
        rests = [value[cut:] for cut in cuts if fnmatchcase(value[:cut], trim[2])]
    else:
        rests = [value[:cut] for cut in cuts if fnmatchcase(value[cut:], trim[2])]
    return (min if len(trim[1]) == 2 else max)(rests, key=len, default=value)
