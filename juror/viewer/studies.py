"""The studies in a database: which runs belong together, and how each stands."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from juror.store.database import Store
from juror.store.improvements import find_improvement
from juror.store.locks import is_running
from juror.store.results import list_runs
from juror.store.tables.improvements import Improvement
from juror.store.tables.runs import Run, RunStatus

#: ``juror improve`` keeps the skills of all its stages in a folder that bears its id.
_IMPROVE_FOLDER = re.compile(r"/(improve-[0-9a-f]{12})/(?:arms|versions)/[^/]+$")
_MOST_NAMED = 3


class State(StrEnum):
    RUNNING = "Running"
    #: Unfinished, and no process is at work on it: it was killed, or stopped by Ctrl-C or a fault.
    INTERRUPTED = "Interrupted"
    OUT_OF_BUDGET = "Out of budget"
    STOPPED_EARLY = "Finished early"
    FINISHED = "Finished"


@dataclass(frozen=True)
class ListedStudy:
    id: str
    #: The oldest first: one for each agent and model, or the stages of ``juror improve``.
    runs: list[Run]
    running: bool
    improvement: Improvement | None

    @property
    def run_ids(self) -> list[str]:
        return [run.id for run in self.runs]

    @property
    def kind(self) -> str:
        """The command that made it."""
        first = self.runs[0]
        if _improve_id(first):
            return "improve"
        return next(
            (each for each in ("ablate", "trigger") if first.settings.get(each)), first.origin
        )

    @property
    def state(self) -> State:
        statuses = {run.status for run in self.runs}
        if self.running:
            return State.RUNNING
        if RunStatus.UNFINISHED in statuses:
            return State.INTERRUPTED
        if RunStatus.OUT_OF_BUDGET in statuses:
            return State.OUT_OF_BUDGET
        if self.kind == "improve" and not (self.improvement and self.improvement.decision):
            return State.INTERRUPTED
        return State.STOPPED_EARLY if statuses == {RunStatus.STOPPED_EARLY} else State.FINISHED

    @property
    def finished(self) -> bool:
        return self.state in (State.FINISHED, State.STOPPED_EARLY)

    @property
    def reported(self) -> list[Run]:
        """The runs whose report is final. For ``juror improve``, only the confirmation run."""
        if not self.finished:
            return []
        if self.improvement:
            return [run for run in self.runs if run.id == self.improvement.confirmation_run]
        return self.runs

    @cached_property
    def run_names(self) -> dict[str, str]:
        """By a run's id, what tells it from the study's others."""
        if self.kind == "improve":
            last = self.improvement and self.improvement.confirmation_run
            stages = enumerate(self.run_ids, 1)
            return {run: "Confirmation" if run == last else f"Stage {at}" for at, run in stages}
        names = {run.id: agents_and_models([run]) for run in self.runs}
        distinct = len(set(names.values()) - {""}) == len(names)
        return names if distinct else {run: run for run in names}


def agents_and_models(runs: Sequence[Run]) -> str:
    """Such as ``codex with openai/a, openai/b``, or ``codex with 8 models``."""

    def listed(names: Iterable[str | None], noun: str) -> str:
        distinct = dict.fromkeys(filter(None, names))
        return ", ".join(distinct) if len(distinct) <= _MOST_NAMED else f"{len(distinct)} {noun}"

    agents = listed((run.agent for run in runs), "agents")
    return " with ".join(filter(None, [agents, listed((run.model for run in runs), "models")]))


def list_studies(store: Store) -> list[ListedStudy]:
    """The running ones first, and then the latest."""
    studies = _read(store, list(_grouped(store)))
    return sorted(studies, key=lambda each: (each.running, each.runs[0].created_at), reverse=True)


def study_of(store: Store, run_id: str) -> ListedStudy | None:
    names = [name for name, runs in _grouped(store).items() if run_id in (r.id for r in runs)]
    return next(iter(_read(store, names)), None)


def _read(store: Store, names: list[str]) -> list[ListedStudy]:
    """A study may end or resume meanwhile, so look at its lock both before and after its rows."""
    running = {name for name in names if is_running(store, name)}
    groups = _grouped(store)
    return [
        ListedStudy(
            name,
            groups[name],
            improvement=find_improvement(store, name) if _improve_id(groups[name][0]) else None,
            running=name in running or is_running(store, name),
        )
        for name in names
        if name in groups
    ]


def _grouped(store: Store) -> dict[str, list[Run]]:
    groups = defaultdict(list)
    for run in list_runs(store):
        groups[_improve_id(run) or run.study_id or run.id].append(run)
    return groups


def _improve_id(run: Run) -> str | None:
    found = [_IMPROVE_FOLDER.search(each) for each in run.settings.get("conditions") or ()]
    is_stage = all(found) and run.settings.get("judge_uptake") is False
    return found[0][1] if is_stage and found and found[0] else None
