"""``juror revise``: let a model mend a skill's weakest properties."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from juror.cli import options
from juror.cli.score import Backbone, Directions
from juror.errors import JurorError

if TYPE_CHECKING:
    from juror.quality.revision.job import Revision


def register(app: typer.Typer) -> None:
    app.command()(revise)


def revise(
    skill: Annotated[Path, Argument(help="The skill's folder, which is never changed.")],
    model: Annotated[
        str | None,
        Option("--model", metavar="NAME", help="The model that writes, such as openai/gpt-5.5."),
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
    from juror.quality.assess import open_assessor, parse_metrics, skill_folder
    from juror.quality.revision.job import Request, revise_skill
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
    request = Request(settings.model, judge, targets, rounds, out, rebuild)
    with display() as observer:
        assessor = open_assessor(
            settings.cache_dir, None, directions, backbone, needed_for="juror revise"
        )
        revision = revise_skill(original, request, assessor, settings, observer)
    if as_json:
        print_json(asdict(revision))
    else:
        _show(revision)
    if not revision.kept:
        raise typer.Exit(1)


def _show(revision: "Revision") -> None:
    from juror.cli.analyze import spending
    from juror.cli.output import console
    from juror.quality.metrics import METRICS
    from juror.report.numbers import counted
    from juror.report.terminal import say
    from juror.report.text import one_line

    out = console()
    aims = " and ".join(f"{name} {METRICS[name].name}" for name in revision.targets)
    say(out, f"Revising {revision.name} for {aims}.")
    for number, reasons in enumerate(revision.refused, 1):
        say(out, f"Draft {number} was refused:")
        more = [f"and {counted(len(reasons) - 3, 'more reason')}"] if reasons[3:] else []
        for reason in [*reasons[:3], *more]:
            print(f"  {one_line(reason)}")
    say(out, spending(revision.calls, revision.cost_usd))
    if revision.kept:
        _show_kept(revision)
    elif revision.out_of_budget:
        text = "Run again with a higher --budget; the answers so far are cached, and cost nothing."
        say(out, f"No revision was kept: the budget is spent. {text}", "bold red")
    else:
        text = f"The drafts are in {revision.folder}. Try more --rounds, or another --model."
        say(out, f"No revision was kept. {text}", "bold red")


def _show_kept(revision: "Revision") -> None:
    from juror.cli.output import console
    from juror.quality.metrics import METRICS
    from juror.quality.revision.folder import CONFIRM, DIFF
    from juror.report.numbers import counted
    from juror.report.scores import NOT_EVIDENCE, change_table
    from juror.report.terminal import print_table, say
    from juror.report.text import printable

    assert revision.after and revision.trial
    out, folder, trial = console(), Path(revision.folder), revision.trial
    names = {name: metric.name for name, metric in METRICS.items()}
    print_table(out, change_table(revision.before, revision.after, names))
    out.print()
    say(out, f"Kept: {revision.path}", "bold green")
    say(out, f"The diff is {folder / DIFF}.")
    changes = counted(len(revision.changes), "change")
    say(out, f"Confirm {changes} that the model made before you use it: {folder / CONFIRM}")
    if revision.changes and revision.changes[0].in_description:
        say(
            out,
            "The description changed, and with it when agents load the skill: see `juror route`.",
        )
    out.print()
    say(out, f"{NOT_EVIDENCE} To test the revision:")
    for command in filter(None, (trial.setup, trial.command)):
        print(f"  {printable(command)}")
    for text in trial.notes:
        say(out, f"Note: {text}")
