"""``juror analyze``."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option, Typer

from juror.cli import options

if TYPE_CHECKING:
    from juror.analysis.analyze import AnalysisSummary
    from juror.analysis.judge.cost import RunEstimate


def register(app: Typer) -> None:
    app.command()(analyze)


def analyze(
    db: options.Db = None,
    run: options.RunId = None,
    judge: options.Judges = None,
    api_base: options.ApiBase = None,
    budget: options.Budget = None,
    concurrency: options.Calls = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the calls and their cost, and make none.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Find which skill files each trial touched, and judge whether it used them."""
    from juror.analysis.analyze import analyze_run
    from juror.analysis.judge.choose import judges_of, settings_for_judging, wants_heuristic
    from juror.analysis.judge.cost import estimate_run
    from juror.cli.output import console, next_report, note, print_json, warn
    from juror.cli.progress import display
    from juror.models.meter import Meter
    from juror.outcomes import Fault
    from juror.report.text import printable
    from juror.settings import load_settings
    from juror.store.attempts import add_spending
    from juror.store.database import Store
    from juror.store.runs import find_run

    settings = load_settings(
        db=db, judge=judge, judge_api_base=api_base, budget=budget, concurrency=concurrency
    )
    store = Store(settings.db)
    found = find_run(store, run)
    settings = settings_for_judging(store, found, settings)
    if dry_run:
        _show_estimate(estimate_run(store, found.id, settings), settings.budget, as_json=as_json)
        return
    judges = judges_of(store, found, settings, meter := Meter(settings.budget))
    resume = "The verdicts so far are kept; the same command goes on from them."
    try:
        with display() as observer:
            summary = analyze_run(
                store,
                found.id,
                judges,
                heuristic=wants_heuristic(settings),
                concurrency=settings.concurrency or 4,
                retry=True,
                observer=observer,
                on_wait=lambda: observer.warn("waiting for another juror that analyses this run."),
            )
    except KeyboardInterrupt:
        note(f"Stopped. {resume}")
        raise Exit(130) from None
    except Fault as fault:
        raise Fault(fault.kind, f"{str(fault).rstrip('.')}. {resume}") from fault
    finally:
        if meter.spent:
            add_spending(store, found.id, meter.spent)
    for warning in summary.warnings:
        warn(warning)
    if as_json:
        print_json(asdict(summary))
    else:
        console().print(printable(_describe(summary)), soft_wrap=True)
        print(next_report(found.id, settings.db))


def spending(calls: int, cost: float | None) -> str:
    if not calls:
        return "No new calls to a model."
    return f"Calls to a model: {calls}, " + (
        "at an unknown price." if cost is None else f"${cost:.4f}."
    )


def _show_estimate(estimate: "RunEstimate", budget: float | None, *, as_json: bool) -> None:
    from juror.cli.output import console, print_json, print_table, warn
    from juror.report.text import printable

    for warning in estimate.warnings:
        warn(warning)
    if budget is not None and (estimate.cost_usd or 0) > budget:
        warn(f"the budget of ${budget:g} may be spent before all is judged.")
    if as_json:
        print_json(asdict(estimate))
        return
    lines = [
        f"Run {estimate.run_id}: trials to judge: {estimate.trials}. "
        f"Their accesses: {estimate.accesses}."
    ]
    if estimate.judges:
        print_table(
            ["judge", "calls", "characters", "tokens in", "tokens out", "cost"],
            [
                (j.judge, j.calls, j.characters, j.tokens_in, j.tokens_out, _dollars(j.cost_usd))
                for j in estimate.judges
            ],
        )
        lines.append(
            f"Calls to make: {estimate.calls}. Cost: {_dollars(estimate.cost_usd)}. Tokens are "
            "estimated, without a model's reasoning or second tries. Nothing was sent or stored."
        )
    else:
        lines.append("No model would be called. For the cost of one, give --judge MODEL.")
    console().print(printable("\n".join(lines)), soft_wrap=True)


def _dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"about ${cost:.{4 if 0 < cost < 0.1 else 2}f}"


def _describe(summary: "AnalysisSummary") -> str:
    from juror.store.analyses import HEURISTIC

    lines = [
        f"Run {summary.run_id}: {summary.analysed} of {summary.trials} trials have a trajectory."
    ]
    found = f"Accesses to skill files: {summary.accesses}."
    if summary.judge is None:
        return "\n".join(
            [*lines, found, "No judge, so uptake is not measured. Give --judge MODEL."]
        )
    guessed = summary.judge == HEURISTIC
    if summary.analysed:
        source = "estimated by the heuristic" if guessed else f"judged by {summary.judge}"
        lines.append(
            f"{found} Taken up: {summary.uptake_events}, {source}."
            + (f" Only led to another file: {summary.routed}." if summary.routed else "")
            + (f" Unjudged: {summary.unjudged}." if summary.unjudged else "")
        )
    if summary.agreement is not None:
        lines.append(f"Pairs of judges agree on {summary.agreement:.0%} of accesses.")
    hint = "The heuristic only looks for repeated terms. For a verdict, give --judge MODEL."
    lines.append(hint if guessed else spending(summary.calls, summary.cost_usd))
    return "\n".join(lines)
