"""The skills of each task under each condition: built, checked, and kept with the run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from juror.errors import JurorError
from juror.files import exact_digest
from juror.models.base import ModelClient
from juror.settings import Settings
from juror.store.bundles import keep
from juror.store.database import Store
from juror.store.tables.runs import Variant
from juror.study.conditions import Condition
from juror.tasks.model import Task


@dataclass
class Arm:
    condition: str
    folder: Path
    evidence: Path | None = None
    preserved: bool | None = None
    findings: Sequence[str] = ()
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        self._checked = exact_digest(self.folder) if self.folder.is_dir() else None

    def kept(self, store: Store, run_id: str, task: str) -> Variant:
        """Copy it beside the database. Trials use the copy, so a later edit cannot reach them."""
        digest, path = keep(store, self.folder) if self.folder.is_dir() else (None, None)
        if digest != self._checked:
            raise JurorError(f"{self.folder} changed while the run was being set up. Start again.")
        evidence = self.evidence if self.evidence and self.evidence.is_dir() else None
        return Variant(
            run_id=run_id,
            task=task,
            condition=self.condition,
            digest=digest,
            path=path,
            evidence_path=keep(store, evidence)[1] if evidence else None,
            preserved=self.preserved,
            findings=list(self.findings),
            notes=list(self.notes),
        )


def build_arms(
    task: Task, conditions: Sequence[Condition], settings: Settings, rewriter: ModelClient | None
) -> list[Arm]:
    """An arm for each condition that gives this task any skills."""
    arms = [Arm(c.name, c.skills) for c in conditions if c.skills]
    if task.skills is None:
        return arms
    arms += [Arm(c.name, task.skills) for c in conditions if c.kind == "source"]
    if paradigms := [c.name for c in conditions if c.kind == "paradigm"]:
        from juror.variants.bundle import build_bundle

        out = settings.variants_dir / task.name
        built = build_bundle(
            task.skills, out, paradigms, settings=settings, rewriter=rewriter, task=task
        )
        arms += [
            Arm(name, made.folder, made.evidence, made.preserved, made.findings, made.notes)
            for name, made in built.items()
        ]
    return arms
