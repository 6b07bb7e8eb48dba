"""Whether two arms differ in agent, model or grader, so that the skill is not the cause."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal

from juror.outcomes import BY_CODE, Outcome
from juror.store.results import Results, TrialResult

Factor = Literal["model", "agent"]
#: For each task, how many trials had each name. ``None`` counts those that do not say.
Tallies = dict[str, Counter[str | None]]


@dataclass(frozen=True)
class Side:
    """One condition of one run."""

    results: Results
    condition: str

    @property
    def trials(self) -> list[TrialResult]:
        return [trial for trial in self.results.trials if trial.condition == self.condition]

    @property
    def graders(self) -> list[str]:
        """The models that graded its trials."""
        names = {trial.graded_by for trial in self.trials} - {BY_CODE}
        return sorted({name.rpartition("/")[2] for name in names if name})

    @property
    def origins(self) -> set[str]:
        """Its own run, and those that ``--reuse`` took its trials from."""
        reused = (run for condition, run in self.results.reused if condition == self.condition)
        return {self.results.run.id, *reused}

    @property
    def skills(self) -> dict[str, str]:
        """By task, the digest of its skills, where that is known."""
        variants = self.results.variants
        return {v.task: v.digest for v in variants if v.condition == self.condition and v.digest}


@dataclass(frozen=True)
class Caveat:
    """What keeps a comparison from being one of skills."""

    #: A clause, in lower case.
    reason: str
    #: Whether there is no verdict at all.
    withholds: bool = True


def find_confound(baseline: Side, condition: Side) -> Caveat | None:
    """Only a comparison of agents or models on the same skills still gets a verdict."""
    if baseline.graders and condition.graders and baseline.graders != condition.graders:
        names = " against ".join(" and ".join(each.graders) for each in (condition, baseline))
        return Caveat(f"different models graded them ({names}). Run both with one --judge")
    if baseline.origins & condition.origins and any(_skills_match(baseline, condition)):
        return Caveat("some of their trials are the same ones. Run again without --reuse")
    factors: tuple[Factor, ...] = ("model", "agent")
    for factor in factors:
        before, after = _tallies(baseline, factor), _tallies(condition, factor)
        if before is None or after is None:
            return Caveat(
                f"the run joins several {factor}s, and does not say which each trial had. "
                f"Import them again, with the {factor} of each"
            )
        if any(_mix_differs(before[task], after[task]) for task in before.keys() & after.keys()):
            names = f"{_listed(after)} against {_listed(before)}"
            if _listed(after) == _listed(before):
                names = f"another mix of {_listed(after)}"
            reason = f"the two also differ in {factor} ({names})"
            if all(_skills_match(baseline, condition)):
                reason = f"this compares {factor}s ({names}), not skills"
                return Caveat(reason, withholds=False)
            return Caveat(reason)
    return None


def _tallies(side: Side, factor: Factor) -> Tallies | None:
    """``None`` if a trial with a verdict may have had any of several."""
    of_run: str | None = getattr(side.results.run, factor)
    joined = of_run is not None and " + " in of_run
    tallies: Tallies = defaultdict(Counter)
    for trial in side.trials:
        name = getattr(trial, factor) or (None if joined else of_run)
        if joined and name is None and trial.outcome != Outcome.ERROR:
            return None
        # Harnesses differ in whether they put the provider in front of a model's name.
        tallies[trial.task][name and name.rpartition("/")[2].casefold()] += 1
    return tallies


def _mix_differs(one: Counter[str | None], other: Counter[str | None]) -> bool:
    """Whether a name has a larger share on one side, whatever the unnamed trials had."""
    return any(
        more[name] * less.total() > (less[name] + less[None]) * more.total()
        for more, less in ((one, other), (other, one))
        for name in filter(None, more)
    )


def _listed(tallies: Tallies) -> str:
    return " and ".join(sorted({name for tally in tallies.values() for name in tally if name}))


def _skills_match(one: Side, other: Side) -> list[bool]:
    """Across runs: task by task where both runs know their skills' content, and else by name."""
    if one.results is other.results:
        return [False]
    ours, theirs = one.skills, other.skills
    if tasks := ours.keys() & theirs.keys():
        return [ours[task] == theirs[task] for task in tasks]
    return [one.condition == other.condition]
