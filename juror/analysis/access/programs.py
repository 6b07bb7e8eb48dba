"""Follow one command line: into the programs that start other programs, and the scripts run."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile

from juror.analysis.access.arguments import parse
from juror.analysis.access.literals import run_foreign
from juror.analysis.access.model import AccessKind
from juror.analysis.access.process import CommandState, Exit, Found
from juror.analysis.access.python import run_module, run_python
from juror.analysis.access.utilities import UTILITIES, Program
from juror.analysis.access.words import ITEM

#: Programs that run the rest of their line, with those of their options that take a value.
_WRAPPERS = {
    "sudo": "u g",
    "env": "u C",
    "time": "f o",
    "timeout": "s k signal",
    "nice": "n",
    "nohup": "",
    "exec": "",
    "command": "",
    "stdbuf": "i o e",
    "setsid": "",
    "xvfb-run": "s n",
    "npx": "",
}
_SHELLS = ("bash", "sh", "zsh", "dash")
_OTHER_LANGUAGES = "node nodejs tsx ts-node deno bun ruby perl php Rscript julia lua scala"


def run_program(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    if not argv:
        return Exit(True, "")
    process.notes.spend()
    name = posixpath.basename(argv[0])
    if process.notes.on_windows or name.endswith(".exe"):
        name = name.lower().removesuffix(".exe")
    name = re.sub(r"^(python|pypy)[\d.]*$", "python", name)
    path = _located(process, argv[0])
    if path and (process.layout.resource(path) or path in process.notes.written):
        return _script(process, [path, *argv[1:]], None)
    if re.search(rf"\b{re.escape(argv[0][:200])}: (command )?not found", process.output.text):
        for word in argv[1:]:
            process.fail(word, AccessKind.READ if name in UTILITIES else AccessKind.EXECUTE)
        return Exit(False)
    program = _LAUNCHERS.get(name) or UTILITIES.get(name) or _unknown
    return program(process, [name, *argv[1:]], stdin)


def set_arguments(process: CommandState, argv: Sequence[str]) -> None:
    process.env |= {str(at): "" for at in range(1, 10)}
    process.env |= {str(at): word for at, word in enumerate(argv)}
    process.env |= {"@": ITEM.join(argv[1:]), "BASH_SOURCE": argv[0]}


def _located(process: CommandState, word: str) -> str | None:
    if "/" in word:
        return process.resolve(word)
    folders = process.env.get("PATH", "").split(":")
    paths = (process.resolve(posixpath.join(folder, word)) for folder in folders if folder)
    return next(filter(process.layout.is_file, paths), None)


def _unknown(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    for before, word in pairwise(argv):
        if not re.fullmatch(r"-o|--out\w*", before):
            process.offer(word.partition("=")[2] if re.match(r"[\w-]+=", word) else word)
    return Exit()


def _script(process: CommandState, argv: Sequence[str], language: str | None) -> Exit:
    """Run a file: a skill's helper, or one that the agent wrote and that may reach for a skill."""
    path = process.resolve(argv[0])
    if process.touch(argv[0], AccessKind.EXECUTE) is False:
        return Exit(False)
    code = process.notes.written.get(path)
    if not code:
        return _unknown(process, argv, None)
    first_line = code.partition("\n")[0]
    if language == "python" or (not language and "python" in first_line):
        run_python(process.child(), code, argv)
    elif language in _SHELLS or (not language and not re.match(r"#!.*[^h]\s*$", first_line)):
        return _shell_code(process, code, argv)
    else:
        run_foreign(process, code, posixpath.dirname(path))
    return _unknown(process, argv, None)


def _shell_code(process: CommandState, code: str, argv: Sequence[str]) -> Exit:
    inner = process.child()
    set_arguments(inner, argv)
    return process.notes.shell(inner, code)


