"""One sandbox through the phases of a trial: set-up, hand-over to the verifier, the verdict.

Each phase is a single script, because starting a command is most of what a short trial costs.
"""

import re
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from juror.outcomes import ErrorKind, Fault, Flag
from juror.sandboxes import archives
from juror.sandboxes.line import Line
from juror.sandboxes.shell import DOWNLOAD_LIMIT, Result, Shell
from juror.tasks.model import Task
from juror.trajectories.artifacts import Witness
from juror.trials import processes, witness
from juror.trials.bundle import Bundle
from juror.trials.curfew import Curfew
from juror.trials.placement import Placement
from juror.trials.processes import Process
from juror.trials.scripts import each, section, sections
from juror.trials.stage import GuardedStage, OpenStage
from juror.trials.survey import Survey
from juror.trials.verdict import REPORTS

VERIFIER_FILES_LIMIT = 8 * 2**20
_UNPACK = "tar -xf - -C /\n"
_ARCHIVE = b"\n\x1earchive\n"
_LEAST_FREE_KB = 16 * 1024
_DISK = section("disk") + "df -Pk / 2>/dev/null || :\n"
_OUT_OF_MEMORY = f"""{section("oom")}
for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
  [ ! -r $file ] || while read -r name count; do
    [[ $name != oom_kill || $count = 0 ]] || echo $count
  done <$file
done
"""
# The one process expected is PID 1's `sleep`. One of this shell's own may end while it looks,
# but hardly twice.
_STOP_IF_BUSY = f"""others; [ -z "$vanished" ] || others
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
    #: A process of the agent's replaced the verifier's folders or wrote a report.
    tampered: bool
    #: The guard kept out a part of the verifier itself, which ran as another user.
    shut_out: bool


class Arena:
    def __init__(
        self,
        shell: Shell,
        task: Task,
        survey: Survey,
        source: Bundle,
        flags: set[Flag],
        *,
        isolated: bool,
    ) -> None:
        """``shell`` runs as the agent's user. What the arena notices is added to ``flags``."""
        self._shell = shell
        self._admin = shell.as_root()
        self._task = task
        self._survey = survey
        self._source = source
        self._isolated = isolated
        self._root = shell.sandbox.root
        self._placed = Placement(survey, self._root, source, source)
        self._before: dict[str, list[str]] = {}
        self._open = OpenStage(task.tests, self._root, survey.verifier_uid)
        self._guarded = GuardedStage(task.tests, self._root, survey.verifier_uid)
        self._stage = self._open
        self._flags = flags
        self.curfew = Curfew(shell, task.agent.timeout_sec, self._agents_pids)
        #: One serves the set-up and the agent's first command; another serves an open stage.
        self._line = Line()

    def install(self, bundle: Bundle) -> Shell:
        """Leave this bundle in the sandbox and no other. Returns the agent's shell."""
        self._placed = placed = Placement(self._survey, self._root, self._source, bundle)
        entries, watched = placed.archive(), self._watched()
        script = (
            "set -e\n" + placed.clear(fresh=True) + (_UNPACK if entries else "") + placed.prune()
        )
        if self._survey.image_tests:
            script += each("rm -rf", [self._root + self._task.tests.target])
        script += placed.hand_to_agent() + witness.rewind(watched)
        script += section("listing") + placed.listing()
        script += witness.look(watched) + witness.rewind(watched)
        if self._isolated:
            script += f'{processes.OTHERS}others\n{section("residents")}echo "${{others[@]}}"\n'
        admin = self._admin if self._survey.agent_ids[0] else replace(self._shell, env={})
        self._before = self._chore(replace(admin, line=self._line), script, entries)
        placed.check(self._before["listing"])
        self._line.stays = False
        if self._isolated:
            self.curfew.begin()
        return replace(self._shell, line=self._line, at_deadline=self.curfew.strike)

    def _agents_pids(self, table: list[Process], *, spare_servers: bool = True) -> set[int]:
        """What the agent started, as against the environment's and the verifier's processes."""
        residents = set(map(int, " ".join(self._before["residents"]).split()))
        spared = processes.servers(table) if spare_servers else set()
        return processes.newcomers(table, residents) - spared - self._verifier_pids(table)

    def _stop_agent(self, *, spare_servers: bool = True) -> None:
        choose = partial(self._agents_pids, spare_servers=spare_servers)
        with self.curfew.session() as waiting:
            processes.stop(
                self._shell, lambda table: choose(table) - {waiting}, killer=self._verifier_admin()
            )
        self.curfew.lift()

    def hand_over(self, deadline: float) -> Witness | None:
        """Record what the agent did to the skills, put the source back, and bring in the tests.

        What the agent left running is stopped at ``deadline``, which may pass at any step.
        """
        late = time.monotonic() >= deadline
        if late:
            self.curfew.strike()
        self._line.close()
        self._line = Line()
        if not self._isolated:
            self._shell.sandbox.restart()
            self._prepare()
            return None
        watched = self._watched()
        if late:
            self._stop_agent()
        else:
            self.curfew.strike_at(deadline)
        after = self._set_stage(witness.look(watched) + _OUT_OF_MEMORY + _DISK)
        _check_disk(after)
        if after["oom"]:
            self._flags.add(Flag.OUT_OF_MEMORY)
        return witness.compare(watched, self._before, after)

    def close(self) -> None:
        self._line.close(wait=False)
        self.curfew.close()

    def restart(self) -> None:
        """The last resort for a sandbox that the agent left unable to run commands."""
        self._shell.sandbox.restart()
        self._flags.add(Flag.SANDBOX_RESTARTED)
        self.curfew.lift()

    def run_verifier(self) -> VerifierRun:
        phase = self._task.verifier
        admin = self._verifier_admin(on_line=True)
        shell = replace(admin, user=self._stage.user(phase.user), env=phase.env)
        result = shell.run(self._stage.launch(), timeout=phase.timeout_sec)
        # The reports go first, so that other files cannot crowd them out.
        script = (_DISK if self._isolated else "") + self._stage.enter_logs() + section("archive")
        script += f"{{ tar -cf - {' '.join(REPORTS)} . | head -c {VERIFIER_FILES_LIMIT}; }} 2>&-"
        output = admin.chore(script, limit=DOWNLOAD_LIMIT)
        self._line.close(wait=False)
        text, _, archive = output.partition(_ARCHIVE)
        parts = sections(text)
        _check_disk(parts)
        return VerifierRun(
            result,
            archives.unpack(archive),
            tampered=bool(parts.get("tampered")),
            shut_out=self._stage is self._guarded and bool(_DENIED.search(result.output)),
        )

    def reset_verifier(self, last: VerifierRun) -> None:
        """Make ready to run the verifier again on the same work, without what hindered it."""
        if not self._isolated:
            self._shell.sandbox.restart()
            self._prepare()
            return
        if self._stage is self._open or last.tampered:
            self._stop_agent(spare_servers=False)
        elif last.shut_out:
            self._stop_agent()
        if self._stage is self._guarded:
            processes.stop(self._admin, self._verifier_pids, killer=self._admin)
        self._set_stage()

    def _set_stage(self, first: str = "") -> dict[str, list[str]]:
        """Bring in the tests, behind the guard only if other processes are running."""
        self._stage = self._open
        with self.curfew.session() as waiting:
            found = self._prepare(f"{first}{processes.OTHERS}ours={waiting}\n{_STOP_IF_BUSY}")
        if found["busy"]:
            self._line.close()
            self._flags.add(Flag.LEFT_PROCESSES)
            self._stage = self._guarded
            self._prepare()
        else:
            self.curfew.lift()
        return found

    def _prepare(self, first: str = "") -> dict[str, list[str]]:
        restored = Placement(self._survey, self._root, self._placed.new, self._source)
        folder = self._stage.tests_folder
        entries = restored.archive()
        entries |= {f"{folder}/{name}": data for name, data in self._survey.image_tests.items()}
        if not self._task.expectations:
            entries |= archives.with_scripts(self._task.tests.folder, folder)
        unpack = restored.clear(fresh=False) + (_UNPACK if entries else "") + restored.prune()
        script = f"set -e\n{first}{self._stage.prepare(unpack)}"
        return self._chore(self._verifier_admin(on_line=True), script, entries)

    def _chore(
        self, shell: Shell, script: str, entries: dict[str, Path | bytes]
    ) -> dict[str, list[str]]:
        archive = archives.pack(entries, self._survey.agent_ids) if entries else b""
        return sections(shell.chore(script, stdin=archive, limit=DOWNLOAD_LIMIT))

    def _watched(self) -> dict[str, str]:
        return self._placed.files if self._isolated else {}

    def _verifier_admin(self, *, on_line: bool = False) -> Shell:
        line = self._line if on_line and self._stage is self._open else None
        return replace(self._admin, user=self._stage.user("0"), line=line)

    def _verifier_pids(self, table: list[Process]) -> set[int]:
        return processes.of_group(table, self._guarded.gid)


def _check_disk(parts: dict[str, list[str]]) -> None:
    """On a full disk the agent and the verifier fail through no fault of their own."""
    for fields in map(str.split, parts.get("disk", [])[1:]):
        if len(fields) > 3 and fields[3].isdigit() and int(fields[3]) < _LEAST_FREE_KB:
            raise Fault(ErrorKind.DISK_FULL, "the engine's disk is full")
