"""The figures of a test of triggering."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from juror.report.model import QueryRate, Report, Triggering, Verdict
from juror.report.numbers import MISSING, format_value
from juror.report.table import Table
from juror.stats.effects import Effect, Method
from juror.stats.samples import Sample, UnpairedDifferences
from juror.store.results import Results
from juror.store.triggers import TriggerTrial

_LONGEST_QUERY = 60


def summarise_triggers(results: Results, method: Method) -> list[Triggering]:
    found = []
    for condition in results.run.conditions:
        by_task: dict[str, list[TriggerTrial]] = {}
        for trial in (each for each in results.triggers if each.condition == condition):
            by_task.setdefault(trial.task, []).append(trial)
        if by_task:
            groups, offer = list(by_task.values()), results.offers.get(condition, {})
            found.append(
                Triggering(
                    condition,
                    *_rate([each for each in groups if each[0].should_trigger], method),
                    *_rate([each for each in groups if not each[0].should_trigger], method),
                    queries=list(map(_query, groups)),
                    confusion=_confusion([trial for each in groups for trial in each]),
                    cut=offer.get("cut", []),
                    hidden=offer.get("hidden", []),
                )
            )
    return found


def _rate(
    queries: Sequence[Sequence[TriggerTrial]], method: Method
) -> tuple[float | None, tuple[float, float] | None]:
    rows = [
        (n, t.triggered) for n, each in enumerate(queries) for t in each if t.triggered is not None
    ]
    if not rows:
        return None, None
    numbers, triggered = zip(*rows, strict=True)
    sample = Sample(np.array(numbers), np.array(triggered, float))
    return sample.mean, method.rate_interval(sample)


def _query(trials: Sequence[TriggerTrial]) -> QueryRate:
    first, valid = trials[0], [each for each in trials if each.triggered is not None]
    missed = [each for each in valid if each.should_trigger and not each.triggered]
    return QueryRate(
        task=first.task,
        query=first.query,
        skills=first.skills,
        should_trigger=first.should_trigger,
        rate=sum(bool(each.triggered) for each in valid) / len(valid) if valid else None,
        trials=len(valid),
        errors=len(trials) - len(valid),
        chosen=dict(Counter(skill for each in valid for skill in each.chosen).most_common()),
        rivals=dict(Counter(skill for each in missed for skill in each.chosen).most_common()),
    )


def _confusion(trials: Sequence[TriggerTrial]) -> dict[str, dict[str, int]]:
    """A trial that triggered counts for the skill that it is about, whatever it loaded first."""
    counts: dict[str, Counter[str]] = {}
    for each in (each for each in trials if each.triggered is not None):
        own = [skill for skill in each.chosen if skill in each.skills]
        wanted = next(iter(own or each.skills), "") if each.should_trigger else ""
        counts.setdefault(wanted, Counter())[next(iter(own or each.chosen), "")] += 1
    return {wanted: dict(counts[wanted]) for wanted in sorted(counts, key=lambda n: (not n, n))}


def effects_by_skill(report: Report, verdict: Verdict) -> dict[str, Effect]:
    """The change in pass rate on each skill's own queries, if there are several skills."""
    deltas = {each.task: each for each in report.by_task(verdict)}
    queries = {query.task: query for each in report.triggers for query in each.queries}
    tasks: dict[str, list[str]] = {}
    for task, query in queries.items():
        if query.skills and task in deltas:
            tasks.setdefault(" or ".join(query.skills), []).append(task)
    effects = {}
    for skill, own in tasks.items():
        before = _passes([(deltas[t].baseline_pass_rate, deltas[t].baseline_trials) for t in own])
        after = _passes([(deltas[t].pass_rate, deltas[t].trials) for t in own])
        effects[skill] = Method(these_tasks=True).effect(UnpairedDifferences.of(before, after))
    return effects if len(effects) > 1 else {}


def _passes(tasks: Sequence[tuple[float | None, int]]) -> Sample:
    """The trials behind each task's pass rate and count of trials."""
    numbers = np.repeat(np.arange(len(tasks)), [trials for _, trials in tasks])
    passed = [n < round((rate or 0) * trials) for rate, trials in tasks for n in range(trials)]
    return Sample(numbers, np.array(passed, float))


def query_table(triggers: Sequence[Triggering], most: int | None = None) -> Table:
    """With more than ``most`` queries, those that went wrong are kept first."""
    if not triggers:
        return Table("", [], [])
    last = triggers[-1]
    by_task = [{query.task: query for query in each.queries} for each in triggers]
    ranked = sorted(last.queries, key=lambda each: -abs((each.rate or 0) - each.should_trigger))
    rows: list[list[str]] = []
    for should, heading in ((True, "Should trigger"), (False, "Should not trigger")):
        queries = [each for each in ranked[:most] if each.should_trigger is should]
        rows += [[heading]] if queries else []
        for query in queries:
            text = " ".join(query.query.split())
            if most and len(text) > _LONGEST_QUERY:
                text = f"{text[: _LONGEST_QUERY - 3]}..."
            rivals = ", ".join(f"{skill} {count}" for skill, count in query.rivals.items())
            rows.append([text, *(_cell(each.get(query.task)) for each in by_task), rivals])
    rest = len(ranked) - len(ranked[:most])
    caption = f"{rest} more in `juror report --full`." if rest else ""
    header = ["", *(each.condition for each in triggers), "Taken by"]
    return Table("Trials that triggered", header, rows, caption)


def _cell(query: QueryRate | None) -> str:
    if query is None or query.rate is None:
        return MISSING
    return f"{round(query.rate * query.trials)}/{query.trials}"


def describe_rates(each: Triggering) -> str:
    def shown(rate: float | None, limits: tuple[float, float] | None) -> str:
        if limits is None:
            return "not measured"
        return f"{format_value(rate)} (95% interval {' to '.join(map(format_value, limits))})"

    recall = shown(each.recall, each.recall_interval)
    false = shown(each.false_trigger_rate, each.false_trigger_interval)
    return f"{each.condition}: recall {recall}; false triggers {false}."
