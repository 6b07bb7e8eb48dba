"""Route commands that need no labels: ``ask``, ``collisions``, ``index`` and ``derive``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from juror.cli import options, route_options
from juror.cli.report import STDOUT, Markdown, write_documents
from juror.cli.targets import refuse_to_overwrite
from juror.errors import JurorError


def register(app: Typer) -> None:
    app.command()(ask)
    app.command("collisions")(list_collisions)
    app.command()(index)
    app.command()(derive)


def ask(
    prompt: Annotated[str, Argument(help="A user's request.", show_default=False)],
    tasks: options.Suite = None,
    skill_path: route_options.SkillPaths = None,
    benchmark_path: route_options.BenchmarkPath = None,
    merge_versions: route_options.MergeVersions = False,
    router: route_options.RouterName = None,
    embedding_model: route_options.EmbeddingModel = None,
    reranker: route_options.Reranker = None,
    top_k: route_options.TopK = 5,
    as_json: options.Json = False,
) -> None:
    """Show the skills that a router selects for one prompt."""
    from juror.cli.output import note, print_json, print_table
    from juror.cli.progress import display
    from juror.routing.inputs import load_inputs
    from juror.routing.routers.base import Setup
    from juror.routing.routers.registry import build_router, check_models, router_name
    from juror.settings import load_settings

    if not prompt.strip():
        raise JurorError("the prompt is empty. Write a request, in quotes.")
    settings = load_settings()
    inputs = load_inputs(settings, tasks, skill_path, benchmark_path, merge_versions=merge_versions)
    dev = inputs.benchmark.dev if inputs.benchmark else ()
    with display() as observer:
        setup = Setup(settings.cache_dir, embedding_model, reranker, dev, observer)
        check_models([router_name(router, setup)], setup)
        built = build_router(router, inputs.library, setup)
    ranking, info = built.route(prompt, top_k), built.info
    notes = [*inputs.library.notes, *info.notes]
    if as_json:
        selected = {"ranking": ranking.skills, "scores": ranking.scores}
        print_json({"router": info.name, "model": info.model, **selected, "notes": notes})
        return
    if ranking.skills:
        scores = (f"{score:.3f}" for score in ranking.scores)
        print_table(["skill", "score"], zip(ranking.skills, scores, strict=True))
    else:
        print("No skill fits.")
    for line in [f"Router: {info.label}", *notes]:
        note(line)


def list_collisions(
    skill_path: route_options.SkillPaths = None,
    merge_versions: route_options.MergeVersions = False,
    embedding_model: route_options.EmbeddingModel = None,
    threshold: Annotated[
        float | None,
        Option(
            "--threshold",
            help="The least similarity to list. [default: 0.35; with no model, 0.25]",
        ),
    ] = None,
    full: route_options.Full = False,
    markdown: Markdown = None,
    as_json: options.Json = False,
) -> None:
    """List the skills that an agent could take for each other."""
    from juror.cli.output import console, print_json
    from juror.cli.progress import display
    from juror.report.terminal import print_table, say
    from juror.routing import collision_report as report
    from juror.routing.collisions import find_collisions
    from juror.routing.inputs import load_inputs
    from juror.routing.routers.base import Setup
    from juror.routing.tables import cut
    from juror.settings import load_settings

    if threshold is not None and not 0 <= threshold <= 1:
        raise JurorError(f"--threshold: must be from 0 to 1, not {threshold:g}.")
    settings = load_settings()
    if markdown == STDOUT and as_json:
        raise JurorError("stdout: two outputs would go there. Give --markdown a file.")
    refuse_to_overwrite(markdown, settings.db, skill_path or ())
    library = load_inputs(settings, None, skill_path, merge_versions=merge_versions).library
    with display() as observer:
        setup = Setup(settings.cache_dir, embedding_model, observer=observer)
        found = find_collisions(library, setup, threshold)
    most = None if full else 2 * route_options.MOST_ROWS
    if markdown:
        write_documents({markdown: report.collisions_markdown(found, most)})
    if as_json:
        print_json(report.collisions_json(found))
    elif markdown != STDOUT:
        out = console()
        say(out, report.describe_collisions(found), "bold")
        if found.pairs:
            print_table(out, cut(report.collisions_table(found), most))
        for note in found.notes:
            say(out, f"Note: {note}")


def index(
    out: Annotated[Path, Option("--out", metavar="FILE", help="The JSON file to write.")],
    tasks: options.Suite = None,
    skill_path: route_options.SkillPaths = None,
    merge_versions: route_options.MergeVersions = False,
) -> None:
    """Export skills as one portable file, for --skill-path."""
    from juror.cli.output import note
    from juror.report.numbers import counted
    from juror.routing.index_file import write_index
    from juror.routing.inputs import load_inputs
    from juror.settings import load_settings

    settings = load_settings()
    refuse_to_overwrite(out, settings.db, skill_path or ())
    library = load_inputs(settings, tasks, skill_path, merge_versions=merge_versions).library
    write_index(library, out)
    for line in [*library.notes, f"Wrote {counted(len(library), 'skill')} to {out}"]:
        note(line)


def derive(
    out: Annotated[Path, Option("--out", metavar="DIR", help="A new or empty folder.")],
    tasks: options.Suite = None,
    task: options.TaskGlobs = None,
    skill_path: route_options.SkillPaths = None,
    merge_versions: route_options.MergeVersions = False,
) -> None:
    """Write a suite as a routing benchmark, to add labels to."""
    import shlex

    from juror.cli.output import note
    from juror.routing.index_file import write_index
    from juror.routing.inputs import load_inputs
    from juror.routing.task_folders import write_benchmark
    from juror.settings import load_settings

    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise JurorError(f"{out}: is not an empty folder. Name a new one.")
    settings = load_settings(tasks=tasks, task=task)
    inputs = load_inputs(settings, settings.tasks, skill_path, merge_versions=merge_versions)
    benchmark, skills, folders = inputs.labelled(), out / "skills.json", out / "tasks"
    write_benchmark(benchmark, folders)
    write_index(inputs.library, skills)
    for line in [*inputs.library.notes, *benchmark.notes]:
        note(line)
    flags = shlex.join(["--skill-path", str(skills), "--benchmark-path", str(folders)])
    note(f"Wrote {out}. Add negatives and splits to each task.yaml, then: juror route eval {flags}")
