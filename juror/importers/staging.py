"""Hold converted trajectories on disk until all the input is known to be good."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from juror.errors import JurorError
from juror.files import write_atomically
from juror.importers.faults import apply_final_error
from juror.importers.model import FoundTrial, ImportedResult, ImportSummary, Options
from juror.outcomes import ErrorKind
from juror.store.tables.runs import Attempt
from juror.trajectories.artifacts import TrialPaths
from juror.trajectories.atif import FinalMetrics, Trajectory, total
from juror.trajectories.logs.events import as_amount, as_object, as_text, flatten
from juror.trajectories.logs.sessions import LogSession, group_sessions, recognise

#: Beside the database.
TRAJECTORIES = "imported"
LOG_SUFFIXES = frozenset({".json", ".jsonl", ".ndjson", ".txt", ".log", ".out", ".stdout"})
#: Faults for which a recorded reward is dropped. A trial with one of them is complete.
_VOIDING = (ErrorKind.PROVIDER, ErrorKind.CREDENTIALS, ErrorKind.VERIFIER_INSTALL)


class Intake:
    def __init__(self, scratch: Path, options: Options) -> None:
        self.scratch = scratch
        self.options = options
        self.summary = ImportSummary()
        #: The logs that were read, the damaged ones included.
        self.logs: set[Path] = set()

    @contextmanager
    def tolerating(self) -> Iterator[None]:
        """Name a damaged file and go on."""
        try:
            yield
        except JurorError as error:
            self.summary.damaged.append(str(error))
        except PermissionError as error:
            self.summary.damaged.append(f"{error.filename}: cannot be read: {error.strerror}.")

    def sessions(self, paths: Iterable[Path]) -> list[LogSession]:
        logs = []
        for path in paths:
            self.logs.add(path)
            with self.tolerating():
                if log := recognise(path):
                    logs.append(log)
                else:
                    self.logs.remove(path)
        return group_sessions(logs)

    def check(self, path: Path, trajectory: Trajectory) -> Trajectory:
        if not trajectory.steps:
            raise JurorError(f"{path}: holds no step of an agent.")
        if isinstance(lines := as_object(trajectory.extra).get("damaged_lines"), list) and lines:
            more = f" and {len(lines) - 1} more" if len(lines) > 1 else ""
            self.summary.damaged.append(
                f"{path}: not valid JSON at line {lines[0]}{more}. The rest of it was kept."
            )
        return trajectory

    def attach(self, found: FoundTrial, trajectory: Trajectory) -> None:
        """Keep a trial's trajectory, and take from it what the trial's record does not say."""
        result = found.result
        result.artifacts = self._hold(trajectory)
        found.lacks_instruction = instruction_of(trajectory) is None
        if error := as_text(as_object(trajectory.extra).get("error")):
            had_acted = any(step.tool_calls for step in trajectory.steps)
            apply_final_error(result, error, had_acted=had_acted)
        totals = trajectory.final_metrics or _step_totals(trajectory)
        for name, value in [
            ("tokens_in", totals.total_prompt_tokens),
            ("tokens_out", totals.total_completion_tokens),
            ("tokens_cached", totals.total_cached_tokens),
            ("cost_usd", totals.total_cost_usd),
            ("seconds", as_amount(as_object(trajectory.extra).get("seconds"))),
            ("started_at", next((s.timestamp for s in trajectory.steps if s.timestamp), None)),
        ]:
            if getattr(result, name) is None:
                setattr(result, name, value)

    def add_instruction(self, found: FoundTrial, instruction: str) -> None:
        """Record the task's text in a trajectory that lacks it, for the judge."""
        held = TrialPaths(self.scratch / str(found.result.artifacts)).trajectory
        trajectory = Trajectory.model_validate_json(held.read_bytes())
        trajectory.extra = (trajectory.extra or {}) | {"instruction": instruction}
        found.result.artifacts, found.lacks_instruction = self._hold(trajectory), False

    def _hold(self, trajectory: Trajectory) -> str:
        content = trajectory.model_dump_json(exclude_none=True, indent=1).encode()
        artifacts = f"{TRAJECTORIES}/{hashlib.sha256(content).hexdigest()[:24]}"
        write_atomically(TrialPaths(self.scratch / artifacts).trajectory, content)
        return artifacts

    def without_copies(self, trials: Iterable[FoundTrial]) -> list[FoundTrial]:
        """Each trial once, in its fullest form."""
        kept: dict[object, FoundTrial] = {}
        for trial in trials:
            key = id(trial) if trial.origin == "table" else trial.key
            if (twin := kept.setdefault(key, trial)) is not trial:
                kept[key], copy = sorted([twin, trial], key=self._fullness, reverse=True)
                self.summary.warn(f"{copy.path}: the same trial as {kept[key].path}; counted once.")
        return list(kept.values())

    def _fullness(self, trial: FoundTrial) -> tuple[bool, int]:
        return fullness(trial.result, self.scratch)

    def deliver(self, artifacts: str, folder: Path) -> None:
        """Put a trajectory in its place beside the database."""
        target = TrialPaths(folder / artifacts).trajectory
        if not target.exists():
            write_atomically(target, TrialPaths(self.scratch / artifacts).trajectory.read_bytes())


def instruction_of(trajectory: Trajectory) -> str | None:
    """The task's text: what the user said before the agent's first step, unless it is recorded."""
    opening = takewhile(lambda step: step.source != "agent", trajectory.steps)
    asked = (s for s in opening if s.source == "user" and not as_object(s.extra).get("synthetic"))
    recorded = as_text(as_object(trajectory.extra).get("instruction"))
    return recorded or "\n\n".join(flatten(step.message) for step in asked) or None


def fullness(result: ImportedResult | Attempt, folder: Path) -> tuple[bool, int]:
    """Orders two forms of one trial, so that one which is damaged or cut short comes lower."""
    file = TrialPaths(folder / result.artifacts).trajectory if result.artifacts else None
    ended = result.reward is not None or result.error_kind in _VOIDING
    return ended, file.stat().st_size if file and file.is_file() else 0


def _step_totals(trajectory: Trajectory) -> FinalMetrics:
    metrics = [step.metrics for step in trajectory.steps if step.source == "agent"]
    if trajectory.subagent_trajectories or None in metrics:
        return FinalMetrics()
    known = [item for item in metrics if item]
    return FinalMetrics(
        total_prompt_tokens=total(item.prompt_tokens for item in known),
        total_completion_tokens=total(item.completion_tokens for item in known),
        total_cached_tokens=total(item.cached_tokens for item in known),
        total_cost_usd=total(item.cost_usd for item in known),
    )
