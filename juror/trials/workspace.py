"""The working directory of an eval's trial, before and after the agent's work."""

import shlex
import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from juror.sandboxes import archives
from juror.sandboxes.shell import DOWNLOAD_LIMIT, Shell
from juror.tasks.evals.environment import OUTPUTS
from juror.tasks.model import Task
from juror.trajectories.atif import Trajectory
from juror.trials.verifier_result import VerifierResult

_FILE_KIB = 8192

#: Files by path in the working directory; ``None`` for one that was too large to fetch.
Files = Mapping[str, bytes | None]


@dataclass(frozen=True)
class EvalWork:
    """All that a trial is graded on."""

    task: Task
    before: Files
    after: Files
    trajectory: Trajectory
    #: The folder of skills that the agent had; ``None`` under ``none``.
    skills: Path | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)

    @property
    def made(self) -> dict[str, bytes | None]:
        """The files that are new or changed, those in ``outputs/`` first."""
        names = (n for n in self.after if n not in self.before or self.before[n] != self.after[n])
        ordered = sorted(names, key=lambda name: (not name.startswith(f"{OUTPUTS}/"), name))
        return {name: self.after[name] for name in ordered}

    @property
    def final_message(self) -> str:
        steps = self.trajectory.steps
        said = [step.message for step in steps if step.source == "agent" and step.message]
        last = said[-1] if said else ""
        return last if isinstance(last, str) else "\n".join(str(p.get("text", "")) for p in last)


class Grader(Protocol):
    def grade(self, work: EvalWork) -> VerifierResult: ...

    def skills_loaded(self, trajectory: Trajectory, skills: Path) -> list[str]:
        """The folders of those whose ``SKILL.md`` the agent has been shown, in that order."""
        ...


def fetch_files(shell: Shell, without: Collection[str] = ()) -> Files:
    """With the outputs first, in case not all fit. ``without`` has absolute paths of folders."""
    workdir = shell.sandbox.workdir
    skipped = [f"-name {name}" for name in (".git", "node_modules", "__pycache__", "'*venv'")]
    inside = (path.removeprefix(workdir) for path in without if path.startswith(f"{workdir}/"))
    skipped += [f"-path {shlex.quote(f'.{path}')}" for path in inside]
    find = f"find ./{OUTPUTS} . \\( {' -o '.join(skipped)} \\) -prune -o -type f"
    enter = f"exec 2>/dev/null; cd {shlex.quote(workdir)} || exit 0\n"
    root = shell.as_root()
    names = root.run_internal(f"{enter}{find} -print | head -c 500000").decode(errors="replace")
    pack = f"{find} -size -{_FILE_KIB}k -print | tar -cf - -T - | head -c {DOWNLOAD_LIMIT}"
    fetched = archives.unpack(root.run_internal(enter + pack, limit=DOWNLOAD_LIMIT))
    return {name[2:]: fetched.get(name[2:]) for name in names.split("\n")[:-1]}
