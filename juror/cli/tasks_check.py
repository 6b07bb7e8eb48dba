"""``juror tasks check``."""

from typer import Exit, Typer

from juror.cli import options


def register(app: Typer) -> None:
    app.command()(check)


def check(
    tasks: options.Suite = None,
    task: options.TaskGlobs = None,
    reward: options.Reward = None,
    pass_mark: options.PassMark = None,
    concurrency: options.Concurrency = None,
    sandbox: options.Sandbox = None,
    registry: options.Registry = None,
    namespace: options.Namespace = None,
    kube_context: options.KubeContext = None,
    network: options.Network = None,
    allow_env: options.AllowEnv = None,
    allow_mount: options.AllowMount = None,
    allow_privileged: options.AllowPrivileged = None,
    withhold: options.Withhold = None,
    as_json: options.Json = False,
) -> None:
    """Check that each task's oracle passes and an idle agent fails."""
    flags = dict(locals())

    from dataclasses import asdict

    from juror.cli.output import note, print_json, print_table
    from juror.cli.progress import display
    from juror.preflight.task_check import check_tasks
    from juror.settings import load_settings

    del flags["as_json"]
    settings = load_settings(**flags)
    with display() as observer:
        checks = check_tasks(settings, observer)
    broken = [check for check in checks if check.ok is False]
    if as_json:
        print_json([asdict(check) for check in checks])
    else:
        words = {True: "ok", False: "broken", None: "skipped"}
        rows = [
            (c.name, words[c.ok], c.oracle, c.nop, (c.problem or "").partition("\n")[0])
            for c in checks
        ]
        print_table(["task", "state", "oracle", "nop", "problem"], rows)
        for found in broken:
            if found.artifacts:
                note(f"The output of {found.name} is in {found.artifacts}")
    if broken:
        raise Exit(1)
