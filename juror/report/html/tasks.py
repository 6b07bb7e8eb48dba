"""Each task's own page and its matched trials, packed to be opened on demand."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto

from juror.report.html.diffs import Diff, built_diff, compare
from juror.report.html.document import Pack, address, render
from juror.report.html.excerpts import fair_length
from juror.report.html.heat import heat_map
from juror.report.html.matches import Match, choose, read_record, read_turns
from juror.report.html.overview import Overview
from juror.report.html.transcript import Mark, Transcript, transcribe
from juror.report.model import TaskSummary
from juror.store.database import Store
from juror.store.evidence import TrialEvidence
from juror.store.results import FileUse
from juror.store.tables.runs import Variant

#: These keep the page of any run small enough to send by mail. Sizes are in characters.
MOST_TRAJECTORIES = 1500
TRAJECTORY_TEXT = 36_000_000
LONGEST_TRAJECTORY = 400_000
DIFF_TEXT = 8_000_000
LONGEST_DIFFS = 1_000_000


class Held(StrEnum):
    """How much of a trial's trajectory the page holds, or why it holds none."""

    WHOLE = auto()
    CLIPPED = auto()
    UNRECORDED = auto()
    UNREADABLE = auto()
    NO_ROOM = auto()


@dataclass
class Contents:
    """What went into the page, so that it can say what did not."""

    trials: Counter[Held] = field(default_factory=Counter)
    tasks_with_cut_diffs: int = 0


@dataclass(frozen=True)
class Column:
    """One trial, beside those that it is matched with."""

    condition: str
    trial: TrialEvidence
    held: Held
    transcript: Transcript | None = None

    @property
    def marks(self) -> list[Mark]:
        return self.transcript.marks if self.transcript else list(map(Mark, self.trial.accesses))


def pack_tasks(store: Store, overview: Overview) -> tuple[list[Pack], Contents]:
    packer = _Packer(store, overview)
    return [pack for task in overview.report.tasks for pack in packer.packs(task)], packer.contents


class _Packer:
    def __init__(self, store: Store, overview: Overview) -> None:
        self._store, self._overview = store, overview
        self._record = read_record(store, overview)
        self._chosen = choose(self._record.matches.values(), overview, MOST_TRAJECTORIES)
        trajectories = sum(match.recorded for match in self._chosen)
        self._allowance = min(LONGEST_TRAJECTORY, TRAJECTORY_TEXT // max(trajectories, 1))
        self._diff_allowance = min(LONGEST_DIFFS, DIFF_TEXT // max(len(self._record.variants), 1))
        self._files: dict[str, list[FileUse]] = defaultdict(list)
        for use in overview.report.files:
            self._files[use.task].append(use)
        self.contents = Contents()

    def packs(self, task: TaskSummary) -> list[Pack]:
        matches = self._record.matches[task.task]
        return [self._task(task, matches), *map(self._match, matches)]

    def _task(self, task: TaskSummary, matches: Sequence[Match]) -> Pack:
        overview, variants = self._overview, self._record.variants.get(task.task, {})
        diffs = self._diffs(variants)
        sizes = [file.size for diff in diffs for file in diff.files or ()]
        self.contents.tasks_with_cut_diffs += sum(sizes) > self._diff_allowance
        page = render(
            "task",
            overview=overview,
            task=task,
            matches=matches,
            first=max(matches, key=lambda match: match.interest(overview), default=None),
            heat=heat_map(self._files[task.task], overview.conditions),
            variants=variants,
            diffs=diffs,
            diff_length=fair_length(sizes, self._diff_allowance),
        )
        return Pack.of(address(task.task), page)

    def _diffs(self, variants: dict[str, Variant]) -> list[Diff]:
        paths = {name: variant.path for name, variant in variants.items()}
        between = [
            compare(self._store, each.title, old, new)
            for each in self._overview.comparisons
            if (old := paths.get(each.verdict.baseline))
            and (new := paths.get(each.verdict.condition))
        ]
        return between + [
            built_diff(self._store, f"{name} against its source", variant.evidence_path)
            for name, variant in variants.items()
            if variant.evidence_path
        ]

    def _match(self, match: Match) -> Pack:
        columns = [self._column(match, condition) for condition in match.trials]
        self.contents.trials.update(column.held for column in columns)
        page = render("match", match=match, columns=columns)
        return Pack.of(address(match.task, match.repeat), page)

    def _column(self, match: Match, condition: str) -> Column:
        trial = match.trials[condition]
        if trial.attempt.artifacts is None:
            return Column(condition, trial, Held.UNRECORDED)
        if match not in self._chosen:
            return Column(condition, trial, Held.NO_ROOM)
        if (turns := read_turns(self._store, trial.attempt.artifacts)) is None:
            return Column(condition, trial, Held.UNREADABLE)
        transcript = transcribe(turns, trial.accesses, self._allowance)
        return Column(
            condition, trial, Held.CLIPPED if transcript.clipped else Held.WHOLE, transcript
        )
