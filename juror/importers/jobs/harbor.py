"""A trial's folder in a Harbor job."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from juror.errors import JurorError
from juror.files import folder_digest, list_files, read_text
from juror.importers.faults import apply_final_error
from juror.importers.model import FoundTrial, ImportedResult, fingerprint, name_of
from juror.importers.rewards import read_reward
from juror.importers.staging import LOG_SUFFIXES, Intake, instruction_of
from juror.outcomes import ErrorKind, Flag
from juror.trajectories.atif import Trajectory, total
from juror.trajectories.logs.atif import AtifReader
from juror.trajectories.logs.endings import final_error
from juror.trajectories.logs.events import (
    LOG_LIMIT,
    Event,
    as_amount,
    as_count,
    as_object,
    as_objects,
    as_text,
    as_time,
    parse_lines,
)
from juror.trajectories.logs.sessions import LogRole

#: What the agent brought on itself. Harbor still verifies its work.
_FLAGS = {
    "AgentTimeoutError": Flag.TIMED_OUT,
    "NonZeroAgentExitCodeError": Flag.AGENT_CRASHED,
    "ContextWindowExceededError": Flag.CONTEXT_FULL,
    "ContextLengthExceededError": Flag.CONTEXT_FULL,
    "OutputTokenExceededError": Flag.CONTEXT_FULL,
    "OutputLengthExceededError": Flag.CONTEXT_FULL,
    "AgentSafetyRefusalError": Flag.REFUSED,
    "ContentPolicyViolationError": Flag.REFUSED,
}
#: Parts of exception names; the first that matches decides.
_KINDS = {
    ErrorKind.VERIFIER_TIMEOUT: ("VerifierTimeout",),
    ErrorKind.NO_REWARD: ("RewardFile",),
    ErrorKind.BAD_REWARD: ("VerifierOutputParse",),
    ErrorKind.INTERRUPTED: ("Cancelled",),
    ErrorKind.CREDENTIALS: ("Authentication", "PermissionDenied"),
    ErrorKind.BUDGET: ("Budget",),
    ErrorKind.SANDBOX_BROKEN: ("Memory", "AddTestsDir", "DownloadVerifierDir"),
    ErrorKind.SETUP: ("EnvironmentStart", "SandboxBuild", "AgentSetup", "Healthcheck"),
    ErrorKind.PROVIDER: ("Api", "API", "RateLimit", "Server", "Unavailable", "Model", "Network"),
}


def is_harbor(record: Event, config: Event) -> bool:
    has_result = "task_name" in record and bool({"agent_info", "verifier_result"} & record.keys())
    return has_result or ("trial_name" in config and bool(as_object(config, "task")))


def read_harbor(folder: Path, record: Event, config: Event, intake: Intake) -> FoundTrial:
    """``record`` is the trial's ``result.json``; it is empty if the trial never ended."""
    config = as_object(record, "config") or config
    job, task, agent = folder.resolve().parent, as_object(config, "task"), _agent(record, config)
    name = as_text(record.get("trial_name")) or as_text(config.get("trial_name")) or name_of(folder)
    job_id = as_text(config.get("job_id")) or as_text(record.get("id"))
    found = FoundTrial(
        origin="harbor",
        path=folder,
        key=f"{fingerprint(job_id or [record, intake.options.condition])}/{name}",
        suite=as_text(record.get("source")) or as_text(task.get("source")) or name_of(job),
        task=as_text(record.get("task_name")) or _task_name(task) or name.rsplit("__", 1)[0],
        condition=name_of(job),
        result=_result(folder, record, intake.options.reward),
        agent=as_text(agent.get("name")),
        agent_version=as_text(agent.get("version")),
        model=as_text(agent.get("model_name")),
        task_digest=as_text(record.get("task_checksum")),
        skills=_installed_skills(folder, intake),
        task_path=Path(path) if (path := as_text(task.get("path"))) else None,
    )
    steps = [as_text(step.get("step_name")) for step in as_objects(record.get("step_results"))]
    folders = [folder / "steps" / step / "agent" for step in steps if step and "\0" not in step]
    parts: list[Trajectory] = []
    for logs in (folder / "agent", *folders):
        with intake.tolerating():
            if logs.is_dir() and logs.resolve().is_relative_to(folder.resolve()):
                parts += _trajectories(logs, intake)
                _check_other_agents_output(logs / f"{found.agent}.txt", found.result)
    if parts:
        intake.attach(found, _joined(parts))
    return found


def _installed_skills(folder: Path, intake: Intake) -> Path | None:
    """Harbor gives Claude Code its skills in a folder that stays with the trial's logs."""
    skills = folder / "agent/sessions/skills"
    with intake.tolerating():
        if skills.is_dir() and skills.resolve().is_relative_to(folder.resolve()):
            folder_digest(skills)  # A container may have left files that only root can read.
            return skills
    return None


def _task_name(task: Event) -> str | None:
    return as_text(task.get("name")) or PurePosixPath(as_text(task.get("path")) or "").name


