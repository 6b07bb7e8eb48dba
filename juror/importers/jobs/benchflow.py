"""A rollout's folder in a BenchFlow job."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePosixPath

from juror.files import read_text
from juror.importers.faults import apply_final_error
from juror.importers.model import FoundTrial, ImportedResult, fingerprint, name_of
from juror.importers.rewards import read_reward
from juror.importers.staging import Intake
from juror.outcomes import ErrorKind, Flag
from juror.trajectories.atif import AgentInfo
from juror.trajectories.logs.acp import read_acp
from juror.trajectories.logs.atif import read_json
from juror.trajectories.logs.events import (
    LOG_LIMIT,
    Event,
    as_amount,
    as_count,
    as_object,
    as_text,
    as_time,
    flatten,
)

EVENTS = "trajectory/acp_trajectory.jsonl"
#: As Python's ``mkdtemp`` and the shell's ``mktemp`` name a folder.
_TEMPORARY = re.compile(r"(?P<prefix>tmp|.*[_.-])(?:[a-z0-9_]{8}|(?<=\.)[A-Za-z0-9]{6,10})")
_RANDOM = re.compile(r"\d[A-Za-z_]")
_TIME_OR_REPEAT = re.compile(r"\d[\dT_:.-]*|(?:seed|run|trial|rep|repeat)[-_]?\d+", re.IGNORECASE)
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


def read_benchflow(folder: Path, record: Event, intake: Intake) -> FoundTrial:
    job = folder.resolve().parent
    task = as_text(record.get("task_name")) or name_of(folder).rsplit("__", 1)[0]
    name = as_text(record.get("rollout_name")) or name_of(folder)
    condition = _condition(record, task)
    identity = record.get("started_at") or [record, intake.options.condition]
    found = FoundTrial(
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
            _read_trajectory(found, intake)
    if record.get("error_category") == "acp_error" and (error := as_text(record.get("error"))):
        apply_final_error(found.result, error, had_acted=bool(record.get("n_tool_calls")))
    return found


def _read_trajectory(found: FoundTrial, intake: Intake) -> None:
    folder = found.path
    agent = AgentInfo(name=found.agent or "unknown", version="unknown", model_name=found.model)
    trajectory = read_acp(read_text(folder / EVENTS, LOG_LIMIT), agent, _model_log(folder))
    if trajectory.steps or trajectory.extra:
        intake.attach(found, intake.check(folder / EVENTS, trajectory))
    if found.lacks_instruction and (folder / "prompts.json").is_file():
        intake.add_instruction(found, flatten(read_json(folder / "prompts.json")))
    if as_object(trajectory.extra).get("titles_only"):
        reads = (
            "" if intake.options.skills else " Pass --skills, and reads are found by their text."
        )
        intake.summary.warn(
            "BenchFlow kept no commands or paths of some rollouts' tool calls, so accesses are "
            f"undercounted: a script that ran without error leaves no trace.{reads}"
        )


def _model_log(folder: Path) -> Iterator[str]:
    """Read line by line: each request repeats the conversation, so the file can be very large."""
    if (path := folder / "trajectory/llm_trajectory.jsonl").is_file():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            yield from file


def name_temporary_conditions(trials: Sequence[FoundTrial]) -> None:
    """A harness may copy the skills to a new temporary folder for each rollout.

    Such folders name no condition, so the folders that the job lies in name it instead.
    """
    by_prefix: dict[str, list[FoundTrial]] = {}
    for trial in trials:
        if trial.stated and (name := _TEMPORARY.fullmatch(trial.condition)):
            by_prefix.setdefault(name["prefix"], []).append(trial)
    for prefix, alike in by_prefix.items():
        names, tasks = {t.condition for t in alike}, {t.task for t in alike}
        # Conditions are shared between tasks, and their names are words.
        unshared = len({(t.condition, t.task) for t in alike}) == len(names) and len(tasks) > 1
        random = any(_RANDOM.search(name.removeprefix(prefix)) for name in names)
        if prefix in ("tmp", "tmp.") or (unshared and random):
            for trial in alike:
                trial.condition = _job_condition(trial.path.resolve().parent)


def _job_condition(job: Path) -> str:
    """The nearest folder that is neither a time stamp nor a numbered repeat."""
    folder = next(f for f in (job, *job.parents) if not _TIME_OR_REPEAT.fullmatch(f.name))
    return name_of(job if folder.name in ("", "jobs") else folder)


def link_retries(trials: Iterable[FoundTrial]) -> None:
    """BenchFlow leaves a failed try beside its retry, and only their order tells them apart.

    A rollout is a retry if it began after one of the same job and task had ended in a fault.
    """
    faulty: dict[tuple[Path, str, str, str | None], list[FoundTrial]] = {}
    for trial in sorted(trials, key=lambda t: (t.result.started_at or "", t.key)):
        cell = (trial.path.resolve().parent, trial.task, trial.condition, trial.model)
        waiting = faulty.setdefault(cell, [])
        if earlier := next((fault for fault in waiting if _follows(trial, fault)), None):
            trial.retry_of = earlier.key
            waiting.remove(earlier)
        if trial.result.reward is None or trial.result.error:
            waiting.append(trial)


def _follows(trial: FoundTrial, fault: FoundTrial) -> bool:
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


def _result(folder: Path, record: Event, wanted: str | None) -> ImportedResult:
    result = read_reward(folder / "result.json", as_object(record, "rewards"), wanted)
    error, verifier_error = as_text(record.get("error")), as_text(record.get("verifier_error"))
    category = as_text(record.get("error_category"))
    out_of_time = category == "timeout" or (not category and "timed out" in (error or "").lower())
    timed_out = out_of_time or category == "idle_timeout"
    kind = _KINDS.get(category or "") or _KINDS.get(str(record.get("verifier_error_category")))
    unscored = as_object(record, "scoring").get("status", "complete") != "complete"
    if unscored or kind in (ErrorKind.PROVIDER, ErrorKind.CREDENTIALS):
        result.void(ErrorKind.GRADER, result.error)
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
        tokens_in=_tokens_in(usage),
        tokens_out=as_count(usage.get("n_output_tokens")),
        tokens_cached=as_count(usage.get("n_cache_read_tokens")),
        cost_usd=as_amount(usage.get("cost_usd")),
        seconds=as_amount(timing.get("agent_execution")),
        total_seconds=as_amount(timing.get("total")),
    )


def _tokens_in(usage: Event) -> int | None:
    """With the cached ones, which BenchFlow counts apart or not, as its source of usage does."""
    given, output, read, written, in_all = (
        as_count(usage.get(name))
        for name in (
            *("n_input_tokens", "n_output_tokens"),
            *("n_cache_read_tokens", "n_cache_creation_tokens", "total_tokens"),
        )
    )
    if given is None:
        return None
    cached = (read or 0) + (written or 0)
    counted_apart = cached > given or in_all == given + (output or 0) + cached
    return given + cached if counted_apart else given
