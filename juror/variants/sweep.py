"""Build the variants of a whole library or suite. One bad skill or task stops no other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from juror.errors import JurorError
from juror.models.base import ModelClient
from juror.outcomes import Fault
from juror.settings import Settings
from juror.tasks.suites import resolve_suite
from juror.variants.builder import refuse_overlap
from juror.variants.bundle import build_bundle
from juror.variants.collection import build_library, open_library
from juror.variants.families import Output


@dataclass(frozen=True)
class Variant:
    """One entry of ``build-variants --json``."""

    #: The task, or the skill's path under ``--skills``.
    name: str
    condition: str
    folder: Path
    evidence: Path
    preserved: bool
    findings: list[str]
    notes: list[str]


@dataclass
class Swept:
    variants: list[Variant] = field(default_factory=list)
    #: For each skill or task that could not be read, the cause.
    refused: dict[str, str] = field(default_factory=dict)
    #: Messages about what had nothing to build.
    passed_over: list[str] = field(default_factory=list)

    @property
    def names(self) -> set[str]:
        return {each.name for each in self.variants} | set(self.refused)

    @property
    def failed(self) -> set[str]:
        return {each.name for each in self.variants if not each.preserved} | set(self.refused)


@dataclass(frozen=True)
class Sweep:
    conditions: Sequence[str]
    settings: Settings
    rewriter: ModelClient | None
    rebuild: bool
    #: Called with how many are done, and how many there are.
    on_progress: Callable[[int, int], None]

    def library(self, root: Path) -> Swept:
        library, output = open_library(root), Output(self.settings.variants_dir)
        swept = Swept(passed_over=list(library.passed_over))
        for each in build_library(
            library,
            self.conditions,
            settings=self.settings,
            rewriter=self.rewriter,
            rebuild=self.rebuild,
            on_progress=lambda done: self.on_progress(done, len(library.skills)),
        ):
            if each.refused:
                swept.refused[each.skill] = each.findings[0]
                continue
            folder = output.variants(each.condition) / each.skill
            evidence = output.evidence(each.condition) / each.skill
            outcome = not each.findings, each.findings, each.notes
            swept.variants.append(Variant(each.skill, each.condition, folder, evidence, *outcome))
        return swept

    def suite(self) -> Swept:
        suite, out = resolve_suite(self.settings), self.settings.variants_dir
        swept = Swept(refused=dict(suite.broken))
        for task in suite.tasks:
            refuse_overlap(task.path, Output(out / task.name), self.conditions)
        for number, task in enumerate(suite.tasks):
            self.on_progress(number, len(suite.tasks))
            if task.skills is None:
                swept.passed_over.append(f"{task.name}: has no skills.")
                continue
            try:
                bundles = build_bundle(
                    task.skills,
                    out / task.name,
                    self.conditions,
                    settings=self.settings,
                    rewriter=self.rewriter,
                    task=task,
                    rebuild=self.rebuild,
                )
            except Fault:
                raise  # The model is out of reach, for every other task too.
            except JurorError as error:
                swept.refused[task.name] = str(error)
                continue
            for condition, made in bundles.items():
                outcome = made.preserved, list(made.findings), list(made.notes)
                swept.variants.append(
                    Variant(task.name, condition, made.folder, made.evidence, *outcome)
                )
        return swept
