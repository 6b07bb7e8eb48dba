"""Fix the thresholds and seal the held-out tasks, before anything is mined or trained."""

from collections.abc import Callable
from dataclasses import dataclass, field

from juror import __version__
from juror.errors import JurorError
from juror.events import Observer
from juror.models.hub import LocalModel
from juror.routing.gate.checks import shortfall
from juror.routing.gate.folder import (
    HELD_OUT,
    REGISTRATION,
    SKILLS,
    TRAINING,
    ReleaseFolder,
    weights_digest,
)
from juror.routing.gate.ledger import LedgerEntry, ReleaseLedger
from juror.routing.gate.prompts import prompt_keys
from juror.routing.gate.records import Registration, ReleaseThresholds, Reviewers, TrainingRecipe
from juror.routing.index_file import write_index
from juror.routing.library import IndexedSkill, SkillLibrary, some
from juror.routing.routers.embedding import EmbeddingRouter
from juror.routing.routers.hybrid import HybridRouter
from juror.routing.texts import skill_summary, skill_text
from juror.routing.training.split import Split
from juror.store.runs import new_run_id

#: The routers that use the trained model and fit nothing else, and what each embeds of a skill.
ROUTERS: dict[str, tuple[type[EmbeddingRouter | HybridRouter], Callable[[IndexedSkill], str]]] = {
    "embedding": (EmbeddingRouter, skill_text),
    "hybrid": (HybridRouter, skill_summary),
}


@dataclass(frozen=True)
class TrainingPlan:
    benchmark: str
    library: SkillLibrary
    split: Split
    base: LocalModel
    router: str = "embedding"
    recipe: TrainingRecipe = field(default_factory=TrainingRecipe)
    thresholds: ReleaseThresholds = field(default_factory=ReleaseThresholds)
    reviewers: Reviewers | None = None
    notes: tuple[str, ...] = ()
    id: str = field(default_factory=new_run_id)


def register(
    plan: TrainingPlan, folder: ReleaseFolder, ledger: ReleaseLedger, observer: Observer
) -> Registration:
    held_out = prompt_keys(plan.split.held_out)
    inherited = _learnt_by(plan.base, ledger)
    if seen := inherited.intersection(held_out):
        raise JurorError(
            f"{plan.base.name}: was trained on {len(seen):,} of the held-out prompts. "
            "Hold out others, or start from the model that it was made from."
        )
    if lack := shortfall(plan.split.held_out, plan.thresholds):
        observer.warn(f"the held-out set {lack}, so the gate will answer REVIEW_REQUIRED.")
    if earlier := ledger.earlier_attempts(plan.id, held_out):
        observer.warn(
            f"the held-out prompts have already judged {some(earlier)}, "
            "so the gate will ask for --reuse-pilot."
        )
    write_index(plan.library, folder.root / SKILLS)
    folder.write_rows(TRAINING, plan.split.training)
    folder.write_rows(HELD_OUT, plan.split.held_out)
    registration = Registration(
        id=plan.id,
        juror_version=__version__,
        benchmark=plan.benchmark,
        base_model=plan.base.name,
        base_revision=plan.base.revision,
        router=plan.router,
        recipe=plan.recipe,
        thresholds=plan.thresholds,
        reviewers=plan.reviewers,
        sealed={name: folder.digest(name) for name in (SKILLS, TRAINING, HELD_OUT)},
        notes=(*plan.notes, *plan.split.notes),
    )
    folder.write_record(REGISTRATION, registration)
    ledger.append(
        LedgerEntry(
            event="registered",
            release=plan.id,
            artifact=folder.digest(REGISTRATION),
            training=tuple(sorted(inherited.union(prompt_keys(plan.split.training)))),
            held_out=held_out,
        )
    )
    return registration


def _learnt_by(base: LocalModel, ledger: ReleaseLedger) -> set[str]:
    """The prompts that a model has been trained on, if an earlier release made it."""
    digest = weights_digest(base.folder)
    makers = {entry.release for entry in ledger.entries("trained") if digest in entry.models}
    return {key for e in ledger.entries("registered") if e.release in makers for key in e.training}
