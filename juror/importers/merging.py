"""Work found trials into a run's attempts: number them, and tell old from new. No I/O."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import fields

from juror.errors import JurorError
from juror.importers.model import FoundTrial, ImportedResult, RunChange, family
from juror.outcomes import ErrorKind, Outcome
from juror.store.tables.runs import Attempt, AttemptState

Slot = tuple[str, str, int]
_FIELDS = [field.name for field in fields(ImportedResult)]


def slot_of(item: Attempt | FoundTrial) -> Slot:
    return item.task, item.condition, item.repeat or 0


def same_result(stored: Attempt, found: FoundTrial) -> bool:
    return all(getattr(stored, name) == getattr(found.result, name) for name in _FIELDS)


def _describe(attempt: Attempt, found: FoundTrial) -> None:
    """Set what says how a trial may be compared. A change in it is no new result."""
    attempt.matched = found.matched
    attempt.agent, attempt.model = found.agent or attempt.agent, found.model or attempt.model


class RunAttempts:
    """The attempts of one run. An outdated one is marked, never deleted."""

    def __init__(
        self, change: RunChange, stored: Sequence[Attempt], pass_mark: float | None
    ) -> None:
        self.change = change
        self._pass_mark = pass_mark
        self.new: list[tuple[Attempt, FoundTrial]] = []
        self._final = {slot_of(a): a for a in stored if a.state == AttemptState.FINAL}
        self._by_key = {a.import_key: a for a in stored if a.state != AttemptState.REPLACED}
        self._numbers: Counter[Slot] = Counter()
        self._repeats: Counter[tuple[str, str]] = Counter()
        for attempt in stored:
            self._count(attempt)

    @property
    def results(self) -> list[Attempt]:
        return list(self._final.values())

    def mirror(self, rows: Sequence[FoundTrial], sources: set[str]) -> None:
        """Make the run say what a table says now. ``sources`` are that table's earlier forms."""
        for row in rows:
            stored = self._final.get(slot_of(row))
            if stored and same_result(stored, row):
                _describe(stored, row)
                self.change.unchanged += 1
            elif stored and family(stored.import_key) not in sources:
                raise JurorError(
                    f"{row.path}: run {self.change.run_id} has another result for {row.task}, "
                    f"{row.condition}, repeat {row.repeat}, from another source. If these are "
                    "further trials, number their repeats on; if not, name a new run with --run."
                )
            else:
                self._put(row, slot_of(row), replacing=stored)
        slots = {slot_of(row) for row in rows}
        for slot, stored in list(self._final.items()):
            if family(stored.import_key) not in sources:
                continue
            if slot not in slots:
                self._final.pop(slot).state = AttemptState.REPLACED
                self.change.removed += 1
            elif self.new:
                stored.import_key = rows[0].key

    def merge(
        self, trials: Sequence[FoundTrial], is_fuller: Callable[[FoundTrial, Attempt], bool]
    ) -> None:
        """Add trials as the next repeats of their task and condition, in the order they began."""
        present = {trial.key for trial in trials}
        # When Harbor resumes a job, it deletes unfinished trials and runs them under new names.
        gone: dict[tuple[str, str], list[Attempt]] = {}
        for a in self._final.values():
            if a.error_kind == ErrorKind.INTERRUPTED and a.import_key not in present:
                gone.setdefault((family(a.import_key), a.task), []).append(a)
        for trial in sorted(trials, key=lambda t: (t.result.started_at or "~", t.path)):
            if stored := self._by_key.get(trial.key):
                if same_result(stored, trial) or not is_fuller(trial, stored):
                    _describe(stored, trial)
                    self.change.unchanged += 1
                else:
                    self._put(trial, slot_of(stored), replacing=stored)
                continue
            earlier = self._by_key.get(trial.retry_of) if trial.retry_of else None
            if abandoned := gone.get((family(trial.key), trial.task)):
                earlier = abandoned.pop(0)
            if earlier and earlier.state == AttemptState.FINAL:
                earlier.state = AttemptState.SUPERSEDED
                self._put(trial, slot_of(earlier))
            else:
                cell = (trial.task, trial.condition)
                self._put(trial, (*cell, self._repeats[cell] + 1))

    def _put(self, found: FoundTrial, slot: Slot, replacing: Attempt | None = None) -> None:
        attempt = Attempt(
            run_id=self.change.run_id,
            task=slot[0],
            condition=slot[1],
            repeat=slot[2],
            number=self._numbers[slot] + 1,
            state=replacing.state if replacing else AttemptState.FINAL,
            outcome=Outcome.of(found.result.reward, self._pass_mark),
            import_key=found.key,
            **{name: getattr(found.result, name) for name in _FIELDS},
        )
        _describe(attempt, found)
        if replacing:
            replacing.state = AttemptState.REPLACED
            self.change.updated += 1
        else:
            self.change.added += 1
        if attempt.state == AttemptState.FINAL:
            self._final[slot] = attempt
        self._by_key[found.key] = attempt
        self._count(attempt)
        self.new.append((attempt, found))

    def _count(self, attempt: Attempt) -> None:
        slot = slot_of(attempt)
        self._numbers[slot] = max(self._numbers[slot], attempt.number)
        self._repeats[slot[:2]] = max(self._repeats[slot[:2]], attempt.repeat)
