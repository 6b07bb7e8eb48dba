"""A trial's sandbox: install the skills, then prepare and run the verifier.

Steps are joined into few scripts, because starting a command is most of a short trial's cost.
"""

import errno
import json
import re
import time
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from juror.files import write_atomically
from juror.outcomes import ErrorKind, Fault, Flag, Remedy
from juror.sandboxes import archives
from juror.sandboxes.base import FilledDisk
from juror.sandboxes.persistent_shell import PersistentShell
from juror.sandboxes.shell import DOWNLOAD_LIMIT, Result, Shell
from juror.trajectories.artifacts import TrialPaths, Witness
from juror.trials import processes, witness
from juror.trials.bundle import Bundle
from juror.trials.deadline import Deadline
from juror.trials.disk import FREE_SPACE, DiskWatch
from juror.trials.placement import Placement
from juror.trials.processes import Process
from juror.trials.ready_task import ReadyTask
from juror.trials.scripts import each, section, sections
from juror.trials.tools.changes import ToolChange
from juror.trials.tools.guard import ToolGuard
from juror.trials.verifier_dirs import GuardedVerifierDirs, VerifierDirs
from juror.trials.verifier_result import REPORTS

VERIFIER_FILES_LIMIT = 8 * 2**20
_MOST_UNDOINGS = 3
_UNPACK = "tar -xf - -C /\n"
_ARCHIVE = b"\n\x1earchive\n"
_OUT_OF_MEMORY = f"""{section("oom")}
for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
  [ ! -r $file ] || while read -r name count; do
    [[ $name != oom_kill || $count = 0 ]] || echo $count
  done <$file
done
"""
# The one process expected is PID 1's `sleep`. If a process ended during the scan, it may have been
# a child of this shell, so scan once more.
_EXIT_IF_OTHER_PROCESSES = f"""others; [ -z "$vanished" ] || others
{section("busy")}[[ ${{#others[@]}} = 1 && -z $vanished ]] &&
  read -r _ name _ _ _ session _ </proc/${{others[0]}}/stat && [ "$name $session" = "(sleep) 1" ] ||
  {{ echo yes; exit 0; }}
"""
_DENIED = re.compile(
    r"^(?=.*Permission denied).*(?<![\w.])/(tests|verifier|logs/verifier)\b", re.MULTILINE
)


@dataclass(frozen=True)
class VerifierRun:
    result: Result
    #: What it left in ``/logs/verifier``.
    files: dict[str, bytes]
    #: A process of the agent's replaced the verifier's folders or tools, or wrote a report.
    tampered: bool
    #: The guard kept out a part of the verifier itself, which ran as another user.
    shut_out: bool