def _agent(record: Event, config: Event) -> Event:
    info, model = as_object(record, "agent_info"), as_object(record, "agent_info", "model_info")
    name = "/".join(filter(None, [as_text(model.get("provider")), as_text(model.get("name"))]))
    return as_object(config, "agent") | info | ({"model_name": name} if name else {})


def _result(folder: Path, record: Event, wanted: str | None) -> ImportedResult:
    if not record:
        return ImportedResult(
            error_kind=ErrorKind.INTERRUPTED, error="the trial has no readable result"
        )
    parts = [record, *as_objects(record.get("step_results"))]
    errors = [error for part in parts if (error := as_object(part, "exception_info"))]
    names = [as_text(error.get("exception_type")) or "" for error in errors]
    flags = list(dict.fromkeys(_FLAGS[name].value for name in names if name in _FLAGS))
    faults = [name for name in names if name not in _FLAGS]
    kinds = [k for name in faults for k, words in _KINDS.items() if any(w in name for w in words)]
    rewards = as_object(record, "verifier_result", "rewards")
    result = read_reward(folder / "result.json", rewards, wanted)
    # Harbor verifies even after a provider's outage, and marks that reward as invalid.
    valid = record.get("reward_valid")
    if valid is False or (valid is None and kinds):
        result.reward = result.rewards = None
    if result.reward is None:
        unknown = ErrorKind.INTERNAL if faults else result.error_kind or ErrorKind.INTERNAL
        result.error_kind = kinds[0] if kinds else unknown
        if errors:
            result.error = f"{names[-1]}: {errors[-1].get('exception_message') or ''}"[:2000]
    worked = [part for part in parts if part.get("agent_result") or part.get("agent_execution")]
    usage = [as_object(part, "agent_result") for part in worked]
    usage = usage[:1] if record.get("agent_result") else usage
    started = as_time(record.get("started_at"))
    return replace(
        result,
        flags=flags,
        timed_out=Flag.TIMED_OUT in flags,
        started_at=started.isoformat() if started else None,
        tokens_in=total(as_count(item.get("n_input_tokens")) for item in usage),
        tokens_out=total(as_count(item.get("n_output_tokens")) for item in usage),
        tokens_cached=total(as_count(item.get("n_cache_tokens")) for item in usage),
        cost_usd=total(as_amount(item.get("cost_usd")) for item in usage),
        seconds=total(
            _span(part["agent_execution"]) for part in parts if part.get("agent_execution")
        ),
        total_seconds=_span(record),
    )


def _span(timing: object) -> float | None:
    start, end = (as_time(as_object(timing).get(key)) for key in ("started_at", "finished_at"))
    return as_amount((end - start).total_seconds()) if start and end else None


def _trajectories(logs: Path, intake: Intake) -> list[Trajectory]:
    """The CLI's own logs say more than Harbor's conversion of them, which is the fallback."""
    names = list_files(logs, skip={"skills", "plugins", ".tmp"})
    sessions = intake.sessions(logs / n for n in names if Path(n).suffix in LOG_SUFFIXES)
    sessions.sort(key=lambda s: (s.main.role, s.main.path.name != "trajectory.json"))
    for session in sessions:
        with intake.tolerating():
            trajectory = intake.check(session.main.path, session.read()[0])
            break
    else:
        return []
    if session.main.role is not LogRole.ATIF and not instruction_of(trajectory):
        # A CLI's stdout omits the prompt, which Harbor's conversion has.
        with suppress(JurorError):
            converted = AtifReader(logs).read(logs / "trajectory.json")
            if instruction := instruction_of(converted):
                trajectory.extra = (trajectory.extra or {}) | {"instruction": instruction}
    return [trajectory]


def _check_other_agents_output(stdout: Path, result: ImportedResult) -> None:
    """Of an agent whose log juror does not read, Harbor's conversion omits the final error."""
    if stdout.stem in ("claude-code", "codex") or not os.path.isfile(stdout):  # noqa: PTH113
        return
    events = parse_lines(read_text(stdout, LOG_LIMIT)).events
    if error := final_error(events):
        had_acted = any(event.get("type") == "tool_use" for event in events)
        apply_final_error(result, error, had_acted=had_acted)


def _joined(parts: list[Trajectory]) -> Trajectory:
    """The steps of a task as one trajectory. A resumed session repeats its earlier steps."""
    if len(parts) == 1:
        return parts[0]
    steps, seen = [], set[str]()
    for part in parts:
        own = [(step.model_dump_json(exclude={"step_id"}), step) for step in part.steps]
        steps += [step for text, step in own if not (step.timestamp and text in seen)]
        seen |= {text for text, _ in own}
    for number, step in enumerate(steps, start=1):
        step.step_id = number
    subagents = {s.trajectory_id: s for part in parts for s in part.subagent_trajectories or []}
    update = {"steps": steps, "subagent_trajectories": [*subagents.values()] or None}
    errors = ({"error": error} for part in parts if (error := as_object(part.extra).get("error")))
    extra = as_object(parts[0].extra) | next(errors, {})
    return parts[0].model_copy(update=update | {"final_metrics": None, "extra": extra or None})
