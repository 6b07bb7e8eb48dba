"""A study's counts and spending so far. They are counts only: nothing here compares arms."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from juror.report.ablation import SUBSETS
from juror.report.metrics import Unit
from juror.report.numbers import format_value
from juror.store.database import Store
from juror.store.progress import AttemptCount, count_attempts, count_tasks, with_unpriced_judging
from juror.store.tables.runs import Run
from juror.viewer.studies import ListedStudy


@dataclass
class ArmProgress:
    run: Run
    #: Empty for an ablation's one arm, in which each trial has its own condition.
    condition: str
    planned: int | None
    outcomes: Counter[str] = field(default_factory=Counter)
    #: By kind: the trials that ended in an error, and the attempts that were set aside for one.
    errors: Counter[str] = field(default_factory=Counter)
    retried: Counter[str] = field(default_factory=Counter)
    counts: list[AttemptCount] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.condition or SUBSETS

    @property
    def done(self) -> int:
        return self.outcomes.total()

    @property
    def cost(self) -> str:
        known = _known_sum(each.cost_usd for each in self.counts)
        return _money(known, unpriced=any(each.unpriced for each in self.counts), runs=[self.run])

    def add(self, count: AttemptCount) -> None:
        self.counts.append(count)
        if not count.finished:
            self.retried[count.error_kind or "unknown"] += count.attempts
            return
        self.outcomes[count.outcome] += count.attempts
        if count.outcome == "error":
            self.errors[count.error_kind or "unknown"] += count.attempts


@dataclass(frozen=True)
class StudyProgress:
    study: ListedStudy
    arms: list[ArmProgress]
    unpriced_judging: bool

    @property
    def done(self) -> int:
        return sum(arm.done for arm in self.arms)

    @property
    def planned(self) -> int | None:
        """``None`` for an import, and for a search, which plans one stage at a time."""
        if self.study.kind in ("import", "improve"):
            return None
        return sum(arm.planned or 0 for arm in self.arms) or None

    @property
    def may_stop_early(self) -> bool:
        return any(run.stopping for run in self.study.runs)

    @property
    def errors(self) -> int:
        return sum(arm.errors.total() for arm in self.arms)

    @property
    def retried(self) -> int:
        return sum(arm.retried.total() for arm in self.arms)

    @property
    def tokens(self) -> int | None:
        tokens = _known_sum(each.tokens for each in self._counts)
        return None if tokens is None else int(tokens)

    @property
    def spent(self) -> str:
        """What juror paid, judges and graders included; for an import, what the agents cost."""
        study, counts = self.study, self._counts
        paid = [run.spent_usd for run in study.runs]
        paid.append(study.improvement.proposer_usd if study.improvement else None)
        known = _known_sum(paid) or _known_sum(each.cost_usd for each in counts)
        scripted = {run.id for run in study.runs if run.uses_model is False}
        unpriced = any(each.unpriced for each in counts if each.run_id not in scripted)
        if known is None and self.unpriced_judging:
            return "unknown"
        return _money(known, unpriced=unpriced or self.unpriced_judging, runs=study.runs)

    @property
    def budget(self) -> float | None:
        """A stage of a search has only what is left of its budget, so none is named there."""
        return None if self.study.kind == "improve" else self.study.runs[0].settings.get("budget")

    @property
    def _counts(self) -> list[AttemptCount]:
        return [each for arm in self.arms for each in arm.counts]


def read_progress(store: Store, studies: Sequence[ListedStudy]) -> list[StudyProgress]:
    runs = [run for study in studies for run in study.run_ids]
    tasks, unpriced = count_tasks(store, runs), with_unpriced_judging(store, runs)
    counts = defaultdict(list)
    for count in count_attempts(store, runs):
        counts[count.run_id].append(count)
    return [
        StudyProgress(
            study,
            [arm for run in study.runs for arm in _arms(run, tasks, counts[run.id])],
            unpriced_judging=not unpriced.isdisjoint(study.run_ids),
        )
        for study in studies
    ]


def _arms(
    run: Run, tasks: dict[tuple[str, str | None], int], counts: Sequence[AttemptCount]
) -> list[ArmProgress]:
    def planned(condition: str) -> int | None:
        runnable = tasks.get((run.id, None), 0) - tasks.get((run.id, condition), 0)
        return runnable * run.repeats if run.origin == "run" and run.repeats else None

    if ablation := run.settings.get("ablate"):
        arms = {"": ArmProgress(run, "", run.settings.get("max_trials"))}
    else:
        names = [*run.conditions, *(each.condition for each in counts)]
        arms = {name: ArmProgress(run, name, planned(name)) for name in names}
    for count in counts:
        arms["" if ablation else count.condition].add(count)
    return list(arms.values())


def _known_sum(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def _money(known: float | None, *, unpriced: bool, runs: Sequence[Run]) -> str:
    if known is not None and (known or not unpriced):
        return f"{'at least ' if unpriced else ''}{format_value(known, Unit.USD)}"
    if all(run.uses_model is False for run in runs):
        return "no model"
    return "unknown" if unpriced else "nothing yet"
