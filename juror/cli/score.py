"""``juror score``: scores for skills' documents. ``juror score fit`` lives in ``score_fit``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from juror.cli import options
from juror.cli.help import Command, lay_out
from juror.errors import JurorError

if TYPE_CHECKING:
    from juror.quality.threshold import Threshold
    from juror.settings import Settings
    from juror.store.scored import ScoredSet

Directions = Annotated[
    Path | None,
    Option("--directions", metavar="FILE", help="From `juror score fit`. [default: juror's own]"),
]
Backbone = Annotated[
    str | None,
    Option("--backbone", metavar="MODEL", help="A name or folder of the directions' own model."),
]


class _ScoreOrFit(Command):
    """A command with arguments has no subcommands, so ``fit`` is handed over before parsing."""

    def make_context(
        self, info_name: str | None, args: list[str], parent: Any = None, **extra: Any
    ) -> Any:
        if args[:1] != ["fit"]:
            return super().make_context(info_name, args, parent, **extra)
        return self.commands["fit"].make_context(f"{info_name} fit", args[1:], parent, **extra)

    @property
    def commands(self) -> dict[str, Any]:
        from juror.cli import score_fit

        app = typer.Typer(add_completion=False, rich_markup_mode=None)
        score_fit.register(app)
        lay_out(app)
        return {"fit": typer.main.get_command(app)}


def register(app: typer.Typer) -> None:
    app.command(cls=_ScoreOrFit)(score)


def score(
    folders: Annotated[
        list[Path] | None, Argument(metavar="DIR", help="A skill, or a folder of skills.")
    ] = None,
    metrics: Annotated[
        str | None,
        Option("--metrics", metavar="IDS", help="Only these, such as A1,B2. [default: all seven]"),
    ] = None,
    fail_under: Annotated[
        float | None,
        Option(
            "--fail-under",
            metavar="PERCENTILE",
            help="Exit 1 if a skill is below this on any of --metrics; A1 must be whole.",
        ),
    ] = None,
    strict: Annotated[
        bool, Option("--strict", help="Exit 1 if a skill breaks the format.")
    ] = False,
    fail_on_defects: Annotated[
        bool,
        Option(
            "--fail-on-defects", help="Exit 1 for a broken pointer or an unreachable reference."
        ),
    ] = False,
    full: Annotated[bool, Option("--full", help="Show the details of every skill.")] = False,
    uplift: Annotated[
        bool, Option("--uplift", help="Score a run's skills, and correlate with what they gained.")
    ] = False,
    run: options.RunId = None,
    baseline: options.Baseline = None,
    directions: Directions = None,
    backbone: Backbone = None,
    as_json: options.Json = False,
    db: options.Db = None,
) -> None:
    """Check skills without running them: format, defects, tokens and scores.

    A2 to D1 are read from a small language model, and need the 'ml' extra. They describe the text,
    and are not shown to predict whether a skill helps.

    `juror score fit` fits them to your own skills or model; see `juror score fit --help`. To score
    a folder that is named fit, write ./fit.
    """
    from dataclasses import asdict

    from juror.cli.output import print_json
    from juror.cli.progress import display
    from juror.cli.score_output import print_scoring, print_verdict, warn_of
    from juror.quality.assess import open_assessor, parse_metrics
    from juror.quality.find_skills import find_all
    from juror.quality.inspection import inspect_all
    from juror.quality.metrics import METRICS
    from juror.settings import load_settings
    from juror.store.database import Store, stored_version

    of_run, chosen = uplift or run is not None, parse_metrics(metrics)
    threshold = _threshold(chosen, fail_under, strict, fail_on_defects)
    _check_input(bool(folders), of_run, baseline, bool(threshold))
    settings = load_settings(db=db)
    stored_version(settings.db)  # A wrong --db is refused before the work, not after it.
    found = find_all(folders or [], settings)
    needed_for = None if fail_under is None else "--fail-under, unlike --strict,"
    with display() as observer:
        inspections, uninspected = inspect_all(found.folders, observer)
        assessor = open_assessor(
            settings.cache_dir, chosen, directions, backbone, needed_for=needed_for
        )
        if of_run:
            from juror.quality.uplift import score_run

            wanted = chosen or list(METRICS)
            scoring = score_run(Store(settings.db), run, baseline, wanted, assessor, observer)
        else:
            skills = assessor.assess_all(found.folders, observer)
            warnings = [*found.passed_over, *found.left_out, *uninspected]
            scoring = assessor.scoring(found.source, skills, warnings)
    _save(scoring, settings)
    inspected = [] if of_run else list(zip(scoring.skills, inspections, strict=True))
    if as_json:
        print_json(asdict(scoring) if of_run else [asdict(a) | asdict(b) for a, b in inspected])
    else:
        print_scoring(scoring, inspected, full=full)
    if as_json or not of_run:
        warn_of(scoring.warnings)
    unread = len(found.passed_over)
    if threshold and not print_verdict(inspected, threshold, unread, stderr=as_json):
        raise typer.Exit(1)


def _check_input(has_folders: bool, of_run: bool, baseline: str | None, gated: bool) -> None:
    if has_folders and of_run:
        raise JurorError(
            "A run is scored from its own copies of the skills, as its trials had them. "
            "Give either DIR, or --uplift or --run."
        )
    if not has_folders and not of_run:
        raise JurorError("Give a skill's folder or a folder of skills, or --uplift for a run's.")
    if gated and of_run:
        raise JurorError(
            "--fail-under, --strict and --fail-on-defects go with DIR. For a run, use `juror gate`."
        )
    if baseline and not of_run:
        raise JurorError("--baseline goes with --uplift or --run.")


def _threshold(
    chosen: list[str] | None, least: float | None, strict: bool, no_defects: bool
) -> "Threshold | None":
    from juror.quality.metrics import METRICS
    from juror.quality.threshold import Threshold

    if least is None:
        return Threshold(["A1"] * strict, 0, not no_defects) if strict or no_defects else None
    if not (least == 0 or 1 <= least <= 100):
        # 0.8 was surely meant as a share, and as a percentile it would pass nearly anything.
        raise JurorError(f"--fail-under: {least:g} is no percentile. Give one from 1 to 100.")
    wanted = [*(chosen or METRICS), *["A1"] * strict]
    return Threshold([name for name in METRICS if name in wanted], least, not no_defects)


def _save(scoring: "ScoredSet", settings: "Settings") -> None:
    """A checkout that cannot be written to can still be scored."""
    from juror.cli.output import warn
    from juror.store.database import Store
    from juror.store.scores import save_scoring

    try:
        save_scoring(Store(settings.db, create=True), scoring)
    except (JurorError, OSError) as error:
        warn(
            f"the scores were not stored ({str(error).rstrip('.')}). Name another place with --db."
        )
