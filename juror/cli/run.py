"""``juror run``."""

from typing import Annotated

from typer import Option, Typer

from juror.cli import options


def register(app: Typer) -> None:
    app.command()(run)


def run(
    tasks: options.Suite = None,
    task: options.TaskGlobs = None,
    trials: options.Trials = None,
    conditions: Annotated[
        list[str] | None,
        Option(
            metavar="LIST",
            help="Of none, source, flat, pd, placebo, NAME=PATH[@REVISION] and "
            "NAME=file.py:PARADIGM. [default: none,flat,pd]",
        ),
    ] = None,
    changed: Annotated[
        str | None,
        Option(metavar="REVISION", help="Test the skills that differ from this git revision."),
    ] = None,
    reuse: options.Reuse = None,
    reward: options.Reward = None,
    pass_mark: options.PassMark = None,
    agent: options.Agents = None,
    model: options.AgentModels = None,
    api_base: options.ApiBase = None,
    reasoning_effort: options.ReasoningEffort = None,
    max_steps: options.MaxSteps = None,
    agent_path: options.AgentPath = None,
    agent_version: options.AgentVersion = None,
    judge: options.Judges = None,
    rewriter: options.Rewriter = None,
    preset: options.Preset = None,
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
    seed: options.Seed = None,
    retries: options.Retries = None,
    budget: options.Budget = None,
    subscription: options.Subscription = None,
    token_limit: options.TokenLimit = None,
    until_decided: Annotated[
        bool | None,
        Option("--until-decided", help="Stop before --trials once the answer is clear."),
    ] = None,
    baseline: options.Baseline = None,
    metric: options.Metric = None,
    margin: options.Margin = None,
    these_tasks: options.TheseTasks = None,
    db: options.Db = None,
    dry_run: options.DryRun = False,
    like: Annotated[
        str | None, Option(metavar="RUN", help="Repeat a stored study; other flags change it.")
    ] = None,
    resume: options.Resume = False,
    run_id: options.RunId = None,
    retry_errors: options.RetryErrors = False,
    full: Annotated[bool, Option("--full", help="Print the whole report.")] = False,
    as_json: options.Json = False,
) -> None:
    """Run matched trials, analyse them and print the deltas."""
    options_given = dict(locals())

    from juror.cli.output import note, print_json
    from juror.cli.study import run_and_report, show_preview
    from juror.settings import settings_among
    from juror.study.changed import NothingChanged
    from juror.study.design import new_study, repeated_study, resumed_study

    flags = settings_among(options_given)
    options.check_resume(resume=resume, run_id=run_id, retry_errors=retry_errors)
    try:
        if resume:
            study = resumed_study(flags | {"like": like}, run_id)
        else:
            study = repeated_study(flags, like) if like else new_study(flags)
    except NothingChanged as nothing:
        note(str(nothing))
        if as_json:
            print_json(None)
        return
    if dry_run:
        show_preview(study, as_json=as_json)
    else:
        run_and_report(study, as_json=as_json, retry_errors=retry_errors, full=full)
