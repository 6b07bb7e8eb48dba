"""What ``juror run`` and ``juror demo`` print."""

from dataclasses import asdict

from typer import Exit

from juror.cli.output import console, next_report, note, print_json, print_table, warn
from juror.cli.progress import display
from juror.report.build import build_report
from juror.report.comparisons import check_baseline
from juror.report.numbers import counted
from juror.report.terminal import print_report
from juror.settings import Settings
from juror.study.preview import preview
from juror.study.resume import StoredRun
from juror.study.run import run_study

_INTERRUPTED = 130


def run_and_report(
    settings: Settings,
    stored: StoredRun | None = None,
    *,
    as_json: bool,
    retry_errors: bool = False,
) -> None:
    _check_baseline(settings)
    try:
        with display() as observer:
            store, run_id = run_study(settings, observer, stored, retry_errors=retry_errors)
    except KeyboardInterrupt:
        note("Stopped.")
        raise Exit(_INTERRUPTED) from None
    report = build_report(store, run_id)
    if as_json:
        print_json(asdict(report))
    else:
        print_report(report, brief=True)
        note(f"\nStored in {store.path} as run {run_id}.")
        note(next_report(run_id, settings.db, "--html", "report.html"))


def show_preview(settings: Settings, stored: StoredRun | None, *, as_json: bool) -> None:
    _check_baseline(settings)
    plan = preview(settings, stored)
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
    console().print(
        f"{counted(plan.trials, 'trial')} to run: {counted(len(plan.tasks), 'task')} x "
        f"{counted(len(plan.conditions), 'condition')} ({', '.join(plan.conditions)}) x "
        f"{counted(plan.repeats, 'repeat')}, by {plan.agent} with {plan.model or 'no model'}, "
        f"in at most {plan.most_agent_hours:.1f} hours of agent time.",
        soft_wrap=True,
    )
    for name, reason in plan.refused.items():
        warn(f"{name} will not run: {reason}")
    for problem in plan.problems:
        warn(f"the run would not start: {problem}")


def _check_baseline(settings: Settings) -> None:
    names = [spec.partition("=")[0].strip() for spec in settings.conditions]
    check_baseline(settings.baseline, names)
