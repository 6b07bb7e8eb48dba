"""``juror route eval`` and ``compare``: how well routers select, and where they differ."""

from collections.abc import Sequence
from itertools import chain, product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from juror.cli import options, route_options
from juror.cli.report import STDOUT, Html, Markdown, check_targets, write_documents
from juror.cli.targets import refuse_to_overwrite
from juror.errors import JurorError

if TYPE_CHECKING:
    from juror.routing.comparison import RouterComparison
    from juror.routing.evaluation import Evaluation
    from juror.routing.routers.base import Setup

Routers = Annotated[
    list[str] | None,
    Option(
        "--router",
        metavar="NAME",
        help="keyword, embedding, hybrid, gated, cross-encoder or all. Several are compared with "
        "the first. [default: the best installed]",
    ),
]
Against = Annotated[
    str | None,
    Option("--against", metavar="ID", help="Compare with this routing run, or 'latest'."),
]
Jsonl = Annotated[
    Path | None, Option("--jsonl", metavar="FILE", help="Write a line for each task; - is stdout.")
]


def register(app: Typer) -> None:
    app.command("eval")(evaluate_routers)
    app.command("compare")(compare_runs)


def evaluate_routers(
    tasks: options.Suite = None,
    task: options.TaskGlobs = None,
    skill_path: route_options.SkillPaths = None,
    benchmark_path: route_options.BenchmarkPath = None,
    merge_versions: route_options.MergeVersions = False,
    router: Routers = None,
    embedding_model: route_options.EmbeddingModel = None,
    reranker: route_options.Reranker = None,
    top_k: route_options.TopK = 5,
    split: route_options.Split = "all",
    against: Against = None,
    agent_run: Annotated[
        str | None,
        Option(metavar="ID", help="Add the choices made in this run of `juror trigger`."),
    ] = None,
    full: route_options.Full = False,
    jsonl: Jsonl = None,
    html: Html = None,
    markdown: Markdown = None,
    as_json: options.Json = False,
    db: options.Db = None,
) -> None:
    """Measure how often a router selects the right skills.

    With no input, on the configured suite or else the bundled benchmark.
    With --skill-path alone, list the skills that collide.
    """
    from juror.cli.progress import display
    from juror.cli.route_library import list_collisions
    from juror.routing.comparison import compare
    from juror.routing.encoders import HASHING
    from juror.routing.evaluation import evaluate
    from juror.routing.inputs import NO_PROMPTS, load_inputs
    from juror.routing.queries import AgentChoices
    from juror.routing.records import load_baseline, save_evaluation
    from juror.routing.routers.base import Setup
    from juror.routing.routers.registry import build_router
    from juror.settings import load_settings
    from juror.store.database import Store

    if skill_path and tasks is None and not benchmark_path:
        if jsonl or html or against or task or reranker or split != "all":
            raise JurorError(NO_PROMPTS)
        names = router_names(router, Setup(load_settings().cache_dir, embedding_model))
        model = HASHING if router and names == ["keyword"] else embedding_model
        list_collisions(skill_path, merge_versions, model, None, full, markdown, as_json)
        return
    if against and agent_run:
        raise JurorError("--against and --agent-run each choose a comparison. Give one.")
    settings = load_settings(db=db, task=task)
    for target in (jsonl, html, markdown):
        refuse_to_overwrite(target, settings.db, skill_path or ())
    inputs = load_inputs(settings, tasks, skill_path, benchmark_path, merge_versions=merge_versions)
    library, whole = inputs.library, inputs.labelled()
    benchmark = whole.only(split).matching(settings.task if task else None)
    with display() as observer:
        setup = Setup(settings.cache_dir, embedding_model, reranker, whole.dev, observer)
        names = router_names(router, setup)
        store = Store(settings.db, create=not against)
        check_targets([jsonl, html, markdown], store, as_json=as_json)
        earlier = against and [load_baseline(store, against, n, benchmark, top_k) for n in names]
        agents = [AgentChoices(store, agent_run, library, benchmark)] if agent_run else []
        routers = chain((build_router(name, library, setup) for name in names), agents)
        evaluations = [evaluate(each, library, benchmark, top_k, observer) for each in routers]
    for evaluation in evaluations:
        save_evaluation(store, evaluation, library)
    pairs = (
        zip(earlier, evaluations, strict=True)
        if earlier
        else product(evaluations[:1], evaluations[1:])
    )
    comparisons = [compare(*pair) for pair in pairs]
    if html:
        from juror.report.html.page import render_routing

        write_documents({html: render_routing(store)})
    quiet = STDOUT in (jsonl, html, markdown)
    _show(evaluations, comparisons, full, jsonl, markdown, as_json, quiet=quiet)


def compare_runs(
    baseline: Annotated[str, Argument(help="A routing run's id.", show_default=False)],
    candidate: Annotated[str | None, Argument(help="Another. [default: the latest]")] = None,
    full: route_options.Full = False,
    markdown: Markdown = None,
    as_json: options.Json = False,
    db: options.Db = None,
) -> None:
    """Compare two stored routing runs, task by task."""
    from juror.routing.comparison import compare
    from juror.routing.records import load_evaluation
    from juror.settings import load_settings
    from juror.store.database import Store

    store = Store(load_settings(db=db).db)
    check_targets([markdown], store, as_json=as_json)
    before, after = load_evaluation(store, baseline), load_evaluation(store, candidate)
    if before.id == after.id:
        raise JurorError(f"run {before.id} would be compared with itself. Name another run.")
    _show(
        [after], [compare(before, after)], full, None, markdown, as_json, quiet=markdown == STDOUT
    )


def router_names(given: list[str] | None, setup: "Setup") -> list[str]:
    from juror.cli.output import warn
    from juror.extras import has_extra
    from juror.routing.routers.registry import ROUTERS, check_models, router_name

    asked = [name.strip().lower() for each in given or () for name in each.split(",")]
    if asked == ["all"]:
        asked = list(ROUTERS)
        if not has_extra("ml"):
            asked.remove("cross-encoder")
            warn("the cross-encoder router is left out, since it needs juror's 'ml' extra.")
    names = [router_name(name, setup) for name in asked] or [router_name(None, setup)]
    check_models(names, setup)
    return list(dict.fromkeys(names))


def _show(
    evaluations: "Sequence[Evaluation]",
    comparisons: "Sequence[RouterComparison]",
    full: bool,
    jsonl: Path | None,
    markdown: Path | None,
    as_json: bool,
    *,
    quiet: bool,
) -> None:
    from juror.cli.output import console, print_json
    from juror.report.terminal import print_table, say
    from juror.routing import documents, tables

    most = None if full else route_options.MOST_ROWS
    if jsonl:
        write_documents({jsonl: documents.results_jsonl(*evaluations)})
    if markdown:
        write_documents({markdown: documents.evaluation_markdown(evaluations, comparisons, most)})
    if as_json:
        print_json(documents.evaluation_json(evaluations, comparisons))
    elif not quiet:
        out = console()
        say(out, tables.describe(evaluations[-1]), "bold")
        for line in documents.run_lines(evaluations, comparisons):
            say(out, line)
        for table in tables.evaluation_tables(evaluations, comparisons, most):
            print_table(out, table)
        if notes := documents.all_notes(evaluations, comparisons):
            out.print()
        for note in notes:
            say(out, f"Note: {note}")
