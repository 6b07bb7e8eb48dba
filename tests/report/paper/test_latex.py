"""The LaTeX has the report's figures, keeps names as text, and compiles."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from juror.report.metrics import Unit
from juror.report.numbers import change, interval, p_text
from juror.report.paper import latex
from juror.report.paper.tables import paper_tables
from juror.report.table import Table
from juror.report.tables import report_tables
from tests.report.paper.studies import judged_run, odd_run, study_of, trigger_run, two_arms
from tests.support.cli import juror
from tests.support.needs import need


def cells(source):
    """The rows of figures in a table's LaTeX, as plain text."""
    rows = []
    for line in source.rpartition(r"\midrule")[2].splitlines():
        if " & " in line:
            line = re.sub(r"\\quad |\\allowbreak\{\}| \\\\$", "", line).replace("$-$", "-")
            line = line.replace(r"\textless{}", "<").replace(r"\textasciicircum{}", "^")
            plain = (re.sub(r"\\([%$_])", r"\1", cell) for cell in line.split(" & "))
            rows.append(["-" if cell == "--" else cell for cell in plain])
    return rows


def test_each_table_of_the_full_report_is_there_cell_for_cell():
    study = study_of(judged_run(error_rate=0.1))
    written = {t.title: latex.table("table-x", t) for t in paper_tables(study, full=True)}
    tables = report_tables(study.report, full=True)
    assert written.keys() == {"Verdicts", *(each.title for each in tables)}
    for table in tables:
        assert cells(written[table.title]) == [list(row) for row in table.rows if len(row) > 1]


def test_the_verdicts_are_on_the_chosen_metric():
    study = study_of(judged_run(), metric="tokens")
    table, found = next(paper_tables(study)), study.report.contrast("flat", "pd", "tokens")
    assert table.rows[0] == [
        "pd against flat",
        study.report.verdicts[0].decision,
        change(found.delta, Unit.TOKENS),
        interval(found.ci_low, found.ci_high, Unit.TOKENS),
        p_text(found.p_holm),
        str(found.tasks),
        str(found.pairs),
    ]


def test_triggering_has_a_table_of_its_rates():
    table = next(paper_tables(study_of(trigger_run())))
    assert [(row[0], row[1], row[3]) for row in table.rows] == [
        ("old", "50.0%", "25.0%"),
        ("new", "100.0%", "75.0%"),
    ]


def test_a_table_longer_than_a_page_is_whole_and_breaks_across_pages():
    [table] = [t for t in paper_tables(study_of(two_arms(tasks=120))) if "by task" in t.title]
    source = latex.table("table-x", table)
    assert r"\begin{longtable}" in source and len(cells(source)) == 120


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("5% a_b $1 & #2 {c}", r"5\% a\_b \$1 \& \#2 \{c\}"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("^^5c ~", r"\textasciicircum{}\textasciicircum{}5c \textasciitilde{}"),
        ("[a] *b", "{[}a] {*}b"),
        ("--flag ---", "-{}-flag -{}-{}-"),
        ("a\n\nb\x1b", r"a b\textbackslash{}x1b"),
        ("e\u0301 日本", "é 日本"),
    ],
)
def test_text_stays_text(text, escaped):
    assert latex.escape(text) == escaped


def test_only_a_figures_sign_becomes_a_minus():
    source = latex.table("table-x", Table("T", ["", "a", "b"], [["-1", "-$2 to -$1", "-"]]))
    assert r"-1 & $-$\$2 to $-$\$1 & -- \\" in source


def compile_in(folder, document):
    need(shutil.which("pdflatex"), "needs pdflatex (Debian's texlive-latex-recommended)")
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "-halt-on-error", document]
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout
    assert not re.search(r"too large|Overfull \\.box \(\d\d", done.stdout), done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("make", [odd_run, lambda: judged_run(tasks=87, repeats=2)])
def test_the_preview_compiles_and_fits_its_pages(make):
    make()
    juror("report", "--paper", "out", "--full")
    compile_in("out", "preview")


@pytest.mark.slow
def test_the_files_go_into_a_paper_of_two_columns_as_the_manual_says():
    judged_run()
    juror("report", "--paper", "results")
    inputs = [rf"\input{{results/{file.stem}}}" for file in Path("results").glob("[ft]*.tex")]
    lines = [r"\documentclass[twocolumn]{article}", r"\input{results/preamble}"]
    lines += [r"\graphicspath{{results/}}", r"\begin{document}", *inputs, r"\end{document}"]
    Path("main.tex").write_text("\n".join(lines))
    compile_in(".", "main")
