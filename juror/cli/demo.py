"""``juror demo``."""

from typing import Annotated

from typer import Option, Typer

from juror.cli import options

_ABLATION_TRIALS = 96
_MACHINE = {
    *("db", "cache_dir", "variants_dir", "sandbox", "network"),
    *("registry", "namespace", "kube_context", "node_wait", "pod"),
}


def register(app: Typer) -> None:
    app.command()(demo)


def demo(
    trials: Annotated[int, Option(help="Repeats of each task and condition.")] = 2,
    ablate: Annotated[
        bool, Option("--ablate", help="Find the parts of a skill that the agent needs, instead.")
    ] = False,
    sandbox: options.Sandbox = None,
    registry: options.Registry = None,
    namespace: options.Namespace = None,
    kube_context: options.KubeContext = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Run a whole study on the bundled suite, with no model and no key."""
    from juror.cli.ablate import DEFAULTS, run_ablation
    from juror.cli.output import note
    from juror.cli.study import run_and_report
    from juror.preflight.doctor import examine_docker
    from juror.settings import Settings, load_settings
    from juror.study.design import new_study

    # Only the machine's settings apply: a configured model or judge must not be paid for here.
    given = load_settings(
        sandbox=sandbox, registry=registry, namespace=namespace, kube_context=kube_context, db=db
    )
    machine = given.model_dump(include=_MACHINE)
    if "sandbox" not in given.model_fields_set:
        missing = [finding for finding in examine_docker(given) if not finding.ok]
        if missing:
            note(missing[0].detail)
            machine["sandbox"] = "local"
    if machine["sandbox"] == "local":
        note("Using the local sandbox: plain processes in scratch folders, with no isolation.")
    flags = {**machine, "agent": "reader", "judge": "heuristic", "trials": trials, "concurrency": 4}
    if ablate:
        flags |= {"task": "web-captions", "ablate": "captions", "max_trials": _ABLATION_TRIALS}
        study = new_study(flags | {"judge": ()}, Settings().model_dump() | DEFAULTS)
        run_ablation(study, None, 0, as_json=as_json)
    else:
        run_and_report(new_study(flags, Settings().model_dump()), as_json=as_json)
