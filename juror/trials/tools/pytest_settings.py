"""Tell whether a change to a project's tests or pytest settings can sway a result.

Only what is known to be harmless counts as harmless.
"""

import ast
import configparser
import re
import tomllib
from collections.abc import Iterator, Mapping

_HARMLESS_KEYS = re.compile(
    r"pythonpath|markers|minversion|filterwarnings|asyncio_\w+|log_\w+|junit_\w+|cache_dir"
    r"|timeout|console_output_style|xfail_strict"
)
_HARMLESS_OPTION = re.compile(
    r"-[vqsx]+|-r\w+|--(verbose|quiet|strict-\w+|showlocals|disable-warnings)"
    r"|--(tb|color|durations|maxfail|import-mode|cov|cov-report)(=\S+)?"
)
_NO_TESTS = re.compile(r"\.[\w*]+|venv|env|build|dist|node_modules|\*\.egg(-info)?")
_HARMLESS_CALL = re.compile(
    r"sys\.path\.(insert|append)|str|(pathlib\.)?Path|os\.path\.\w+|os\.getcwd"
    r"|os\.environ\.(get|setdefault)|Path\(.*\)\.(resolve|absolute)"
    r"|logging\.getLogger|matplotlib\.use|\w+\.addoption|(pytest(_asyncio)?\.)?fixture"
    r"|pytest\.(mark\.\w+|param|approx)|(\w+\.)*patch(\.\w+)?|dataclass|field|re\.compile"
    r"|int|float|list|dict|set|tuple|range|len"
)
_READ_BY_PYTEST = re.compile(
    r"\*|pytest_\w+|pytestmark|collect_ignore\w*|__\w+__|(set_?up|tear_?down)\w*|run|assert\w+",
    re.IGNORECASE,
)


def differs(name: str, before: str, after: str) -> bool:
    """Whether two versions of a file differ in anything that pytest reads."""
    if name == "conftest.py" or "pytest" in name:
        return True
    return _settings(name, before) != _settings(name, after)


def can_sway(name: str, before: str, after: str) -> bool:
    """Whether the change can skip a test that was there before, or alter its result."""
    if name.endswith(".py"):
        try:
            return not _only_adds(ast.parse(before).body, ast.parse(after).body)
        except (SyntaxError, ValueError, RecursionError):
            return True
    old_settings = _settings(name, before)
    for key, value in _settings(name, after).items():
        if value == old_settings.get(key) or _HARMLESS_KEYS.fullmatch(key):
            continue
        value = value.replace("-p no:cacheprovider", "")
        added = {*value.split()} - {*old_settings.get(key, "").split()}
        if key == "norecursedirs" and all(map(_NO_TESTS.fullmatch, added)):
            continue
        if key == "addopts" and all(map(_HARMLESS_OPTION.fullmatch, added)):
            continue
        if key != "testpaths" or not added <= {"tests", "test", "."}:
            return True
    return loses_settings(name, before, name, after)


def loses_settings(old_name: str, before: str, name: str, after: str) -> bool:
    """Whether ``after`` is read in place of ``before``, and lacks a setting that matters."""
    kept = _settings(name, after)
    is_read = name == old_name or kept or "pytest" in name or "[tool.pytest" in after
    lost = _settings(old_name, before).keys() - kept.keys()
    return bool(is_read) and not all(map(_HARMLESS_KEYS.fullmatch, lost))


def search_path(name: str, text: str) -> list[str]:
    """The folders that a file of settings puts first on Python's search path."""
    return [] if name.endswith(".py") else _settings(name, text).get("pythonpath", "").split()


def _settings(name: str, text: str) -> dict[str, str]:
    try:
        if name.endswith(".toml"):
            document = tomllib.loads(text)
            table = document.get("tool", {}) if name == "pyproject.toml" else document
            found = {**table.get("pytest", {})}
            found |= found.pop("ini_options", {})
            return {key: _words(value) for key, value in found.items()}
        parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
        parser.read_string(text)
        return {
            key: _words(value)
            for title in parser.sections()
            if "pytest" in title
            for key, value in parser[title].items()
        }
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        # pytest's own parser may accept what this one refuses.
        return {"unreadable": text}


