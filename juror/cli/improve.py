"""``juror improve``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from juror.cli import options
from juror.errors import JurorError

if TYPE_CHECKING:
    from juror.optimize.improve import Plan

_KEYS = {"decision", "candidate", "delta", "ci_low", "ci_high", "trials", "held_out", "sentence"}


def register(app: Typer) -> None:
    app.command()(improve)


def improve(
    skill: Annotated[Path, Argument(help="The skill's folder. It is never changed.")],
    out: Annotated[
        Path, Option(metavar="DIR", help="A new folder for the better version, if one is found.")
    ],
    tasks: Annotated[
        str | None,
        Option(metavar="SUITE", help="The tasks, or the trigger queries. [default: its evals]"),
    ] = None,
    task: options.TaskGlobs = None,
    goal: Annotated[str, Option("--for", metavar="GOAL", help="outcome or triggers.")] = "outcome",
    library: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="For triggers: a folder of other skills to install."),
    ] = None,
    candidates: Annotated[
        Path | None, Option(help="A subfolder for each version to try, in place of a model's.")
    ] = None,
    proposer: Annotated[
        str | None,
        Option(metavar="MODEL", help="The model that proposes edits. [default: --model]"),
    ] = None,
    max_trials: Annotated[int, Option(min=1, help="Trials in all.")] = 200,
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
    resume: Annotated[
        bool, Option("--resume", help="Refuse to start anew. The same command always goes on.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Search for a better version of a skill, and confirm the gain on fresh trials."""
    options_given = dict(locals())

    from juror.cli.output import console, next_report, note, print_json, warn
    from juror.cli.study import observed
    from juror.optimize import improve as search
    from juror.report.terminal import say
    from juror.settings import load_run_settings, settings_among
    from juror.skills.find import folder_of

    skill, out = folder_of(skill).resolve(), out.resolve()
    flags = settings_among(options_given)
    del flags["max_trials"]
    settings, *others = load_run_settings(flags | _suite(goal, skill, tasks, library, max_steps))
    if others:
        raise JurorError("juror improve takes one agent and one model.")
    proposer = proposer or settings.model
    if not (candidates or proposer):
        raise JurorError("a model must propose the edits. Give --proposer, or --candidates.")
    plan = search.plan_improvement(skill, settings, candidates, max_trials)
    for remark in plan.notes:
        warn(remark)
    _check_output(plan, out, resume=resume)
    if dry_run:
        _show_plan(plan, max_trials, as_json=as_json)
        return
    with observed() as observer:
        found = search.improve(plan, proposer, out, observer)
    if found.decision is None:
        warn("the budget ran out. Give the same command with a larger --budget to go on.")
    if as_json:
        decided = {"decision": found.decision or "not_shown", "finished": bool(found.decision)}
        print_json(found.model_dump(include=_KEYS) | decided | {"run_id": found.confirmation_run})
    elif found.sentence:
        say(console(), found.sentence, "bold")
    if found.decision == "improved":
        note(f"Wrote {out} and {search.diff_path(out)}. Read the edit before you take it.")
    if found.confirmation_run:
        note(next_report(found.confirmation_run, settings.db, "--html", "report.html"))


def _suite(
    goal: str, skill: Path, tasks: str | None, library: list[Path] | None, max_steps: int | None
) -> dict[str, object]:
    if goal == "outcome" and not library:
        return {"tasks": tasks or str(skill)}
    if goal != "triggers":
        raise JurorError("--for: give outcome or triggers. --library goes with triggers.")
    queries = Path(tasks).resolve() if tasks else None
    return {
        "tasks": None,
        "trigger": skill,
        "queries": None if queries == skill else queries,
        "library": tuple(each.resolve() for each in library or ()),
        "max_steps": max_steps or 5,
    }


def _check_output(plan: "Plan", out: Path, *, resume: bool) -> None:
    from juror.optimize.improve import diff_path
    from juror.optimize.output import require_new_folder
    from juror.store.database import Store
    from juror.store.improvements import find_improvement

    db = plan.settings.db
    begun = find_improvement(Store(db), plan.identity) if db.exists() else None
    if resume and not begun:
        raise JurorError("--resume: no search was begun with this skill, tasks and settings.")
    if out.is_relative_to(plan.skill):
        raise JurorError(f"--out: {out} lies in the skill, which is never changed.")
    if not (begun and begun.decision):
        require_new_folder(out)
        require_new_folder(diff_path(out))


def _show_plan(plan: "Plan", trials: int, *, as_json: bool) -> None:
    from dataclasses import asdict

    from juror.cli.output import console, print_json
    from juror.cli.study import describe_price
    from juror.optimize.search import detectable_gain
    from juror.report.numbers import points
    from juror.store.results import usual_cost

    settings, shares = plan.settings, plan.shares
    each = usual_cost(
        settings, settings.agent, settings.model, plan.suite, list(plan.tasks), judged=False
    )
    cost, gain = None if each is None else each * trials, detectable_gain(shares.confirmation // 2)
    if as_json:
        facts = {"trials": trials, "held_out": plan.held_out, "detectable_effect": gain}
        print_json(facts | asdict(shares) | {"cost_usd": cost})
        return
    price = describe_price(cost)
    console().print(
        f"At most {trials} trials: {shares.diagnosis} to see what fails, {shares.search} to "
        f"choose and {shares.confirmation} to confirm; {len(plan.held_out)} tasks are held out. "
        f"{price} If half of them pass, they confirm a gain of about {points(gain)}.",
        soft_wrap=True,
    )
