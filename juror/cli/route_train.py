"""``juror route train``: fine-tune an embedding model on the look-alikes that it confuses."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from juror.cli import options, route_options
from juror.cli.route_gate import LedgerPath, open_ledger
from juror.errors import JurorError, explain

if TYPE_CHECKING:
    from juror.models.meter import Meter
    from juror.routing.gate.records import Manifest, TrainingRecipe
    from juror.routing.training.review import ReviewPanel
    from juror.settings import Settings


def register(app: Typer) -> None:
    app.command()(train)


def train(
    suite: options.Suite = None,
    task: options.TaskGlobs = None,
    skill_paths: route_options.SkillPaths = None,
    benchmark_path: route_options.BenchmarkPath = None,
    merge_versions: route_options.MergeVersions = False,
    out: Annotated[
        Path | None,
        Option("--out", metavar="DIR", help="A new folder. [default: releases/ID by the database]"),
    ] = None,
    embedding_model: Annotated[
        str | None,
        Option(
            "--embedding-model",
            metavar="MODEL",
            help="The baseline: a Hugging Face name or a folder. [default: all-MiniLM-L6-v2]",
        ),
    ] = None,
    router: Annotated[
        str, Option("--router", metavar="NAME", help="What the gate judges: embedding or hybrid.")
    ] = "embedding",
    thresholds: Annotated[
        Path | None,
        Option("--thresholds", metavar="FILE", help="The gate's limits, in TOML, to register."),
    ] = None,
    reviewers: Annotated[
        list[str] | None,
        Option("--reviewer", metavar="MODEL", help="Reviews mined negatives; give it up to twice."),
    ] = None,
    adjudicator: Annotated[
        str | None,
        Option("--adjudicator", metavar="MODEL", help="Can veto. [default: the first reviewer]"),
    ] = None,
    api_base: options.ApiBase = None,
    budget: options.Budget = None,
    concurrency: options.Calls = None,
    seeds: Annotated[int, Option("--seeds", min=1, max=20, help="Models in each arm.")] = 3,
    seed: Annotated[int | None, Option("--seed", help="The first seed. [default: 0]")] = None,
    epochs: Annotated[int, Option("--epochs", help="Passes over the training pairs.")] = 3,
    batch_size: Annotated[int, Option("--batch-size", help="Positive pairs in a step.")] = 16,
    learning_rate: Annotated[float, Option("--learning-rate", help="Of AdamW.")] = 2e-5,
    ledger: LedgerPath = None,
    as_json: options.Json = False,
    db: options.Db = None,
) -> None:
    """Train an embedding model on hard negatives, for the gate to judge."""
    from juror.cli.output import note, print_json
    from juror.cli.progress import display
    from juror.extras import require_extra
    from juror.models.hub import fetch_model
    from juror.models.meter import Meter
    from juror.routing.encoders import DEFAULT_MODEL, HASHING
    from juror.routing.gate.thresholds import read_thresholds
    from juror.routing.inputs import load_inputs
    from juror.routing.training.job import train_release
    from juror.routing.training.registering import ROUTERS, TrainingPlan
    from juror.routing.training.split import split_benchmark
    from juror.settings import load_settings

    require_extra("ml", "training")
    settings = load_settings(db=db, task=task, seed=seed, budget=budget, concurrency=concurrency)
    if router.lower() not in ROUTERS:
        raise JurorError(f"--router: a release is judged as {' or '.join(ROUTERS)}, not {router}.")
    if (embedding_model or "").lower() == HASHING:
        raise JurorError("--embedding-model: hashing has no weights to train. Name a model.")
    meter = Meter(settings.budget)
    panel = _panel(reviewers or [], adjudicator, api_base, settings, meter)
    inputs = load_inputs(
        settings, suite, skill_paths, benchmark_path, merge_versions=merge_versions
    )
    benchmark = inputs.labelled().matching(settings.task if task else None)
    plan = TrainingPlan(
        recipe=_recipe(settings.seed, seeds, epochs, batch_size, learning_rate),
        thresholds=read_thresholds(thresholds),
        benchmark=benchmark.name,
        library=inputs.library,
        split=split_benchmark(benchmark),
        base=fetch_model(embedding_model or DEFAULT_MODEL),
        router=router.lower(),
        reviewers=panel.names if panel else None,
        notes=(*inputs.library.notes, *benchmark.notes),
    )
    out = out.expanduser() if out else settings.db.parent / "releases" / plan.id
    with display() as observer:
        record = open_ledger(ledger, settings)
        manifest = train_release(plan, out, record, settings.cache_dir, panel, observer)
    notes = [*plan.notes, *plan.split.notes, *manifest.notes]
    if as_json:
        print_json(manifest.model_dump(mode="json") | {"folder": str(out), "notes": notes})
    else:
        _print(manifest, len(plan.split.held_out), notes)
    if meter.spent:
        note(f"The reviews cost ${meter.spent:.2f}.")
    flags = {"--release": out, "--ledger": ledger, "--db": db}
    given = shlex.join(str(word) for pair in flags.items() if pair[1] for word in pair)
    note(f"Wrote {out}. Take its one attempt with: juror route gate {given}")


def _recipe(first: int, seeds: int, epochs: int, batch_size: int, rate: float) -> "TrainingRecipe":
    from pydantic import ValidationError

    from juror.routing.gate.records import TrainingRecipe

    chosen = tuple(range(first, first + seeds))
    try:
        return TrainingRecipe(
            seeds=chosen, epochs=epochs, batch_size=batch_size, learning_rate=rate
        )
    except ValidationError as error:
        raise JurorError(f"options: {explain(error)}.") from error


def _panel(
    reviewers: list[str],
    adjudicator: str | None,
    api_base: str | None,
    settings: "Settings",
    meter: "Meter",
) -> "ReviewPanel | None":
    if not reviewers:
        if adjudicator or api_base:
            flag = "--adjudicator" if adjudicator else "--api-base"
            raise JurorError(f"{flag} is for reviews of negatives. Add --reviewer MODEL.")
        return None
    if len(reviewers) > 2:
        raise JurorError("--reviewer: there are two reviews. Name a third with --adjudicator.")
    from juror.models.ask import CachedModel, FileCache
    from juror.models.client import connect
    from juror.routing.training.review import ReviewPanel

    cache = FileCache(settings.cache_dir)
    first, second, third = (
        CachedModel(connect(name, settings, api_base=api_base, meter=meter), cache)
        for name in (reviewers[0], reviewers[-1], adjudicator or reviewers[0])
    )
    return ReviewPanel(first, second, third, settings.concurrency or 4)


def _print(manifest: "Manifest", held_out: int, notes: list[str]) -> None:
    from juror.cli.output import console, print_table
    from juror.report.terminal import say

    out = console()
    fates = ", ".join(f"{count:,} {fate}" for fate, count in manifest.negatives.items() if count)
    say(out, f"Release {manifest.id}", "bold")
    say(out, f"From {manifest.base_model} at {manifest.base_revision}, on {manifest.device}.")
    say(out, f"Held-out tasks: {held_out:,}. Positive pairs: {manifest.positives:,}.")
    say(out, f"Mined negatives: {fates or 'none'}.")
    print_table(
        ["arm", "seed", "folder", "loss by epoch"],
        [
            [m.arm, m.seed, m.folder, " ".join(f"{loss:.3f}" for loss in m.losses) or "frozen"]
            for m in manifest.models
        ],
    )
    for line in notes:
        say(out, f"Note: {line}")
