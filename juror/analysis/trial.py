"""Read one trial's artifacts, and find its accesses."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from juror.analysis.access.detect import detect, injected_skill
from juror.analysis.access.model import Access, AccessKind
from juror.analysis.access.witnesses import cross_examine, records_reads
from juror.analysis.catalog import Catalog
from juror.errors import JurorError, explain
from juror.files import read_text
from juror.trajectories.artifacts import TrialPaths, Witness
from juror.trajectories.atif import Trajectory
from juror.trajectories.timeline import Turn, timeline

_Document = TypeVar("_Document", bound=BaseModel)
_SIZE_LIMIT = 512 * 2**20


@dataclass(frozen=True)
class ParsedTrial:
    turns: list[Turn]
    #: In order, failed attempts included.
    accesses: list[Access]
    catalog: Catalog | None
    #: Whether the file system recorded reads.
    witnessed: bool
    #: What the agent was asked to do; empty if that is not known.
    task: str

    def assessable(self, access: Access) -> bool:
        """Whether a later step could show that the agent used what it got from this access."""
        if not access.succeeded or access.wholesale or access.turn is None:
            return False
        return access.turn.number < self._last_agent_turn

    @cached_property
    def _last_agent_turn(self) -> int:
        return next((turn.number for turn in reversed(self.turns) if turn.by_agent), 0)


def examine(
    trajectory: Trajectory, catalog: Catalog | None, witness: Witness | None
) -> ParsedTrial:
    turns = timeline(trajectory)
    account, task = detect(trajectory, turns, catalog), _task(trajectory, turns)
    if witness is None or catalog is None:
        return ParsedTrial(turns, account.accesses, catalog, witnessed=False, task=task)
    accesses = cross_examine(account, witness, catalog, trajectory.agent.name, turns)
    return ParsedTrial(turns, accesses, catalog, records_reads(witness), task)


def loaded_skills(trial: ParsedTrial) -> list[str]:
    """Those whose ``SKILL.md`` the agent activated or read, in order. A search is no load."""
    loads = (
        each
        for each in trial.accesses
        if each.succeeded and each.resource.is_root and not each.handed and not each.wholesale
    )
    kinds = (AccessKind.ACTIVATE, AccessKind.READ)
    return list(dict.fromkeys(each.resource.skill for each in loads if each.kind in kinds))


def _task(trajectory: Trajectory, turns: list[Turn]) -> str:
    """The instruction that an import found beside the log, or else the user's opening words."""
    if instruction := (trajectory.extra or {}).get("instruction"):
        return str(instruction)
    opening = takewhile(lambda turn: not turn.by_agent, turns)
    return "\n\n".join(t.text for t in opening if t.source == "user" and not injected_skill(t))


def read_trial(folder: Path, catalog: Catalog | None) -> ParsedTrial:
    paths = TrialPaths(folder)
    witness = _read(paths.witness, Witness) if paths.witness.exists() else None
    return examine(_read(paths.trajectory, Trajectory), catalog, witness)


def _read(path: Path, model: type[_Document]) -> _Document:
    try:
        return model.model_validate_json(read_text(path, _SIZE_LIMIT))
    except ValidationError as error:
        raise JurorError(f"{path}: is damaged: {explain(error)}.") from error
