"""One attempt at a trial: a fresh sandbox, the agent's work, and a verdict or a fault."""

import errno
import math
import posixpath
import threading
import time
import traceback
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from juror.agents.base import Agent, Assignment, OfferedSkill, Work
from juror.agents.oracle import Oracle
from juror.errors import JurorError
from juror.files import write_atomically
from juror.models.base import ModelClient
from juror.outcomes import ErrorKind, Fault, Flag, Remedy
from juror.sandboxes.base import Backend, OutOfMemory
from juror.sandboxes.shell import Shell
from juror.trajectories.artifacts import TrialPaths
from juror.trajectories.atif import FinalMetrics
from juror.trials.arena import Arena
from juror.trials.bundle import Bundle
from juror.trials.readiness import entrypoint_hands_over, make_ready
from juror.trials.ready import ReadyTask
from juror.trials.rewards import Scoring
from juror.trials.verdict import Verdict
from juror.trials.verification import Verification


@dataclass(frozen=True)
class RunContext:
    """What all attempts of a run have in common."""

    backend: Backend
    agent: Agent
    #: It labels the run's containers, so that leftovers can be found.
    run_id: str
    #: How often a faulty trial or verifier is run again.
    retries: int
    grader: ModelClient | None = None
    scoring: Scoring = field(default_factory=Scoring)
    cancelled: threading.Event = field(default_factory=threading.Event)

    def tries_again(self, record: "Record", earlier_faults: int) -> bool:
        retryable = record.fault is not None and record.fault.remedy is Remedy.RETRY_TRIAL
        return retryable and earlier_faults < self.retries


@dataclass
class Record:
    """How an attempt went. It ends with either a reward or a fault."""

    started_at: str
    #: What the verifier said, even if that could not be scored.
    verdict: Verdict | None = None
    reward: float | None = None
    fault: Fault | None = None
    flags: set[Flag] = field(default_factory=set)
    metrics: FinalMetrics = field(default_factory=FinalMetrics)
    seconds: float | None = None
    total_seconds: float = 0
    verifier_runs: int = 0


def run_attempt(
    context: RunContext, ready: ReadyTask, bundle: Bundle, seed: int, paths: TrialPaths
) -> Record:
    """Run one attempt. Whatever goes wrong becomes the record's fault."""
    record, start = Record(datetime.now(UTC).isoformat()), time.monotonic()
    try:
        ready.check_unchanged()
        try:
            _Attempt(context, ready, paths, record).run(bundle, seed)
        finally:
            ready.check_unchanged()
        if record.verdict:
            record.reward = context.scoring.reward(record.verdict.rewards)
    except (Exception, SystemExit) as error:
        record.fault = _as_fault(error, began=record.seconds is not None)
        if record.fault.kind is not ErrorKind.REWARD_UNCLEAR:
            record.verdict = None
        if record.fault.kind is ErrorKind.INTERNAL:
            with suppress(OSError):
                write_atomically(paths.folder / "traceback.txt", traceback.format_exc())
    if Flag.FILLED_DISK in record.flags:
        record.verdict, record.reward, record.fault = None, 0, None
    if record.fault and not record.verdict and context.cancelled.is_set():
        record.fault = Fault(ErrorKind.INTERRUPTED, "the run was stopped")
    record.total_seconds = time.monotonic() - start
    return record


def _as_fault(error: BaseException, *, began: bool) -> Fault:
    if isinstance(error, Fault):
        # Until the agent has begun, a broken sandbox cannot be its doing.
        innocent = error.kind is ErrorKind.SANDBOX_BROKEN and not began
        return Fault(ErrorKind.SETUP, str(error)) if innocent else error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Fault(ErrorKind.DISK_FULL, "the disk is full")
    detail = str(error) if isinstance(error, JurorError) else f"{type(error).__name__}: {error}"
    return Fault(ErrorKind.INTERNAL, detail)


def _has_credit(scoring: Scoring, verdict: Verdict) -> bool:
    try:
        return scoring.reward(verdict.rewards) > 0
    except Fault:
        return True


