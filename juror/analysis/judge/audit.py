"""Audit a judge: draw cases from a run for people to label, and measure it against labels."""

import hashlib
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from threading import Event

from juror.analysis.access.model import Access
from juror.analysis.judge.blinding import BlindedTrial
from juror.analysis.judge.calibration import Calibration, LabelledCase, calibrate
from juror.analysis.judge.calls import StoredCalls
from juror.analysis.judge.cases import Judgement
from juror.analysis.judge.choose import make_panel
from juror.analysis.judge.panel import agreement, majority, votes_on
from juror.analysis.judge.prompt import PROMPT_VERSION
from juror.analysis.reader import TrialReader
from juror.models.base import ModelClient
from juror.parallel import parallel_map
from juror.store import analyses
from juror.store.database import Store
from juror.trajectories.atif import total


@dataclass(frozen=True)
class JudgeAudit:
    labelled_by: list[str]
    #: Cases that were left out, since they have no label yet.
    unlabelled: int
    prompt_version: str | None
    #: One for each judge and, if there are several, one for their majority. None without cases.
    results: list[Calibration]
    #: The mean share of pairs of judges that agree.
    agreement: float | None
    calls: int
    cost_usd: float | None
    #: The first reason given for a case without a verdict.
    problem: str | None


def audit(
    every: Sequence[LabelledCase],
    judges: Sequence[ModelClient],
    store: Store | None,
    *,
    concurrency: int = 4,
    on_progress: Callable[[int, int], None] | None = None,
) -> JudgeAudit:
    """Put each labelled case to the judges, or else to the heuristic. ``store`` caches answers."""
    cases = [case for case in every if case.label]
    calls, stop = StoredCalls(store, None), Event()
    panel = make_panel(judges, calls, stop, heuristic=not judges)

    def ask(at: int) -> list[Judgement]:
        return list(votes_on([cases[at]], panel)[0].values())

    answered = {}
    for at, judgements in parallel_map(ask, range(len(cases)), concurrency, stop):
        answered[at] = judgements
        if on_progress:
            on_progress(len(answered), len(cases))
    votes = [answered[at] for at in range(len(cases))]
    verdicts = {name: [vote[at].verdict for vote in votes] for at, name in enumerate(panel)}
    if len(panel) > 1:
        verdicts["+".join(sorted(panel))] = [majority(vote).verdict for vote in votes]
    labels = [case.label for case in cases if case.label]
    shares = [share for vote in votes if (share := agreement(vote)) is not None]
    return JudgeAudit(
        labelled_by=sorted({case.labelled_by or "not stated" for case in cases}),
        unlabelled=len(every) - len(cases),
        prompt_version=PROMPT_VERSION if judges else None,
        results=[calibrate(name, labels, given) for name, given in verdicts.items() if cases],
        agreement=sum(shares) / len(shares) if shares else None,
        calls=len(calls.usages),
        cost_usd=total(usage.cost_usd for usage in calls.usages),
        problem=next((r.reason for vote in votes for r in vote if r.verdict is None), None),
    )


def draw_cases(
    store: Store, run_id: str, size: int, seed: int
) -> tuple[list[LabelledCase], list[str]]:
    """A uniform sample of a run's cases in random order, as a judge sees them, and warnings."""
    reader, chance = TrialReader(store), random.Random(seed)
    sample: list[LabelledCase] = []
    for count, build in enumerate(_cases(store, run_id, reader)):
        if count < size:
            sample.append(build())
        elif (at := chance.randint(0, count)) < size:
            sample[at] = build()
    chance.shuffle(sample)
    return sample, reader.warnings()


def _cases(store: Store, run_id: str, reader: TrialReader) -> Iterator[Callable[[], LabelledCase]]:
    def build(blinded: BlindedTrial, access: Access, key: str) -> LabelledCase:
        name = hashlib.sha256(key.encode()).hexdigest()[:12]
        return LabelledCase(id=name, **dict(blinded.case(access)[0]))

    for ref in analyses.trial_refs(store, run_id):
        if trial := reader.trial(ref, reader.catalog(ref)):
            reader.note_if_no_task(ref, trial)
            blinded = BlindedTrial(trial)
            for at, access in enumerate(trial.accesses):
                if trial.assessable(access):
                    yield partial(build, blinded, access, f"{run_id}/{ref.attempt_id}/{at}")
