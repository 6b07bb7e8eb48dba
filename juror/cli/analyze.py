"""``juror analyze``."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from typer import Exit, Typer

from juror.cli import options

if TYPE_CHECKING:
    from juror.study.analysis.job import AnalysisSummary


def register(app: Typer) -> None:
    app.command()(analyze)


def analyze(
    db: options.Db = None,
    run: options.RunId = None,
    judge: options.Judges = None,
    api_base: options.ApiBase = None,
    budget: options.Budget = None,
    concurrency: options.Calls = None,
    as_json: options.Json = False,
) -> None:
    """Find which skill files each trial touched, and judge whether it used them."""
    from juror.cli.output import console, next_report, note, print_json, warn
    from juror.cli.progress import display
    from juror.models.meter import Meter
    from juror.outcomes import Fault
    from juror.report.text import printable
    from juror.settings import load_settings
    from juror.store.database import Store
    from juror.store.runs import find_run
    from juror.study.analysis.job import analyze_run
    from juror.study.analysis.judges import judges_of

    settings = load_settings(
        db=db, judge=judge, judge_api_base=api_base, budget=budget, concurrency=concurrency
    )
    store = Store(settings.db)
    found = find_run(store, run)
    judges = judges_of(store, found, settings, Meter(settings.budget))
    resume = "The verdicts so far are kept; the same command goes on from them."
    try:
        with display() as observer:
            summary = analyze_run(
                store,
                found.id,
                judges,
                concurrency=settings.concurrency or 4,
                retry=True,
                on_progress=lambda done, total: observer.stage("Reading trajectories", total, done),
            )
    except KeyboardInterrupt:
        note(f"Stopped. {resume}")
        raise Exit(130) from None
    except Fault as fault:
        raise Fault(fault.kind, f"{str(fault).rstrip('.')}. {resume}") from fault
    for warning in summary.warnings:
        warn(warning)
    if as_json:
        print_json(asdict(summary))
    else:
        console().print(printable(_describe(summary, by_model=bool(judges))), soft_wrap=True)
        print(next_report(found.id, settings.db))


def spending(calls: int, cost: float | None) -> str:
    if not calls:
        return "No new calls to a model."
    return f"Calls to a model: {calls}, " + (
        "at an unknown price." if cost is None else f"${cost:.4f}."
    )


def _describe(summary: "AnalysisSummary", *, by_model: bool) -> str:
    lines = [
        f"Run {summary.run_id}: {summary.analysed} of {summary.trials} trials have a trajectory."
    ]
    if summary.analysed:
        source = f"judged by {summary.judge}" if by_model else "estimated by the heuristic"
        lines.append(
            f"Accesses to skill files: {summary.accesses}. Taken up: {summary.uptake_events}, "
            f"{source}." + (f" Unjudged: {summary.unjudged}." if summary.unjudged else "")
        )
    if summary.agreement is not None:
        lines.append(f"Pairs of judges agree on {summary.agreement:.0%} of accesses.")
    hint = "The heuristic only looks for repeated terms. For a verdict, give --judge MODEL."
    lines.append(spending(summary.calls, summary.cost_usd) if by_model else hint)
    return "\n".join(lines)
