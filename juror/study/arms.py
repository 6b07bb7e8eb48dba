"""The skills of each task under each condition: built, checked, and kept with the run."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from juror.errors import JurorError
from juror.files import exact_digest, list_entries
from juror.models.base import ModelClient
from juror.settings import Settings
from juror.skills.private import private_paths, report_left_out
from juror.store.bundles import keep
from juror.store.database import Store
from juror.store.tables.runs import Variant
from juror.study.conditions import Condition, Unchanged
from juror.tasks.model import Task
from juror.variants.layout import Paradigm


@dataclass
class ArmSkills:
    """The skills of one task under one condition."""

    condition: str
    folder: Path
    evidence: Path | None = None
    preserved: bool | None = None
    findings: Sequence[str] = ()
    notes: Sequence[str] = ()
    #: The paths in the folder that are no part of the arm.
    private: Collection[str] = ()

    def __post_init__(self) -> None:
        self.digest = None
        if self.folder.is_dir():
            self.digest = exact_digest(self.folder, list_entries(self.folder, self.private))

    def copy_to_store(self, store: Store, run_id: str, task: str) -> Variant:
        """Copy it beside the database. Trials use the copy, so a later edit cannot reach them."""
        digest, path = None, None
        if self.folder.is_dir():
            digest, path = keep(store, self.folder, self.private)
        if digest != self.digest:
            raise JurorError(f"{self.folder} changed while the run was being set up. Start again.")
        evidence = self.evidence if self.evidence and self.evidence.is_dir() else None
        return Variant(
            run_id=run_id,
            task=task,
            condition=self.condition,
            digest=digest,
            path=path,
            evidence_path=keep(store, evidence, ())[1] if evidence else None,
            preserved=self.preserved,
            findings=list(self.findings),
            notes=list(self.notes),
        )


def build_skills(
    task: Task, conditions: Sequence[Condition], settings: Settings, rewriter: ModelClient | None
) -> list[ArmSkills]:
    """An arm for each condition that gives this task any skills."""
    arms = [ArmSkills(c.name, folder) for c in conditions if (folder := c.own_folder(task.name))]
    if task.skills is None:
        return arms
    report_left_out(task.skills, private := private_paths(task.skills))
    as_written = [c.name for c in conditions if c.skills is Unchanged.SOURCE]
    arms += [ArmSkills(name, task.skills, private=private) for name in as_written]
    if paradigms := {c.name: c.skills for c in conditions if isinstance(c.skills, Paradigm)}:
        from juror.variants.build import build_bundle

        out = settings.variants_dir / task.name
        built = build_bundle(
            task.skills, out, paradigms, settings=settings, rewriter=rewriter, task=task
        )
        for name, made in built.items():
            # A variant that passed its check has no file but the source's. Another may have any.
            added = () if made.preserved else private_paths(made.folder)
            arms.append(
                ArmSkills(
                    name,
                    made.folder,
                    made.evidence,
                    made.preserved,
                    made.findings,
                    made.notes,
                    added,
                )
            )
    return arms
