"""The runs that a paper describes, under names that are fit to publish."""

import re
from dataclasses import dataclass, replace
from typing import Any

from juror.report.build import build_report
from juror.report.model import Report, Verdict
from juror.report.siblings import name_runs
from juror.store.database import Store
from juror.store.results import Results, read_results
from juror.store.tables.runs import Run

#: A path, an address or an Amazon resource name, which holds the number of an account.
_PRIVATE = re.compile(r"^[/~.]|//|\\|\barn:|\.py:")


@dataclass(frozen=True)
class StudyRun:
    #: Its model, its agent or both. Empty if the study has no other run.
    name: str
    report: Report
    #: For its settings. Every figure comes from ``report``.
    results: Results

    @property
    def run(self) -> Run:
        return self.results.run

    @property
    def primary(self) -> list[Verdict]:
        return [each for each in self.report.verdicts if each.primary and not each.withheld]

    def stored(self, setting: str) -> Any:
        """A sequential rule keeps its own copy of the settings that it decides by."""
        return (self.run.settings | self.run.stopping).get(setting)

    def titled(self, title: str) -> str:
        return f"{title} ({self.name})" if self.name else title

    def has_note(self, kind: str) -> bool:
        return any(note.kind == kind for note in self.report.notes)


@dataclass(frozen=True)
class Study:
    #: The report of the run that was asked for.
    report: Report
    #: That run and its siblings, the oldest first.
    runs: list[StudyRun]
    #: The run of ``--against``. Its trials are among the conditions of ``report``.
    against: Results | None
    #: The ids of siblings that lack the chosen baseline.
    without_baseline: list[str]
    #: As the reports were asked for, or else as the run stored them.
    baseline: str | None
    these_tasks: bool

    @property
    def all_results(self) -> list[Results]:
        return [*(each.results for each in self.runs), *filter(None, [self.against])]


def read_study(
    store: Store,
    report: Report,
    *,
    baseline: str | None = None,
    these_tasks: bool | None = None,
    pass_mark: float | None = None,
) -> Study:
    """Report on each sibling as on this run, which ``report`` did with the choices given."""
    own = StudyRun("", report, read_results(store, report.run.id))
    these_tasks = bool(own.stored("these_tasks")) if these_tasks is None else these_tasks
    if report.against:
        return Study(report, [own], read_results(store, report.against.id), [], None, these_tasks)
    baseline = baseline or own.stored("baseline")
    runs, without_baseline = [own], []
    for sibling in own.results.siblings:
        if baseline and baseline.casefold() not in map(str.casefold, sibling.conditions):
            without_baseline.append(sibling.id)
            continue
        results = read_results(store, sibling.id)
        theirs = build_report(
            store,
            sibling.id,
            baseline=baseline,
            metric=report.metric,
            margin=report.margin,
            these_tasks=these_tasks,
            pass_mark=None if results.pass_mark else pass_mark,
        )
        runs.append(StudyRun("", theirs, results))
    runs.sort(key=lambda each: each.run.created_at)
    names = name_runs([_with_public_names(each.run) for each in runs])
    if len(runs) > 1:
        runs = [replace(each, name=names[each.run.id]) for each in runs]
    return Study(_renamed(report, names), runs, None, without_baseline, baseline, these_tasks)


def public_name(name: str) -> str:
    """A model's or an agent's name. Where that is a path or an address, only its last part."""
    return last_part(name) if _PRIVATE.search(name) else name


def last_part(place: str) -> str:
    """The name of a file, a folder or a repository, without its host and what leads to it."""
    path = re.sub(r"\w+://[^/]*|^[\w.-]+@[\w.-]+:|[?#].*=.*", "", place)
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1] or "unnamed"


def _with_public_names(run: Run) -> Run:
    agent, model = (name and public_name(name) for name in (run.agent, run.model))
    return Run.model_validate(run, update={"agent": agent, "model": model})


def _renamed(report: Report, names: dict[str, str]) -> Report:
    if not report.study:
        return report
    new = {each.name: names[each.run_id] for each in report.study.effects}
    study = replace(
        report.study,
        effects=[replace(each, name=new[each.name]) for each in report.study.effects],
        differences=[
            replace(each, first=new[each.first], second=new[each.second])
            for each in report.study.differences
        ],
    )
    return replace(report, study=study)
