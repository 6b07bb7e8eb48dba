"""``juror ablate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from juror.cli import options
from juror.errors import JurorError

if TYPE_CHECKING:
    from juror.study.design import Study

#: What differs from ``juror run``, unless a flag says otherwise.
DEFAULTS = {
    "conditions": "source",
    "margin": 0.15,
    "metric": "mean_reward",
    "baseline": None,
    "preset": "default",
    "rewriter": None,
    "until_decided": False,
    "reuse": False,
    "judge_uptake": False,
}
#: With ``--out``, one trial in so many is kept for the test of the lean skill.
_KEPT_TO_CONFIRM = 4


def register(app: Typer) -> None:
    app.command()(ablate)


def ablate(
    folder: Annotated[
        str | None, Argument(metavar="SKILL", help="A skill with evals; short for --tasks SKILL.")
    ] = None,
    tasks: options.Suite = None,
    task: options.TaskGlobs = None,
    skill: Annotated[
        str | None, Option(metavar="NAME", help="Test this skill's parts alone. [default: all]")
    ] = None,
    max_trials: Annotated[int | None, Option(min=1, help="Trials in all. [default: 200]")] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write the skill without what it does not need, and test that."),
    ] = None,
    margin: Annotated[
        float | None, Option(help="A part that adds less is dispensable. [default: 0.15]")
    ] = None,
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
    budget: options.Budget = None,
    subscription: options.Subscription = None,
    token_limit: options.TokenLimit = None,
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
    db: options.Db = None,
    dry_run: options.DryRun = False,
    resume: options.Resume = False,
    run_id: options.RunId = None,
    as_json: options.Json = False,
) -> None:
    """Find which sections, references and helpers of a skill earn their tokens."""
    options_given = dict(locals())

    from juror.optimize.output import require_new_folder
    from juror.settings import Settings, settings_among
    from juror.study.ablation import EVERY_SKILL
    from juror.study.design import new_study, resumed_study

    options.check_resume(resume=resume, run_id=run_id)
    if folder and tasks:
        raise JurorError("give SKILL or --tasks. To test one skill of a suite, use --skill NAME.")
    flags = settings_among(options_given | {"tasks": folder or tasks})
    if out and (max_trials or not resume):
        total = max_trials or Settings().max_trials
        flags["max_trials"] = total - total // _KEPT_TO_CONFIRM
    if resume:
        study = resumed_study(flags | {"ablate": skill}, run_id or _latest_ablation(db))
        if not study.settings.ablate:
            raise JurorError(f"run {run_id} is no ablation. Resume it with `juror run`.")
    else:
        if out:
            require_new_folder(out)
        study = new_study(flags | {"ablate": skill or EVERY_SKILL}, DEFAULTS)
    if len(study.runs) > 1:
        raise JurorError("an ablation takes one agent and one model.")
    to_confirm = study.settings.max_trials // (_KEPT_TO_CONFIRM - 1) if out else 0
    if dry_run:
        _show_plan(study, to_confirm, as_json=as_json)
    else:
        run_ablation(study, out, to_confirm, as_json=as_json)


def _latest_ablation(db: Path | None) -> str:
    from juror.settings import load_settings
    from juror.store.database import Store
    from juror.store.results import list_runs

    runs = [
        run.id for run in list_runs(Store(load_settings(db=db).db)) if run.settings.get("ablate")
    ]
    if not runs:
        raise JurorError("--resume: the database holds no ablation.")
    return runs[-1]


def run_ablation(study: "Study", out: Path | None, to_confirm: int, *, as_json: bool) -> None:
    from dataclasses import asdict

    from juror.cli.output import console, next_report, note, print_json
    from juror.cli.study import observed
    from juror.optimize.lean import write_and_confirm
    from juror.report.build import build_report
    from juror.report.terminal import print_report, say
    from juror.study.run import run_study

    lean = None
    with observed() as observer:
        store, (run_id,) = run_study(study, observer)
        report = build_report(store, run_id)
        if out and report.run.status == "complete":
            lean = write_and_confirm(study, report, out, to_confirm, observer)
    if as_json:
        whole = asdict(report)
        trials = sum(each.trials for each in report.conditions) + (lean.trials if lean else 0)
        facts = {"run_id": run_id, "status": report.run.status, "trials": trials}
        parts = [{key: it for key, it in part.items() if key != "text"} for part in whole["parts"]]
        print_json(facts | {"parts": parts, "lean": lean and asdict(lean), "notes": whole["notes"]})
        return
    print_report(report)
    if lean:
        say(
            console(),
            lean.sentence + (f" The lean skill is in {out}." if lean.run_id else ""),
            "bold",
        )
    elif out:
        note(f"Nothing is written to {out} until `juror ablate --resume --out` finishes the run.")
    note(next_report(run_id, study.settings.db, "--html", "report.html"))


def _show_plan(study: "Study", to_confirm: int, *, as_json: bool) -> None:
    from juror.cli.output import console, print_json, warn
    from juror.cli.study import describe_price
    from juror.report.numbers import counted, points
    from juror.stats.ablation import detectable_effect
    from juror.store.results import usual_cost
    from juror.study.ablation import all_parts, parts_by_task
    from juror.study.preview import preview

    settings, plan = study.settings, preview(study)
    folders = {
        t.name: t.skills for t in study.suite.tasks if t.skills and t.name not in plan.refused
    }
    by_task = parts_by_task(folders, settings.ablate or "")
    parts, trials = len(all_parts(by_task)), settings.max_trials + to_confirm
    share = sum(map(len, by_task.values())) / max(parts * len(by_task), 1)
    effect = detectable_effect(settings.max_trials * share, parts)
    each = usual_cost(settings, plan.agent, plan.model, plan.suite, list(by_task), judged=False)
    cost = None if each is None else each * trials
    for remark in (*plan.notes, *plan.refused.values(), *plan.problems):
        warn(remark)
    if as_json:
        print_json(
            {"parts": parts, "trials": trials, "detectable_effect": effect, "cost_usd": cost}
        )
        return
    price = describe_price(cost)
    console().print(
        f"{counted(trials, 'trial')} of {counted(len(by_task), 'task')}, for {parts} parts. "
        f"{price} If half of them pass, they find a part that adds about {points(effect)}.",
        soft_wrap=True,
    )
