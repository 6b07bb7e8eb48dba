"""``juror build-variants``, ``check-variant`` and ``review-variants``."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from juror.cli import options
from juror.errors import JurorError

if TYPE_CHECKING:
    from juror.models.base import ModelClient
    from juror.settings import Settings
    from juror.variants.build import Build
    from juror.variants.layout import Paradigm

#: The terminal shows this many findings for a variant, and notes for a build.
_SHOWN = 20
_DECIDE = "To decide what is in doubt, run `juror review-variants`."


def register(app: typer.Typer) -> None:
    app.command("build-variants")(build_variants)
    app.command("check-variant")(check_variant)
    app.command("review-variants")(review_variants)


def build_variants(
    tasks: options.Suite = None,
    task: options.TaskGlobs = None,
    skills: Annotated[
        Path | None, Option("--skills", metavar="DIR", help="A skill, or a folder of skills.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", metavar="DIR", help="Where to write. [default: variants]")
    ] = None,
    conditions: Annotated[
        str | None,
        Option(
            "--conditions",
            metavar="LIST",
            help="flat, pd, placebo or NAME=file.py:PARADIGM. [default: flat,pd]",
        ),
    ] = None,
    rewriter: options.Rewriter = None,
    preset: options.Preset = None,
    api_base: options.ApiBase = None,
    budget: options.Budget = None,
    concurrency: options.Concurrency = None,
    rebuild: Annotated[
        bool, Option("--rebuild", help="Build again, and ask the rewriter again.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Write flat and pd variants of skills, and check that nothing is lost."""
    from juror.cli.progress import display
    from juror.settings import load_settings
    from juror.skills.library import open_library
    from juror.variants.build import build_library, build_suite

    if skills and (tasks or task):
        raise JurorError("--skills cannot be combined with --tasks or --task. Give one of them.")
    settings = load_settings(
        tasks=tasks,
        task=task,
        variants_dir=out,
        rewriter=rewriter,
        preset=preset,
        api_base=api_base,
        budget=budget,
        concurrency=concurrency,
    )
    paradigms, model = _paradigms(conditions or "flat,pd"), _connect(settings.rewriter, settings)
    make = partial(build_library, open_library(skills)) if skills else build_suite
    with display() as observer:
        build = make(
            paradigms,
            settings=settings,
            rewriter=model,
            rebuild=rebuild,
            on_progress=lambda done, total: observer.stage("Building variants", total, done),
        )
    _warn_of(build.passed_over, "that were passed over")
    if build.refused and not build.variants:
        raise JurorError(next(iter(build.refused.values())))
    _show_build(build, "skill" if skills else "task", settings.variants_dir, as_json)
    if build.failed:
        raise typer.Exit(1)


def _paradigms(conditions: str) -> dict[str, "Paradigm"]:
    from juror.variants.paradigms import PARADIGMS, load_paradigm

    paradigms = {}
    for condition in dict.fromkeys(re.split(r"[,\s]+", conditions.strip(", "))):
        name, own, path = condition.partition("=")
        if own and (name.lower() in PARADIGMS or name in paradigms):
            raise JurorError(f"--conditions: '{name}' is taken. Give '{path}' another name.")
        if not own and ":" in name:
            raise JurorError(f"--conditions: give '{name}' a name, as in mine={name}.")
        paradigms[name if own else name.lower()] = load_paradigm(path if own else name)
    return paradigms


def _connect(model: str | None, settings: "Settings") -> "ModelClient | None":
    if not model:
        return None
    from juror.models.client import connect
    from juror.models.meter import Meter

    return connect(model, settings, meter=Meter(settings.budget))


def _show_build(build: "Build", noun: str, out: Path, as_json: bool) -> None:
    from juror.cli.output import print_json

    built, refused = build.variants, build.refused
    if as_json:
        print_json({"variants": [asdict(each) for each in built], "refused": refused})
        return
    notes = dict.fromkeys(f"{each.name}: {note}" for each in built for note in each.notes)
    # What was left out comes first, so that other notes cannot hide it.
    _warn_of(
        sorted(notes, key=lambda note: not note.endswith("is left out")),
        "notes; --json and each manifest.json have them all",
    )
    for name, cause in refused.items():
        _say(f"{name}: not built: {cause}")
    for each in built:
        if not each.preserved:
            _say(f"{each.name}: {each.condition} is rejected; see {each.evidence}")
            _list_findings(each.findings, _SHOWN)
    total = len(build.names)
    passed = total - len(build.failed)
    _say(f"{passed} of {total} {noun}{'s' * (total != 1)} built and checked, in {out}")


