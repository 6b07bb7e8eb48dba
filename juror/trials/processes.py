"""Stop what an agent left running in a container, sparing its servers."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from juror.outcomes import ErrorKind, Fault
from juror.sandboxes.shell import DOWNLOAD_LIMIT, Shell
from juror.trials.scripts import section, sections

#: Defines ``others``, which sets ``$others`` to the live processes outside this shell's session,
#: PID 1 and the session ``$ours`` apart, and ``$vanished`` if one ended while it looked.
OTHERS = r"""
ours=
others() {
  local file line; others=() vanished=
  for file in /proc/[0-9]*/stat; do
    line=; { IFS= read -r -d '' line <"$file"; } 2>/dev/null || :
    [ -n "$line" ] || { vanished=1; continue; }
    set -- ${line##*) }
    file=${file#/proc/}; file=${file%/stat}
    [ "$file" = 1 ] || [[ $4 = $$ || $4 = "$ours" ]] ||
      [[ $1 = Z && ${18} = 1 ]] || others+=("$file")
  done
}
"""
_LIST = rf"""{OTHERS}others
{section("processes")}for pid in "${{others[@]}}"; do
  {{ line=$(<"/proc/$pid/stat") && status=$(<"/proc/$pid/status"); }} 2>/dev/null || continue
  set -- ${{line##*) }}; parent=$2 session=$4; set -- ${{status##*Gid:}}
  echo "$pid $parent $session $1"
done
{section("files")}ls -l /proc/1/fd $(printf '/proc/%s/fd ' "${{others[@]}}") 2>/dev/null |
  grep -E '^/proc/[0-9]+/fd:$| -> (socket|pipe):\[[0-9]+\]$| [012] -> '
{section("sockets")}cat /proc/net/tcp /proc/net/tcp6 /proc/net/udp /proc/net/udp6 2>/dev/null
{section("unix")}cat /proc/net/unix 2>/dev/null; :
"""
_ROUNDS = 8


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    session: int
    gid: int
    serves: bool = False
    #: The pipe that it reads, and those that it writes its output to.
    reads: str | None = None
    writes: frozenset[str] = frozenset()


Chooser = Callable[[list[Process]], set[int]]


def family(table: list[Process], heads: Iterable[int]) -> set[int]:
    """These processes and all that descend from them."""
    members = set(heads)
    while children := {p.pid for p in table if p.parent in members} - members:
        members |= children
    return members


def of_group(table: list[Process], gid: int) -> set[int]:
    sessions = {process.session for process in table if process.gid == gid}
    return family(table, (process.pid for process in table if process.session in sessions))


def newcomers(table: list[Process], residents: Collection[int]) -> set[int]:
    """All but the environment's own: what ran before the agent, and what that has started."""
    own = family(table, (p.pid for p in table if p.pid in residents or p.session == 1))
    return {process.pid for process in table} - own


def wrappers(table: list[Process]) -> set[int]:
    """What juror started itself: the parent of such a process is outside the container."""
    return {process.pid for process in table if process.parent == 0}


def commands(table: list[Process]) -> set[int]:
    """The processes of the commands that are still under way."""
    sessions = wrappers(table)
    return {process.pid for process in table if process.session in sessions}


def servers(table: list[Process]) -> set[int]:
    """Whatever listens on a socket, its children, and whatever reads their output."""
    kept = family(table, (process.pid for process in table if process.serves))
    while True:
        pipes = {pipe for process in table if process.pid in kept for pipe in process.writes}
        readers = {process.pid for process in table if process.reads in pipes} - kept
        if not readers:
            return kept
        kept |= family(table, readers)


def list_processes(shell: Shell) -> list[Process]:
    """``shell`` is the agent's user, since a process shows its open files only to its own user."""
    return read_table(sections(shell.run_internal(_LIST, limit=DOWNLOAD_LIMIT)))


def stop(shell: Shell, choose: Chooser, *, killer: Shell) -> None:
    """Kill the chosen processes, and whatever they start meanwhile."""
    for _ in range(_ROUNDS):
        victims = choose(list_processes(shell))
        if not victims:
            return
        pids = " ".join(map(str, sorted(victims)))
        killer.run_internal(f"{{ kill -STOP {pids}; kill -KILL {pids}; }} 2>/dev/null; :")
    raise Fault(ErrorKind.SANDBOX_BROKEN, "the agent's processes would not stop")


def read_table(parts: dict[str, list[str]]) -> list[Process]:
    listening = _listening(parts["sockets"], parts["unix"])
    files: dict[int, dict[int, str]] = {}
    current: dict[int, str] = {}
    for line in parts["files"]:
        if header := re.fullmatch(r"/proc/(\d+)/fd:", line):
            current = files.setdefault(int(header[1]), {})
        elif link := re.search(r" (\d+) -> (.+)$", line):
            current[int(link[1])] = link[2]
    # A daemon that changed its user hides its files, so it gets the benefit of the doubt.
    unclaimed = bool(listening - {name for held in files.values() for name in held.values()})
    table = []
    for line in parts["processes"]:
        pid, parent, session, gid = map(int, line.split())
        held = files.get(pid, {})
        pipes = {number: name for number, name in held.items() if name.startswith("pipe:")}
        table.append(
            Process(
                pid,
                parent,
                session,
                gid,
                reads=pipes.get(0),
                serves=bool(listening.intersection(held.values())) if held else unclaimed,
                writes=frozenset(pipes[number] for number in (1, 2) if number in pipes),
            )
        )
    return table


def _listening(internet: list[str], unix: list[str]) -> set[str]:
    """Listening TCP and Unix sockets, and bound UDP ones, as /proc names them."""
    rows = [line.split() for line in internet]
    inodes = [row[9] for row in rows if len(row) > 9 and row[3] in ("0A", "07")]
    rows = [line.split() for line in unix]
    inodes += [row[6] for row in rows if len(row) > 6 and row[3] == "00010000"]
    return {f"socket:[{inode}]" for inode in inodes}
