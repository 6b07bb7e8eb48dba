"""``juror revise`` from end to end."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from juror.errors import JurorError
from juror.events import Observer
from juror.files import write_atomically
from juror.models.ask import CachedModel, FileCache
from juror.models.base import Completion, Message, ModelClient
from juror.models.client import connect
from juror.models.meter import Meter
from juror.outcomes import ErrorKind, Fault
from juror.quality.assess import Assessor
from juror.quality.revision import folder
from juror.quality.revision.gains import weakest
from juror.quality.revision.knowledge import TextChange
from juror.quality.revision.loop import Reviser, RevisionRound
from juror.quality.revision.trial import TrialCommands, prepare_trial
from juror.settings import Settings
from juror.skills.contents import read_source
from juror.skills.load import Skill
from juror.skills.private import PrivateFiles
from juror.skills.tree import read_tree
from juror.store.scored import ScoredSkill
from juror.tasks.snapshots import copy_skill

_FORMAT = 1


@dataclass(frozen=True)
class RevisionRequest:
    model: str
    judge: str | None = None
    targets: Sequence[str] = ()
    rounds: int = 3
    out: Path | None = None
    #: Ask anew, though the answers are cached.
    again: bool = False


@dataclass(frozen=True)
class Revision:
    """The keys of ``revision.json`` and of ``juror revise --json``."""

    name: str
    kept: bool
    folder: str
    #: The revised skill.
    path: str | None
    model: str
    judge: str
    directions: str | None
    targets: list[str]
    before: ScoredSkill
    after: ScoredSkill | None
    changes: list[TextChange]
    #: For each refused draft, why.
    refused: list[list[str]]
    out_of_budget: bool
    calls: int
    cost_usd: float | None
    trial: TrialCommands | None
    format: int = _FORMAT


@dataclass
class _Billed:
    """Notes the cost of each call that is really made."""

    client: ModelClient
    costs: list[float | None] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.client.name

    def complete(self, messages: Sequence[Message], **options: Any) -> Completion:
        completion = self.client.complete(messages, **options)
        self.costs.append(completion.usage.cost_usd)
        return completion


def revise_skill(
    skill: Skill,
    request: RevisionRequest,
    assessor: Assessor,
    settings: Settings,
    observer: Observer,
) -> Revision:
    out, meter = folder.choose_folder(skill, request.out, settings), Meter(settings.budget)
    saved = (skill.folder / skill.entry).read_bytes()
    costs: list[float | None] = []
    cache = FileCache(settings.cache_dir, refresh=request.again)
    writer, judge = (
        CachedModel(_Billed(connect(name, settings, meter=meter), costs), cache)
        for name in (request.model, request.judge or request.model)
    )
    before = _diagnose(skill, assessor, settings, observer)
    targets = list(request.targets) or weakest(before)
    tree = read_tree(skill.folder, skill.folder, private=PrivateFiles(skill.folder))
    contents = read_source(skill.folder, tree)
    out.mkdir(parents=True, exist_ok=True)
    reviser = Reviser(skill, contents, before, targets, assessor, writer, judge)
    attempts, out_of_budget = _attempts(reviser, request.rounds, out, observer)
    kept = next((each for each in attempts if not each.reasons), None)
    revised = folder.revised_folder(out, skill)
    if kept:
        folder.write_revision(out, skill, saved, kept, settings)
    revision = Revision(
        name=before.name,
        kept=bool(kept),
        folder=str(out),
        path=str(revised) if kept else None,
        model=writer.client.name,
        judge=judge.client.name,
        directions=assessor.scorer.directions_id if assessor.scorer else None,
        targets=targets,
        before=before,
        after=replace(kept.scored, path=str(revised)) if kept and kept.scored else None,
        changes=kept.changes if kept else [],
        refused=[each.reasons for each in attempts if each.reasons],
        out_of_budget=out_of_budget,
        calls=len(costs),
        cost_usd=None if None in costs else sum(filter(None, costs)),
        trial=prepare_trial(skill.folder, revised, out, settings) if kept else None,
    )
    write_atomically(out / folder.RECORD, json.dumps(asdict(revision), indent=2) + "\n")
    return revision


def _diagnose(
    skill: Skill, assessor: Assessor, settings: Settings, observer: Observer
) -> ScoredSkill:
    """What would keep a revision from being scored or written stops it before it is paid for."""
    if not skill.body.strip():
        raise JurorError(f"{skill.folder / skill.entry}: has no instructions. Write some first.")
    with tempfile.TemporaryDirectory() as scratch:
        copy_skill(skill.folder, Path(scratch), settings, with_evals=True)
    scored = assessor.assess(skill)
    if not any(value is not None for value in scored.percentiles.values()):
        raise JurorError(f"{skill.folder / skill.entry}: {'; '.join(scored.warnings)}.")
    if assessor.warning:
        observer.warn(assessor.warning)
    for warning in scored.warnings:
        observer.warn(f"{skill.folder / skill.entry}: {warning}")
    return scored


def _attempts(
    reviser: Reviser, rounds: int, out: Path, observer: Observer
) -> tuple[list[RevisionRound], bool]:
    """The attempts, and whether the budget ended them."""
    attempts: list[RevisionRound] = []
    try:
        for attempt in reviser.revise(rounds, observer):
            attempts.append(attempt)
            if attempt.reasons:
                folder.keep_refused(out, len(attempts), attempt)
    except Fault as fault:
        if fault.kind is not ErrorKind.BUDGET:
            raise
        return attempts, True
    return attempts, False
