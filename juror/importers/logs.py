"""Agent logs and ATIF files that are not part of a job."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from juror.importers.model import FoundTrial, ImportedResult, fingerprint, name_of
from juror.importers.staging import Intake
from juror.outcomes import ErrorKind
from juror.trajectories.atif import Trajectory

DEFAULT_CONDITION = "imported"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
#: Names of files and folders that say nothing about the task.
_GENERIC = re.compile(
    r"(claude([-_]code)?|codex|trajector(y|ies)|atif|agent|logs?|sessions?|stdout|output|projects"
    r"|run|trial|rep(eat)?|attempt|seed|)[-_ ]?\d*",
    re.IGNORECASE,
)


def read_logs(root: Path, files: Iterable[Path], intake: Intake) -> list[FoundTrial]:
    trials: list[FoundTrial] = []
    parts: set[Path] = set()
    alike: Counter[str] = Counter()
    for session in intake.sessions(files):
        path = session.main.path
        with intake.tolerating():
            trajectory, linked = session.read()
            parts |= linked
            intake.logs |= linked
            found = _trial(root, path, intake.check(path, trajectory))
            intake.attach(found, trajectory)
            found.key = _session_key(trajectory)
            if not found.key:
                # With no id of its own, a log that looks like another is still a second trial.
                names = trajectory.session_id or [intake.options.task, intake.options.condition]
                content = fingerprint(found.result.artifacts, names)
                alike[content] += 1
                found.key = f"{content}/{alike[content]}"
            trials.append(found)
    return [trial for trial in trials if trial.path.resolve() not in parts]


def _trial(root: Path, path: Path, trajectory: Trajectory) -> FoundTrial:
    return FoundTrial(
        origin="log",
        path=path,
        key="",
        suite="logs",
        task=_task(root, path),
        condition=DEFAULT_CONDITION,
        result=ImportedResult(error_kind=ErrorKind.NO_REWARD, error="a log has no reward"),
        agent=trajectory.agent.name,
        agent_version=None if trajectory.agent.version == "unknown" else trajectory.agent.version,
        model=trajectory.agent.model_name,
    )


def _session_key(trajectory: Trajectory) -> str:
    """A key that stays the same as the log grows, if the session has a unique id.

    A resumed session prints a new log under the old id, so the first reply is part of the key.
    """
    if not _UUID.fullmatch(trajectory.session_id or ""):
        return ""
    calls = (step.tool_calls[0] for step in trajectory.steps if step.tool_calls)
    replies = (step.message for step in trajectory.steps if step.source == "agent")
    opening = next(calls, None) or next(replies, None)
    return f"{fingerprint(trajectory.session_id)}/{fingerprint(opening)}"


def _task(root: Path, path: Path) -> str:
    """The nearest telling name: of a folder under ``root``, of the file, or of a folder above."""
    inside = path.relative_to(root).parts[:-1] if path != root else ()
    stem = name_of(path).removesuffix(path.suffix)
    names = [*reversed(inside), stem, *(name_of(folder) for folder in path.resolve().parents[:2])]
    name = next((name for name in names if not _GENERIC.fullmatch(name)), stem)
    return name.encode(errors="replace").decode()
