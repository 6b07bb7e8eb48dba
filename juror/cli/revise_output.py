"""A revision in a terminal."""

from pathlib import Path

from juror.cli.analyze import spending
from juror.cli.output import console
from juror.quality.metrics import METRICS
from juror.quality.revision.folder import CONFIRM, DIFF
from juror.quality.revision.job import Revision
from juror.report.numbers import counted
from juror.report.scores import NOT_EVIDENCE, change_table
from juror.report.terminal import print_table, say
from juror.report.text import one_line, printable


def print_revision(revision: Revision) -> None:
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
        _print_kept(revision)
    elif revision.out_of_budget:
        text = "Run again with a higher --budget; the answers so far are cached, and cost nothing."
        say(out, f"No revision was kept: the budget is spent. {text}", "bold red")
    else:
        text = f"The drafts are in {revision.folder}. Try more --rounds, or another --model."
        say(out, f"No revision was kept. {text}", "bold red")


def _print_kept(revision: Revision) -> None:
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