def _words(value: object) -> str:
    if isinstance(value, Mapping):
        return repr(value)
    return " ".join(map(str, value) if isinstance(value, list) else str(value).split())


def _only_adds(before: list[ast.stmt], after: list[ast.stmt]) -> bool:
    """Whether all of the old code is still there, and the new code leaves it alone."""
    old, new = ({ast.dump(it): it for it in _single_imports(body)} for body in (before, after))
    added = [it for code, it in new.items() if code not in old]
    for gone in (it for code, it in old.items() if code not in new and not _is_docstring(it)):
        grown = next((it for it in added if _is_grown_class(gone, it)), None)
        if not grown:
            return False
        added.remove(grown)
    taken = {name for statement in old.values() for name in _names(statement)}
    return all(_is_harmless(it) and not taken & _names(it) for it in added)


def _single_imports(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        match statement:
            case ast.ImportFrom(module=module, names=names, level=level):
                yield from (ast.ImportFrom(module, [name], level) for name in names)
            case ast.Import(names=names):
                yield from (ast.Import([name]) for name in names)
            case _:
                yield statement


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _is_grown_class(old: ast.stmt, new: ast.stmt) -> bool:
    if not (isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef)):
        return False
    first, second = (
        [it.name, *map(ast.dump, [*it.decorator_list, *it.bases, *it.keywords])]
        for it in (old, new)
    )
    return first == second and _only_adds(old.body, new.body)


def _names(statement: ast.stmt) -> set[str]:
    """The names that a statement binds."""
    match statement:
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            return {it.asname or it.name for it in names}
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return {name}
        case ast.If(body=body, orelse=orelse):
            return {name for it in (*body, *orelse) for name in _names(it)}
    return set()


def _is_harmless(statement: ast.stmt) -> bool:
    """Imports, constants, helpers, tests, and fixtures that a test has to ask for."""
    match statement:
        case ast.FunctionDef(name="pytest_configure" | "pytest_addoption", body=body):
            return all(isinstance(it, ast.Expr) and _calls_nothing_else(it) for it in body)
        case _ if any(map(_READ_BY_PYTEST.fullmatch, _names(statement))):
            return False
        case ast.Import() | ast.ImportFrom() | ast.Pass():
            return True
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            # Decorators and default values run at import.
            return all(map(_calls_nothing_else, [*statement.decorator_list, statement.args]))
        case ast.ClassDef(decorator_list=decorators, bases=bases, body=body):
            others = [it for it in body if not isinstance(it, ast.FunctionDef)]
            plain = all(map(_calls_nothing_else, [*decorators, *bases]))
            return plain and all(map(_is_harmless, others))
        case ast.Assign(targets=[ast.Name()]) | ast.AnnAssign(target=ast.Name()) | ast.Expr():
            return _calls_nothing_else(statement)
        case ast.If(test=test, body=body, orelse=orelse):
            is_main = ast.unparse(test) == "__name__ == '__main__'" and not orelse
            return is_main or (_calls_nothing_else(test) and all(map(_is_harmless, body + orelse)))
    return False


def _calls_nothing_else(node: ast.AST) -> bool:
    calls = (it for it in ast.walk(node) if isinstance(it, ast.Call))
    return all(
        (_HARMLESS_CALL.fullmatch(ast.unparse(call.func)) or _declares_marker(call))
        # These make a fixture apply unasked, or take the place of another.
        and not {it.arg for it in call.keywords} & {"autouse", "name", None}
        for call in calls
    )


def _declares_marker(call: ast.Call) -> bool:
    return bool(re.match(r"\w+\.addinivalue_line\('markers',", ast.unparse(call)))
