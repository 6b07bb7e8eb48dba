"""A rollout's folder in a BenchFlow job."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePosixPath

from juror.files import read_text
from juror.outcomes import ErrorKind, Flag
from juror.study.imports.intake import Intake
from juror.study.imports.model import Found, Result, fingerprint, name_of
from juror.study.imports.rewards import read_reward
from juror.trajectories.atif import AgentInfo
from juror.trajectories.logs.acp import read_acp
from juror.trajectories.logs.events import (
    LOG_LIMIT,
    Event,
    as_amount,
    as_count,
    as_object,
    as_text,
    as_time,
)

EVENTS = "trajectory/acp_trajectory.jsonl"
_KINDS = {
    "install_failure": ErrorKind.SETUP,
    "sandbox_setup": ErrorKind.SETUP,
    "infra_failure": ErrorKind.ENGINE,
    "pipe_closed": ErrorKind.SANDBOX_BROKEN,
    "provider_auth": ErrorKind.CREDENTIALS,
    "provider_rate_limit": ErrorKind.PROVIDER,
    "provider_rejected": ErrorKind.PROVIDER,
    "api_error": ErrorKind.PROVIDER,
    "suspected_api_error": ErrorKind.PROVIDER,
    "verifier_timeout": ErrorKind.VERIFIER_TIMEOUT,
    "verifier_dep_install": ErrorKind.VERIFIER_INSTALL,
}


def is_benchflow(record: Event) -> bool:
    return "task_name" in record and "rewards" in record


def read_benchflow(folder: Path, record: Event, intake: Intake) -> Found:
    job = folder.resolve().parent
    task = as_text(record.get("task_name")) or name_of(folder).rsplit("__", 1)[0]
    name = as_text(record.get("rollout_name")) or name_of(folder)
    condition = _condition(record, task)
    identity = record.get("started_at") or [record, intake.options.condition]
    found = Found(
        origin="benchflow",
        path=folder,
        key=f"{fingerprint(identity, condition, record.get('model'))}/{name}",
        suite=as_text(record.get("dataset_name")) or name_of(job),
        task=task,
        condition=condition or name_of(job),
        stated=condition is not None,
        result=_result(folder, record, intake.options.reward),
        agent=as_text(record.get("agent")),
        model=as_text(record.get("model")),
        task_digest=as_text(record.get("task_digest")),
    )
    if (folder / EVENTS).is_file():
        with intake.tolerating():
            agent = AgentInfo(
                name=found.agent or "unknown", version="unknown", model_name=found.model
            )
            trajectory = read_acp(read_text(folder / EVENTS, LOG_LIMIT), agent)
            if trajectory.steps or trajectory.extra:
                intake.attach(found, intake.check(folder / EVENTS, trajectory))
            if as_object(trajectory.extra).get("titles_only"):
                intake.summary.warn(
                    f"{job}: BenchFlow kept only the titles of tool calls, so accesses may be "
                    "missed. Its later releases record the arguments."
                )
    return found


def link_retries(trials: Iterable[Found]) -> None:
    """BenchFlow leaves a failed try beside its retry, and only their order tells them apart.

    A rollout is a retry if it began after one of the same job and task had ended in a fault.
    """
    faulty: dict[tuple[Path, str, str, str | None], list[Found]] = {}
    for trial in sorted(trials, key=lambda t: (t.result.started_at or "", t.key)):
        cell = (trial.path.resolve().parent, trial.task, trial.condition, trial.model)
        waiting = faulty.setdefault(cell, [])
        if earlier := next((fault for fault in waiting if _follows(trial, fault)), None):
            trial.retry_of = earlier.key
            waiting.remove(earlier)
        if trial.result.reward is None or trial.result.error:
            waiting.append(trial)


def _follows(trial: Found, fault: Found) -> bool:
    if not trial.result.started_at or not fault.result.started_at:
        return False
    start, earlier = (datetime.fromisoformat(t.result.started_at or "") for t in (trial, fault))
    # Recorded durations are rounded to a tenth of a second.
    return (start - earlier).total_seconds() > max(0, (fault.result.total_seconds or 0) - 0.1)


def _condition(record: Event, task: str) -> str | None:
    mode = as_text(record.get("skill_mode"))
    if mode != "with-skill":
        return "none" if mode == "no-skill" else mode
    folders = PurePosixPath(as_text(record.get("requested_skills_dir")) or "").parts
    if folders[-2:] == ("environment", "skills"):
        return "source"
    names = [name for name in folders if name not in ("/", "..", "auto", "skills", task)]
    return names[-1] if names else "source"


def _result(folder: Path, record: Event, wanted: str | None) -> Result:
    result = read_reward(folder / "result.json", as_object(record, "rewards"), wanted)
    error, verifier_error = as_text(record.get("error")), as_text(record.get("verifier_error"))
    category = as_text(record.get("error_category"))
    out_of_time = category == "timeout" or (not category and "timed out" in (error or "").lower())
    timed_out = out_of_time or category == "idle_timeout"
    kind = _KINDS.get(category or "") or _KINDS.get(str(record.get("verifier_error_category")))
    unscored = as_object(record, "scoring").get("status", "complete") != "complete"
    if unscored or kind in (ErrorKind.PROVIDER, ErrorKind.CREDENTIALS):
        result.reward, result.error_kind = None, ErrorKind.GRADER
    if result.reward is None:
        unknown = ErrorKind.INTERNAL if error and not timed_out else result.error_kind
        result.error_kind = kind or unknown
        result.error = error or verifier_error or result.error
    elif not out_of_time:
        result.error = error
    crashed = error and not timed_out and result.reward is not None
    usage, timing = as_object(record, "agent_result"), as_object(record, "timing")
    if usage.get("usage_source") == "unavailable":
        usage = {}
    started = as_time(record.get("started_at"))
    return replace(
        result,
        timed_out=timed_out,
        flags=[Flag.TIMED_OUT] if timed_out else [Flag.AGENT_CRASHED] if crashed else [],
        started_at=started.isoformat() if started else None,
        tokens_in=as_count(usage.get("n_input_tokens")),
        tokens_out=as_count(usage.get("n_output_tokens")),
        tokens_cached=as_count(usage.get("n_cache_read_tokens")),
        cost_usd=as_amount(usage.get("cost_usd")),
        seconds=as_amount(timing.get("agent_execution")),
        total_seconds=as_amount(timing.get("total")),
    )
