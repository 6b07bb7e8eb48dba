"""``juror revise``: let a model mend a skill's weakest properties."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from juror.cli import options
from juror.cli.score import Backbone, Directions
from juror.errors import JurorError


def register(app: typer.Typer) -> None:
    app.command()(revise)


def revise(
    skill: Annotated[Path, Argument(help="The skill's folder, which is never changed.")],
    model: Annotated[
        str | None,
        Option("--model", metavar="MODEL", help="The model that writes, such as openai/gpt-5.5."),
    ] = None,
    judge: Annotated[
        str | None,
        Option("--judge", metavar="MODEL", help="The model that reviews. [default: the same]"),
    ] = None,
    api_base: options.ApiBase = None,
    budget: options.Budget = None,
    metrics: Annotated[
        str | None,
        Option("--metrics", metavar="IDS", help="What to improve. [default: the two weakest]"),
    ] = None,
    rounds: Annotated[
        int, Option("--rounds", metavar="N", min=1, max=20, help="The most drafts to ask for.")
    ] = 3,
    rebuild: Annotated[
        bool, Option("--rebuild", help="Ask the model again, though its answers are cached.")
    ] = False,
    out: Annotated[
        Path | None,
        Option("--out", metavar="DIR", help="A new folder. [default: runs/revisions/NAME]"),
    ] = None,
    tasks: options.Suite = None,
    directions: Directions = None,
    backbone: Backbone = None,
    as_json: options.Json = False,
) -> None:
    """Let a model mend a skill's weakest properties, and lose nothing.

    A draft is kept only if it scores better and still holds all that the original says; exit 1 if
    none does. You get a new folder, a diff, a list of what to confirm, and the `juror run` command
    that tests the revision, on --tasks if given.
    """
    from dataclasses import asdict

    from juror.cli.output import print_json
    from juror.cli.progress import display
    from juror.cli.revise_output import print_revision
    from juror.quality.assess import open_assessor, parse_metrics
    from juror.quality.find_skills import skill_folder
    from juror.quality.revision.job import RevisionRequest, revise_skill
    from juror.settings import load_settings
    from juror.skills.load import load_skill

    settings = load_settings(model=model, api_base=api_base, budget=budget, tasks=tasks)
    original, targets = load_skill(skill_folder(skill)), parse_metrics(metrics) or []
    if not settings.model:
        raise JurorError("Name the model that writes the revision, as in --model openai/gpt-5.5.")
    if "A1" in targets:
        raise JurorError(
            "--metrics: A1 needs no model. `juror score` says what to mend, and where."
        )
    request = RevisionRequest(settings.model, judge, targets, rounds, out, rebuild)
    with display() as observer:
        assessor = open_assessor(
            settings.cache_dir, None, directions, backbone, needed_for="juror revise"
        )
        revision = revise_skill(original, request, assessor, settings, observer)
    if as_json:
        print_json(asdict(revision))
    else:
        print_revision(revision)
    if not revision.kept:
        raise typer.Exit(1)