def _shell(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    given = parse(argv[1:], "o", stop_at_operand=True)
    if given.has("c") and given.operands:
        return _shell_code(process, given.operands[0], given.operands[1:] or argv[:1])
    if given.has("n"):
        return _unknown(process, argv, None)
    if given.operands and not given.has("s"):
        return _script(process, given.operands, argv[0])
    return _shell_code(process, stdin or "", argv[:1])


def _powershell(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    """Simple PowerShell commands read like Bash, so they are followed as that."""
    start = next((at for at, word in enumerate(argv) if word.lower() in ("-command", "-c")), None)
    if start is None:
        return _unknown(process, argv, stdin)
    return _shell_code(process, " ".join(argv[start + 1 :]), argv[:1])


def _source(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    if argv[0] == "eval":
        return process.notes.shell(process, " ".join(argv[1:]))
    found = process.touch(argv[1], AccessKind.EXECUTE) if argv[1:] else False
    if argv[1:] and (code := process.notes.written.get(process.resolve(argv[1]))):
        process.notes.shell(process, code)
    return Exit(found is not False)


def _python(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    words = list(argv[1:])
    while words and words[0].startswith("-") and words[0] != "-":
        option = words.pop(0)
        if option in ("-W", "-X"):
            del words[:1]
        elif mode := re.fullmatch(r"-[a-zA-Z]*?([cm])(.*)", option, re.DOTALL):
            value, *rest = [mode[2], *words] if mode[2] or not words else words
            if mode[1] == "c":
                run_python(process.child(), value, ["-c", *rest])
            elif not run_module(process, value):
                return _module_tool(process, [value, *rest])
            return _unknown(process, ["", *rest], None)
    if words and words[0] != "-":
        return _script(process, words, "python")
    run_python(process.child(), stdin or "", words or ["-"])
    return _unknown(process, words, None)


def _module_tool(process: CommandState, argv: Sequence[str]) -> Exit:
    if argv[0] in ("pytest", "cProfile", "pdb"):
        for word in argv[1:]:
            if word.endswith(".py"):
                _script(process, [word], "python")
        return Exit()
    return _unknown(process, argv, None)


def _other_language(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    given = parse([w for w in argv[1:] if w != "run"], "e eval r require", stop_at_operand=True)
    code = given.values("e eval")
    if given.has("p") and not code:
        code, given.operands = given.operands[:1], given.operands[1:]
    if not code and given.operands and given.operands[0] != "-":
        return _script(process, given.operands, argv[0])
    run_foreign(process, "\n".join(code) or stdin or "", process.cwd)
    if argv[0] == "perl" and given.has("i"):
        return run_program(process, ["sed", "-i", "", *given.operands], None)
    return _unknown(process, ["", *given.operands], None)


def _wrapper(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    given = parse(argv[1:], _WRAPPERS[argv[0]], stop_at_operand=True)
    if argv[0] == "command" and given.has("v V"):
        return Exit()
    inner, words = process.child(), given.operands[argv[0] == "timeout" :]
    inner.cwd = process.resolve([*given.values("C"), "."][0])
    settings = list(takewhile(lambda word: re.match(r"\w+=", word), words))
    inner.env.update(setting.partition("=")[::2] for setting in settings)
    return run_program(inner, words[len(settings) :], stdin)


def _project_runner(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    """``uv run`` and its kin."""
    if list(argv[1:2]) != ["run"]:
        return _unknown(process, argv, stdin)
    valued = "with python p project directory n name extra group with-requirements"
    words = parse(argv[2:], valued, stop_at_operand=True).operands
    return run_program(
        process, ["python", *words] if words[:1] and words[0].endswith(".py") else words, stdin
    )


def _cd(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    word = [*parse(argv[1:]).operands, process.env.get("HOME", "/")][0]
    back = word == "-" or argv[0] == "popd"
    path = process.resolve(process.env.get("OLDPWD", ".") if back else word)
    if re.search(
        rf"(cd|pushd): (can't cd to )?{re.escape(word[:500])}(:|$)", process.output.text, re.M
    ):
        return Exit(False)
    process.env["OLDPWD"], process.cwd = process.cwd, path
    return Exit(True, "")


def _find(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    places = list(takewhile(lambda word: word[:1] not in "-(!", argv[1:])) or ["."]
    tests = list(takewhile(lambda word: not word.startswith("-exec"), argv))
    found = [
        Found(posixpath.join(place, path[len(folder) :].lstrip("/")).rstrip("/"))
        for place in places
        for folder in [process.resolve(place)]
        for path in _entries(process, folder, tests)
    ]
    command = list(takewhile(lambda word: word not in (";", "+"), argv[len(tests) + 1 :]))
    if not command:
        return Exit(True, "".join(f"{path}\n" for path in found) or None)
    return _for_each(process, command, "{}", found)


def _entries(process: CommandState, folder: str, tests: Sequence[str]) -> list[str]:
    """The known files, or folders, that pass ``find``'s tests of name, type and depth."""
    paths, given = process.files_at(folder), dict(pairwise(tests))
    if given.get("-type") == "d":
        paths = sorted(set(map(posixpath.dirname, paths)))
    if re.fullmatch(r"\d{1,9}", given.get("-maxdepth", "")):
        deepest = folder.rstrip("/").count("/") + int(given["-maxdepth"])
        paths = [path for path in paths if path.count("/") <= deepest]
    wanted = [
        (test, pattern, before in ("!", "-not"))
        for before, test, pattern in zip(tests, tests[1:], tests[2:], strict=False)
        if test in ("-name", "-iname", "-path", "-ipath")
    ]
    combine = any if wanted and "-o" in tests else all
    return [p for p in paths if combine(_passes(p, *test) != negated for *test, negated in wanted)]


def _passes(path: str, test: str, pattern: str) -> bool:
    ref = posixpath.basename(path) if test.endswith("name") else path
    if test.startswith("-i"):
        ref, pattern = ref.lower(), pattern.lower()
    return fnmatchcase(ref, pattern)


def _xargs(process: CommandState, argv: Sequence[str], stdin: str | None) -> Exit:
    given = parse(argv[1:], "I n P d L", stop_at_operand=True)
    items = [Found(line) for line in (stdin or "").splitlines() if line]
    if given.has("I"):
        return _for_each(process, given.operands, given.values("I")[0], items)
    items = items if given.has("0") else [Found(word) for item in items for word in item.split()]
    if given.values("n") == ["1"]:
        return _for_each(process, [*given.operands, "{}"], "{}", items)
    return run_program(process, [*(given.operands or ["echo"]), *items], None)


def _for_each(
    process: CommandState, command: Sequence[str], mark: str, items: Sequence[Found]
) -> Exit:
    for item in items:
        argv = [item if word == mark else word.replace(mark, item) for word in command]
        run_program(process, argv, None)
    return Exit()


_LAUNCHERS: dict[str, Program] = {
    **dict.fromkeys(_SHELLS, _shell),
    **dict.fromkeys(("powershell", "pwsh"), _powershell),
    **dict.fromkeys(_WRAPPERS, _wrapper),
    **dict.fromkeys(_OTHER_LANGUAGES.split(), _other_language),
    **dict.fromkeys(("uv", "poetry", "pipenv", "conda", "pdm"), _project_runner),
    **dict.fromkeys(("source", ".", "eval"), _source),
    **dict.fromkeys(("cd", "pushd", "popd", "set-location"), _cd),
    "python": _python,
    "pytest": lambda process, argv, stdin: _module_tool(process, argv),
    "find": _find,
    "xargs": _xargs,
}
