"""Options that several commands share, so that they read and behave the same in each."""

from pathlib import Path
from typing import Annotated

from typer import Option

from juror.errors import JurorError

Db = Annotated[Path | None, Option("--db", help="The database. [default: runs/juror.db]")]
RunId = Annotated[str | None, Option("--run", metavar="ID", help="A run. [default: the latest]")]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
Suite = Annotated[
    str | None,
    Option(
        "--tasks",
        metavar="SUITE",
        help="examples, skillsbench[@VERSION], a git URL, a task, a skill with evals, or a folder "
        "of either.",
    ),
]
TaskGlobs = Annotated[
    list[str] | None, Option("--task", metavar="GLOB", help="Only these tasks; can be repeated.")
]
Agents = Annotated[
    list[str] | None,
    Option(
        "--agent",
        metavar="NAME",
        help="builtin (default), claude-code, codex, command, oracle, nop, reader, "
        "or module:Class; can be repeated.",
    ),
]
AgentModels = Annotated[
    list[str] | None,
    Option(
        "--model",
        metavar="MODEL",
        help="The agent's model, such as openai/gpt-5.5; can be repeated.",
    ),
]
ApiBase = Annotated[
    str | None, Option("--api-base", metavar="URL", help="The address of the model's API.")
]
Judges = Annotated[
    list[str] | None,
    Option("--judge", metavar="MODEL", help="The judge's model, or 'heuristic'; several vote."),
]
Rewriter = Annotated[
    str | None, Option("--rewriter", metavar="MODEL", help="Let a model write the variants.")
]
Preset = Annotated[
    str | None,
    Option("--preset", metavar="NAME", help="'paper' merges a task's skills and inlines helpers."),
]
Baseline = Annotated[
    str | None, Option("--baseline", metavar="CONDITION", help="The condition to compare with.")
]
Metric = Annotated[
    str | None,
    Option(
        "--metric",
        metavar="NAME",
        help="What verdicts rest on: pass_rate (default), mean_reward, cost or tokens.",
    ),
]
Margin = Annotated[
    float | None,
    Option("--margin", help="The smallest difference that matters, as a share. [default: 0.05]"),
]
Budget = Annotated[
    float | None, Option("--budget", metavar="USD", help="Stop when this much is spent.")
]
Concurrency = Annotated[
    int | None, Option("--concurrency", help="How many at a time. [default: what fits the host]")
]
TheseTasks = Annotated[
    bool | None,
    Option("--these-tasks", help="Conclude about these tasks alone, not about tasks like them."),
]
Sandbox = Annotated[
    str | None,
    Option("--sandbox", metavar="NAME", help="docker, kubernetes, or local (bundled tasks only)."),
]
Registry = Annotated[
    str | None,
    Option("--registry", metavar="HOST/PATH", help="Push images here, for a cluster to pull."),
]
Namespace = Annotated[
    str | None,
    Option("--namespace", metavar="NAME", help="Where pods run. [default: the context's]"),
]
KubeContext = Annotated[
    str | None,
    Option("--kube-context", metavar="NAME", help="The cluster. [default: the current context]"),
]
Network = Annotated[
    str | None,
    Option("--network", metavar="MODE", help="bridge (default), host (behind a proxy) or none."),
]
AllowEnv = Annotated[
    list[str] | None,
    Option("--allow-env", metavar="NAME", help="Give tasks this host variable if they ask."),
]
AllowMount = Annotated[
    list[str] | None,
    Option("--allow-mount", metavar="PATH", help="Let tasks mount this host folder if they ask."),
]
AllowPrivileged = Annotated[
    bool | None, Option("--allow-privileged", help="Give tasks the privileges that they ask for.")
]
Withhold = Annotated[
    bool | None,
    Option("--withhold", help="Run tasks without what was not allowed, instead of refusing them."),
]
Reward = Annotated[
    str | None,
    Option("--reward", metavar="NAME", help="Which of a verifier's named rewards counts."),
]
PassMark = Annotated[
    float | None,
    Option("--pass-mark", metavar="X", help="The least reward that passes. [default: 1]"),
]
Trials = Annotated[
    int | None, Option("--trials", help="Repeats of each task and condition. [default: 5]")
]
Calls = Annotated[
    int | None, Option("--concurrency", help="How many calls to a model at a time. [default: 4]")
]
Reuse = Annotated[
    bool | None, Option("--reuse", help="Take unchanged arms' trials from earlier runs.")
]
ReasoningEffort = Annotated[
    str | None, Option(metavar="LEVEL", help="Passed on to the agent's model.")
]
AgentPath = Annotated[Path | None, Option(help="Your own Linux build of the agent's CLI.")]
AgentVersion = Annotated[
    str | None, Option(metavar="VERSION", help="The version of the agent's package to fetch.")
]
Seed = Annotated[
    int | None, Option(help="Sets the order of trials and the model's seeds. [default: 0]")
]
Retries = Annotated[int | None, Option(help="How often a fault is retried. [default: 2]")]
Subscription = Annotated[
    bool | None,
    Option("--subscription", help="Run claude-code on your Claude plan, with no API key."),
]
TokenLimit = Annotated[
    int | None, Option(help="With --subscription: stop after so many. [default: 10000000]")
]
DryRun = Annotated[bool, Option("--dry-run", help="Show the plan; build, store and spend nothing.")]
Resume = Annotated[bool, Option("--resume", help="Finish a run that was stopped.")]
RetryErrors = Annotated[
    bool, Option("--retry-errors", help="With --resume: rerun trials lost to outside faults.")
]
MaxSteps = Annotated[int | None, Option(help="The builtin agent's step limit. [default: 100]")]


def check_resume(*, resume: bool, run_id: str | None, retry_errors: bool = False) -> None:
    if (run_id or retry_errors) and not resume:
        raise JurorError(f"{'--run' if run_id else '--retry-errors'} goes with --resume.")
