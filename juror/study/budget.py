"""The rule that begins a matched set only if the budget can pay for it.

An attempt that the budget cuts short is paid for and thrown away, so sets run side by side only
while the budget would cover them even if they cost far more than earlier ones.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from juror.models.meter import Meter
from juror.store.tables.runs import RunStatus
from juror.study.allocate import FinishedSet, MatchedSet, Rule, RunProgress
from juror.study.background_judge import BackgroundJudge

#: A task that has run may cost this many times its dearest set so far.
_KNOWN_TASK_MARGIN = 1.5
#: A task that has not may cost ``1 + _NEW_TASK_MARGIN / tasks seen`` times the dearest set of all.
_NEW_TASK_MARGIN = 50


class WithinBudget:
    """Follows another rule while the money lasts."""

    def __init__(
        self, rule: Rule, runs: Sequence[RunProgress], meter: Meter, judge: BackgroundJudge | None
    ) -> None:
        self._rule = rule
        #: For each run, how many of its finished sets the forecast knows of.
        self._counted = {run: len(run.finished) for run in runs}
        finished = (each for run in runs for each in run.finished)
        earlier = [
            (_cost_key(each), each.cost_usd) for each in finished if each.cost_usd is not None
        ]
        self._forecast = CostForecast(meter, earlier, judge)

    def next_set(self) -> MatchedSet | RunStatus | None:
        if not isinstance(answer := self._rule.next_set(), MatchedSet):
            return answer
        for run, counted in self._counted.items():
            for each in run.finished[counted:]:
                self._forecast.finish_set(_cost_key(each), each.cost_usd)
            self._counted[run] = len(run.finished)
        under_way = [_cost_key(each) for run in self._counted for each in run.under_way.values()]
        if self._forecast.can_pay(_cost_key(answer), under_way):
            return answer
        return None if under_way else RunStatus.OUT_OF_BUDGET


def _cost_key(matched: MatchedSet | FinishedSet) -> str:
    """To the forecast, one task by two models is two tasks, since their costs differ."""
    return f"{matched.run_id}/{matched.task}"


@dataclass
class _Costs:
    sets: int = 0
    total: float = 0
    highest: float = 0

    def add(self, cost: float) -> None:
        self.sets += 1
        self.total += cost
        self.highest = max(self.highest, cost)

    @property
    def mean(self) -> float:
        return self.total / self.sets


class CostForecast:
    """What the next sets will cost, going by the finished ones."""

    def __init__(
        self,
        meter: Meter,
        earlier: Iterable[tuple[str, float]] = (),
        judge: BackgroundJudge | None = None,
    ) -> None:
        """``earlier`` has the task and the cost of each set that the run has already finished."""
        self._meter = meter
        self._judge = judge
        #: What went before, such as the rewriter's bill, says nothing about the cost of a set.
        self._spent_before = meter.spent
        self._all = _Costs()
        self._by_task: dict[str, _Costs] = {}
        self._finished = _Costs()
        for task, cost in earlier:
            self._record(task, cost)

    def finish_set(self, task: str, cost: float | None) -> None:
        """``cost`` is that of the set's agents, if the provider reported it."""
        if cost is None:
            cost = self._spent_on_trials() / (self._finished.sets + 1)
        self._record(task, cost)
        self._finished.add(cost)

    def can_pay(self, task: str, under_way: Sequence[str]) -> bool:
        """With no set under way, this may wait for the judge, to learn what is really left."""
        if not self._all.sets:
            return not under_way and not self._meter.exhausted
        if not self._affords(task, under_way) and not under_way and self._judge:
            self._judge.wait()
        return self._affords(task, under_way)

    def _affords(self, task: str, under_way: Sequence[str]) -> bool:
        tasks = [task, *under_way]
        # The meter also knows what graders cost, and what unfinished sets have cost so far.
        begun = self._finished.sets + len(under_way)
        metered = self._spent_on_trials() / begun if begun else 0
        if under_way:
            needed = sum(self._worst_case(each, metered) for each in tasks)
        else:
            overhead = max(0, metered - self._finished.mean) if begun else 0
            needed = self._by_task.get(task, self._all).mean + overhead
        return self._meter.covers(needed + self._for_judge(len(tasks)))

    def _worst_case(self, task: str, metered: float) -> float:
        if known := self._by_task.get(task):
            overhead = max(0, metered - self._all.mean)
            return _KNOWN_TASK_MARGIN * known.highest + overhead
        return (1 + _NEW_TASK_MARGIN / len(self._by_task)) * max(self._all.highest, metered)

    def _for_judge(self, new_sets: int) -> float:
        """What judging these sets will cost, with those that still wait for the judge."""
        if not self._judge:
            return 0
        judged, spent = self._judge.progress
        waiting = self._finished.sets - judged
        if judged:
            return spent / judged * (waiting + new_sets)
        # Until its first answers, the judge is taken to cost as much as the agents.
        return self._all.mean * (waiting + new_sets) if waiting else 0

    def _record(self, task: str, cost: float) -> None:
        self._all.add(cost)
        self._by_task.setdefault(task, _Costs()).add(cost)

    def _spent_on_trials(self) -> float:
        judging = self._judge.progress.spent if self._judge else 0
        return self._meter.spent - self._spent_before - judging
