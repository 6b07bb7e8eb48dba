"""What ``juror run`` and ``juror demo`` print."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace

from typer import Exit

from juror.cli.output import console, next_report, note, print_json, print_table, warn
from juror.cli.progress import display
from juror.events import Observer
from juror.report.build import build_report
from juror.report.model import Report
from juror.report.numbers import counted
from juror.report.terminal import print_report
from juror.study.design import Study
from juror.study.preview import preview
from juror.study.run import run_study

_INTERRUPTED = 130


@contextmanager
def observed() -> Iterator[Observer]:
    """Show progress, and end the command quietly on Ctrl-C."""
    try:
        with display() as observer:
            yield observer
    except KeyboardInterrupt:
        note("Stopped.")
        raise Exit(_INTERRUPTED) from None


def run_and_report(
    study: Study,
    *,
    as_json: bool,
    retry_errors: bool = False,
    full: bool = False,
    to_json: Callable[[Report], object] = asdict,
) -> None:
    with observed() as observer:
        store, run_ids = run_study(study, observer, retry_errors=retry_errors)
    *earlier, last = run_ids
    report = build_report(store, last)
    if as_json:
        print_json(to_json(report))
        return
    for run_id in earlier:
        print_report(replace(build_report(store, run_id), study=None), full=full, brief=not full)
        console().print()
    print_report(report, full=full, brief=not full)
    note(f"\nStored in {store.path} as {'runs' if earlier else 'run'} {', '.join(run_ids)}.")
    note(next_report(last, study.settings.db, "--html", "report.html"))


def describe_price(cost_usd: float | None) -> str:
    """A sentence on what a plan's trials would cost."""
    if cost_usd is None:
        return "No earlier run tells what they cost."
    return f"They cost about ${cost_usd:,.2f}."


def show_preview(study: Study, *, as_json: bool) -> None:
    plan = preview(study)
    if as_json:
        print_json(asdict(plan))
        return
    print_table(
        ["task", "CPUs", "memory MB", "agent limit s", "notes"],
        [
            (t.name, t.cpus, t.memory_mb, t.agent_timeout_sec, "; ".join(t.notes))
            for t in plan.tasks
        ],
    )
    agents = " and ".join(f"{agent} with {model or 'no model'}" for agent, model in plan.runs)
    reused = f" {plan.reused:,} are reused from earlier runs." if plan.reused else ""
    console().print(
        f"{counted(plan.trials, 'trial')} to run: {counted(len(plan.tasks), 'task')} x "
        f"{counted(len(plan.conditions), 'condition')} ({', '.join(plan.conditions)}) x "
        f"{counted(plan.repeats, 'repeat')}, by {agents}, "
        f"in at most {plan.most_agent_hours:.1f} hours of agent time.{reused} "
        + describe_price(plan.cost_usd),
        soft_wrap=True,
    )
    if plan.cost_usd and study.settings.budget and plan.cost_usd > study.settings.budget:
        warn("the budget will probably stop the run before its end.")
    for remark in plan.notes:
        warn(remark)
    for name, reason in plan.refused.items():
        warn(f"{name} will not run: {reason}")
    for problem in plan.problems:
        warn(f"the run would not start: {problem}")
