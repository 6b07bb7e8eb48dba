"""``juror score fit``: fit the learned scores to a folder of skills and a model."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from juror.cli import options
from juror.cli.targets import refuse_to_overwrite
from juror.errors import JurorError

if TYPE_CHECKING:
    from juror.events import Observer
    from juror.quality.learned.card import Card
    from juror.quality.learned.weakening import Method
    from juror.settings import Settings


def register(app: typer.Typer) -> None:
    app.command("fit")(fit)


def fit(
    folders: Annotated[
        list[Path], Argument(metavar="DIR", help="Folders of skills, one for each repository.")
    ],
    out: Annotated[
        Path, Option("--out", metavar="FILE", help="Where to write the directions.")
    ] = Path("directions.safetensors"),
    backbone: Annotated[
        str | None,
        Option(
            "--backbone",
            metavar="MODEL",
            help="A Hugging Face name[@REVISION] or a folder. [default: that of juror's own]",
        ),
    ] = None,
    layers: Annotated[
        str | None,
        Option("--layers", metavar="LIST", help="Layers to try, such as 8,16. [default: four]"),
    ] = None,
    validation: Annotated[
        list[Path] | None,
        Option("--validation", metavar="DIR", help="Choose on these skills; can be repeated."),
    ] = None,
    test: Annotated[
        list[Path] | None,
        Option("--test", metavar="DIR", help="Test on these skills; can be repeated."),
    ] = None,
    calibration: Annotated[
        list[Path] | None,
        Option(
            "--calibration",
            metavar="DIR",
            help="Also set the percentiles and the length correction by these; can be repeated.",
        ),
    ] = None,
    max_skills: Annotated[
        int | None,
        Option("--max-skills", metavar="N", min=1, help="Take at most this many from each source."),
    ] = None,
    rewriter: Annotated[
        str | None,
        Option("--rewriter", metavar="MODEL", help="Let a model write the weakened copies."),
    ] = None,
    api_base: options.ApiBase = None,
    budget: options.Budget = None,
    concurrency: options.Calls = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    as_json: options.Json = False,
) -> None:
    """Fit the learned scores to your own skills or model, and test them.

    Whole folders go to training, validation or testing. Score with the result through
    `juror score --directions FILE`.
    """
    from juror.cli.output import print_json
    from juror.cli.progress import display
    from juror.extras import require_extra
    from juror.models.hub import fetch_model
    from juror.quality.learned import fit as fitting
    from juror.quality.learned.backbone import Backbone
    from juror.quality.learned.corpus import without_copies
    from juror.quality.learned.sources import read_splits
    from juror.quality.learned.stored import SHIPPED, load_fit, save_fit
    from juror.settings import load_settings

    require_extra("ml", "juror score fit")
    settings = load_settings(api_base=api_base, budget=budget, concurrency=concurrency)
    wanted = _layers(layers)
    refuse_to_overwrite(out, settings.db, Path(backbone).glob("*") if backbone else ())
    _check_out(out, force)
    with display() as observer:
        splits = read_splits(folders, validation or [], test or [], observer, calibration or [])
        splits = without_copies(splits, max_skills)
        negatives = _rewriting(rewriter, settings, observer) if rewriter else fitting.RULES
        if not backbone:
            shipped = load_fit(SHIPPED).card
            backbone = f"{shipped.backbone}@{shipped.revision}"
        states = Backbone(fetch_model(backbone), settings.cache_dir, wanted)
        fitted = fitting.fit(splits, states, observer, negatives)
    save_fit(fitted, out)
    if as_json:
        print_json({"directions": str(out), **fitted.card.model_dump()})
    else:
        _show(fitted.card, out)


def _layers(given: str | None) -> list[int]:
    if given is None:
        return []
    words = given.replace(",", " ").split()
    if not words or not all(word.isdecimal() and len(word) < 6 and int(word) for word in words):
        raise JurorError(f"--layers: cannot read '{given}'. Give numbers from 1, such as 8,16.")
    return [int(word) for word in words]


def _check_out(out: Path, force: bool) -> None:
    """Before the work, which may take hours."""
    if out.is_dir():
        raise JurorError(f"{out}: is a folder. Give --out a file's name.")
    if out.exists() and not force:
        raise JurorError(f"{out}: exists. Give --out another name, or --force to replace it.")
    nearest = next(folder for folder in out.absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise JurorError(f"{out}: cannot be written in {nearest}. Give --out another place.")


def _rewriting(model: str, settings: "Settings", observer: "Observer") -> "tuple[str, Method]":
    from juror.models.ask import CachedModel, FileCache
    from juror.models.client import connect
    from juror.models.meter import Meter
    from juror.quality.learned.rewrite import Rewriting

    client = connect(model, settings, meter=Meter(settings.budget))
    cached = CachedModel(client, FileCache(settings.cache_dir))
    return f"rewritten by {model}", Rewriting(cached, observer, settings.concurrency)


def _show(card: "Card", out: Path) -> None:
    import shlex

    from juror.cli.output import console, print_table
    from juror.report.numbers import MISSING
    from juror.report.text import printable

    def say(text: str, style: str | None = None) -> None:
        console().print(printable(text), style=style, soft_wrap=True)

    counts = ", ".join(f"{sum(each.values())} {split}" for split, each in card.skills.items())
    say(f"{card.backbone}. Skills: {counts}; {card.copies_dropped} near-copies dropped.")
    say("")
    say("How test skills score against their weakened copies", "bold")
    header = ["Metric", "Layer", "Pooling", "Pairs", "Right", "Gap in SD", "r with length"]
    rows = [
        [
            *(metric, card.chosen[metric].layer, card.chosen[metric].pooling, found.pairs),
            None if found.accuracy is None else f"{found.accuracy:.1%}",
            *(None if x is None else f"{x:+z.2f}" for x in (found.gap, found.length_correlation)),
        ]
        for metric, found in card.test.items()
    ]
    print_table(header, rows, MISSING)
    say("These pairs are made by weakening. They do not show that a score predicts uplift.")
    say("")
    say(f"Score with it: juror score DIR --directions {shlex.quote(str(out))}")
