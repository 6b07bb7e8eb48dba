"""``juror route gate``: a verdict on routing for CI."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from juror.cli import options, route_options
from juror.cli.route_eval import router_names
from juror.errors import JurorError

if TYPE_CHECKING:
    from juror.routing.gate.ledger import ReleaseLedger
    from juror.routing.gate.reports import GateReport
    from juror.settings import Settings

LedgerPath = Annotated[
    Path | None,
    Option(
        "--ledger",
        metavar="FILE",
        help="The record of releases. [default: routing-ledger.jsonl beside the database]",
    ),
]

_RELEASE_ONLY = ("blind_path", "reuse_pilot", "ledger")
_FOR_BOTH = ("release", "output_dir", "as_json", "db")


def register(app: typer.Typer) -> None:
    app.command()(gate)


def gate(
    context: typer.Context,
    suite: options.Suite = None,
    task: options.TaskGlobs = None,
    skill_paths: route_options.SkillPaths = None,
    benchmark_path: route_options.BenchmarkPath = None,
    min_recall_at_k: Annotated[
        float | None, Option("--min-recall-at-k", help="Block below this Recall@k.")
    ] = None,
    max_negative_hit_rate: Annotated[
        float | None,
        Option(
            "--max-negative-hit-rate", help="Block if a greater share of all tasks has a negative."
        ),
    ] = None,
    baseline_skill_paths: Annotated[
        list[Path] | None,
        Option(
            "--baseline-skill-path",
            metavar="PATH",
            help="The skills before the change. Block on any new negative or lost gold skill.",
        ),
    ] = None,
    top_k: route_options.TopK = 5,
    split: route_options.Split = "all",
    router: route_options.RouterName = None,
    embedding_model: route_options.EmbeddingModel = None,
    reranker: route_options.Reranker = None,
    merge_versions: route_options.MergeVersions = False,
    release: Annotated[
        Path | None,
        Option("--release", metavar="DIR", help="Judge what `juror route train` made, instead."),
    ] = None,
    blind_path: Annotated[
        Path | None,
        Option("--blind-path", metavar="DIR", help="Unused tasks, to confirm a release's pilot."),
    ] = None,
    reuse_pilot: Annotated[
        bool, Option("--reuse-pilot", help="Allow held-out prompts that judged another release.")
    ] = False,
    ledger: LedgerPath = None,
    output_dir: Annotated[
        Path | None,
        Option(
            "--output-dir",
            metavar="DIR",
            help="For the reports. [default: route-gate beside the database, or the release's]",
        ),
    ] = None,
    as_json: options.Json = False,
    db: options.Db = None,
) -> None:
    """Exit 1 unless routing meets thresholds, or a release is approved."""
    from juror.cli.progress import display
    from juror.routing.documents import results_jsonl
    from juror.routing.evaluation import Evaluation, evaluate
    from juror.routing.gate.merge import decide_merge
    from juror.routing.gate.merge_inputs import (
        MergeLimits,
        check_apart,
        check_labels,
        checked_baseline,
    )
    from juror.routing.gate.reports import check_output_dir, merge_report
    from juror.routing.inputs import load_inputs, load_library
    from juror.routing.library import SkillLibrary
    from juror.routing.records import save_evaluation
    from juror.routing.routers.base import Setup
    from juror.routing.routers.registry import build_router
    from juror.settings import load_settings
    from juror.store.database import Store

    _refuse_mixed_flags(context, releasing=release is not None)
    settings = load_settings(db=db, task=task)
    output_dir = output_dir and output_dir.expanduser()
    if release:
        _gate_release(settings, release, blind_path, reuse_pilot, ledger, output_dir, as_json)
        return
    limits = MergeLimits(min_recall_at_k, max_negative_hit_rate)
    if limits == MergeLimits() and not baseline_skill_paths:
        raise JurorError(
            "there is nothing to check. Give --min-recall-at-k, --max-negative-hit-rate, "
            "--baseline-skill-path or --release."
        )
    # Elsewhere, no input means the bundled benchmark. A pass on that must not let a change in.
    if suite is None and not skill_paths and not benchmark_path:
        raise JurorError("no skills to judge. Give --skill-path and --benchmark-path, or --tasks.")
    if baseline_skill_paths:
        check_apart(skill_paths or (), baseline_skill_paths)
    inputs = load_inputs(
        settings, suite, skill_paths, benchmark_path, merge_versions=merge_versions
    )
    benchmark = inputs.labelled().only(split).matching(settings.task if task else None)
    check_labels(benchmark, limits, compared=bool(baseline_skill_paths))
    before = baseline_skill_paths and checked_baseline(
        load_library(baseline_skill_paths, merge_versions=merge_versions), benchmark
    )
    check_output_dir(output_dir := output_dir or settings.db.parent / "route-gate")
    store = Store(settings.db, create=True)
    with display() as observer:
        setup = Setup(
            settings.cache_dir, embedding_model, reranker, inputs.labelled().dev, observer
        )
        name, *others = router_names([router] if router else None, setup)
        if others:
            raise JurorError(f"--router: a gate judges one router, and '{router}' is several.")

        def run(library: SkillLibrary) -> Evaluation:
            built = build_router(name, library, setup)
            evaluation = evaluate(built, library, benchmark, top_k, observer)
            save_evaluation(store, evaluation, library)
            return evaluation

        baseline = run(before) if before else None
        evaluation = run(inputs.library)
    report = merge_report(decide_merge(evaluation, limits, baseline), evaluation)
    _deliver(report, results_jsonl(evaluation), output_dir, as_json)


def open_ledger(path: Path | None, settings: "Settings") -> "ReleaseLedger":
    from juror.routing.gate.ledger import LEDGER_NAME, ReleaseLedger

    return ReleaseLedger(path.expanduser() if path else settings.db.parent / LEDGER_NAME)


def _gate_release(
    settings: "Settings",
    release: Path,
    blind_path: Path | None,
    reuse_pilot: bool,
    ledger: Path | None,
    output_dir: Path | None,
    as_json: bool,
) -> None:
    from juror.cli.progress import display
    from juror.routing.gate.folder import ReleaseFolder
    from juror.routing.gate.release import ReleaseGate
    from juror.routing.gate.reports import check_output_dir, release_report

    folder = ReleaseFolder.at(release.expanduser())
    check_output_dir(output_dir := output_dir or folder.root)
    with display() as observer:
        judge = ReleaseGate(folder, open_ledger(ledger, settings), settings, observer)
        verdict = judge.decide(blind_path, reuse_pilot=reuse_pilot)
    results = folder.results(each for each in (verdict.pilot, verdict.blind) if each)
    _deliver(release_report(verdict), results, output_dir, as_json)


def _refuse_mixed_flags(context: typer.Context, *, releasing: bool) -> None:
    """A flag that would be ignored must not look as if it had been applied."""
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in _FOR_BOTH or source is None or source.name == "DEFAULT":
            continue
        if releasing and option.name not in _RELEASE_ONLY:
            raise JurorError(
                f"{option.opts[0]} cannot be used with --release, whose thresholds, tasks and "
                "router were registered before it was trained."
            )
        if not releasing and option.name in _RELEASE_ONLY:
            raise JurorError(f"{option.opts[0]} is for judging a release. Add --release DIR.")


def _deliver(report: "GateReport", results: str, folder: Path, as_json: bool) -> None:
    from juror.cli.output import console, note, print_json
    from juror.report.terminal import print_table, say
    from juror.routing.gate.reports import check_line, write_report

    write_report(report, results, folder)
    note(f"Wrote the reports to {folder}")
    if as_json:
        print_json(report.document())
    else:
        out = console()
        for table in report.tables:
            print_table(out, table)
        for title, checks in report.checks:
            out.print()
            say(out, title, "bold")
            for check in checks:
                say(out, check_line(check), {True: "", False: "red", None: "yellow"}[check.passed])
        out.print()
        for line in report.notes:
            say(out, f"Note: {line}")
        say(out, report.reason)
        say(out, report.verdict.decision, "bold green" if report.verdict.passed else "bold red")
    if not report.verdict.passed:
        raise typer.Exit(1)
