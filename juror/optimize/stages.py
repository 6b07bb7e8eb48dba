"""Run the stages of a longer study as ordinary runs, under one budget."""

from collections.abc import Mapping, Sequence
from glob import escape
from pathlib import Path

from juror.events import Observer
from juror.settings import Settings
from juror.store.database import Store
from juror.store.results import list_runs, read_trials
from juror.store.runs import find_run
from juror.store.tables.runs import RunStatus
from juror.study.design import new_study, resumed_study
from juror.study.run import run_study


class OutOfBudget(Exception):
    """A stage could not be finished. All that it did is kept."""


class Stages:
    def __init__(self, store: Store, settings: Settings, observer: Observer, spent: float) -> None:
        self._store, self._settings, self._observer = store, settings, observer
        #: These two count the stages so far, whichever command ran them.
        self.spent, self.trials = spent, 0

    def run(
        self, arms: Mapping[str, Path | None], tasks: Sequence[str], repeats: int, seed: int
    ) -> str:
        """Start the stage, or finish it if it was begun. The first arm is the baseline.

        ``seed`` is added to the study's, so that each stage has fresh trials. An arm without a
        folder is a built-in condition.
        """
        settings, store = self._settings, self._store
        conditions = [f"{name}={path.resolve()}" if path else name for name, path in arms.items()]
        flags = settings.model_dump(exclude_unset=True) | {
            "task": tuple(map(escape, tasks)),
            "conditions": tuple(conditions),
            "baseline": next(iter(arms)),
            "trials": repeats,
            "seed": (seed := (settings.seed + seed) % 2**63),
            "metric": "mean_reward" if settings.pass_mark is None else "pass_rate",
            "these_tasks": True,
            "judge_uptake": False,
        }
        fixed = {"ablate": None, "until_decided": False, "reuse": False, "changed": None}
        flags = {name: value for name, value in flags.items() if name not in fixed}
        same = (r for r in list_runs(store) if r.settings.get("conditions") == conditions)
        run = next((each for each in same if each.settings.get("seed") == seed), None)
        if run is None or run.status != RunStatus.COMPLETE:
            if settings.budget:
                if self.spent >= settings.budget:
                    raise OutOfBudget
                flags["budget"] = settings.budget - self.spent
            study = resumed_study(flags, run.id) if run else new_study(flags, fixed)
            run = find_run(store, run_study(study, self._observer)[1][0])
        self.spent += run.spent_usd or 0
        self.trials += len(read_trials(store, run.id))
        if run.status != RunStatus.COMPLETE:
            raise OutOfBudget
        return run.id
