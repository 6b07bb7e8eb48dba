"""What each agent's tools do, by their native names and arguments."""

import re
import shlex
from collections.abc import Callable
from dataclasses import replace

from juror.analysis.access.literals import wrapped_commands
from juror.analysis.access.model import AccessKind
from juror.analysis.access.process import CommandState, Manner, Touch
from juror.analysis.access.utilities import search
from juror.analysis.access.windows import with_posix_paths
from juror.analysis.catalog import Resource
from juror.trajectories.timeline import Call, strings_in

_PATH = "file_path path absolute_path filePath notebook_path target_file file filename"
_PATCHED = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n((?:\+.*\n)*)", re.MULTILINE)


def follow_call(process: CommandState, call: Call) -> None:
    """Note on ``process`` the skill files that a call reaches for."""
    name = call.tool.rpartition("__")[2].rpartition(".")[2].lower()
    if tool := _TOOLS.get(name) or _guess(name, call):
        tool(process, call)


def _guess(name: str, call: Call) -> Callable[[CommandState, Call], None] | None:
    """An unknown agent's tool, by its arguments and the words in its name."""
    if _argument(call, _PATH):
        return next((tool for word, tool in _BY_WORD.items() if word in name), None)
    return _shell if call.arguments.keys() & {"command", "cmd"} else None


def _argument(call: Call, names: str) -> str | None:
    values = (call.arguments.get(name) for name in names.split())
    return next((value for value in values if isinstance(value, str) and value), None)


def _path(process: CommandState, call: Call) -> str:
    return process.expand_home(_argument(call, _PATH) or ".")


def _activate(process: CommandState, call: Call) -> None:
    # A call with a wrong argument still shows which skill was wanted.
    name = _argument(call, "skill name command skill_name") or next(strings_in(call.arguments), "")
    if root := process.layout.root_of(name):
        process.note(Touch(root, "", AccessKind.ACTIVATE))


def _load_references(process: CommandState, call: Call) -> None:
    """Terminus shows all of a skill's references at once, each under a line with its name."""
    root, catalog = process.layout.root_of(_argument(call, "skill") or ""), process.layout.catalog
    for name in re.findall(r"^- (\S+\.md)$", process.output.text, re.MULTILINE) if root else ():
        file = Resource(root.skill if root else "", f"references/{name}")
        if catalog is None or str(file) in catalog.resources:
            process.note(Touch(file, "", AccessKind.READ, Manner.WHOLE_CALL))


def _run(process: CommandState, command: object, workdir: object) -> None:
    if isinstance(workdir, str) and workdir:
        process = process.child()
        process.cwd = process.resolve(process.expand_home(workdir))
    words = [str(word) for word in command] if isinstance(command, list) else [str(command or "")]
    if process.notes.on_windows or any(":\\" in word and "\\skills\\" in word for word in words):
        words = [with_posix_paths(word) for word in words]
    script = shlex.join(words) if isinstance(command, list) else words[0]
    if "*** Begin Patch" in script:
        _patch_text(process, script)
    process.notes.shell(process, script)


def _shell(process: CommandState, call: Call) -> None:
    if not process.output.rejected:
        given = (call.arguments.get(name) for name in ("command", "cmd", "keystrokes", "chars"))
        _run(process, next(filter(None, given), None), _argument(call, "workdir cwd dir_path"))


def _shell_somewhere(process: CommandState, call: Call) -> None:
    """Codex's stdout omits the working directory, so each skill's folder is tried for it."""
    _shell(process, call)
    notes = process.notes
    if notes.touches or process.output.failed or process.layout.catalog is None:
        return
    for folder in process.layout.skill_folders():
        guess = replace(notes, written={}, touches=[])
        _shell(CommandState(guess, folder, dict(process.env)), call)
        notes.touches += [
            replace(touch, likely=touch.kind is AccessKind.EXECUTE and "/" in touch.resource.path)
            for touch in guess.touches
            if process.layout.is_file(touch.path)
            and touch.kind in (AccessKind.READ, AccessKind.EXECUTE)
        ]


