"""The page of one run, and of what the database holds beside its trials."""

from collections.abc import Callable

from juror.report.ablation import verdict_words
from juror.report.html.document import Pack, PageSection, render_document
from juror.report.html.overview import Overview
from juror.report.html.routing import RoutingRuns, read_routing
from juror.report.html.scores import read_scores
from juror.report.html.tasks import ViewerLinks, pack_tasks
from juror.report.model import Report
from juror.report.records import render_csv
from juror.report.triggers import describe_rates
from juror.store.database import Store

_SECTIONS = (
    PageSection("verdict", "Verdict"),
    PageSection("parts", "Parts"),
    PageSection("triggers", "Triggering"),
    PageSection("tasks", "Tasks"),
    PageSection("dimensions", "Dimensions"),
    PageSection("files", "Files"),
    PageSection("timing", "Timing"),
    PageSection("variants", "Variants"),
)
_ROUTING = PageSection("routing", "Routing")
_ABOUT = PageSection("about", "About")
#: Sections that need no trials. A template finds what its reader returned under the section's
#: name. A reader returns ``None`` if the database has nothing for it.
_BESIDE: dict[PageSection, Callable[[Store], object | None]] = {
    PageSection("scores", "Scores"): read_scores,
    _ROUTING: read_routing,
}
_DOWNLOADS = ("contrasts", "task_deltas", "conditions", "tasks", "breakdowns", "files")


def render_html(store: Store, report: Report, links: ViewerLinks | None = None) -> str:
    overview = Overview(report)
    contents = pack_tasks(store, overview, links)
    tables = [Pack.of(f"{table}.csv", render_csv(report, table)) for table in _DOWNLOADS]
    # Scores may be set against the trials of another run, one that is still going.
    beside = {} if links else _read_beside(store)
    return render_document(
        "run",
        [*_SECTIONS, *beside, _ABOUT],
        contents.packs + tables + _packs(beside),
        report=report,
        overview=overview,
        contents=contents,
        links=links,
        downloads=_DOWNLOADS,
        verdict_words=verdict_words,
        describe_rates=describe_rates,
        **{section.name: found for section, found in beside.items()},
    )


def render_without_trials(store: Store) -> str | None:
    """The page of a database that has no trial run; ``None`` if it would be empty."""
    beside = _read_beside(store)
    context = {section.name: found for section, found in beside.items()}
    return render_document("skills", list(beside), _packs(beside), **context) if beside else None


def render_routing(store: Store) -> str:
    """The routing runs alone."""
    routing = read_routing(store)
    assert routing, "the caller has just stored a run"
    return render_document("skills", [_ROUTING], routing.packs, routing=routing)


def _read_beside(store: Store) -> dict[PageSection, object]:
    read = {section: reader(store) for section, reader in _BESIDE.items()}
    return {section: found for section, found in read.items() if found is not None}


def _packs(beside: dict[PageSection, object]) -> list[Pack]:
    return [
        pack for each in beside.values() if isinstance(each, RoutingRuns) for pack in each.packs
    ]
