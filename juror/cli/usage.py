"""``juror usage``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from juror.cli import options


def register(app: Typer) -> None:
    app.command()(usage)


def usage(
    paths: Annotated[
        list[Path], Argument(help="Session logs of Claude Code or Codex, or folders.")
    ],
    skills: Annotated[
        list[Path] | None,
        Option(
            exists=True,
            metavar="DIR",
            help="The skills' folders, for the references that no log names.",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Rank skills by the sessions that offered and used them. It sends and stores nothing."""
    from dataclasses import asdict

    from juror.cli.output import note, print_json, print_table
    from juror.cli.progress import display
    from juror.importers.usage import count_usage
    from juror.report.notes import some_of
    from juror.report.numbers import counted

    with display() as observer:
        rows, sessions = count_usage(paths, skills or [], observer)
    if as_json:
        print_json(list(map(asdict, rows)))
        return
    print_table(
        ["skill", "offered", "used", "listing tokens", "references never opened"],
        [
            (r.skill, r.offered, r.used, r.listing_tokens, some_of(r.references_unopened or ()))
            for r in rows
        ],
    )
    unused = [row for row in rows if not row.used]
    summary = f"{counted(sessions, 'session')}. {len(unused)} of {len(rows)} skills were never used"
    tokens = sum(row.listing_tokens or 0 for row in unused)
    note(f"{summary}; their entries take about {tokens:,} tokens." if tokens else f"{summary}.")
