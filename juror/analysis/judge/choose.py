"""Choose a run's judges, and connect to them."""

from collections.abc import Sequence
from threading import Event

from juror.analysis.judge.heuristic import estimate
from juror.analysis.judge.model_judge import JudgeCalls, ModelJudge
from juror.analysis.judge.panel import Panel
from juror.errors import JurorError
from juror.models.base import ModelClient
from juror.models.meter import Meter
from juror.settings import Settings
from juror.store import analyses, trust
from juror.store.analyses import HEURISTIC
from juror.store.database import Store
from juror.store.tables.runs import Run


def connect_judges(
    settings: Settings, run_model: str | None, meter: Meter | None
) -> list[ModelClient]:
    """The models that the settings name as judges, or else the run's model, if it has one."""
    if settings.trigger:  # Its trials end at the first access, so there is no uptake to judge.
        return []
    return [connect_model(name, settings, meter) for name in _models(settings.judge or [run_model])]


def wants_heuristic(settings: Settings) -> bool:
    return any(name.lower() == HEURISTIC for name in settings.judge)


def settings_for_judging(store: Store, run: Run, settings: Settings) -> Settings:
    """With ``judge`` set: the judges named, else the run's latest, else those it was run with.

    The database may be someone else's, and a call carries the user's key. So a stored model is
    called only if this user chose it.
    """
    prices = run.settings.get("prices", {}) | settings.prices
    judges = settings.judge or _stored_judges(store, run)
    return settings.model_copy(update={"prices": prices, "judge": tuple(judges)})


def judges_of(store: Store, run: Run, settings: Settings, meter: Meter) -> list[ModelClient]:
    """Connect to the judges of a stored run, given ``settings_for_judging``.

    A model that the user's own run called is reached as it was then, unless an address is given.
    """
    as_before = () if settings.judge_api_base or settings.api_base else _called_by(run)
    return [
        connect_model(name, _as_in(store, run, settings) if name in as_before else settings, meter)
        for name in models_of(settings)
    ]


def remember_judges(run_id: str, names: Sequence[str]) -> None:
    """Record that this user chose these judges for the run, who then need not be named again."""
    trust.remember("judges", run_id, sorted(names))


def models_of(settings: Settings) -> list[str]:
    return _models(settings.judge)


def _called_by(run: Run) -> list[str]:
    model = [run.model] if run.model and run.origin == "run" else []
    return [*run.settings.get("judge", ()), *model]


def _stored_judges(store: Store, run: Run) -> list[str]:
    latest = analyses.latest_judges(store, run.id)
    names = latest or list(run.settings.get("judge") or _called_by(run))
    own = trust.is_own(store, run) and set(names) <= set(_called_by(run))
    if _models(names) and not (own or trust.remembers("judges", run.id, sorted(names))):
        flag = trust.how_to_choose("judge", tuple(names))
        raise JurorError(
            f"run {run.id} names {', '.join(names)} as its judge, and juror sends your key to no "
            f"model that you did not choose. If you trust it, give {flag}."
        )
    return names


def _models(judges: Sequence[str | None]) -> list[str]:
    names = list(dict.fromkeys(filter(None, judges)))
    models = [name for name in names if name.lower() != HEURISTIC]
    if models and models != names:
        raise JurorError("--judge: the heuristic cannot vote with models. Give one or the other.")
    return models


def connect_model(name: str, settings: Settings, meter: Meter | None) -> ModelClient:
    from juror.agents.subscription.account import plan_model
    from juror.models.client import connect

    if settings.subscription and (cli_model := plan_model(name)):
        from juror.agents.subscription.client import PlanClient

        return PlanClient(name, cli_model, settings, meter or Meter())
    return connect(name, settings, api_base=settings.judge_api_base, meter=meter)


def _as_in(store: Store, run: Run, settings: Settings) -> Settings:
    """With the run's addresses, if this user chose them."""
    addresses = {name: run.settings.get(name) for name in ("api_base", "judge_api_base")}
    address = addresses["judge_api_base"] or addresses["api_base"]
    if trust.is_own(store, run):
        as_run = addresses | {"agent": run.agent or settings.agent, "model": run.model}
        return settings.model_copy(update=as_run)
    if address:
        flag = trust.how_to_choose("api_base", address)
        raise JurorError(
            f"run {run.id} used the server at {address}, and juror sends your key to no address "
            f"that you did not choose. If you trust it, give {flag}. Otherwise give the judge's "
            "own address."
        )
    return settings


def make_panel(
    judges: Sequence[ModelClient], calls: JudgeCalls, stop: Event, *, heuristic: bool
) -> Panel:
    models: Panel = {judge.name: ModelJudge(judge, calls, stop) for judge in judges}
    return {HEURISTIC: estimate} if heuristic and not models else models
