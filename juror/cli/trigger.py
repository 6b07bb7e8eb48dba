"""``juror trigger``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from juror.cli import options

if TYPE_CHECKING:
    from juror.report.model import Report

#: What differs from ``juror run``, unless a flag says otherwise.
_DEFAULTS = {"conditions": "source", "trials": 3, "max_steps": 5, "metric": "pass_rate"}


def register(app: Typer) -> None:
    app.command()(trigger)


def trigger(
    skill: Annotated[Path, Argument(help="A skill's folder, or a folder of skills.")],
    queries: Annotated[
        Path | None,
        Option(help="A JSON file, or a routing benchmark. [default: those in evals/]"),
    ] = None,
    library: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="A folder of other skills to install beside it."),
    ] = None,
    trials: Annotated[int | None, Option(help="How often each query is put. [default: 3]")] = None,
    conditions: Annotated[
        list[str] | None,
        Option(metavar="LIST", help="Versions to compare, such as old=HEAD,new=PATH."),
    ] = None,
    agent: options.Agents = None,
    model: options.AgentModels = None,
    api_base: options.ApiBase = None,
    reasoning_effort: options.ReasoningEffort = None,
    max_steps: Annotated[int | None, Option(help="Model calls for one trial. [default: 5]")] = None,
    agent_path: options.AgentPath = None,
    agent_version: options.AgentVersion = None,
    budget: options.Budget = None,
    subscription: options.Subscription = None,
    token_limit: options.TokenLimit = None,
    concurrency: options.Concurrency = None,
    sandbox: options.Sandbox = None,
    registry: options.Registry = None,
    namespace: options.Namespace = None,
    kube_context: options.KubeContext = None,
    network: options.Network = None,
    seed: options.Seed = None,
    retries: options.Retries = None,
    baseline: options.Baseline = None,
    margin: options.Margin = None,
    these_tasks: options.TheseTasks = None,
    reuse: options.Reuse = None,
    db: options.Db = None,
    dry_run: options.DryRun = False,
    resume: options.Resume = False,
    run_id: options.RunId = None,
    retry_errors: options.RetryErrors = False,
    as_json: options.Json = False,
) -> None:
    """Measure how often the real agent loads a skill when it should, and when it should not."""
    options_given = dict(locals())

    from juror.cli.study import run_and_report, show_preview
    from juror.settings import settings_among
    from juror.skills.find import folder_of
    from juror.study.design import new_study, resumed_study

    options.check_resume(resume=resume, run_id=run_id, retry_errors=retry_errors)
    flags = settings_among(options_given)
    flags |= {
        "trigger": folder_of(skill).resolve(),
        "queries": queries and queries.resolve(),
        "library": tuple(each.resolve() for each in library) if library else None,
    }
    study = resumed_study(flags, run_id) if resume else new_study(flags, _DEFAULTS | {"task": ()})
    if dry_run:
        show_preview(study, as_json=as_json)
    else:
        run_and_report(study, as_json=as_json, retry_errors=retry_errors, to_json=_document)


def _document(report: "Report") -> dict[str, object]:
    """The last condition's figures, then every condition's and their comparison."""
    from dataclasses import asdict

    whole = asdict(report)
    unmeasured: dict[str, object] = {"recall": None, "false_trigger_rate": None, "queries": []}
    last = whole["triggers"][-1] if whole["triggers"] else unmeasured
    rest = {key: whole[key] for key in ("verdicts", "notes", "spend", "study")}
    return {"run_id": report.run.id, **last, "conditions": whole["triggers"], **rest}
