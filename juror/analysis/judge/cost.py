"""What judging a run would cost, found without calling a model or storing anything."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from juror.analysis.analyze import continues, wanted_analysis
from juror.analysis.judge.blinding import BlindedTrial
from juror.analysis.judge.calls import StoredCalls
from juror.analysis.judge.cases import Case
from juror.analysis.judge.choose import models_of
from juror.analysis.judge.model_judge import length_of, questions_for
from juror.analysis.reader import TrialReader
from juror.models.endpoints import find_endpoint
from juror.models.prices import find_price
from juror.models.tokens import Tokens
from juror.settings import Settings
from juror.store import analyses
from juror.store.analyses import TrialRef
from juror.store.database import Store
from juror.trajectories.atif import total

#: The length of a verdict with its reason and its quote.
_CHARACTERS_A_VERDICT = 450


@dataclass(frozen=True)
class JudgeEstimate:
    """It leaves out a model's reasoning, and the calls that follow a refused answer."""

    judge: str
    calls: int
    characters: int
    tokens_in: int
    tokens_out: int
    #: ``None`` if the model's price is not known.
    cost_usd: float | None


@dataclass(frozen=True)
class RunEstimate:
    run_id: str
    #: The trials that lack verdicts of these judges, and their accesses that need one.
    trials: int
    accesses: int
    #: Without the questions whose answers are cached.
    calls: int
    cost_usd: float | None
    judges: list[JudgeEstimate]
    warnings: list[str]


def estimate_run(store: Store, run_id: str, settings: Settings) -> RunEstimate:
    """For the judges that the settings name. It needs no key."""
    models, reader, calls = models_of(settings), TrialReader(store), StoredCalls(store, None)
    #: By judge, then by question: its length, and how many verdicts it asks for.
    to_ask: dict[str, dict[str, tuple[int, int]]] = {model: {} for model in models}
    trials = accesses = 0
    for cases in _cases(_lacking(store, run_id, models), reader):
        trials, accesses = trials + 1, accesses + len(cases)
        for model in models:
            for question in questions_for(cases, model, calls):
                if question.open:
                    size = length_of(question.messages), len(question.window.cases)
                    to_ask[model][question.key] = size
    judges = [_priced(model, list(sizes.values()), settings) for model, sizes in to_ask.items()]
    return RunEstimate(
        run_id,
        trials,
        accesses,
        calls=sum(judge.calls for judge in judges),
        cost_usd=total([0.0, *(judge.cost_usd for judge in judges)]),
        judges=judges,
        warnings=reader.warnings(),
    )


def _lacking(store: Store, run_id: str, models: Sequence[str]) -> list[TrialRef]:
    latest = analyses.latest_analysis(store, run_id)
    if latest is None or not continues(latest, wanted_analysis(run_id, models)):
        return analyses.trial_refs(store, run_id)
    again = {attempt for attempt, _ in analyses.judge_failures(store, run_id)}
    return [
        *analyses.unread(store, latest),
        *analyses.unreadable(store, latest),
        *analyses.unjudged(store, latest, again),
    ]


def _cases(trial_refs: Sequence[TrialRef], reader: TrialReader) -> Iterator[list[Case]]:
    for ref in trial_refs:
        trial = reader.trial(ref, reader.catalog(ref))
        if trial and (asked := list(filter(trial.assessable, trial.accesses))):
            reader.note_if_no_task(ref, trial)
            blinded = BlindedTrial(trial)
            yield [blinded.case(access)[0] for access in asked]


def _priced(model: str, sizes: Sequence[tuple[int, int]], settings: Settings) -> JudgeEstimate:
    address = settings.judge_api_base or settings.api_base
    price = find_price(
        find_endpoint(model, address).full_name if address else model, settings.prices
    )
    calls = [Tokens.of_text(length, verdicts * _CHARACTERS_A_VERDICT) for length, verdicts in sizes]
    return JudgeEstimate(
        model,
        calls=len(calls),
        characters=sum(length for length, _ in sizes),
        tokens_in=sum(tokens.input for tokens in calls),
        tokens_out=sum(tokens.output for tokens in calls),
        cost_usd=sum(map(price.cost, calls)) if price else None if calls else 0,
    )
