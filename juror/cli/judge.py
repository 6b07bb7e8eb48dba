"""``juror judge calibrate`` and ``juror judge export``."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from juror.cli import options
from juror.cli.analyze import spending
from juror.errors import JurorError

if TYPE_CHECKING:
    from juror.analysis.judge.audit import JudgeAudit
    from juror.analysis.judge.calibration import LabelledCase
    from juror.store.database import Store
    from juror.store.reviews import GradeAgreement


def register(app: Typer) -> None:
    group = Typer(no_args_is_help=True, help="Check a judge of uptake against labels.")
    group.command()(calibrate)
    group.command()(export)
    app.add_typer(group, name="judge")


def calibrate(
    file: Annotated[
        Path | None,
        Argument(metavar="FILE", help="Labelled cases. [default: juror's model-labelled set]"),
    ] = None,
    reviews: Annotated[
        bool, Option("--reviews", help="Take the labels from the reviews made in `juror view`.")
    ] = False,
    run: Annotated[
        str | None,
        Option("--run", metavar="ID", help="With --reviews: only this run's. [default: all runs]"),
    ] = None,
    judge: options.Judges = None,
    api_base: options.ApiBase = None,
    db: options.Db = None,
    budget: options.Budget = None,
    concurrency: options.Calls = None,
    as_json: options.Json = False,
) -> None:
    """Measure a judge against labelled cases. An existing database caches its answers."""
    from juror.analysis.judge.audit import audit
    from juror.analysis.judge.choose import connect_judges, wants_heuristic
    from juror.cli.output import print_json, warn
    from juror.cli.progress import display
    from juror.models.meter import Meter
    from juror.settings import load_settings
    from juror.store.database import Store

    if file and reviews:
        raise JurorError("the cases come from FILE or from --reviews. Give only one of them.")
    if run and not reviews:
        raise JurorError("--run chooses whose reviews count. Add --reviews.")
    settings = load_settings(
        db=db, judge=judge, judge_api_base=api_base, budget=budget, concurrency=concurrency
    )
    labels = _from_reviews(Store(settings.db), run) if reviews else _from_file(file)
    judges = connect_judges(settings, settings.model, Meter(settings.budget))
    if labels.cases and not (judges or wants_heuristic(settings)):
        raise JurorError("name the judge to measure: --judge MODEL, or --judge heuristic.")
    store = Store(settings.db) if judges and (db or settings.db.exists()) else None
    with display() as observer:
        result = audit(
            labels.cases,
            judges,
            store,
            concurrency=settings.concurrency or 4,
            on_progress=lambda done, total: observer.stage("Judging cases", total, done),
        )
    if result.problem:
        warn(f"some cases have no verdict. The first: {result.problem}")
    if as_json:
        grades = [asdict(each) for each in labels.grades]
        print_json(
            {"file": labels.file, "source": labels.source, **asdict(result), "grades": grades}
        )
        return
    if result.results:
        _print(result, labels.source)
    if reviews:
        _print_reviewed_grades(labels.grades)


@dataclass(frozen=True)
class _Labels:
    cases: Sequence["LabelledCase"]
    #: Where they came from, in words.
    source: str
    file: Path | None = None
    grades: Sequence["GradeAgreement"] = ()


def _from_file(file: Path | None) -> _Labels:
    from juror.analysis.judge.calibration import BUNDLED_CASES, read_cases

    cases = read_cases(file or BUNDLED_CASES)
    if not any(case.label for case in cases):
        raise JurorError(f'{file}: no case has a label. Fill in "label" for some of them.')
    return _Labels(cases, str(file or "juror's own set"), file or BUNDLED_CASES)


def _from_reviews(store: "Store", run: str | None) -> _Labels:
    from juror.analysis.judge.reviewed import reviewed_cases
    from juror.cli.output import warn
    from juror.store.reviews import grade_agreement
    from juror.store.runs import find_run

    run_id = find_run(store, run).id if run else None
    (cases, warnings), grades = reviewed_cases(store, run_id), grade_agreement(store, run_id)
    for warning in warnings:
        warn(warning)
    source = f"the reviews {f'of run {run_id} ' if run_id else ''}in {store.path}"
    if not (cases or grades):
        raise JurorError(f"{source} hold no label to use. Review some trials in `juror view`.")
    return _Labels(cases, source, grades=grades)


def export(
    out: Annotated[Path, Argument(metavar="FILE", help="A new file for the cases, one a line.")],
    sample: Annotated[int, Option("--sample", min=1, help="How many cases to draw.")] = 50,
    seed: Annotated[int | None, Option("--seed", help="Another seed draws other cases.")] = None,
    db: options.Db = None,
    run: options.RunId = None,
) -> None:
    """Draw a sample of a run's accesses to label, blinded as the judge sees them."""
    from juror.analysis.judge.audit import draw_cases
    from juror.analysis.judge.cases import AccessVerdict
    from juror.cli.output import note, warn
    from juror.files import write_atomically
    from juror.settings import load_settings
    from juror.store.database import Store
    from juror.store.runs import find_run

    if out.exists():
        raise JurorError(f"{out}: exists already, and may hold labels. Name a new file.")
    settings = load_settings(db=db, seed=seed)
    store = Store(settings.db)
    run_id = find_run(store, run).id
    cases, warnings = draw_cases(store, run_id, sample, settings.seed)
    for warning in warnings:
        warn(warning)
    if not cases:
        raise JurorError(
            f"{store.path}: run {run_id} has no access to judge. Name another with --run."
        )
    write_atomically(out, "".join(case.line() for case in cases))
    labels = ", ".join(verdict for verdict in AccessVerdict if verdict is not AccessVerdict.REUSED)
    note(
        f'Wrote {len(cases)} cases to {out}. Set each "label" to one of: {labels}.\n'
        f"Then: juror judge calibrate {out} --judge MODEL"
    )


