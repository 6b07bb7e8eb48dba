"""Read from a verifier's scripts which programs and modules it uses.

The scripts are only searched for words, never parsed, because they hold one language inside
another. A word too many does little harm: it matters only if the image has a tool of that name
and the agent changes it.
"""

import posixpath
import re
from collections.abc import Iterable, Mapping

from pydantic import BaseModel

from juror.files import list_files
from juror.tasks.model import Task

_LARGEST_SCRIPT = 2**20
_COMMENT = re.compile(r"^\s*#(?!!).*", re.MULTILINE)
_WORD = re.compile(r"(?<![\w./$-])[A-Za-z][\w.+-]*")
_FIRST_WORD_OF_STRING = re.compile(r"""["']([A-Za-z][\w.+-]*)["' ]""")
_PATH = r"""["']?((?:~|\$HOME|\$\{HOME\})?/[\w./+-]*)"""
_RUN_BY_PATH = re.compile(
    r"(?:^|[;&|(!]|\b(?:if|then|else|do|exec|source|(?:ba)?sh|python[\d.]*|node)\s|(?<!\S)\.\s)"
    rf"\s*{_PATH}",
    re.MULTILINE,
)
_IMPORT = re.compile(
    r"(?<![\w.])from +(\w+)[\w.]* +import\b|(?<![\w.])import +([\w.]+(?: *, *[\w.]+)*)"
    r"""|(?:importorskip|import_module)\(["'](\w+)|\bpython[\d.]* +(?:-\w+ +)*-m *(\w+)"""
)
_INSTALL = re.compile(
    r"\b(uv +pip|uv|pip[\d.]*|apt-get|apt)\b[^;&|\n]*? (?:install|add) ([^;&|\n]*)"
)
_UV_WITH = re.compile(r"""(?:--with[ =]|-w )\s*["']?([A-Za-z][\w-]*)""")
_PACKAGE = re.compile(r"""(?<!\S)["']?([A-Za-z][\w-]*)(?=[\s"'=<>~\[]|$)""")
_RUNS_PYTEST = re.compile(r"""(?<![\w./-])(?:\S*/bin/)?py\.?test(?![\w.=<>/-])[^;&|\n]*""")


class Needs(BaseModel, frozen=True):
    """Each tuple is sorted. A path may begin with ``~``."""

    #: Words that may be commands.
    commands: tuple[str, ...]
    #: Files that are run or sourced by their path.
    programs: tuple[str, ...]
    #: Folders that the verifier puts on its ``PATH``.
    command_folders: tuple[str, ...]
    #: Top-level Python modules.
    imports: tuple[str, ...]
    #: Folders that the verifier enters.
    entered: tuple[str, ...]
    #: Folders that it adds to Python's search path.
    import_folders: tuple[str, ...]
    #: Whether Python also searches the current folder, as under ``python -m``.
    imports_from_cwd: bool
    #: Packages that it installs into the sandbox itself.
    installs: tuple[str, ...]
    #: Packages that it installs into an environment of its own, as ``uvx`` does.
    installs_apart: tuple[str, ...]
    installs_uv: bool
    runs_pytest: bool
    #: Whether pytest is also run on something outside the verifier's folder.
    runs_project_tests: bool
    has_own_tests: bool
    #: Whether it moves tests of its own out of its folder, into the agent's project.
    copies_tests: bool


