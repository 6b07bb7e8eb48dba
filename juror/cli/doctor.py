"""``juror doctor``."""

from typer import Exit, Typer

from juror.cli import options


def register(app: Typer) -> None:
    app.command()(doctor)


def doctor(
    agent: options.Agents = None,
    model: options.AgentModels = None,
    api_base: options.ApiBase = None,
    sandbox: options.Sandbox = None,
    registry: options.Registry = None,
    namespace: options.Namespace = None,
    kube_context: options.KubeContext = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Say what is missing: engine, images, keys, agents, extras; and what killed runs left.

    Exits with 1 if the engine or cluster, an image, a test build, git or the database is at fault.
    A missing model, key, price, login or extra is shown but not counted: the demo needs none.
    """
    from dataclasses import asdict

    from juror.cli.output import print_json, print_table
    from juror.preflight.doctor import examine
    from juror.settings import load_run_settings

    flags = {
        "agent": agent,
        "model": model,
        "api_base": api_base,
        "sandbox": sandbox,
        "registry": registry,
        "namespace": namespace,
        "kube_context": kube_context,
        "db": db,
    }
    runs = load_run_settings(flags)
    settings, findings = runs[0], examine(runs)
    if as_json:
        print_json([asdict(finding) for finding in findings])
    else:
        bad = {"leftovers": "found", "builds": "failing", "login": "failing"}
        rows = [(f.name, "ok" if f.ok else bad.get(f.name, "missing"), f.detail) for f in findings]
        print_table(["check", "state", "detail"], rows)
    needed = ["engine", "image", "cluster", "git", "database"]
    # A cluster's images may be built elsewhere.
    needed += [] if settings.sandbox == "kubernetes" else ["builds"]
    if any(not f.ok and f.name in needed for f in findings):
        raise Exit(1)