def check_variant(
    source: Annotated[Path, Argument(help="A skill, or a folder of skills.")],
    variant: Annotated[Path, Argument(help="Another form of the same.")],
    judge: Annotated[
        str | None, Option("--judge", metavar="MODEL", help="A model that audits reworded text.")
    ] = None,
    api_base: options.ApiBase = None,
    preset: options.Preset = None,
    show_diff: Annotated[bool, Option("--diff", help="Show where each block went.")] = False,
    as_json: options.Json = False,
) -> None:
    """Check that a variant holds the same knowledge as its source; exit 1 if not."""
    from juror.cli.output import print_json
    from juror.models.ask import CachedModel, FileCache
    from juror.settings import load_settings
    from juror.skills.library import open_library
    from juror.variants.check.checker import Checker
    from juror.variants.check.decisions import Decisions
    from juror.variants.check.pairs import check_merged, check_pair
    from juror.variants.evidence import diff

    settings = load_settings(api_base=api_base, preset=preset)
    ours, theirs, client = open_library(source), open_library(variant), _connect(judge, settings)
    model = CachedModel(client, FileCache(settings.cache_dir)) if client else None
    check = check_merged if settings.preset == "paper" else check_pair
    results = check(ours, theirs, Checker(Decisions(settings.cache_dir), model))
    findings = [(each.skill, finding) for each in results for finding in each.report.findings]
    alignments = [each.report.alignment for each in results if each.report.alignment]
    blocks = sum(len(each.source.units) for each in alignments)
    if as_json:
        listed = [{"skill": skill, **asdict(finding)} for skill, finding in findings]
        print_json({"preserved": not findings, "blocks": blocks, "findings": listed})
    else:
        for alignment in alignments if show_diff else []:
            _say("\n".join(diff(alignment)))
        _say(
            f"Not preserved: {variant}"
            if findings
            else f"Preserved: all {blocks:,} blocks are there."
        )
        _list_findings([str(f) if skill == "." else f"{skill}: {f}" for skill, f in findings], None)
    if findings:
        raise typer.Exit(1)


def review_variants(
    accept: Annotated[
        list[str] | None, Option("--accept", metavar="ID", help="This passage means the same.")
    ] = None,
    reject: Annotated[
        list[str] | None, Option("--reject", metavar="ID", help="This passage does not.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="List decided passages too.")] = False,
    as_json: options.Json = False,
) -> None:
    """List reworded passages that are in doubt, and record what you decide."""
    from juror.cli.output import print_json
    from juror.settings import load_settings
    from juror.variants.check.decisions import Decisions

    if both := set(accept or []) & set(reject or []):
        raise JurorError(f"{min(both)}: is given to both --accept and --reject. Choose one.")
    decisions = Decisions(load_settings().cache_dir)
    decisions.decide(dict.fromkeys(accept or [], True) | dict.fromkeys(reject or [], False))
    doubts = [each for each in decisions.all() if everything or each.accepted is None]
    if as_json:
        print_json([each.model_dump() for each in doubts])
        return
    for each in doubts:
        state = {None: each.reason, True: "accepted", False: "rejected"}[each.accepted]
        _say(f"{each.id}  {each.skill}, {each.passage.place}: {state}")
        for sign, text in (("-", each.passage.source), ("+", each.passage.variant)):
            _say("\n".join(f"  {sign} {line}" for line in text.split("\n")))
    waiting = sum(each.accepted is None for each in doubts)
    _say(
        f"{waiting} in doubt. Decide with --accept ID or --reject ID."
        if waiting
        else "Nothing is in doubt."
    )


def _list_findings(findings: Sequence[str], limit: int | None) -> None:
    for finding in findings[:limit]:
        _say(f"  {finding}")
    if limit and len(findings) > limit:
        _say(f"  and {len(findings) - limit} more")
    if any("in doubt: " in finding for finding in findings):
        _say(f"  {_DECIDE}")


def _warn_of(messages: list[str], others: str) -> None:
    from juror.cli.output import warn

    for message in messages[:_SHOWN]:
        warn(message)
    if len(messages) > _SHOWN:
        warn(f"and {len(messages) - _SHOWN} more {others}.")


def _say(text: str) -> None:
    from juror.report.text import printable

    print(printable(text))