def _print(result: "JudgeAudit", source: str) -> None:
    from juror.cli.output import console, print_table
    from juror.report.text import printable

    def figure(value: float | None) -> str | None:
        return None if value is None else f"{value:.2f}"

    out, first = console(), result.results[0]
    skipped = f" ({result.unlabelled} more have no label)" if result.unlabelled else ""
    labels = ", ".join(result.labelled_by)
    out.print(
        printable(f"{first.cases} cases from {source}{skipped}. Labels: {labels}."), soft_wrap=True
    )
    print_table(
        ["judge", "unjudged", "accuracy", "95% interval", "precision", "recall", "kappa", "exact"],
        [
            [
                row.judge,
                row.unjudged,
                figure(row.accuracy),
                None if row.accuracy is None else f"{figure(row.ci_low)} to {figure(row.ci_high)}",
                *map(figure, (row.precision, row.recall, row.kappa, row.exact)),
            ]
            for row in result.results
        ],
    )
    out.print("The figures are for taken up or not; exact also asks for the same verdict.\n")
    confusion = result.results[-1].confusion
    verdicts = sorted({verdict for row in confusion.values() for verdict in row})
    print_table(
        ["label \\ verdict", *verdicts],
        [[label, *(row.get(v, 0) for v in verdicts)] for label, row in sorted(confusion.items())],
    )
    if result.agreement is not None:
        out.print(f"Pairs of judges agree on {result.agreement:.0%} of cases.")
    if result.prompt_version:
        out.print(spending(result.calls, result.cost_usd))


def _print_reviewed_grades(grades: Sequence["GradeAgreement"]) -> None:
    from juror.cli.output import console, print_table

    if grades:
        console().print("\nReviews of grades, as they were given. Nothing was graded again.")
        print_table(
            ["reviewed", "graded by", "reviews", "agreed"],
            [[each.subject, each.graded_by, each.reviews, each.agreed] for each in grades],
        )
    console().print(
        "\nReviewers chose these cases and saw the verdicts, so the figures need not hold for "
        "other cases. `juror judge export` draws a blind, random sample."
    )