def _javascript(process: CommandState, call: Call) -> None:
    """Codex's wrapper. Newer logs record the commands that the script ran; else it is read."""
    code = _argument(call, "input code")
    if code is None:
        _shell(process, call)
        return
    _patch_text(process, code.replace("\\n", "\n"))
    for command, workdir in call.commands or wrapped_commands(code):
        _run(process.child(), command, workdir)


def _read(process: CommandState, call: Call) -> None:
    for path in [*strings_in(call.arguments.get("paths"))] or [_path(process, call)]:
        process.touch(path, AccessKind.READ, Manner.WHOLE_CALL)


def lacks_arguments(call: Call) -> bool:
    """Whether this is a call of the Agent Client Protocol whose real arguments may be missing."""
    return call.tool in ("read", "execute", "search", "other") and not _argument(call, _PATH)


def follow_tracebacks(process: CommandState) -> None:
    """A Python traceback names the script that was run, and then the modules that it imported."""
    for traceback in process.output.text.split("Traceback (most recent call last):")[1:]:
        paths = dict.fromkeys(re.findall(r'^\s*File "([^"\n]+)", line \d', traceback, re.MULTILINE))
        for position, path in enumerate(paths):
            process.touch(path, AccessKind.IMPORT if position else AccessKind.EXECUTE)


def _search(process: CommandState, call: Call) -> None:
    path = _path(process, call)
    if (
        process.touch(path, AccessKind.SEARCH, Manner.WHOLE_CALL) is None
        and not process.output.failed
    ):
        names_only = call.arguments.get("output_mode") not in ("content", "count")
        search(process, [path], names_only=names_only)


def _write(process: CommandState, call: Call) -> None:
    if not process.output.failed:
        process.write(_path(process, call), _argument(call, "content file_text text"))


def _edit(process: CommandState, call: Call) -> None:
    path, written = process.resolve(_path(process, call)), process.notes.written
    if path not in written:
        process.touch(path, AccessKind.EDIT, Manner.WHOLE_CALL)
    elif (old := _argument(call, "old_string old_str")) and not process.output.failed:
        new = _argument(call, "new_string new_str") or ""
        process.write(path, written[path].replace(old, new, 1))


def _editor(process: CommandState, call: Call) -> None:
    {"view": _read, "create": _write}.get(_argument(call, "command") or "", _edit)(process, call)


def _patch(process: CommandState, call: Call) -> None:
    _patch_text(process, "\n".join(strings_in(call.arguments)), Manner.WHOLE_CALL)


def _patch_text(process: CommandState, patch: str, manner: Manner = Manner.PLAIN) -> None:
    for action, path, added in _PATCHED.findall(patch):
        if action == "Add":
            process.write(path, re.sub(r"(?m)^\+", "", added))
        else:
            process.touch(path, AccessKind.EDIT, manner)


def _changes(process: CommandState, call: Call) -> None:
    changes = call.arguments.get("changes")
    for change in changes if isinstance(changes, list) else ():
        if isinstance(change, dict) and change.get("kind") != "add":
            process.touch(str(change.get("path")), AccessKind.EDIT, Manner.WHOLE_CALL)


_BY_NAMES: dict[str, Callable[[CommandState, Call], None]] = {
    "skill activate_skill use_skill load_skill invoke_skill": _activate,
    "load_skill_reference": _load_references,
    "bash shell powershell exec_command shell_command local_shell execute execute_bash "
    "run_shell_command bash_command terminal write_stdin": _shell,
    "command_execution": _shell_somewhere,
    "exec js": _javascript,
    "read read_file read_many_files view view_image notebookread": _read,
    "grep search grep_files grep_search search_file_content": _search,
    "write write_file create_file": _write,
    "edit multiedit notebookedit edit_file replace": _edit,
    "str_replace_editor str_replace_based_edit_tool file_editor": _editor,
    "apply_patch": _patch,
    "file_change": _changes,
}
_BY_WORD = {"read": _read, "view": _read, "open": _read, "write": _write, "edit": _edit}
_TOOLS = {name: tool for names, tool in _BY_NAMES.items() for name in names.split()}
