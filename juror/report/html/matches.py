"""Matched trials, and which of them get their trajectories into a page of bounded size."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from juror.errors import JurorError
from juror.outcomes import Outcome
from juror.report.ablation import SUBSETS
from juror.report.html.overview import Overview
from juror.store.database import Store
from juror.store.evidence import TrialEvidence, read_evidence
from juror.store.results import read_trials
from juror.store.tables.runs import Variant
from juror.trajectories.artifacts import TrialPaths
from juror.trajectories.atif import Trajectory
from juror.trajectories.timeline import Turn, timeline

_LARGEST_TRAJECTORY = 128 * 2**20


@dataclass(frozen=True, eq=False)
class Match:
    """The trials of one task and repeat. Those that were not matched only stand side by side."""

    task: str
    repeat: int
    #: By condition, as the report names it.
    trials: dict[str, TrialEvidence]

    @property
    def recorded(self) -> int:
        return sum(trial.attempt.artifacts is not None for trial in self.trials.values())

    def interest(self, overview: Overview) -> int:
        """Higher where outcomes differ, and the more so the earlier the comparison is listed."""
        outcomes = {name: trial.attempt.outcome for name, trial in self.trials.items()}
        shares = {n: t.attempt.reward for n, t in self.trials.items() if t.attempt.graded_by}
        for place, verdict in enumerate(overview.report.verdicts):
            names = (verdict.baseline, verdict.condition)
            shares_differ = len({shares[name] for name in names if name in shares}) > 1
            if shares_differ or set(map(outcomes.get, names)) == {"passed", "failed"}:
                return len(overview.report.verdicts) - place
        return 0


@dataclass(frozen=True)
class ShownTrial:
    """By task: its matches in the order of their repeats, and its variants by condition."""

    matches: dict[str, list[Match]]
    variants: dict[str, dict[str, Variant]]


def read_record(store: Store, overview: Overview) -> ShownTrial:
    report = overview.report
    runs = {"": report.run} | ({f"@{report.against.id}": report.against} if report.against else {})
    sets: dict[tuple[str, int], dict[str, TrialEvidence]] = defaultdict(dict)
    record = ShownTrial({task.task: [] for task in report.tasks}, defaultdict(dict))
    for suffix, run in runs.items():
        evidence = read_evidence(store, run.id)
        unmarked = {t.attempt_id for t in read_trials(store, run.id) if t.outcome is None}
        for trial in evidence.trials:
            attempt = trial.attempt
            if attempt.id in unmarked:
                attempt.outcome = _outcome(attempt.reward, run.pass_mark)
            condition = SUBSETS if report.parts else attempt.condition + suffix
            sets[attempt.task, attempt.repeat][condition] = trial
        for variant in evidence.variants:
            if variant.condition + suffix in overview.conditions:
                record.variants[variant.task][variant.condition + suffix] = variant
    for (task, repeat), trials in sorted(sets.items()):
        ordered = {name: trials[name] for name in overview.conditions if name in trials}
        if ordered and task in record.matches:
            record.matches[task].append(Match(task, repeat, ordered))
    return record


def _outcome(reward: float | None, pass_mark: float | None) -> str:
    """For a trial that was stored without the pass mark that its run needs."""
    return "scored" if pass_mark is None else Outcome.of(reward, pass_mark)


def choose(tasks: Iterable[list[Match]], overview: Overview, most: int) -> set[Match]:
    """Whole matches of at most ``most`` trajectories: the most telling of each task in turn."""
    ranked = [
        (turn, -match.interest(overview), match)
        for matches in tasks
        for turn, match in enumerate(sorted(matches, key=lambda each: -each.interest(overview)))
    ]
    chosen = set()
    for *_, match in sorted(ranked, key=lambda entry: entry[:2]):
        if match.recorded <= most:
            most -= match.recorded
            chosen.add(match)
    return chosen


def read_turns(store: Store, artifacts: str) -> list[Turn] | None:
    """``None`` if the trajectory is gone, damaged, huge or outside the database's folder."""
    try:
        path = store.locate(str(TrialPaths(Path(artifacts)).trajectory))
        if not path.is_file() or path.stat().st_size > _LARGEST_TRAJECTORY:
            return None
        return timeline(Trajectory.model_validate_json(path.read_bytes()))
    except (JurorError, OSError, ValidationError):
        return None
