"""``juror evals``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from juror.cli import options
from juror.errors import JurorError


def register(app: Typer) -> None:
    evals_app = Typer(no_args_is_help=True, help="Draft a skill's test cases.")
    evals_app.command()(draft)
    app.add_typer(evals_app, name="evals")


def draft(
    skill: Annotated[Path, Argument(help="The skill's folder.")],
    model: Annotated[
        str | None, Option("--model", metavar="MODEL", help="The model that writes.")
    ] = None,
    api_base: options.ApiBase = None,
    cases: Annotated[int, Option(min=1, max=30, help="How many cases to ask for.")] = 5,
    budget: options.Budget = None,
) -> None:
    """Have a model write cases, input files and trigger queries, for you to edit."""
    import shlex

    from juror.cli.output import note
    from juror.cli.progress import display
    from juror.models.client import connect
    from juror.models.meter import Meter
    from juror.quality.draft_evals import draft_evals
    from juror.report.metrics import Unit
    from juror.report.numbers import counted, format_value
    from juror.settings import load_settings
    from juror.skills.find import folder_of
    from juror.study.resume import without_secrets

    settings = load_settings(model=model, api_base=api_base, budget=budget)
    if not settings.model:
        raise JurorError("a model must write the draft. Give --model, such as openai/gpt-5.5.")
    folder = folder_of(skill)
    meter = Meter(settings.budget)
    client = connect(settings.model, settings, meter=meter)
    with display() as observer:
        observer.stage("Waiting for the draft", 1)
        made = draft_evals(folder, cases, client, settings)
    cost = f", for {format_value(meter.spent, Unit.USD)}" if meter.spent else ""
    note(
        f"{settings.model} wrote {counted(len(made.cases), 'case')} and {len(made.queries)} "
        f"trigger queries in {folder / 'evals'}{cost}. Read them, and mend what is wrong."
    )
    flags = ["--tasks", str(folder), "--conditions", "none,source", "--model", settings.model]
    flags += ["--api-base", without_secrets(api_base)] if api_base else []
    note(f"Then run: juror run {shlex.join(flags)}")
