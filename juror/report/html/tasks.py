"""Each task's own page and its matched trials, packed to be opened on demand."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from itertools import count

from juror.parallel import process_map
from juror.report.expectations import caption, expectation_rows
from juror.report.html.diffs import Diff, built_diff, compare
from juror.report.html.document import Pack, address, render
from juror.report.html.excerpts import fair_length
from juror.report.html.heat import heat_map
from juror.report.html.matches import Match, choose, read_record, read_turns
from juror.report.html.outputs import Output, read_outputs
from juror.report.html.overview import Overview
from juror.report.html.transcript import Mark, ShownTranscript, transcribe
from juror.report.model import TaskSummary
from juror.store.database import Store
from juror.store.evidence import JudgedAccess, TrialEvidence
from juror.store.results import FileUse
from juror.store.tables.runs import Attempt, Variant

#: These bound the size of the page. Sizes are in characters.
MOST_TRAJECTORIES = 1500
TRAJECTORY_TEXT = 36_000_000
LONGEST_TRAJECTORY = 400_000
DIFF_TEXT = 8_000_000
OUTPUT_BYTES = 30_000_000
LARGEST_OUTPUTS = 4_000_000
#: Documents are previewed in so many of a task's repeats, the most telling ones.
REPEATS_PREVIEWED = 2
LONGEST_DIFFS = 1_000_000
MOST_UNJUDGED_ACCESSES = 40
#: From this many trajectories on, several processes do the work.
WORTH_SHARING = 200
_MOST_WORKERS = 4


class Held(StrEnum):
    """How much of a trial's trajectory the page holds, or why it holds none."""

    WHOLE = auto()
    CLIPPED = auto()
    UNRECORDED = auto()
    UNREADABLE = auto()
    NO_ROOM = auto()


@dataclass(frozen=True)
class TaskPages:
    """What went into the page, so that it can say what did not."""

    packs: list[Pack]
    trials: Counter[Held]
    tasks_with_cut_diffs: int


@dataclass(frozen=True)
class Column:
    """One trial, beside those that it is matched with."""

    condition: str
    trial: TrialEvidence
    held: Held
    marks: list[Mark]
    transcript: ShownTranscript | None = None
    #: These two are an eval's.
    answer: str = ""
    outputs: Sequence[Output] = ()
    #: Only the viewer, where grades are reviewed, shows it.
    verifier_output: str = ""


@dataclass(frozen=True)
class Room:
    """What one trial may take of a page."""

    #: In characters and in bytes.
    text: int
    outputs: int
    #: Whether documents among the outputs get a preview.
    documents: bool


@dataclass(frozen=True)
class ViewerLinks:
    """With these, a page holds no trajectories, and leads to those in the viewer."""

    study: str
    match: Callable[[Attempt], str]


def pack_tasks(store: Store, overview: Overview, links: ViewerLinks | None) -> TaskPages:
    writer, tasks = _Writer(store, overview, links), overview.report.tasks
    large = writer.trajectories >= WORTH_SHARING
    parts = list(process_map(writer.pack, tasks, _MOST_WORKERS if large else 1))
    return TaskPages(
        [pack for part in parts for pack in part.packs],
        sum((part.trials for part in parts), Counter()),
        sum(part.tasks_with_cut_diffs for part in parts),
    )


class _Writer:
    def __init__(self, store: Store, overview: Overview, links: ViewerLinks | None) -> None:
        self._store, self._overview, self._links = store, overview, links
        self._record = read_record(store, overview)
        most = 0 if links else MOST_TRAJECTORIES
        self._chosen = choose(self._record.matches.values(), overview, most)
        self.trajectories = sum(match.recorded for match in self._chosen)
        self._allowance = min(LONGEST_TRAJECTORY, TRAJECTORY_TEXT // max(self.trajectories, 1))
        self._diff_allowance = min(LONGEST_DIFFS, DIFF_TEXT // max(len(self._record.variants), 1))
        self._output_allowance = min(LARGEST_OUTPUTS, OUTPUT_BYTES // max(self.trajectories, 1))
        self._expectations = expectation_rows(overview.report)
        self._files: dict[str, list[FileUse]] = defaultdict(list)
        for use in overview.report.files:
            self._files[use.task].append(use)

    def pack(self, task: TaskSummary) -> TaskPages:
        page, cut = self._task(task)
        packs, trials = [Pack.of(address(task.task), page)], Counter[Held]()
        matches = [] if self._links else self._record.matches[task.task]
        previewed = sorted(matches, key=lambda each: -each.interest(self._overview))[
            :REPEATS_PREVIEWED
        ]
        for match in matches:
            columns = [self._column(match, name, match in previewed) for name in match.trials]
            trials.update(column.held for column in columns)
            page = render("match", columns=columns, review=None)
            packs.append(Pack.of(address(task.task, match.repeat), page))
        return TaskPages(packs, trials, cut)

    def _task(self, task: TaskSummary) -> tuple[str, bool]:
        """Its page, and whether its diffs had to be cut."""
        matches = self._record.matches[task.task]
        overview, variants = self._overview, self._record.variants.get(task.task, {})
        diffs = self._diffs(variants)
        sizes = [file.size for diff in diffs for file in diff.files or ()]
        expectations = [row for row in self._expectations if row.task == task.task]
        page = render(
            "task",
            expectations=expectations,
            expectations_caption=caption(overview.report, expectations, len(expectations)),
            overview=overview,
            task=task,
            matches=matches,
            links=self._links,
            first=max(matches, key=lambda match: match.interest(overview), default=None),
            heat=heat_map(self._files[task.task], overview.conditions),
            variants=variants,
            diffs=diffs,
            diff_length=fair_length(sizes, self._diff_allowance),
        )
        return page, sum(sizes) > self._diff_allowance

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

    def _column(self, match: Match, condition: str, open_documents: bool) -> Column:
        room = Room(self._allowance, self._output_allowance, open_documents)
        trial = match.trials[condition]
        return read_column(self._store, condition, trial, room if match in self._chosen else None)


def read_column(store: Store, condition: str, trial: TrialEvidence, room: Room | None) -> Column:
    accesses = _listed(trial.accesses)
    if trial.attempt.artifacts is None:
        held = Held.UNRECORDED
    elif room is None:
        held = Held.NO_ROOM
    elif (turns := read_turns(store, trial.attempt.artifacts)) is None:
        held = Held.UNREADABLE
    else:
        transcript = transcribe(turns, accesses, room.text)
        held = Held.CLIPPED if transcript.clipped else Held.WHOLE
        said = [turn.message for turn in turns if turn.by_agent and turn.message]
        outputs = read_outputs(store, trial.attempt, room.outputs, open_documents=room.documents)
        answer = said[-1] if said else ""
        return Column(condition, trial, held, transcript.marks, transcript, answer, outputs)
    return Column(condition, trial, held, list(map(Mark, accesses)))


def _listed(accesses: Sequence[JudgedAccess]) -> list[JudgedAccess]:
    """All that were put to a judge, and some of the rest: one `cp -r` can make thousands."""
    others = count()
    return [each for each in accesses if each.assessable or next(others) < MOST_UNJUDGED_ACCESSES]
