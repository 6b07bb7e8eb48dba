"""Prompts, each with the skills that a router should and should not select."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property

from juror.errors import JurorError
from juror.routing.library import fingerprint

DEV, TEST, ALL = "dev", "test", "all"


@dataclass(frozen=True)
class RoutingTask:
    id: str
    #: All that a router sees.
    prompt: str
    #: Empty if no skill fits, so that a router should abstain.
    gold: tuple[str, ...]
    negatives: tuple[str, ...] = ()
    #: ``dev``, ``test`` or neither.
    split: str | None = None
    category: str | None = None
    difficulty: str | None = None
    tags: tuple[str, ...] = ()
    #: ``model``, if a model chose the labels; ``None`` if the task does not say.
    labelled_by: str | None = None


@dataclass(frozen=True)
class Benchmark:
    name: str
    tasks: tuple[RoutingTask, ...]
    #: What was left out on the way.
    notes: tuple[str, ...] = ()
    split: str = ALL

    @cached_property
    def digest(self) -> str:
        return fingerprint([astuple(task) for task in self.tasks])

    @property
    def dev(self) -> tuple[RoutingTask, ...]:
        """The only tasks that anything may be fitted on. There may be none."""
        return tuple(task for task in self.tasks if task.split == DEV)

    def only(self, split: str) -> "Benchmark":
        """One split, which must have tasks."""
        split = split.lower()
        if split == ALL:
            return self
        if split not in (DEV, TEST):
            raise JurorError(f"--split: '{split}' is not one of {DEV}, {TEST} or {ALL}.")
        if tasks := tuple(task for task in self.tasks if task.split == split):
            return replace(self, tasks=tasks, split=split)
        raise JurorError(
            f"{self.name}: no task is in the {split} split. "
            f"Put `split: {split}` in some tasks' task.yaml, or use --split {ALL}."
        )

    def matching(self, patterns: Sequence[str] | None) -> "Benchmark":
        """The tasks whose ids match any of these globs; with none, all."""
        if not patterns:
            return self
        ids: set[str] = set()
        for glob in patterns:
            found = {t.id for t in self.tasks if fnmatchcase(t.id.casefold(), glob.casefold())}
            if not found:
                raise JurorError(f"{self.name}: no task's id matches '{glob}'. Check --task.")
            ids |= found
        return replace(self, tasks=tuple(task for task in self.tasks if task.id in ids))
