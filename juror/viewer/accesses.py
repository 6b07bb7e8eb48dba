"""Trials with their accesses, whether or not the run has analysed them yet.

Most runs analyse their trials only at their end. Until then the viewer finds the accesses itself,
and keeps them in memory: it writes nothing but reviews.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

from juror.analysis.unstored import find_accesses
from juror.store.database import Store
from juror.store.evidence import JudgedAccess, TrialEvidence

_MOST_KEPT = 5000


class AccessCache:
    def __init__(self) -> None:
        self._found: dict[tuple[object, ...], list[JudgedAccess] | None] = {}

    def complete(self, store: Store, trial: TrialEvidence) -> TrialEvidence:
        if trial.analysed:
            return trial
        if (key := _key(trial)) in (kept := self._found):
            accesses = kept[key]
        else:
            found = find_accesses(store, trial.attempt)
            # In the order in which stored ones are read.
            accesses = found and sorted(found[1], key=lambda a: (a.step is None, a.step or 0))
            self._found = {**kept, key: accesses} if len(kept) < _MOST_KEPT else {key: accesses}
        return trial if accesses is None else replace(trial, analysed=True, accesses=accesses)

    def complete_within(
        self, store: Store, trials: Sequence[TrialEvidence], seconds: float
    ) -> list[TrialEvidence | None]:
        """``None`` for each that there was no time to read. The next call goes on with those."""
        deadline = time.monotonic() + seconds
        return [
            self.complete(store, each)
            if each.analysed or _key(each) in self._found or time.monotonic() < deadline
            else None
            for each in trials
        ]


def _key(trial: TrialEvidence) -> tuple[object, ...]:
    """With the run, since a database that is made anew uses the same ids again."""
    return trial.attempt.run_id, trial.attempt.id, trial.attempt.artifacts
