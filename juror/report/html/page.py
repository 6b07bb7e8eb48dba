"""The page of one run."""

from juror.report.html.document import Pack, Section, render_document
from juror.report.html.overview import Overview
from juror.report.html.tasks import pack_tasks
from juror.report.model import Report
from juror.report.records import render_csv
from juror.store.database import Store

_SECTIONS = (
    Section("verdict", "Verdict"),
    Section("tasks", "Tasks"),
    Section("dimensions", "Dimensions"),
    Section("files", "Files"),
    Section("timing", "Timing"),
    Section("variants", "Variants"),
    Section("about", "About"),
)
_DOWNLOADS = ("contrasts", "task_deltas", "conditions", "tasks", "breakdowns", "files")


def render_html(store: Store, report: Report) -> str:
    overview = Overview(report)
    contents = pack_tasks(store, overview)
    tables = [Pack.of(f"{table}.csv", render_csv(report, table)) for table in _DOWNLOADS]
    return render_document(
        "run",
        _SECTIONS,
        contents.packs + tables,
        report=report,
        overview=overview,
        contents=contents,
        downloads=_DOWNLOADS,
    )
