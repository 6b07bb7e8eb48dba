"""Each format shows the same figures, and keeps names as text."""

import csv
import io
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from juror.report.markdown import escape
from juror.report.metrics import Unit
from juror.report.numbers import change, format_value, p_text
from juror.report.spreadsheet import write_csv
from juror.report.text import printable
from tests.support.cli import juror
from tests.support.synthetic import marked_run, synthetic_run

ODD_NAMES = ["=1+1", "[red]x[/red]", "<b>a|b</b>", "\x1b[2Jclear", "_a_ *b* `c` [d](e)", "日本語"]


def odd_run():
    marked_run({name: dict.fromkeys(ODD_NAMES, "10") for name in ("[bold]old", "@new")})


def test_names_reach_the_terminal_as_written_but_for_control_characters():
    odd_run()
    text = juror("report").out
    assert "\x1b" not in text
    assert all(printable(name) in text for name in [*ODD_NAMES, "[bold]old"])


def test_names_are_plain_text_in_markdown():
    odd_run()
    tokens = MarkdownIt("commonmark").enable("table").parse(juror("report", "--markdown", "-").out)
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close"}
    assert {printable(name) for name in ODD_NAMES} <= {child.content for child in inline}


@pytest.mark.parametrize(
    "text", ["# a", "- a", "1. a", "12) a", "> a", "a_b_c", "![a](b)", "&amp;", "---"]
)
def test_text_cannot_start_a_markdown_block(text):
    opening, inline, _ = MarkdownIt().parse(escape(text))
    assert opening.type == "paragraph_open"
    assert [child.content for child in inline.children] == [text]


def test_a_spreadsheet_gets_numbers_as_numbers_and_formulas_as_text():
    file = io.StringIO()
    write_csv(
        file, ["=h"], [[each] for each in ["=1", " +1", "-x", "@a", "\tb", 'c,"d"\ne', -0.5, None]]
    )
    cells = [row[0] for row in csv.reader(io.StringIO(file.getvalue()))]
    assert cells == ["'=h", "'=1", "' +1", "'-x", "'@a", "'\tb", 'c,"d"\ne', "-0.5", ""]


@pytest.mark.parametrize(
    ("table", "rows"), [("task_deltas", 12), ("conditions", 3), ("tasks", 12), ("files", 28)]
)
def test_each_table_can_be_written_as_csv(table, rows):
    synthetic_run(tasks=4)
    assert juror("report", "--csv", "out/x.csv", "--table", table).out == ""
    assert len(list(csv.DictReader(Path("out/x.csv").read_text().splitlines()))) == rows


def test_csv_holds_the_contrasts_of_the_json_in_full_precision():
    synthetic_run(tasks=4)
    document = juror("report", "--json", "--csv", "x.csv").json()
    expected = [
        {k: "" if v is None else str(v) for k, v in c.items()} | {"judge": "heuristic"}
        for c in document["contrasts"]
    ]
    assert list(csv.DictReader(Path("x.csv").read_text().splitlines())) == expected


def test_at_eighty_columns_long_names_fold_and_no_figure_is_cut(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    task = "a-task-with-a-very-long-name-" * 3
    marked_run({"old-" * 6: {task: "00000"}, "new-" * 6: {task: "11111"}})
    text = juror("report").out
    assert "…" not in text
    assert text.count("+13.1 to +100.0") == 5
    assert all(len(line) <= 80 for line in text.splitlines() if "   " in line)


def test_in_a_pipe_a_long_name_stays_on_its_row(monkeypatch):
    monkeypatch.delenv("COLUMNS")
    marked_run({"old": {"long-" * 30: "0"}, "new": {"long-" * 30: "1"}})
    assert "long-" * 30 in juror("report").out


def test_long_tables_are_cut_to_the_largest_changes_unless_all_is_asked_for():
    tasks = {f"t{number:03}": "1" for number in range(120)}
    marked_run({"flat": tasks, "pd": tasks | {"t119": "0"}})
    text = juror("report").out
    assert "t119" in text
    assert "t118" not in text
    assert "20 more rows" in text
    assert "t118" in juror("report", "--full").out


def test_figures_read_plainly():
    assert [format_value(0.461), format_value(None), format_value(0.00123, Unit.USD)] == [
        "46.1%",
        "-",
        "$0.00123",
    ]
    assert [change(0.041), change(0), change(-1.5, Unit.USD)] == ["+4.1", "0.0", "-$1.50"]
    assert [p_text(0.04999), p_text(0.05), p_text(1e-9)] == ["0.049", "0.050", "<0.001"]


def test_two_runs_side_by_side_stay_readable_at_80_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for run_id in ("20260101-120000-abcdef", "20260102-120000-abcdef"):
        synthetic_run(run_id=run_id, tasks=2, repeats=1)
    lines = juror("report", "--against", "20260101-120000-abcdef").out.splitlines()
    assert ["Task", "Baseline", "Condition"] in [line.split()[:3] for line in lines]
    assert sum(line.startswith("  Opened but unused (heuristic)") for line in lines) == 2 + 3


def test_a_cut_table_counts_its_rows_and_not_its_headings():
    synthetic_run(tasks=21, repeats=1, lifts={"flat": 0})
    text = juror("report", "--markdown", "-").out
    assert "2 more rows in" in text
    assert "skill-019 under flat" in text
    assert "skill-020 under flat" not in text
