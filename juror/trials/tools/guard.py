"""Undo what an agent changed in the verifier's tools, unless that change is the task's point."""

import posixpath
import re
import secrets
import shlex
import stat
from collections.abc import Collection, Iterable, Sequence
from typing import Protocol

from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.shell import Shell
from juror.tasks.model import Task
from juror.trials.scripts import each
from juror.trials.skill_locations import is_within
from juror.trials.tools.baseline import UV_CACHE, Baseline
from juror.trials.tools.changes import PROJECT_TESTS, ToolChange, ToolChanges
from juror.trials.tools.listing import FOLDER, FileStat, Inspector, Scope, is_bytecode_cache

#: The kernel stamps files with a clock that lags the exact one by a tick.
_CLOCK_LAG_SEC = 0.02


class Reference(Protocol):
    """What only another sandbox of the same task can tell."""

    def original_files(self, paths: Sequence[str]) -> bytes:
        """A tar archive of these paths as the image has them."""
        ...

    def original_utilities(self) -> dict[str, tuple[bytes, str]]:
        """The program and the ``Inspector.digest`` of each utility, as the image has it."""
        ...

    def solutions_changes(self) -> list[ToolChange]:
        """What the task's own solution changes in the verifier's tools."""
        ...


class ToolGuard:
    def __init__(
        self,
        task: Task,
        baseline: Baseline,
        reference: Reference,
        started: float,
        *,
        ignored: Collection[str] = (),
        is_solution: bool = False,
    ) -> None:
        """``started`` is when the work began, on the sandbox's clock.

        juror itself changes the ``ignored`` paths. ``is_solution`` says that the work is the task's
        own solution, which then need not run a second time.
        """
        self._task = task
        self._baseline = baseline
        self._reference = reference
        self._started = started - _CLOCK_LAG_SEC
        self._ignored = ignored
        self._is_solution = is_solution
        self._utilities = {name: paths[0] for name, paths in baseline.utilities.items()}
        self._uses_copies = False

    def find(self, root: Shell, *, except_gid: int | None = None) -> list[ToolChange]:
        """The changes since the work began. ``except_gid`` leaves out what a verifier did."""
        scope = self._baseline.scope
        changes = self._compare(root, scope, except_gid)
        if changes and (added := {*changes.added_folders()} - {*scope.library_folders}):
            folders = sorted({*scope.project_folders, *added})
            scope = scope.model_copy(update={"project_folders": folders})
            changes = self._compare(root, scope, except_gid)
        return changes.by_tool() if changes else []

    def unwanted(self, root: Shell, *, except_gid: int | None = None) -> list[ToolChange]:
        changes = self.find(root, except_gid=except_gid)
        return [it for it in changes if not (it.allowed or self._is_asked_for(it))]

    def undo(self, root: Shell, changes: Iterable[ToolChange]) -> None:
        before = self._baseline.fingerprints
        paths = sorted({path for change in changes for path in change.paths})
        added = [path for path in paths if path not in before]
        originals = [path for path in paths if before.get(path, FOLDER) != FOLDER]
        inspector = Inspector(root, self._utilities)
        remove = f"{inspector.command('rm')} -rf"
        # tar replaces a file in one step. After an `rm` of the C library, nothing would run.
        # So only what has become a folder, or has stopped being one, is removed first.
        script = ""
        for path in filter(before.__contains__, paths):
            quoted = shlex.quote(path)
            wrong = "!" if before[path] == FOLDER else ""
            script += f"if {wrong} [[ -d {quoted} && ! -L {quoted} ]]; then {remove} {quoted}; fi\n"
        archive = self._reference.original_files(originals) if originals else b""
        if archive:
            # On fuse-overlayfs, tar can loop for ever on a folder that was renamed away.
            script += each("command -p mkdir -p", sorted(set(map(posixpath.dirname, originals))))
            script += f"{inspector.command('tar')} -xpf - -C /\n"
        inspector.run(script + each(remove, added) + ":", archive)

    def _is_asked_for(self, change: ToolChange) -> bool:
        if change.tool == UV_CACHE:
            return False
        if self._is_solution:
            return True
        if self._task.solution is None:
            # An instruction can ask for changes to the tests without naming their files.
            if change.tool == PROJECT_TESTS:
                return True
            names = "|".join(map(re.escape, change.paths))
            in_library = self._baseline.scope.library_folders
            if any(is_within(path, folder) for path in change.paths for folder in in_library):
                names += f"|{re.escape(change.tool)}"
            return bool(re.search(rf"(?<![\w/.-])({names})(?![\w/-])", self._task.instruction))
        # That the solution installs a tool is no licence to edit it by hand.
        by_hand = not (change.incidental or change.by_installer)
        return any(
            asked.tool == change.tool and not (by_hand and (asked.incidental or asked.allowed))
            for asked in self._reference.solutions_changes()
        )

    def _compare(self, root: Shell, scope: Scope, except_gid: int | None) -> ToolChanges | None:
        entries = self._entries(root, scope)
        inspector, before = Inspector(root, self._utilities), self._baseline.fingerprints
        touched = {
            path: entry
            for path, entry in entries.items()
            if self._is_touched(entry) and entry.gid != except_gid
        }
        # Python trusts its bytecode cache, and makes it anew when it is gone.
        caches = [
            p for p, e in touched.items() if is_bytecode_cache(p) and not stat.S_ISDIR(e.mode)
        ]
        if caches:
            inspector.run(each(f"{inspector.command('rm')} -f", caches) + ":")
        touched = {path: entry for path, entry in touched.items() if not is_bytecode_cache(path)}
        now: dict[str, str | None] = {
            path: fingerprint
            for path, fingerprint in inspector.fingerprints(touched).items()
            if before.get(path) not in (fingerprint, re.sub("^x", "f", fingerprint))
        }
        if except_gid is None:
            now |= dict.fromkeys(before.keys() - entries.keys())
        now = {p: it for p, it in now.items() if not any(is_within(p, s) for s in self._ignored)}
        if not now:
            return None
        return ToolChanges(
            self._baseline, scope, now, inspector, conftests=self._task.cleanup_conftests
        )

    def _is_touched(self, entry: FileStat) -> bool:
        # BusyBox's stat gives whole seconds.
        whole = entry.changed_at.is_integer()
        return entry.changed_at >= (int(self._started) if whole else self._started)

    def _entries(self, root: Shell, scope: Scope) -> dict[str, FileStat]:
        """List the files with the sandbox's own utilities only if those are untouched."""
        if not self._uses_copies:
            entries, digest = Inspector(root, self._utilities).entries(scope)
            paths = [path for paths in self._baseline.utilities.values() for path in paths]
            intact = all(path in entries and not self._is_touched(entries[path]) for path in paths)
            if intact and digest == self._baseline.stat_digest:
                return entries
            self._bring_utilities(root)
        return Inspector(root, self._utilities).entries(scope)[0]

    def _bring_utilities(self, root: Shell) -> None:
        folder = f"/dev/.{secrets.token_hex(8)}"
        inspector = Inspector(root, self._utilities)
        for name, (program, digest) in self._reference.original_utilities().items():
            path = posixpath.join(folder, name)
            script = (
                f"command -p mkdir -p {folder}; command -p cat >{path}; command -p chmod +x {path}"
            )
            inspector.run(script, program)
            if inspector.digest(path) != digest:
                raise Fault(
                    ErrorKind.SANDBOX_BROKEN, "the agent broke the sandbox's basic commands"
                )
            self._utilities[name] = path
        self._uses_copies = True