def read_needs(task: Task, image_tests: Mapping[str, bytes]) -> Needs:
    shell, python = _scripts(task, image_tests)
    both = f"{shell}\n{python}"
    own = "|".join(map(re.escape, [task.tests.target, *task.tests.links]))
    installs, apart = _installs(shell)
    commands = {*_WORD.findall(shell), *_FIRST_WORD_OF_STRING.findall(python)}
    pytest_runs = _RUNS_PYTEST.findall(_UV_WITH.sub("", _INSTALL.sub("", _with_values(shell))))
    pytest_runs += re.findall(r"""["']pytest["' ].*|\bpytest\.main\(.*""", python)
    programs = {path for path in _RUN_BY_PATH.findall(shell) if not re.match(rf"({own})/", path)}
    # `source venv/bin/activate` and uv's `source ~/.local/bin/env` put their folder on the PATH.
    activated = {posixpath.dirname(p) for p in programs if p.endswith(("/activate", "/bin/env"))}
    return Needs(
        commands=tuple(sorted(commands)),
        programs=_paths(programs),
        command_folders=_paths({*_assigned("PATH", shell), *activated} - {"/usr/bin", "/bin"}),
        imports=tuple(sorted(_imports(both))),
        entered=_paths(re.findall(rf"(?:\b(?:cd|pushd) +|\bcwd *= *|\bchdir\(){_PATH}", both)),
        import_folders=_paths(
            [*_assigned("PYTHONPATH", shell), *re.findall(rf"sys\.path\b.*?[\"']{_PATH}", both)]
        ),
        imports_from_cwd=bool(
            re.search(r"\bpython[\d.]* +(-\w+ +)*(-[mc]|-\s|<<)|\bPYTHONPATH=", shell)
            or re.search(r"""sys\.path\b|["']-[mc]["']|\bpython[\d.]* -[mc]""", both)
        ),
        installs=tuple(sorted(installs)),
        installs_apart=tuple(sorted(apart)),
        installs_uv="astral.sh/uv" in shell,
        runs_pytest=bool(pytest_runs),
        runs_project_tests=any(not re.search(rf"{own}|__file__|\$", run) for run in pytest_runs),
        has_own_tests=bool(re.search(r"def test|unittest", both)),
        copies_tests=bool(
            re.search(
                rf"\b(cp|mv|ln|rsync) +(-\S+ +)*[\"']?({own})(/\S*(\.py|\*|\.)|/[^\s.]*)?[\"']? ",
                shell,
            )
            or re.search(rf"> *(?!{own})\S*(test_\w*|_test)\.py", shell)
        ),
    )


def with_imports_of(needs: Needs, scripts: Mapping[str, str]) -> Needs:
    """Add what the image's own tests and checking scripts import, given their text by path."""
    imports = {*needs.imports, *_imports(_COMMENT.sub("", "\n".join(scripts.values())))}
    # Python looks for a script's imports beside it first.
    folders = {posixpath.dirname(path) for path in scripts if path in needs.programs}
    return needs.model_copy(
        update={
            "imports": tuple(sorted(imports)),
            "import_folders": tuple(sorted({*needs.import_folders, *folders})),
        }
    )


def _with_values(shell: str) -> str:
    """The script with each variable that is set to plain text replaced by that text."""
    assigned = re.findall(r"""(?<![\w-])(\w+)=("[^"$`]*"|'[^']*'|[\w./-]+(?=[\s;]))""", shell)
    values = {name: value.strip("\"'") for name, value in assigned}
    return re.sub(r"\$\{?(\w+)\}?", lambda use: values.get(use[1], use[0]), shell)


def package_name(name: str) -> str:
    """One spelling for the many that Python's installers accept."""
    return re.sub(r"[-_.]+", "_", name).lower()


def _scripts(task: Task, image_tests: Mapping[str, bytes]) -> tuple[str, str]:
    """All of the verifier's shell code and all of its Python code, without comment lines."""
    folder = task.tests.folder
    files = dict(image_tests)
    for name in list_files(folder):
        if (folder / name).stat().st_size <= _LARGEST_SCRIPT:
            files[name] = (folder / name).read_bytes()
    shell, python = [], []
    for name, data in sorted(files.items()):
        if name.endswith(".py"):
            python.append(data)
        elif name.endswith((".sh", ".bash")) or data.startswith(b"#!"):
            shell.append(data)
    return _code(shell).replace("\\\n", " "), _code(python)


def _code(files: list[bytes]) -> str:
    return _COMMENT.sub("", b"\n".join(files).decode(errors="replace").replace("\r\n", "\n"))


def _imports(code: str) -> set[str]:
    lists = (name for groups in _IMPORT.findall(code) for name in groups if name)
    return {name.strip().partition(".")[0] for names in lists for name in names.split(",")}


def _installs(shell: str) -> tuple[set[str], set[str]]:
    here: set[str] = set()
    apart = set(_UV_WITH.findall(shell))
    for installer, arguments in _INSTALL.findall(shell):
        into_own = installer.startswith("uv") and "--system" not in arguments
        (apart if into_own else here).update(_PACKAGE.findall(arguments))
    return set(map(package_name, here)), set(map(package_name, apart))


def _assigned(variable: str, shell: str) -> list[str]:
    values = re.findall(rf"(?<!\w){variable}=(\S+)", shell)
    return [m[1] for value in values for part in value.split(":") if (m := re.match(_PATH, part))]


def _paths(found: Iterable[str]) -> tuple[str, ...]:
    at_home = (re.sub(r"^\$\{?HOME\}?", "~", path) for path in found)
    return tuple(sorted({posixpath.normpath(re.sub("/+", "/", path)) for path in at_home}))
