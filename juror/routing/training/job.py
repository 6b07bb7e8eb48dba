"""A whole training: register, mine, review, train three arms, and write the manifest."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from juror.errors import JurorError
from juror.events import Observer
from juror.models.hub import LocalModel, best_device
from juror.routing.benchmark import RoutingTask
from juror.routing.gate.folder import (
    MANIFEST,
    NEGATIVES,
    POSITIVES,
    REGISTRATION,
    ReleaseFolder,
    model_folder,
    weights_digest,
)
from juror.routing.gate.ledger import LedgerEntry, ReleaseLedger
from juror.routing.gate.records import Arm, Manifest, Registration, TrainedModel
from juror.routing.library import SkillLibrary
from juror.routing.routers.base import Setup
from juror.routing.texts import prompt_text
from juror.routing.training.batches import Pair, TrainingStep, plan_epochs
from juror.routing.training.fitting import fit
from juror.routing.training.mining import mine
from juror.routing.training.registering import ROUTERS, TrainingPlan, register
from juror.routing.training.review import Fate, Reviewed, ReviewPanel, by_label, contradicted

_LIBRARIES = ("sentence-transformers", "transformers", "torch")


def train_release(
    plan: TrainingPlan,
    out: Path,
    ledger: ReleaseLedger,
    cache_dir: Path,
    panel: ReviewPanel | None = None,
    observer: Observer | None = None,
) -> Manifest:
    """``out`` gets the whole release or nothing."""
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise JurorError(f"{out}: exists, and is not an empty folder. Name another with --out.")
    if ledger.path.resolve().is_relative_to(out.resolve()):
        raise JurorError(f"{ledger.path}: must outlive the release, so keep it outside {out}.")
    if out.resolve().is_relative_to(plan.base.folder.resolve()):
        raise JurorError(f"{out}: would change the base model's folder. Name another with --out.")
    folder, observer = ReleaseFolder(out), observer or Observer()
    (out / "sealed").mkdir(parents=True)  # Fails if another training has just taken the folder.
    try:
        registration = register(plan, folder, ledger, observer)
        # From here on, the held-out tasks are out of reach.
        job = _Job(folder, registration, plan.base, plan.library, plan.split.training, observer)
        manifest = job.run(cache_dir, panel)
    except BaseException:
        for name in ("sealed", "data", "models"):
            shutil.rmtree(out / name, ignore_errors=True)
        (out / REGISTRATION).unlink(missing_ok=True)
        raise
    seal(manifest, folder, ledger)
    return manifest


def seal(manifest: Manifest, folder: ReleaseFolder, ledger: ReleaseLedger) -> None:
    folder.write_record(MANIFEST, manifest)
    trained = tuple(weights_digest(folder.root / m.folder) for m in manifest.models if m.losses)
    artifact = folder.digest(MANIFEST)
    ledger.append(
        LedgerEntry(event="trained", release=manifest.id, artifact=artifact, models=trained)
    )


@dataclass(frozen=True)
class _Job:
    folder: ReleaseFolder
    registration: Registration
    base: LocalModel
    library: SkillLibrary
    tasks: Sequence[RoutingTask]
    observer: Observer

    def run(self, cache_dir: Path, panel: ReviewPanel | None) -> Manifest:
        reviewed = self._review(cache_dir, panel)
        prompts = {task.id: prompt_text(task.prompt) for task in self.tasks}
        _, skill_text = ROUTERS[self.registration.router]

        def pair(task: str, skill: str) -> Pair:
            return Pair(task, skill, prompts[task], skill_text(self.library[skill]))

        positives = [pair(task.id, skill) for task in self.tasks for skill in task.gold]
        admitted = [each.confusion for each in reviewed if each.fate is Fate.ADMITTED]
        self.folder.write_rows(POSITIVES, positives)
        self.folder.write_rows(NEGATIVES, reviewed)
        files = {name: self.folder.digest(name) for name in (REGISTRATION, POSITIVES, NEGATIVES)}
        models = self._train(positives, [pair(each.task, each.skill) for each in admitted])
        fates = Counter(each.fate for each in reviewed)
        return Manifest(
            id=self.registration.id,
            base_model=self.base.name,
            base_revision=self.base.revision,
            seeds=self.registration.recipe.seeds,
            files=files | self.registration.sealed,
            models=tuple(models),
            positives=len(positives),
            negatives={fate: fates[fate] for fate in Fate},
            device=best_device(),
            libraries={name: version(name) for name in _LIBRARIES},
            notes=tuple(_describe(self.registration, reviewed)),
        )

    def _review(self, cache_dir: Path, panel: ReviewPanel | None) -> list[Reviewed]:
        setup = Setup(cache_dir, str(self.base.folder), observer=self.observer)
        kind, _ = ROUTERS[self.registration.router]
        router, recipe = kind(self.library, setup), self.registration.recipe
        self.observer.stage("Mining confusions", len(self.tasks))
        found = []
        for task in self.tasks:
            found += mine(task, router.scores(task.prompt), self.library, recipe)
            self.observer.advance()
        disputed = contradicted(found, self.tasks)
        rest = [each for each in found if each not in disputed]
        if panel is None:
            reviewed = [by_label(each) for each in rest]
        else:
            reviewed = panel.review(rest, self.tasks, self.library, self.observer)
        return reviewed + [Reviewed(each, Fate.DISPUTED) for each in found if each in disputed]

    def _train(self, positives: list[Pair], negatives: list[Pair]) -> Iterator[TrainedModel]:
        recipe = self.registration.recipe
        arms: dict[Arm, list[Pair]] = {"B": [], "C": negatives} if negatives else {"B": []}
        plans: dict[tuple[Arm, int], list[list[TrainingStep]]] = {
            ("A", s): [] for s in recipe.seeds
        }
        plans |= {
            (arm, seed): plan_epochs(positives, wrong, recipe, seed)
            for arm, wrong in arms.items()
            for seed in recipe.seeds
        }
        self.observer.stage(
            "Training", sum(len(steps) for plan in plans.values() for steps in plan)
        )
        for (arm, seed), epochs in plans.items():
            name, losses = model_folder(arm, seed), tuple[float, ...]()
            if not (path := self.folder.root / name).exists():
                losses = fit(self.base, epochs, recipe, seed, path, self.observer.advance)
            digest = self.folder.digest(name)
            yield TrainedModel(arm=arm, seed=seed, folder=name, digest=digest, losses=losses)


def _describe(registration: Registration, reviewed: Sequence[Reviewed]) -> Iterator[str]:
    if (who := registration.reviewers) is None:
        yield "No review model was given, so the only negatives trained on are the benchmark's own."
    else:
        yield (
            f"The negatives were reviewed by models alone ({who.first} and {who.second}, "
            f"adjudicated by {who.adjudicator}). No person checked them."
        )
        if who.first == who.second:
            yield "One model gave both reviews, in separate conversations, so they may err alike."
    opinions = [o for each in reviewed for o in (*each.reviews, each.adjudication) if o]
    if unusable := [each for each in opinions if each.verdict is None]:
        yield (
            f"{len(unusable):,} of {len(opinions):,} answers were missing or malformed, and their "
            f"pairs were left out. The first, from {unusable[0].model}: {unusable[0].reason}"
        )
    if all(each.fate is not Fate.ADMITTED for each in reviewed):
        yield "No hard negative was admitted, so there is no arm C and nothing to release."
