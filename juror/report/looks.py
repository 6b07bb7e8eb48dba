"""The level that a report tests at, given the looks that its run's results have had."""

from collections.abc import Sequence

from juror.report.arms import ATTEMPT_ID
from juror.report.model import Sequential, TopUps
from juror.stats.boundary import FIXED, Look, TopUp, top_up_share
from juror.stats.effects import PASSED
from juror.stats.estimates import ALPHA
from juror.stats.samples import Pairs
from juror.stats.stopping import StoppingRule
from juror.store.tables.runs import Run, RunStatus

#: Fewer pairs cannot give a verdict, so a look at them risked nothing.
_FEWEST_PAIRS = 4


def allow_for_looks(
    runs: Sequence[Run], primary: Sequence[Pairs]
) -> tuple[Look | TopUp, Sequential | None, TopUps | None]:
    """The look to report at, and how it came about. Of two runs' looks, the stricter counts."""
    look, sequential = _planned(next((run for run in runs if run.stopping), runs[0]))
    top_up = _top_up(primary, [look for run in runs if not run.stopping for look in run.looks])
    if top_up is None:
        return look, sequential, None
    strictest = look if look.alpha < top_up.alpha else top_up
    return strictest, sequential, TopUps(list(top_up.sizes), strictest.alpha)


def next_level(run: Run, top_ups: TopUps | None) -> float:
    """The least level that a further top-up would test at. Only a fixed design can have one."""
    if run.origin != "run" or run.stopping:
        return ALPHA
    return top_up_share(len(top_ups.pairs) if top_ups else 1)


def _top_up(primary: Sequence[Pairs], looks: Sequence[int]) -> TopUp | None:
    """``looks`` has the last attempt's id at each earlier report. One counts if pairs followed."""
    if not looks:
        return None
    counts = [[_pairs_by(pairs, last) for pairs in primary] for last in looks]
    earlier = {sum(each) for each in counts if max(each, default=0) >= _FEWEST_PAIRS}
    now = sum(len(pairs.differences(PASSED)) for pairs in primary)
    sizes = (*sorted(size for size in earlier if size < now), now)
    return TopUp(sizes) if len(sizes) > 1 else None


def _pairs_by(pairs: Pairs, last: int) -> int:
    arms = (arm.take(arm.columns[ATTEMPT_ID] <= last) for arm in (pairs.baseline, pairs.condition))
    return len(Pairs.of(*arms).differences(PASSED))


def _planned(run: Run) -> tuple[Look, Sequential | None]:
    if not run.stopping:
        return FIXED, None
    rule = StoppingRule.model_validate(run.stopping)
    look = rule.look(len(rule.schedule) if run.status == RunStatus.COMPLETE else rule.looks)
    # While errors are retried, the rule still holds the reason that it had before.
    stopped = rule.stopped if run.status == RunStatus.STOPPED_EARLY else None
    return look, Sequential(list(rule.schedule), look.index + 1, look.alpha, stopped)
