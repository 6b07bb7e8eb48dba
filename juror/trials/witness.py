"""Ask the sandbox's file system which skill files were read or changed.

Each file's access time is set far back, so that a read moves it. Hashing the files before the
agent starts is a first read, and shows where the file system records reads at all.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from juror.trajectories.artifacts import Witness, WitnessedFile
from juror.trials.scripts import each, section

_LONG_AGO = "197001030000"
_RECENT = 10**6


@dataclass(frozen=True)
class _Stat:
    read_at: float
    #: Changes with the file's content.
    version: str


def reset_times_script(files: Mapping[str, str]) -> str:
    return each(f"touch -c -a -t {_LONG_AGO}", files)


def stat_script(files: Mapping[str, str]) -> str:
    """A script that reports the files' times, and the sandbox's clock."""
    script = section("times") + each("stat -c '%.3X %Y:%s %n'", files, "2>/dev/null || :")
    return script + section("clock") + 'echo "${EPOCHREALTIME:-$(date +%s)}"\n'


def clock(parts: Mapping[str, list[str]]) -> float:
    """The sandbox's time when ``stat_script`` ran."""
    return float(parts["clock"][0].replace(",", "."))


def compare(
    files: Mapping[str, str], before: Mapping[str, list[str]], after: Mapping[str, list[str]]
) -> Witness:
    """What happened between two looks; the first was taken just after hashing."""
    first, last = _stats(before["times"]), _stats(after["times"])
    started = clock(before)
    seen = []
    for path, source in files.items():
        old, new = first.get(path), last.get(path)
        changed = old is not None and (new is None or new.version != old.version)
        read, read_after = None, None
        # A file that was replaced has a new access time, read or not.
        if old and new and old.read_at > _RECENT and not changed:
            read = new.read_at > _RECENT
            read_after = round(max(0, new.read_at - started), 3) if read else None
        seen.append(
            WitnessedFile(
                path=path, source=source, read=read, read_after=read_after, changed=changed
            )
        )
    return Witness(files=seen)


def _stats(lines: list[str]) -> dict[str, _Stat]:
    stats = {}
    for line in lines:
        with suppress(ValueError):
            read_at, version, path = line.split(" ", 2)
            stats[path] = _Stat(float(read_at.replace(",", ".")), version)
    return stats
