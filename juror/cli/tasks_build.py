"""``juror tasks build``."""

from typer import Exit, Typer

from juror.cli import options


def register(app: Typer) -> None:
    app.command()(build)


def build(
    tasks: options.Suite = None,
    task: options.TaskGlobs = None,
    registry: options.Registry = None,
    network: options.Network = None,
    as_json: options.Json = False,
) -> None:
    """Build the tasks' images for a cluster, and print their names.

    With --registry they are pushed there. Without it, load them on every node. Exits with 1 if
    a build or a push failed.
    """
    from dataclasses import asdict

    from juror.cli.output import print_json
    from juror.cli.progress import display
    from juror.preflight.images import publish_images
    from juror.settings import load_settings
    from juror.study.screening import nothing_to_run

    settings = load_settings(tasks=tasks, task=task, registry=registry, network=network)
    with display() as observer:
        images = publish_images(settings, observer)
    if not any(found.image or found.failed for found in images):
        raise nothing_to_run({found.name: str(found.problem) for found in images})
    if as_json:
        print_json([asdict(found) for found in images])
    else:
        for name in dict.fromkeys(found.image for found in images if found.image):
            print(name)
    if any(found.failed for found in images):
        raise Exit(1)
