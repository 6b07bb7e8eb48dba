"""Put a trial's accesses to one or more judges, and count their votes."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from juror.analysis.access.model import Access
from juror.analysis.judge.blinding import BlindedTrial
from juror.analysis.judge.cases import AccessVerdict, Case, Judgement
from juror.analysis.trial import ParsedTrial

#: The judges, by name. Each takes the cases of one trial.
Panel = Mapping[str, Callable[[Sequence[Case]], list[Judgement]]]


@dataclass(frozen=True)
class AccessResult:
    """An access, and what the judges made of it."""

    access: Access
    assessable: bool
    judgement: Judgement | None = None
    #: The source sections that the judgement says were used.
    sections: frozenset[str] = frozenset()
    votes: Mapping[str, Judgement] = field(default_factory=dict)

    @property
    def verdict(self) -> AccessVerdict | None:
        return self.judgement.verdict if self.judgement else None

    @property
    def taken_up(self) -> bool | None:
        """``None`` without a verdict, and for routing, which is neither uptake nor waste."""
        return self.verdict.taken_up if self.verdict and not self.routed else None

    @property
    def routed(self) -> bool:
        return self.verdict is AccessVerdict.ROUTING

    @property
    def unjudged(self) -> bool:
        return self.assessable and self.verdict is None


def judge_trial(trial: ParsedTrial, panel: Panel) -> list[AccessResult]:
    """One result for each access. With an empty panel, all stay unjudged."""
    results = [AccessResult(access, trial.assessable(access)) for access in trial.accesses]
    asked = [at for at, result in enumerate(results) if result.assessable]
    if not (panel and asked):
        return results
    blinded = BlindedTrial(trial)
    cases, sections = zip(*(blinded.case(trial.accesses[at]) for at in asked), strict=True)
    for at, votes, of_part in zip(asked, votes_on(cases, panel), sections, strict=True):
        votes = {name: _unblinded(vote, blinded, trial) for name, vote in votes.items()}
        judgement = majority(list(votes.values()))
        used = frozenset(filter(None, (of_part[part] for part in judgement.parts)))
        results[at] = replace(results[at], judgement=judgement, sections=used, votes=votes)
    return results


def votes_on(cases: Sequence[Case], panel: Panel) -> list[dict[str, Judgement]]:
    """For each case of one trial, each judge's judgement."""
    judgements = {name: judge(cases) for name, judge in panel.items()}
    return [
        {name: _with_routing(judgements[name][at], case) for name in panel}
        for at, case in enumerate(cases)
    ]


def _with_routing(judgement: Judgement, case: Case) -> Judgement:
    """A file that led the agent to another was not wasted, whatever else a judge found unused."""
    if judgement.verdict is not AccessVerdict.UNUSED or not case.led_to:
        return judgement
    lead = case.led_to[0]
    reason = f"it points to {lead.resource}, which the agent then opened; nothing else was used"
    return replace(judgement, verdict=AccessVerdict.ROUTING, reason=reason, step=lead.step)


def majority(votes: Sequence[Judgement]) -> Judgement:
    """More than half of all judges must agree on whether it was taken up."""
    side = max(_sides(votes), key=len)
    if 2 * len(side) <= len(votes):
        silent = (vote.reason for vote in votes if vote.verdict is None)
        return Judgement(None, next(silent, "the judges are evenly split"))
    counts = Counter(vote.verdict for vote in side)
    # A tie must not count a file as waste if a judge found that it routed.
    verdict = max(counts, key=lambda verdict: (counts[verdict], verdict is AccessVerdict.ROUTING))
    named = Counter(part for vote in side for part in vote.parts)
    parts = frozenset(part for part, count in named.items() if 2 * count >= len(side))
    return replace(next(vote for vote in side if vote.verdict is verdict), parts=parts)


def agreement(votes: Sequence[Judgement]) -> float | None:
    """The share of pairs of valid votes that agree on whether it was taken up."""
    yes, no = map(len, _sides(votes))
    pairs = (yes + no) * (yes + no - 1)
    return (yes * (yes - 1) + no * (no - 1)) / pairs if pairs else None


def _sides(votes: Sequence[Judgement]) -> tuple[list[Judgement], list[Judgement]]:
    return (
        [vote for vote in votes if vote.verdict and vote.verdict.taken_up],
        [vote for vote in votes if vote.verdict and not vote.verdict.taken_up],
    )


def _unblinded(judgement: Judgement, blinded: BlindedTrial, trial: ParsedTrial) -> Judgement:
    """With the files' real names, and the step as the trajectory numbers it."""
    return replace(
        judgement,
        step=judgement.step and trial.turns[judgement.step - 1].step,
        quote=judgement.quote and blinded.aliases.restore(judgement.quote),
        reason=blinded.aliases.restore(judgement.reason),
    )
