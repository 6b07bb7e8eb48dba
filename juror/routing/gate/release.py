"""Give a release its attempts: one pilot, then one blind set."""

from dataclasses import dataclass, field
from pathlib import Path

from juror.errors import JurorError
from juror.events import Observer
from juror.extras import require_extra
from juror.files import write_atomically
from juror.report.numbers import counted
from juror.routing.benchmark import TEST, Benchmark
from juror.routing.documents import results_jsonl
from juror.routing.gate.blind import require_unseen
from juror.routing.gate.checks import shortfall
from juror.routing.gate.decision import (
    ReleaseDecision,
    ReleaseVerdict,
    changed_thresholds,
    conclude,
)
from juror.routing.gate.folder import (
    HELD_OUT,
    ReleaseFolder,
    model_folder,
    results_file,
    text_digest,
)
from juror.routing.gate.ledger import LedgerEntry, ReleaseLedger
from juror.routing.gate.measuring import Release, judge, measure
from juror.routing.gate.prompts import prompt_keys
from juror.routing.gate.records import CANDIDATE, GateAttempt, GateStage, MissingEvidence
from juror.routing.library import some
from juror.routing.records import save_evaluation
from juror.routing.task_folders import read_benchmark
from juror.settings import Settings
from juror.store.database import Store
from juror.store.routing import routed_prompts


