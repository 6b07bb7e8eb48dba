"""Work out which strings and paths a Python expression may stand for."""

import ast
import posixpath
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice, product

from juror.analysis.access.process import UNKNOWN, CommandState

_MOST_VALUES = 200
_LONGEST = 4096
_UNCHANGED = ("str", "fspath", "sorted", "list", "tuple", "set", "reversed", "as_posix", "strip")


def called(node: ast.Call) -> tuple[str, str]:
    """``("os.path", "join")`` for ``os.path.join(...)``."""
    if isinstance(node.func, ast.Attribute):
        return _dotted(node.func.value), node.func.attr
    return "", _dotted(node.func)


def _dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else "?"


class Values:
    """A list and a loop's variable both stand for all their items. Nothing known is no value."""

    def __init__(self, process: CommandState, argv: Sequence[str]) -> None:
        self._process = process
        self._argv = argv
        self._names = {"__file__": [argv[0]], "sys.executable": ["python"]}
        self._lists: dict[str, list[list[str]]] = {}

    def bind(self, target: ast.expr, value: ast.expr) -> None:
        name = _dotted(target)
        if isinstance(value, ast.List | ast.Tuple):
            self._lists[name] = self._rows(value.elts)
        self._names[name] = self.of(value)

    def commands(self, node: ast.expr) -> Sequence[str | list[str]]:
        """The command lines that the first argument of ``subprocess.run`` may stand for."""
        while isinstance(node, ast.BinOp) and isinstance(node.left, ast.List | ast.BinOp):
            node = node.left
        if isinstance(node, ast.List | ast.Tuple):
            return self._rows(node.elts)
        return self._lists.get(_dotted(node)) or self.of(node)

    def of(self, node: ast.expr) -> list[str]:
        match node:
            case ast.Constant(value=str(text)):
                return [text.replace("_UNKNOWN_", UNKNOWN)]
            case ast.Attribute(value=inner, attr="parent"):
                return [posixpath.dirname(path) for path in self.of(inner)]
            case ast.Name() | ast.Attribute():
                return self._names.get(_dotted(node), [])
            case ast.FormattedValue(value=inner) | ast.Starred(value=inner):
                return self.of(inner)
            case ast.JoinedStr(values=parts):
                return self._combined(parts, "".join)
            case ast.BinOp(left=left, op=ast.Add() | ast.Div() as operator, right=right):
                return self._combined(
                    [left, right], _path if isinstance(operator, ast.Div) else "".join
                )
            case ast.BinOp(left=form, op=ast.Mod(), right=right):
                values = right.elts if isinstance(right, ast.Tuple) else [right]
                return self._combined([form, *values], partial(_filled, "%s"))
            case ast.Call(func=ast.Attribute(value=form, attr="format"), keywords=[]):
                return self._combined([form, *node.args], partial(_filled, "{}"))
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                return [value for item in items for value in self.of(item)][:_MOST_VALUES]
            case ast.Subscript():
                return self._item(_dotted(node.value), node.slice)
            case ast.Call():
                return self._result(node)[:_MOST_VALUES]
        return []

    def _item(self, owner: str, key: ast.expr) -> list[str]:
        if owner == "sys.argv" and isinstance(key, ast.Constant) and isinstance(key.value, int):
            return list(self._argv[key.value : key.value + 1])
        return self._variables(key) if owner == "os.environ" else []

    def _variables(self, key: ast.expr) -> list[str]:
        return [self._process.env[name] for name in self.of(key) if name in self._process.env]

    def _result(self, node: ast.Call) -> list[str]:
        process, (owner, name) = self._process, called(node)
        receiver = self.of(node.func.value) if isinstance(node.func, ast.Attribute) else []
        if name in ("Path", "PurePath") or (name == "join" and owner.endswith("path")):
            return self._combined(node.args, _path)
        if name in ("home", "cwd", "getcwd"):
            return [process.expand_home("~") if name == "home" else process.cwd]
        if node.args and (name == "getenv" or owner == "os.environ"):
            return self._variables(node.args[0]) or self.of(node.args[-1])[: len(node.args) - 1]
        given = self.of(node.args[0]) if node.args else []
        if name == "joinpath":
            return [_path([base, *row]) for base in receiver for row in self._rows(node.args)]
        if name in ("glob", "iglob", "rglob", "iterdir", "listdir"):
            return self._listing(name, receiver, given)
        changes: dict[str, Callable[[str], str]] = {
            **dict.fromkeys(_UNCHANGED, str),
            **dict.fromkeys(("abspath", "realpath", "resolve", "absolute"), process.resolve),
            "expanduser": process.expand_home,
            "dirname": posixpath.dirname,
        }
        return list(map(changes[name], receiver or given)) if name in changes else []

    def _listing(self, name: str, receiver: list[str], given: list[str]) -> list[str]:
        if name == "listdir":
            return [posixpath.basename(p) for top in given for p in self._process.glob(f"{top}/*")]
        patterns = [f"**/{pattern}" for pattern in given] if name == "rglob" else given or ["*"]
        return [
            path
            for base, pattern in islice(product(receiver or [""], patterns), _MOST_VALUES)
            for path in self._process.glob(posixpath.join(base, pattern), recursive=True)
        ]

    def _rows(self, parts: Sequence[ast.expr]) -> list[list[str]]:
        options = [self.of(part) or [UNKNOWN] for part in parts]
        return [list(row) for row in islice(product(*options), _MOST_VALUES)]

    def _combined(self, parts: Sequence[ast.expr], join: Callable[[list[str]], str]) -> list[str]:
        return [join(row)[:_LONGEST] for row in self._rows(parts)]


def _path(parts: list[str]) -> str:
    return posixpath.join("", *parts)


def _filled(mark: str, parts: list[str]) -> str:
    """A format string, with the values that follow it in place of its marks."""
    pieces, values = parts[0].split(mark), [*parts[1:], ""]
    if len(pieces) != len(values):
        return UNKNOWN
    return "".join(piece + value for piece, value in zip(pieces, values, strict=True))
