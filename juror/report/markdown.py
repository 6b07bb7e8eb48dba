"""The report in Markdown, for a pull request or a paper's appendix. The verdict comes first."""

import re
from collections.abc import Sequence

from juror.report.model import Note, Report
from juror.report.table import Table
from juror.report.tables import describe_run, report_tables, study_sentences
from juror.report.text import one_line

# What would start emphasis, HTML, maths or a link, or end a table's cell.
_INLINE = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
# What would make a heading, a list or a rule of a line.
_BLOCK = re.compile(r"^(\d+(?=[.)] )|(?=#|[+-][ -]))")


def render_markdown(report: Report, *, full: bool = False) -> str:
    blocks = [f"# Run {escape(report.run.id)}", f"**{escape(report.headline)}**"]
    blocks += [escape(verdict.sentence) for verdict in report.verdicts if not verdict.primary]
    blocks += map(escape, study_sentences(report))
    blocks += [escape(". ".join(describe_run(report)) + "."), markdown_notes(report.notes)]
    blocks += [markdown_table(table) for table in report_tables(report, full=full)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def escape(text: str) -> str:
    return _BLOCK.sub(r"\1\\", _INLINE.sub(r"\\\g<0>", one_line(text)))


def markdown_notes(notes: Sequence[Note]) -> str:
    return "\n".join(
        f"- {'**Warning:** ' if note.warning else ''}{escape(note.text)}" for note in notes
    )


def markdown_table(table: Table) -> str:
    width = len(table.header)
    lines = [f"## {escape(table.title)}", "", _row([escape(name) for name in table.header])]
    lines.append(_row(["---"] * table.text_columns + ["--:"] * (width - table.text_columns)))
    for row in table.rows:
        cells = [escape(cell) for cell in row]
        lines.append(_row(cells if len(row) > 1 else [f"**{cells[0]}**", *[""] * (width - 1)]))
    return "\n".join([*lines, "", escape(table.caption)]).rstrip()


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