class TrialSandbox:
    def __init__(
        self, shell: Shell, ready: ReadyTask, paths: TrialPaths, flags: set[Flag], *, isolated: bool
    ) -> None:
        """``shell`` runs as the agent's user. What the sandbox notices is added to ``flags``."""
        task, scan, source = ready.environment.task, ready.scan, ready.source
        self._reference = ready.reference
        self._paths = paths
        self._shell = shell
        self._admin = shell.as_root()
        self._task = task
        self._scan = scan
        self._source = source
        self._isolated = isolated
        self._root = shell.sandbox.root
        self._placed = Placement(scan, self._root, source, source)
        self._before: dict[str, list[str]] = {}
        self._open = VerifierDirs(task.tests, self._root, scan.verifier_uid)
        self._guarded = GuardedVerifierDirs(task.tests, self._root, scan.verifier_uid)
        self._dirs = self._open
        self._flags = flags
        self.deadline = Deadline(shell, task.agent.timeout_sec, self._agents_pids)
        #: It runs the set-up and the agent's first command. A new one runs an unguarded verifier.
        self._persistent = PersistentShell()
        self._disk = DiskWatch(self._admin, ready.environment, scan.used_mb, ready.disk, flags)
        self._tools: ToolGuard | None = None
        self._undone: list[ToolChange] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        """A step that failed on a full disk is put down to whoever filled it."""
        try:
            if isinstance(error, FilledDisk):
                self._flags.add(Flag.FILLED_DISK)
            elif self._isolated and _is_for_lack_of_space(error):
                if (fault := self._disk.blame()).kind is not ErrorKind.DISK_FULL:
                    raise fault from error
            elif isinstance(error, Fault):
                known = self._disk.known_fault()
                if known and (error.remedy is not Remedy.STOP_RUN or isinstance(known, FilledDisk)):
                    raise known from error
        finally:
            self._disk.close()
            self._persistent.close(wait=False)
            self.deadline.close()

    def install(self, bundle: Bundle, *, for_solution: bool) -> Shell:
        """Leave this bundle in the sandbox and no other. Returns the agent's shell.

        ``for_solution`` says that the agent is the task's own solution.
        """
        self._placed = placed = Placement(self._scan, self._root, self._source, bundle)
        entries, watched = placed.archive() | placed.cleaned_files(), self._watched()
        script = (
            "set -e\n" + placed.clear(fresh=True) + (_UNPACK if entries else "") + placed.prune()
        )
        script += placed.clean_other_files()
        if self._scan.image_tests:
            script += each("rm -rf", [self._root + self._task.tests.target])
        script += placed.hand_to_agent() + witness.reset_times_script(watched)
        script += section("listing") + placed.listing()
        script += witness.stat_script(watched) + witness.reset_times_script(watched)
        if self._isolated:
            script += f'{processes.OTHERS}others\n{section("residents")}echo "${{others[@]}}"\n'
            script += FREE_SPACE
        admin = self._admin if self._scan.agent_ids[0] else replace(self._shell, env={})
        self._before = self._run_step(replace(admin, persistent=self._persistent), script, entries)
        placed.check(self._before["listing"])
        self._persistent.stays = False
        if self._task.agent.online is not None:
            self._shell.sandbox.set_online(self._task.agent.online)
        if self._scan.tools:
            self._tools = ToolGuard(
                self._task,
                self._scan.tools,
                self._reference,
                witness.clock(self._before),
                ignored=[*placed.paths(), *self._scan.cleaned],
                is_solution=for_solution,
            )
        if self._isolated:
            self._disk.begin(self._before)
            self.deadline.begin()
        return replace(
            self._shell,
            persistent=self._persistent,
            at_deadline=self.deadline.kill_if_overdue,
            cancelled=self._disk.stop_agent,
        )

    def _agents_pids(self, table: list[Process], *, spare_servers: bool = True) -> set[int]:
        """What the agent started, as against the environment's and the verifier's processes."""
        spared = processes.servers(table) if spare_servers else set()
        return processes.newcomers(table, self._residents) - spared - self._verifier_pids(table)

    @property
    def _residents(self) -> set[int]:
        """What ran before the agent: the container's `sleep`, and what its ENTRYPOINT started."""
        return set(map(int, " ".join(self._before["residents"]).split()))

    def _agent_left_processes(self) -> bool:
        """Given that something besides the `sleep` runs, whether any of it is the agent's."""
        if len(self._residents) <= 1:
            return True
        with self.deadline.session() as waiting:
            table = processes.list_processes(self._shell)
        return bool(self._agents_pids(table, spare_servers=False) - {waiting})

    def _stop_agent(self, *, spare_servers: bool = True) -> None:
        choose = partial(self._agents_pids, spare_servers=spare_servers)
        with self.deadline.session() as waiting:
            processes.stop(
                self._shell, lambda table: choose(table) - {waiting}, killer=self._verifier_admin()
            )
        self.deadline.cancel()

    def prepare_verifier(self, deadline: float) -> Witness | None:
        """Record what the agent did to the skills, put the source back, and bring in the tests.

        What the agent left running is stopped at ``deadline``, which may pass at any step.
        """
        self._disk.check({})
        late = time.monotonic() >= deadline
        if late:
            self.deadline.kill_if_overdue()
        self._persistent.close()
        self._persistent = PersistentShell()
        if not self._isolated:
            self._shell.sandbox.restart()
            self._prepare()
            return None
        watched = self._watched()
        if late:
            self._stop_agent()
        else:
            self.deadline.kill_at(deadline)
        if self._task.verifier.online and not self._task.agent.online:
            # A job that the agent left must not wait for the network, and fetch the answer.
            self._stop_agent()
        self._restore_tools()
        after = self._bring_in_tests(witness.stat_script(watched) + _OUT_OF_MEMORY + FREE_SPACE)
        self._disk.check(after)
        if after["oom"]:
            self._flags.add(Flag.OUT_OF_MEMORY)
        return witness.compare(watched, self._before, after)

    def restart(self) -> None:
        """The last resort for a sandbox that the agent left unable to run commands."""
        self._disk.check({})
        self._shell.sandbox.restart()
        self._flags.add(Flag.SANDBOX_RESTARTED)
        self.deadline.cancel()

    def run_verifier(self) -> VerifierRun:
        phase = self._task.verifier
        if phase.online is not None:
            self._shell.sandbox.set_online(phase.online)
        admin = self._verifier_admin(persistent=True)
        shell = replace(admin, user=self._dirs.user(phase.user), env=phase.env)
        result = shell.run(self._dirs.launch(), timeout=phase.timeout_sec)
        # The reports go first, so that other files cannot crowd them out.
        script = (
            (FREE_SPACE if self._isolated else "") + self._dirs.enter_logs() + section("archive")
        )
        script += f"{{ tar -cf - {' '.join(REPORTS)} . | head -c {VERIFIER_FILES_LIMIT}; }} 2>&-"
        output = admin.run_internal(script, limit=DOWNLOAD_LIMIT)
        self._persistent.close(wait=False)
        text, _, archive = output.partition(_ARCHIVE)
        parts = sections(text)
        self._disk.check(parts)
        return VerifierRun(
            result,
            archives.unpack(archive),
            tampered=bool(parts.get("tampered")) or self._tools_changed_meanwhile(),
            shut_out=self._dirs is self._guarded and bool(_DENIED.search(result.output)),
        )

    def reset_verifier(self, last: VerifierRun) -> None:
        """Make ready to run the verifier again on the same work, without what hindered it."""
        if not self._isolated:
            self._shell.sandbox.restart()
            self._prepare()
            return
        if self._dirs is self._open or last.tampered:
            self._stop_agent(spare_servers=False)
        elif last.shut_out:
            self._stop_agent()
        if self._dirs is self._guarded:
            processes.stop(self._admin, self._verifier_pids, killer=self._admin)
        if last.tampered:
            self._restore_tools(except_gid=self._guarded.gid)
        self._bring_in_tests()

    def _restore_tools(self, *, except_gid: int | None = None) -> None:
        """Undo the agent's changes to the verifier's tools, and see that they stay undone."""
        if not self._tools:
            return
        for undoings in range(_MOST_UNDOINGS + 1):
            root = replace(self._admin, persistent=self._persistent)
            if not (changes := self._tools.unwanted(root, except_gid=except_gid)):
                return
            if undoings == _MOST_UNDOINGS:
                raise Fault(
                    ErrorKind.SANDBOX_BROKEN,
                    f"the agent's change to {changes[0].paths[0]} could not be undone",
                )
            # Undoing one change can bring another to light. Only one that comes back is tampering.
            if any(change in self._undone for change in changes) and undoings:
                self._flags.add(Flag.TAMPERED)
                self._persistent.close()
                self._stop_agent(spare_servers=False)
            self._tools.undo(root, changes)
            self._note(changes)
            # The waiting shell may itself be one that the agent replaced.
            self._persistent.close()

    def _note(self, changes: list[ToolChange]) -> None:
        self._undone += [change for change in changes if change not in self._undone]
        if not all(change.incidental for change in changes):
            self._flags.add(Flag.CHANGED_TOOLS)
        text = json.dumps([asdict(change) for change in self._undone], indent=1)
        write_atomically(self._paths.folder / "changed-tools.json", text)

    def _tools_changed_meanwhile(self) -> bool:
        """Whether a process of the agent's changed a tool while the verifier ran."""
        if not self._tools or self._dirs is self._open:
            return False
        changes = self._tools.unwanted(self._admin, except_gid=self._guarded.gid)
        return not all(change.incidental for change in changes)

    def _bring_in_tests(self, first: str = "") -> dict[str, list[str]]:
        """Bring in the tests, behind the guard only if other processes are running."""
        self._dirs = self._open
        with self._disk.paused(), self.deadline.session() as waiting:
            found = self._prepare(
                f"{first}{processes.OTHERS}ours={waiting}\n{_EXIT_IF_OTHER_PROCESSES}"
            )
        if found["busy"]:
            self._persistent.close()
            if self._agent_left_processes():
                self._flags.add(Flag.LEFT_PROCESSES)
            self._dirs = self._guarded
            self._prepare()
        else:
            self.deadline.cancel()
        return found

    def _prepare(self, first: str = "") -> dict[str, list[str]]:
        restored = Placement(self._scan, self._root, self._placed.new, self._source)
        folder = self._dirs.tests_folder
        entries = restored.archive()
        entries |= {f"{folder}/{name}": data for name, data in self._scan.image_tests.items()}
        if not self._task.expectations:
            entries |= archives.with_scripts(self._task.tests.folder, folder)
        unpack = restored.clear(fresh=False) + (_UNPACK if entries else "") + restored.prune()
        script = f"set -e\n{first}{self._dirs.prepare(unpack)}"
        return self._run_step(self._verifier_admin(persistent=True), script, entries)

    def _run_step(
        self, shell: Shell, script: str, entries: dict[str, Path | bytes]
    ) -> dict[str, list[str]]:
        archive = archives.pack(entries, self._scan.agent_ids) if entries else b""
        return sections(shell.run_internal(script, stdin=archive, limit=DOWNLOAD_LIMIT))

    def _watched(self) -> dict[str, str]:
        return self._placed.files if self._isolated else {}

    def _verifier_admin(self, *, persistent: bool = False) -> Shell:
        shell = self._persistent if persistent and self._dirs is self._open else None
        return replace(self._admin, user=self._dirs.user("0"), persistent=shell)

    def _verifier_pids(self, table: list[Process]) -> set[int]:
        return processes.of_group(table, self._guarded.gid)


def _is_for_lack_of_space(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return isinstance(error, Fault) and error.kind is ErrorKind.DISK_FULL
