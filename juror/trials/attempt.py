"""One attempt at a trial: a fresh sandbox, the agent's work, and a reward or a fault."""

import errno
import math
import posixpath
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from juror.agents.base import Agent, Assignment, Offer, OfferedSkill, Work
from juror.agents.oracle import Oracle
from juror.errors import JurorError
from juror.files import write_atomically
from juror.outcomes import ErrorKind, Fault, Flag, Remedy
from juror.sandboxes.base import Backend, OutOfMemory
from juror.sandboxes.shell import Shell
from juror.trajectories.artifacts import TrialPaths
from juror.trajectories.atif import AgentInfo, FinalMetrics, Step, Trajectory
from juror.trials.bundle import Bundle
from juror.trials.ready_task import ReadyTask
from juror.trials.rewards import Scoring
from juror.trials.sandbox import TrialSandbox
from juror.trials.sandbox_setup import entrypoint_hands_over, make_ready
from juror.trials.verification import Verification
from juror.trials.verifier_result import VerifierResult
from juror.trials.workspace import EvalWork, Files, Grader, fetch_files


@dataclass(frozen=True)
class RunContext:
    """What all attempts of a run have in common."""

    backend: Backend
    agent: Agent
    #: It labels the run's containers, so that leftovers can be found.
    run_id: str
    #: How often a faulty trial or verifier is run again.
    retries: int
    grader: Grader | None = None
    scoring: Scoring = field(default_factory=Scoring)
    cancelled: threading.Event = field(default_factory=threading.Event)

    def tries_again(self, record: "AttemptResult", earlier_faults: int) -> bool:
        retryable = record.fault is not None and record.fault.remedy is Remedy.RETRY_TRIAL
        return retryable and earlier_faults < self.retries


@dataclass
class AttemptResult:
    """How an attempt went. It ends with either a reward or a fault."""

    started_at: str
    #: What the verifier said, even if that could not be scored.
    verifier_result: VerifierResult | None = None
    reward: float | None = None
    fault: Fault | None = None
    flags: set[Flag] = field(default_factory=set)
    metrics: FinalMetrics = field(default_factory=FinalMetrics)
    seconds: float | None = None
    total_seconds: float = 0
    verifier_runs: int = 0
    offer: Offer | None = None


def run_attempt(
    context: RunContext, ready: ReadyTask, bundle: Bundle, seed: int, paths: TrialPaths
) -> AttemptResult:
    """Run one attempt. Whatever goes wrong becomes the record's fault."""
    record, start = AttemptResult(datetime.now(UTC).isoformat()), time.monotonic()
    try:
        ready.check_unchanged()
        try:
            _Attempt(context, ready, paths, record).run(bundle, seed)
        finally:
            ready.check_unchanged()
        if record.verifier_result:
            record.reward = context.scoring.reward(record.verifier_result.rewards)
    except (Exception, SystemExit) as error:
        record.fault = _as_fault(error, began=record.seconds is not None)
        if record.fault.kind is not ErrorKind.REWARD_UNCLEAR:
            record.verifier_result = None
        if record.fault.kind is ErrorKind.INTERNAL:
            with suppress(OSError):
                write_atomically(paths.folder / "traceback.txt", traceback.format_exc())
    if Flag.FILLED_DISK in record.flags:
        record.verifier_result, record.reward, record.fault = None, 0, None
    if record.fault and not record.verifier_result and context.cancelled.is_set():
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


def _has_credit(scoring: Scoring, verified: VerifierResult) -> bool:
    try:
        return scoring.reward(verified.rewards) > 0
    except Fault:
        return True


