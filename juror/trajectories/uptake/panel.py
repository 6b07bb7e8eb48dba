"""Put a trial's accesses to one or more judges, and count their votes."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from juror.trajectories.access.model import Access
from juror.trajectories.trial import Trial
from juror.trajectories.uptake.blinding import Docket
from juror.trajectories.uptake.cases import Case, Ruling, Verdict

#: The judges, by name.
Panel = Mapping[str, Callable[[Case], Ruling]]


@dataclass(frozen=True)
class Finding:
    """An access, and what the judges made of it."""

    access: Access
    assessable: bool
    ruling: Ruling | None = None
    #: The source sections that the ruling says were used.
    sections: frozenset[str] = frozenset()
    votes: Mapping[str, Ruling] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict | None:
        return self.ruling.verdict if self.ruling else None

    @property
    def taken_up(self) -> bool | None:
        """``None`` without a verdict, and for routing, which is neither uptake nor waste."""
        return self.verdict.taken_up if self.verdict and not self.routed else None

    @property
    def routed(self) -> bool:
        return self.verdict is Verdict.ROUTING

    @property
    def unjudged(self) -> bool:
        return self.assessable and self.verdict is None


def judge_trial(trial: Trial, panel: Panel) -> list[Finding]:
    """One finding for each access. With an empty panel, all stay unjudged."""
    findings, docket = [], Docket(trial) if panel and trial.accesses else None
    for access in trial.accesses:
        assessable = trial.assessable(access)
        if docket is None or not assessable:
            findings.append(Finding(access, assessable))
            continue
        case, sections = docket.case(access)
        votes = {name: _unblinded(judge(case), docket, trial) for name, judge in panel.items()}
        ruling = majority(list(votes.values()))
        used = frozenset(filter(None, (sections[part] for part in ruling.parts)))
        findings.append(Finding(access, assessable, ruling, used, votes))
    return findings


def majority(votes: Sequence[Ruling]) -> Ruling:
    """More than half of all judges must agree on whether it was taken up."""
    side = max(_sides(votes), key=len)
    if 2 * len(side) <= len(votes):
        silent = (vote.reason for vote in votes if vote.verdict is None)
        return Ruling(None, next(silent, "the judges are evenly split"))
    verdict = Counter(vote.verdict for vote in side).most_common(1)[0][0]
    named = Counter(part for vote in side for part in vote.parts)
    parts = frozenset(part for part, count in named.items() if 2 * count >= len(side))
    return replace(next(vote for vote in side if vote.verdict is verdict), parts=parts)


def agreement(votes: Sequence[Ruling]) -> float | None:
    """The share of pairs of valid votes that agree on whether it was taken up."""
    yes, no = map(len, _sides(votes))
    pairs = (yes + no) * (yes + no - 1)
    return (yes * (yes - 1) + no * (no - 1)) / pairs if pairs else None


def _sides(votes: Sequence[Ruling]) -> tuple[list[Ruling], list[Ruling]]:
    return (
        [vote for vote in votes if vote.verdict and vote.verdict.taken_up],
        [vote for vote in votes if vote.verdict and not vote.verdict.taken_up],
    )


def _unblinded(ruling: Ruling, docket: Docket, trial: Trial) -> Ruling:
    """With the files' real names, and the step as the trajectory numbers it."""
    return replace(
        ruling,
        step=ruling.step and trial.turns[ruling.step - 1].step,
        quote=ruling.quote and docket.names.restore(ruling.quote),
        reason=docket.names.restore(ruling.reason),
    )
