"""Follow Python code that an agent wrote: its imports, the files it opens, what it starts."""

import ast
import posixpath
import re
import shlex
import sys
import textwrap
import warnings
from collections.abc import Sequence

from juror.analysis.access.model import AccessKind
from juror.analysis.access.process import UNKNOWN, CommandState, Manner, Touch
from juror.analysis.access.python_values import Values, called
from juror.analysis.access.utilities import copy

#: Without a copy of the skills, these are not taken for helpers just because of where they
#: were imported.
_WELL_KNOWN = re.compile(
    "PIL|bs4|cv2|docx|fitz|geopandas|lxml|markitdown|matplotlib|networkx|numpy|openpyxl|pandas"
    "|pdfplumber|pip|pptx|pypdf|PyPDF2|pytest|rapidfuzz|reportlab|requests|scipy|seaborn|shapely"
    "|sklearn|statsmodels|sympy|torch|tqdm|xarray|yaml"
)
#: Calls that take a path and do not open it.
_HARMLESS = re.compile(
    r"print|(Pure)?Path|str|repr|len|join|exists|is_?(file|dir)|stat|get\w*|listdir|scandir|walk"
    r"|[ir]?glob|(dir|base)name|(abs|real|norm|rel)path|split\w*|expanduser|format|append|insert"
    r"|extend|add|chmod|access|makedirs|mkdir|write|(starts|ends)with|replace|info|debug|warning"
    r"|error|sorted|list|enumerate|to_\w+|save\w*"
)
_STARTERS = ("system", "popen", "run", "call", "check_call", "check_output", "Popen", "getoutput")


def run_python(process: CommandState, code: str, argv: Sequence[str]) -> None:
    """Follow ``code`` as ``python`` would run it with this ``sys.argv``."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(textwrap.dedent(code).replace(UNKNOWN, "_UNKNOWN_"))
    except (SyntaxError, ValueError, MemoryError):
        return
    _Interpreter(process, argv).block(tree.body)


def run_module(process: CommandState, module: str) -> bool:
    """``python -m``. Says whether the module is a skill's."""
    return _import(process, _search_path(process, process.cwd), module, AccessKind.EXECUTE)


def _search_path(process: CommandState, first: str) -> list[str]:
    return [
        first,
        *map(process.resolve, filter(None, process.env.get("PYTHONPATH", "").split(":"))),
    ]


def _import(process: CommandState, folders: Sequence[str], module: str, kind: AccessKind) -> bool:
    layout, relative = process.layout, module.replace(".", "/")
    endings = (".py", "/__main__.py" if kind is AccessKind.EXECUTE else "/__init__.py")
    paths = [posixpath.join(folder, relative) + end for folder in folders for end in endings]
    path = next((p for p in paths if layout.is_file(p) or p in process.notes.written), None)
    if path is None and layout.catalog is None and _may_be_helper(process, module):
        path = next((p for p in paths if UNKNOWN not in p and layout.resource(p)), None)
    if path is None or process.output.lacks_module(module):
        return False
    if code := process.notes.written.get(path):
        run_python(process.child(), code, [path])
    elif resource := layout.resource(path):
        process.note(Touch(resource, path, kind))
    return True


def _may_be_helper(process: CommandState, module: str) -> bool:
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names or _WELL_KNOWN.fullmatch(top):
        return False
    return "." not in module or process.layout.mentioned(module.rpartition(".")[2] + ".py")