@dataclass
class ReleaseGate:
    folder: ReleaseFolder
    ledger: ReleaseLedger
    settings: Settings
    observer: Observer = field(default_factory=Observer)
    _attempts: dict[GateStage, GateAttempt] = field(default_factory=dict, init=False)
    _notes: list[str] = field(default_factory=list, init=False)

    def decide(self, blind: Path | None = None, *, reuse_pilot: bool = False) -> ReleaseVerdict:
        """An attempt that the ledger holds is never made again: its result is repeated."""
        release = None
        try:
            with self.ledger.held():
                release = Release(self.folder, *self.folder.verified(self.ledger))
                self._recall(release)
                if GateStage.PILOT not in self._attempts:
                    self._pilot(release, reuse_pilot)
                if blind:
                    self._confirm(release, blind)
        except MissingEvidence as missing:
            return self._verdict(release, ReleaseDecision.REVIEW_REQUIRED, str(missing))
        return self._verdict(release, *conclude(self._attempts))

    def _recall(self, release: Release) -> None:
        for stage in GateStage:
            entry = self.ledger.result(release.manifest.id, stage)
            if entry and entry.attempt:
                # The ledger holds the result itself, so the routes may be absent, but not changed.
                kept = {n: d for n, d in entry.files.items() if (self.folder.root / n).exists()}
                self.folder.require(kept)
                self._attempts[stage] = entry.attempt
                self._notes.append(f"The {stage} result is the one recorded at {entry.time}.")
                if len(kept) < len(entry.files):
                    self._notes.append(f"Routes of the {stage} set are no longer in the folder.")
            elif (self.folder.root / results_file(stage, CANDIDATE, release.seed)).exists():
                raise MissingEvidence(
                    f"{self.folder.root / stage}: holds the results of an attempt that "
                    f"{self.ledger.path} has no record of. Restore the ledger."
                )

    def _pilot(self, release: Release, reuse: bool) -> None:
        if all(model.arm != CANDIDATE for model in release.manifest.models):
            raise MissingEvidence(
                f"{self.folder.root}: has no candidate, since no hard negative was admitted. "
                "Label negative_skills or give --reviewer, and train again."
            )
        tasks = self.folder.tasks(HELD_OUT)
        if lack := shortfall(tasks, release.registration.thresholds):
            raise MissingEvidence(
                f"The held-out set {lack}. Add tasks to the test split, and train again."
            )
        notes = []
        if earlier := self.ledger.earlier_attempts(release.manifest.id, prompt_keys(tasks)):
            used = f"held-out prompts have already judged {counted(len(earlier), 'release')}"
            if not reuse:
                raise JurorError(
                    f"{self.folder.root}: its {used} ({some(earlier)}). Hold out new ones, or "
                    "give --reuse-pilot, and the report will say so."
                )
            notes.append(f"These {used} ({some(earlier)}), so a pass may be luck or tuning.")
        if rivals := self.ledger.unjudged_rivals(release.manifest.id, prompt_keys(tasks)):
            notes.append(
                "Other releases were trained for these held-out prompts, and not judged: "
                f"{some(rivals)}. If this one was chosen by its results on them, they flatter it."
            )
        benchmark = Benchmark(release.registration.benchmark, tasks, split=TEST)
        self._attempt(release, GateStage.PILOT, benchmark, notes)

    def _confirm(self, release: Release, path: Path) -> None:
        if not self._attempts[GateStage.PILOT].improved:
            self._notes.append("The blind set was not opened, and can serve another release.")
            return
        blind = read_benchmark(path.expanduser(), self.folder.library())
        opened = self.ledger.find(release.manifest.id, "opened", GateStage.BLIND)
        if opened and opened[0].artifact != blind.digest:
            raise JurorError(
                f"{path}: release {release.manifest.id} has had its one blind attempt, on other "
                "tasks or labels. Leave --blind-path out to see its decision."
            )
        if GateStage.BLIND in self._attempts:
            return
        store = Store(self.settings.db, create=True)
        require_unseen(blind, release, self.ledger, routed_prompts(store))
        if lack := shortfall(blind.tasks, release.registration.thresholds):
            raise MissingEvidence(f"{path}: {lack}. It was not opened: add tasks to it.")
        self._attempt(release, GateStage.BLIND, blind, [])

    def _attempt(
        self, release: Release, stage: GateStage, tasks: Benchmark, notes: list[str]
    ) -> None:
        """No figure is shown or written before the ledger has it, so breaking off gains nothing."""
        require_extra("ml", "judging a release")
        name, store = release.manifest.id, Store(self.settings.db, create=True)
        if self.ledger.find(name, "opened", stage):
            notes.append("An earlier start of this attempt broke off before it had a result.")
        keys = prompt_keys(tasks.tasks)
        self.ledger.append(
            LedgerEntry(
                event="opened", release=name, stage=stage, artifact=tasks.digest, held_out=keys
            )
        )
        evaluations, latency = measure(release, tasks, self.settings.cache_dir, self.observer)
        attempt = judge(stage, release.registration, evaluations, latency, notes)
        texts = {results_file(stage, *key): results_jsonl(e) for key, e in evaluations.items()}
        files = {file: text_digest(text) for file, text in texts.items()}
        self.ledger.append(
            LedgerEntry(event="decided", release=name, stage=stage, attempt=attempt, files=files)
        )
        self._attempts[stage] = attempt
        for file, text in texts.items():
            write_atomically(self.folder.root / file, text)
        library = self.folder.library()
        for evaluation in evaluations.values():
            save_evaluation(store, evaluation, library)

    def _verdict(
        self, release: Release | None, decision: ReleaseDecision, reason: str
    ) -> ReleaseVerdict:
        passed = decision is ReleaseDecision.APPROVE_CANDIDATE
        if release is None:
            return ReleaseVerdict(decision=decision, passed=passed, reason=reason)
        registration = release.registration
        model = self.folder.root / model_folder(CANDIDATE, release.seed)
        return ReleaseVerdict(
            decision=decision,
            passed=passed,
            reason=reason,
            release=registration.id,
            router=registration.router,
            base_model=registration.base_model,
            thresholds=registration.thresholds,
            approved_model=str(model) if passed else None,
            review="models_only" if registration.reviewers else "none",
            pilot=self._attempts.get(GateStage.PILOT),
            blind=self._attempts.get(GateStage.BLIND),
            notes=(
                *registration.notes,
                *release.manifest.notes,
                *changed_thresholds(registration.thresholds),
                *self._notes,
            ),
        )
