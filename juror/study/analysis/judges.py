"""Choose a run's judges, and connect to them."""

from collections.abc import Sequence
from ipaddress import ip_address
from threading import Event
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from juror.errors import JurorError
from juror.models.base import ModelClient
from juror.settings import Settings
from juror.store import analyses
from juror.store.database import Store
from juror.store.tables.runs import Run
from juror.trajectories.uptake.heuristic import HEURISTIC, estimate
from juror.trajectories.uptake.judge import Ledger, ModelJudge
from juror.trajectories.uptake.panel import Panel

if TYPE_CHECKING:
    from juror.models.meter import Meter


def connect_judges(
    settings: Settings, run_model: str | None, meter: "Meter | None"
) -> list[ModelClient]:
    """The judges that the settings name, or else the run's model. None is the heuristic."""
    return [_connect(name, settings, meter) for name in _models(settings.judge or [run_model])]


def judges_of(store: Store, run: Run, settings: Settings, meter: "Meter") -> list[ModelClient]:
    """For a stored run: the judges named, else its latest, else those that it was run with.

    A model that the run itself called is reached as it was then, unless an address is given.
    """
    own_model = run.model if run.origin == "run" else None
    own_judges = run.settings.get("judge", ())
    stored = analyses.latest_judges(store, run.id) or own_judges or [own_model]
    # Some providers take an address in place of a model's name.
    if not settings.judge and (odd := next((n for n in stored if n and "://" in n), None)):
        raise JurorError(f"run {run.id} names the judge {odd}. If you trust it, give --judge.")
    prices = run.settings.get("prices", {}) | settings.prices
    settings = settings.model_copy(update={"prices": prices})
    as_before = () if settings.judge_api_base or settings.api_base else (own_model, *own_judges)
    return [
        _connect(name, _as_in(run, settings) if name in as_before else settings, meter)
        for name in _models(settings.judge or stored)
    ]


def _models(judges: Sequence[str | None]) -> list[str]:
    names = list(dict.fromkeys(filter(None, judges)))
    models = [name for name in names if name.lower() != HEURISTIC]
    if models and models != names:
        raise JurorError("--judge: the heuristic cannot vote with models. Give one or the other.")
    return models


def _connect(name: str, settings: Settings, meter: "Meter | None") -> ModelClient:
    from juror.models.client import connect

    return connect(name, settings, api_base=settings.judge_api_base, meter=meter)


def _as_in(run: Run, settings: Settings) -> Settings:
    """With the run's addresses. The database may be a stranger's, and a call carries the key."""
    addresses = {name: run.settings.get(name) for name in ("api_base", "judge_api_base")}
    address = addresses["judge_api_base"] or addresses["api_base"]
    if address and not _is_loopback(str(address)):
        raise JurorError(
            f"run {run.id} used the server at {address}, and juror sends your key to no stored "
            "address on another machine. If you trust it, pass it with --api-base. Otherwise "
            "pass the judge's own address, or use --judge heuristic."
        )
    return settings.model_copy(
        update=addresses | {"agent": run.agent or settings.agent, "model": run.model}
    )


def _is_loopback(address: str) -> bool:
    try:
        host = urlsplit(address).hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def seat(judges: Sequence[ModelClient], ledger: Ledger, stop: Event) -> Panel:
    models: Panel = {judge.name: ModelJudge(judge, ledger, stop) for judge in judges}
    return models or {HEURISTIC: estimate}