class _Attempt:
    def __init__(
        self, context: RunContext, ready: ReadyTask, paths: TrialPaths, record: AttemptResult
    ) -> None:
        self._context = context
        self._ready = ready
        self._task = ready.environment.task
        self._paths = paths
        self._record = record

    def run(self, bundle: Bundle, seed: int) -> None:
        """Start a sandbox, install the skills, run the agent, and verify its work."""
        context, flags = self._context, self._record.flags
        with (
            self._start_sandbox() as shell,
            TrialSandbox(
                shell, self._ready, self._paths, flags, isolated=context.backend.isolated
            ) as sandbox,
        ):
            agents_shell = sandbox.install(bundle, for_solution=isinstance(context.agent, Oracle))
            inputs = self._eval_files(shell)
            deadline = time.monotonic() + self._task.agent.timeout_sec
            work = self._run_agent(replace(agents_shell, deadline=deadline), bundle, seed)
            deadline += work.waited
            if Flag.TIMED_OUT in flags:
                deadline = min(deadline, time.monotonic())
            verified = self._run_verifier(sandbox, shell, work, deadline, inputs, bundle)
            # If the agent was stopped late, extra time may have earned its reward. A zero stands.
            if _has_credit(context.scoring, verified) and not self._task.query:
                sandbox.deadline.require_on_time()
            self._record.verifier_result = verified

    @contextmanager
    def _start_sandbox(self) -> Iterator[Shell]:
        context, ready, task = self._context, self._ready, self._task
        with context.backend.start(
            ready.environment,
            owner=context.run_id,
            toolkits=context.agent.toolkits(ready.environment.architecture),
            blank_folders=[location.path for location in ready.scan.locations if location.blank],
        ) as sandbox:
            shell = Shell(
                sandbox,
                task.agent.user,
                task.agent.env,
                cancelled=context.cancelled,
                secrets=getattr(context.agent, "secrets", ()),
            )
            if ready.scan.await_entrypoint and not entrypoint_hands_over(shell, seconds=120):
                raise Fault(ErrorKind.SETUP, "the image's ENTRYPOINT did not finish starting")
            make_ready(shell, task)
            yield shell

    def _run_agent(self, shell: Shell, bundle: Bundle, seed: int) -> Work:
        scan, root, record = self._ready.scan, shell.sandbox.root, self._record
        folder = root + scan.skills_folder
        skills = tuple(
            OfferedSkill(card.name, card.description, posixpath.join(folder, card.entry))
            for card in bundle.skills
        )
        home = root + scan.home
        locations = {root + location.path: location.source for location in scan.locations}
        places = {
            "workdir": shell.sandbox.workdir,
            "home": home,
            "env": {"PYTHONPATH": scan.pythonpath} if scan.pythonpath else {},
            "skill_places": {folder: ""} | locations | scan.copies,
        }
        is_settled = partial(self._has_triggered, bundle, places)
        start, record.seconds = time.monotonic(), 0
        work = self._context.agent.run(
            Assignment(self._task, shell, home, skills, seed, self._paths.agent_logs, is_settled)
        )
        record.seconds = time.monotonic() - start - work.waited
        record.flags |= work.flags
        record.metrics, record.offer = work.trajectory.final_metrics or FinalMetrics(), work.offer
        work.trajectory.extra = (work.trajectory.extra or {}) | places
        work.trajectory.write(self._paths.trajectory)
        if work.fault and work.fault.kind is not ErrorKind.SANDBOX_BROKEN:
            raise work.fault
        return work

    def _has_triggered(self, bundle: Bundle, places: dict[str, Any], steps: Sequence[Step]) -> bool:
        query, grader, agent = self._task.query, self._context.grader, self._context.agent
        if not (query and grader and bundle.files):
            return False
        info = AgentInfo(name=agent.name, version=agent.version)
        so_far = Trajectory(agent=info, steps=list(steps), extra=places)
        return query.is_triggered_by(grader.skills_loaded(so_far, bundle.folder))

    def _run_verifier(
        self,
        sandbox: TrialSandbox,
        shell: Shell,
        work: Work,
        deadline: float,
        inputs: Files,
        bundle: Bundle,
    ) -> VerifierResult:
        context, task, record = self._context, self._task, self._record
        verification = Verification(
            task, context.scoring, self._paths, record.flags, context.retries, context.cancelled
        )
        try:
            if not task.query:  # A trigger query is graded on the trajectory alone.
                self._prepare_verifier(sandbox, deadline, broke_sandbox=work.fault is not None)
            if task.expectations and context.grader:
                skills, files = bundle.folder if bundle.files else None, self._eval_files(shell)
                done = EvalWork(task, inputs, files, work.trajectory, skills, context.cancelled)
                return verification.by_grader(context.grader, done)
            return verification.by_script(sandbox)
        except Fault as fault:
            if fault.kind is ErrorKind.SANDBOX_BROKEN:
                fault.reward_if_sound = 0
            raise
        finally:
            record.verifier_runs = verification.runs

    def _eval_files(self, shell: Shell) -> Files:
        """The working directory of an eval, without any skills that lie in it."""
        if self._task.query or not self._task.expectations:
            return {}
        scan = self._ready.scan
        skills = [scan.skills_folder, *(location.path for location in scan.locations)]
        return fetch_files(shell, [shell.sandbox.root + path for path in skills])

    def _prepare_verifier(
        self, sandbox: TrialSandbox, deadline: float, *, broke_sandbox: bool
    ) -> None:
        """An agent that broke its sandbox still has its files verified."""
        if not broke_sandbox:
            try:
                if witness := sandbox.prepare_verifier(deadline):
                    write_atomically(self._paths.witness, witness.model_dump_json(indent=1))
                return
            except Fault as fault:
                if fault.kind is not ErrorKind.SANDBOX_BROKEN:
                    raise
        try:
            sandbox.restart()
        except OutOfMemory:
            self._record.flags.add(Flag.OUT_OF_MEMORY)
            raise
        sandbox.prepare_verifier(math.inf)
