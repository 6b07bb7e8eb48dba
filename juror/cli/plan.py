"""``juror plan``: what it takes to detect an effect."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from juror.cli.options import Baseline, Db, Json, TaskGlobs, TheseTasks
from juror.errors import JurorError, explain

if TYPE_CHECKING:
    from juror.report.pilot import Pilot
    from juror.settings import Settings


def register(app: typer.Typer) -> None:
    app.command()(plan)


def plan(
    effect: Annotated[
        float | None,
        Option(help="The difference to detect; 0.1 is 10 points, or 10%. [default: the margin]"),
    ] = None,
    power: Annotated[float, Option(help="The chance of detecting it to aim for.")] = 0.8,
    tasks: Annotated[
        str | None, Option(metavar="N|SUITE", help="How many tasks, or a suite to count them in.")
    ] = None,
    task: TaskGlobs = None,
    trials: Annotated[int | None, Option(help="Repeats of each task. [default: 5]")] = None,
    conditions: Annotated[str | None, Option(metavar="LIST", help="As for `juror run`.")] = None,
    baseline: Baseline = None,
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="As for `juror run`. [default: the pilot's, or pass_rate]"),
    ] = None,
    these_tasks: TheseTasks = None,
    until_decided: Annotated[
        bool | None, Option("--until-decided", help="Plan for a run that may stop early.")
    ] = None,
    noise: Annotated[
        float | None, Option(help="How often two trials of one task and condition disagree.")
    ] = None,
    spread: Annotated[
        float | None, Option(help="The standard deviation of the tasks' true effects.")
    ] = None,
    cost_per_trial: Annotated[
        float | None, Option(metavar="USD", help="What a trial costs.")
    ] = None,
    minutes_per_trial: Annotated[float | None, Option(help="How long a trial takes.")] = None,
    concurrency: Annotated[int | None, Option(help="Trials at a time.")] = None,
    run: Annotated[
        str | None,
        Option(metavar="ID", help="The pilot. [default: the latest of `juror run` or an import]"),
    ] = None,
    no_pilot: Annotated[bool, Option("--no-pilot", help="Use assumptions alone.")] = False,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Work out the trials, dollars and hours needed to detect an effect."""
    from dataclasses import asdict

    from pydantic import ValidationError

    from juror.cli.output import console, print_json
    from juror.report.planning import make_plan, plan_tables
    from juror.report.terminal import print_table, say
    from juror.settings import load_settings

    count = int(tasks) if tasks and tasks.removeprefix("-").isdecimal() else None
    settings = load_settings(
        db=db,
        tasks=tasks if count is None else None,
        task=task,
        trials=trials,
        conditions=conditions,
        baseline=baseline,
        metric=metric,
        these_tasks=these_tasks,
        until_decided=until_decided,
        concurrency=concurrency,
    )
    effect = settings.margin if effect is None else effect
    if not 0.001 <= effect <= 1:
        raise JurorError(f"--effect: {effect:g} is not from 0.001 to 1. Write 10 points as 0.1.")
    if not 0.5 <= power < 1:
        raise JurorError(f"--power: {power:g} is not from 0.5 to below 1. Write 80% as 0.8.")
    if no_pilot and run:
        raise JurorError("--run names a pilot and --no-pilot refuses one. Give only one of them.")
    pilot = None if no_pilot else _find_pilot(settings, run, required=bool(run or db))
    if pilot:
        settings = settings.model_copy(update={"metric": pilot.metric})
    if count is None and (tasks or task or (not pilot and "tasks" in settings.model_fields_set)):
        from juror.tasks.suites import resolve_suite

        count = len(resolve_suite(settings).tasks)
    given = {
        "tasks": count,
        "noise": noise,
        "spread": spread,
        "cost_per_trial": cost_per_trial,
        "minutes_per_trial": minutes_per_trial,
        "concurrency": settings.concurrency,
    }
    stated = {name: value for name, value in given.items() if value is not None}
    try:
        result = make_plan(effect, power, _conditions(settings, pilot), stated, pilot, settings)
    except ValidationError as error:
        raise JurorError(f"options: {explain(error)}.") from error
    if as_json:
        print_json(asdict(result))
        return
    out = console()
    for table in plan_tables(result):
        print_table(out, table)
    out.print()
    for note in result.notes:
        say(out, f"Note: {note}")
    say(out, result.sentence, "bold")


def _find_pilot(settings: "Settings", run_id: str | None, *, required: bool) -> "Pilot | None":
    """Unless one is asked for, only a run of a model with some verdicts serves as a pilot."""
    from juror.outcomes import Outcome
    from juror.report.pilot import read_pilot
    from juror.store.database import Store, stored_version
    from juror.store.results import list_runs, read_results
    from juror.store.runs import find_run

    if not required and (not stored_version(settings.db) or not list_runs(Store(settings.db))):
        return None
    store = Store(settings.db)
    # No stage of `ablate` or `improve` judges uptake.
    studies = [
        run.id
        for run in list_runs(store)
        if run.settings.get("judge_uptake", True) and not run.settings.get("trigger")
    ]
    if not (run_id or studies or required):
        return None
    run = find_run(store, run_id or (studies[-1] if studies else None))
    if run.settings.get("ablate"):
        raise JurorError(
            f"run {run.id} is an ablation, which has no two conditions to plan from. "
            "`juror ablate --dry-run` plans one."
        )
    results = read_results(store, run.id)
    scored = any(trial.outcome != Outcome.ERROR for trial in results.trials)
    if not required and (run.uses_model is False or not scored):
        return None
    chosen = "metric" in settings.model_fields_set
    metric = settings.metric if chosen else run.settings.get("metric", settings.metric)
    return read_pilot(results, settings.baseline, metric)


def _conditions(settings: "Settings", pilot: "Pilot | None") -> list[str]:
    if pilot and len(pilot.conditions) > 1 and "conditions" not in settings.model_fields_set:
        return pilot.conditions
    return list(dict.fromkeys(each.partition("=")[0] for each in settings.conditions))