class _Interpreter:
    def __init__(self, process: CommandState, argv: Sequence[str]) -> None:
        self._process = process
        script = None if argv[0] in ("-c", "-") else process.resolve(argv[0])
        self._path = _search_path(process, posixpath.dirname(script) if script else process.cwd)
        self._values = Values(process, argv)
        self._last_line = self._failed_at(script or ("<string>" if argv[0] == "-c" else "<stdin>"))

    def _failed_at(self, name: str) -> int:
        """The top-level line at which a traceback says that this code stopped."""
        frames = re.findall(r'last\):\n  File "(.*)", line (\d{1,9})', self._process.output.text)
        stopped = [int(line) for file, line in frames if file.endswith(posixpath.basename(name))]
        return max(stopped, default=sys.maxsize)

    def block(self, body: Sequence[ast.stmt]) -> None:
        stopped = False
        for statement in body:
            with self._process.branch(likely=statement.lineno <= self._last_line and not stopped):
                self._visit(statement)
            # A line may hold several statements, as in "import pandas; pandas.read_csv(...)".
            stopped |= statement.lineno == self._last_line and self._cannot_import(statement)

    def _cannot_import(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.Import(names=aliases):
                return any(self._process.output.lacks_module(alias.name) for alias in aliases)
            case ast.ImportFrom(module=str(module)):
                return self._process.output.lacks_module(module)
        return False

    def _visit(self, node: ast.AST) -> None:
        match node:
            case ast.Import():
                for alias in node.names:
                    self._load(alias.name)
            case ast.ImportFrom(module=str(module), level=0):
                self._load(module)
                for alias in node.names:
                    self._load(f"{module}.{alias.name}", surely_module=False)
            case ast.For() | ast.comprehension():
                self._visit(node.iter)
                self._values.bind(node.target, node.iter)
                self._each([*getattr(node, "body", ())])
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                self._each([*node.generators, *ast.iter_child_nodes(node)][: -len(node.generators)])
            case ast.ExceptHandler():
                with self._process.branch(likely=False):
                    self._each(node.body)
            case _:
                self._each(list(ast.iter_child_nodes(node)))
                self._effect(node)

    def _each(self, nodes: Sequence[ast.AST]) -> None:
        for node in nodes:
            self._visit(node)

    def _effect(self, node: ast.AST) -> None:
        match node:
            case ast.Call():
                self._call(node)
            case (
                ast.Assign(targets=[target, *_], value=value)
                | ast.AugAssign(target=target, value=value)
            ):
                if ast.unparse(target).startswith("sys.path"):
                    self._path += map(self._process.resolve, self._values.of(value))
                elif isinstance(node, ast.Assign):
                    self._values.bind(target, value)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._values.bind(target, value)

    def _load(self, module: str, *, surely_module: bool = True) -> None:
        layout, parts = self._process.layout, module.split(".")
        if not (surely_module or layout.catalog or layout.mentioned(f"{parts[-1]}.py")):
            return
        for count in range(1 if layout.catalog else len(parts), len(parts) + 1):
            _import(self._process, self._path, ".".join(parts[:count]), AccessKind.IMPORT)

    def _call(self, node: ast.Call) -> None:
        process, (owner, name) = self._process, called(node)
        given = [self._values.of(argument) for argument in node.args]
        first, last = (given[0], given[-1]) if given else ([], [])
        if (owner == "sys.path" and name in ("insert", "append", "extend")) or name == "addsitedir":
            self._path[:0] = map(process.resolve, last)
        elif name == "chdir" and first:
            process.cwd = process.resolve(first[0])
            self._path.append(process.cwd)
        elif name in ("import_module", "__import__", "run_module"):
            for module in first:
                self._load(module)
        elif name in _STARTERS and owner in ("", "os", "subprocess", "sp") and node.args:
            self._start(node)
        elif owner == "shutil" and len(given) > 1 and first and given[1]:
            for source in first:
                copy(process, source, given[1][0], how="mv" if name == "move" else "cp")
        else:
            self._file_call(node, name, given)

    def _file_call(self, node: ast.Call, name: str, given: list[list[str]]) -> None:
        named = {keyword.arg: self._values.of(keyword.value) for keyword in node.keywords}
        if isinstance(node.func, ast.Attribute) and re.match(
            r"open$|(read|write)_(text|bytes)", name
        ):
            given = [*filter(None, [self._values.of(node.func.value)]), *given]
        paths = given[0] if given else named.get("file", [])
        mode = given[1] if given[1:] else named.get("mode", [])
        if name.startswith("write_") or (name == "open" and set("".join(mode)) & set("wax+")):
            for path in paths:
                self._process.write(path, None, append=True)
        elif name in ("open", "read_text", "read_bytes", "run_path"):
            for path in paths:
                self._process.touch(
                    path,
                    AccessKind.EXECUTE if name == "run_path" else AccessKind.READ,
                    Manner.HANDED,
                )
        elif name in ("spec_from_file_location", "SourceFileLoader"):
            for path in mode:
                self._process.touch(path, AccessKind.IMPORT)
        elif not _HARMLESS.fullmatch(name):
            for path in (path for values in [*given, *named.values()] for path in values):
                self._process.offer(path)

    def _start(self, node: ast.Call) -> None:
        inner = self._process.child()
        inner.captured = True
        for keyword in node.keywords:
            if keyword.arg == "cwd":
                inner.cwd = inner.resolve([*self._values.of(keyword.value), UNKNOWN][0])
        for command in self._values.commands(node.args[0]):
            inner.notes.shell(
                inner.child(), command if isinstance(command, str) else shlex.join(command)
            )