class _Attempt:
    def __init__(
        self, context: RunContext, ready: ReadyTask, paths: TrialPaths, record: Record
    ) -> None:
        self._context = context
        self._ready = ready
        self._task = ready.environment.task
        self._paths = paths
        self._record = record

    def run(self, bundle: Bundle, seed: int) -> None:
        context, ready, task = self._context, self._ready, self._task
        starting = context.backend.start(
            ready.environment,
            owner=context.run_id,
            toolkits=context.agent.toolkits(ready.environment.architecture),
            blank_folders=[place.path for place in ready.survey.places if place.blank],
        )
        with starting as sandbox, ExitStack() as stack:
            shell = Shell(sandbox, task.agent.user, task.agent.env, cancelled=context.cancelled)
            if ready.survey.await_entrypoint and not entrypoint_hands_over(shell, seconds=120):
                raise Fault(ErrorKind.SETUP, "the image's ENTRYPOINT did not finish starting")
            make_ready(shell, task)
            flags, isolated = self._record.flags, context.backend.isolated
            arena = stack.enter_context(Arena(shell, ready, self._paths, flags, isolated=isolated))
            agents_shell = arena.install(bundle, for_solution=isinstance(context.agent, Oracle))

            deadline = time.monotonic() + task.agent.timeout_sec
            work = self._work(replace(agents_shell, deadline=deadline), bundle, seed)
            trajectory, broke_sandbox = work.trajectory, work.fault is not None
            deadline += work.waited
            if Flag.TIMED_OUT in flags:
                deadline = min(deadline, time.monotonic())
            verification = Verification(
                task, context.scoring, self._paths, flags, context.retries, context.cancelled
            )
            try:
                self._hand_over(arena, deadline, broke_sandbox=broke_sandbox)
                if task.expectations and context.grader:
                    verdict = verification.by_model(shell, trajectory, context.grader)
                else:
                    verdict = verification.by_script(arena)
            except Fault as fault:
                if fault.kind is ErrorKind.SANDBOX_BROKEN:
                    fault.reward_if_sound = 0
                raise
            finally:
                self._record.verifier_runs = verification.runs
            # A late kill can only have helped the agent, so it voids a reward but not a zero.
            if _has_credit(context.scoring, verdict):
                arena.curfew.check_kept()
            self._record.verdict = verdict

    def _work(self, shell: Shell, bundle: Bundle, seed: int) -> Work:
        survey, root, record = self._ready.survey, shell.sandbox.root, self._record
        folder = root + survey.skills_folder
        skills = tuple(
            OfferedSkill(card.name, card.description, posixpath.join(folder, card.entry))
            for card in bundle.skills
        )
        home = root + survey.home
        start, record.seconds = time.monotonic(), 0
        work = self._context.agent.run(
            Assignment(self._task, shell, home, skills, seed, self._paths.agent_logs)
        )
        record.seconds = time.monotonic() - start - work.waited
        record.flags |= work.flags
        record.metrics = work.trajectory.final_metrics or FinalMetrics()
        places = {root + place.path: place.source for place in survey.places}
        work.trajectory.extra = (work.trajectory.extra or {}) | {
            "workdir": shell.sandbox.workdir,
            "home": home,
            "env": {"PYTHONPATH": survey.pythonpath} if survey.pythonpath else {},
            "skill_places": {folder: ""} | places | survey.copies,
        }
        work.trajectory.write(self._paths.trajectory)
        if work.fault and work.fault.kind is not ErrorKind.SANDBOX_BROKEN:
            raise work.fault
        return work

    def _hand_over(self, arena: Arena, deadline: float, *, broke_sandbox: bool) -> None:
        """An agent that broke its sandbox still has its files verified."""
        if not broke_sandbox:
            try:
                if witness := arena.hand_over(deadline):
                    write_atomically(self._paths.witness, witness.model_dump_json(indent=1))
                return
            except Fault as fault:
                if fault.kind is not ErrorKind.SANDBOX_BROKEN:
                    raise
        try:
            arena.restart()
        except OutOfMemory:
            self._record.flags.add(Flag.OUT_OF_MEMORY)
            raise
        arena.hand_over(math.inf)
