"""Get the reward for an agent's work. After a fault only this part runs again, never the agent."""

import errno
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from juror.files import write_atomically
from juror.outcomes import ErrorKind, Fault, Flag, Outcome, Remedy
from juror.tasks.model import Task
from juror.trajectories.artifacts import TrialPaths
from juror.trials.downloads import failed_download_of, sources_of
from juror.trials.installs import failed_install, lacks_installer
from juror.trials.rewards import Scoring
from juror.trials.sandbox import TrialSandbox, VerifierRun
from juror.trials.verifier_result import VerifierResult, read_result, read_tests
from juror.trials.workspace import EvalWork, Grader

_MOST_FILES = 200
#: A registry that failed gets this long to recover, and four times as long after each further run.
_FIRST_PAUSE_SEC = 4
_LONGEST_PAUSE_SEC = 120


@dataclass
class Verification:
    task: Task
    scoring: Scoring
    paths: TrialPaths
    flags: set[Flag]
    retries: int
    cancelled: threading.Event
    runs: int = 0

    def by_script(self, sandbox: TrialSandbox) -> VerifierResult:
        last: VerifierRun | None = None

        def run() -> VerifierResult:
            nonlocal last
            if last:
                sandbox.reset_verifier(last)
            last = sandbox.run_verifier()
            return self._read_result(last)

        return self._retrying(run)

    def by_grader(self, grader: Grader, work: EvalWork) -> VerifierResult:
        def run() -> VerifierResult:
            made = {name: data for name, data in work.made.items() if data is not None}
            self._save(made, "files")
            return grader.grade(work)

        return self._retrying(run)

    def _retrying(self, verify: Callable[[], VerifierResult]) -> VerifierResult:
        while True:
            self.runs += 1
            try:
                return verify()
            except Fault as fault:
                if self.runs > self.retries or fault.remedy is not Remedy.RETRY_VERIFIER:
                    raise
                if fault.kind is ErrorKind.VERIFIER_INSTALL:
                    pause = _FIRST_PAUSE_SEC * 4 ** (self.runs - 1)
                    self.cancelled.wait(min(pause, _LONGEST_PAUSE_SEC))

    def _read_result(self, run: VerifierRun) -> VerifierResult:
        self._save({"output.txt": run.result.data}, "")
        self._save(run.files, "logs")
        if run.tampered:
            self.flags.add(Flag.TAMPERED)
            cause = "a process of the agent's changed the verifier's files"
            raise Fault(ErrorKind.BAD_REWARD, cause, reward_if_sound=0)
        try:
            if run.result.timed_out:
                limit = self.task.verifier.timeout_sec
                raise Fault(ErrorKind.VERIFIER_TIMEOUT, f"the verifier did not end in {limit:g} s")
            result = read_result(run.files)
            reward = self.scoring.reward(result.rewards)
        except Fault as fault:
            self._require_tools_and_data(run, 0)
            if fault.kind is ErrorKind.REWARD_UNCLEAR:
                return result
            raise Fault(fault.kind, str(fault), reward_if_sound=0) from None
        if self.scoring.outcome(reward) is Outcome.FAILED:
            self._require_tools_and_data(run, reward)
        return result

    def _require_tools_and_data(self, run: VerifierRun, reward: float) -> None:
        """A low reward, or none, means nothing if the verifier lacked its tools or its files."""
        task, output = self.task, run.result.output
        script = sources_of(task.tests, "*.sh")
        if line := failed_install(script, output, bool(read_tests(run.files))):
            raise Fault(
                ErrorKind.VERIFIER_INSTALL,
                f"the verifier's own install failed: {line}",
                reward_if_sound=reward if lacks_installer(script, output) else None,
            )
        if download := failed_download_of(task, output):
            raise Fault(
                ErrorKind.VERIFIER_INSTALL,
                f"the verifier could not fetch its own data: {download.line}",
                reward_if_sound=None if download.certain else reward,
            )
        if run.shut_out:
            raise Fault(
                ErrorKind.BAD_REWARD,
                "beside the agent's server, the verifier cannot reach its files as another user",
            )

    def _save(self, files: Mapping[str, bytes], within: str) -> None:
        folder = self.paths.verifier(self.runs) / within
        for name, data in list(files.items())[:_MOST_FILES]:
            try:
                write_atomically(folder / name, data)
            except OSError as error:
                # A name that this host cannot store is no reason to lose the reward.
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise
