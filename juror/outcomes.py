"""How a trial can end, and the one table that says what juror does about each fault."""

from enum import Enum, StrEnum, auto

from juror.errors import JurorError

#: The ``graded_by`` of an eval's trial that needed no model.
BY_CODE = "code"
#: Ends the stored name of an expectation that is shown and does not count towards the reward.
NOT_SCORED = " (not scored)"


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    #: No valid verdict. An error is never a failure.
    ERROR = "error"

    @classmethod
    def of(cls, reward: float | None, pass_mark: float | None = None) -> "Outcome":
        """Unless the user set a pass mark, only the full reward of 1 passes."""
        if reward is None:
            return cls.ERROR
        return cls.PASSED if reward >= (1 if pass_mark is None else pass_mark) else cls.FAILED


class Flag(StrEnum):
    """Something that the agent caused. The trial still counts, and is not run again."""

    TIMED_OUT = "timed_out"
    STEP_LIMIT = "step_limit"
    CONTEXT_FULL = "context_full"
    OUT_OF_MEMORY = "out_of_memory"
    REFUSED = "refused"
    #: The provider rejected a request for what the agent itself had put in the conversation.
    BAD_REQUEST = "bad_request"
    AGENT_CRASHED = "agent_crashed"
    LEFT_PROCESSES = "left_processes"
    TAMPERED = "tampered"
    #: It changed programs or configuration that the verifier stands on. That was undone.
    CHANGED_TOOLS = "changed_tools"
    #: A verifier that is known to work gave no verdict on its work.
    BROKE_VERIFIER = "broke_verifier"
    FILLED_DISK = "filled_disk"
    SANDBOX_RESTARTED = "sandbox_restarted"


class ErrorKind(StrEnum):
    PROVIDER = "provider"
    CREDENTIALS = "credentials"
    BUDGET = "budget"
    ENGINE = "engine"
    ENGINE_LOST = "engine_lost"
    DISK_FULL = "disk_full"
    TASK_CHANGED = "task_changed"
    INTERRUPTED = "interrupted"
    SETUP = "setup"
    WRONG_SKILLS = "wrong_skills"
    SANDBOX_BROKEN = "sandbox_broken"
    VERIFIER_TIMEOUT = "verifier_timeout"
    VERIFIER_INSTALL = "verifier_install"
    NO_REWARD = "no_reward"
    BAD_REWARD = "bad_reward"
    #: The verifier gave several rewards, or one outside 0 to 1, and no setting says what counts.
    REWARD_UNCLEAR = "reward_unclear"
    GRADER = "grader"
    INTERNAL = "internal"


class Remedy(Enum):
    #: Not the agent's doing: run the whole trial again in a fresh sandbox.
    RETRY_TRIAL = auto()
    #: Keep the agent's work and run only the verifier again.
    RETRY_VERIFIER = auto()
    #: The error is the trial's result.
    RECORD = auto()
    #: The trial is kept, and the run stops until the user says how to score it.
    ASK_USER = auto()
    #: No later trial could do better. The trial stays open for ``--resume``.
    STOP_RUN = auto()


POLICY: dict[ErrorKind, Remedy] = {
    ErrorKind.PROVIDER: Remedy.RETRY_TRIAL,
    ErrorKind.ENGINE: Remedy.RETRY_TRIAL,
    ErrorKind.SETUP: Remedy.RETRY_TRIAL,
    ErrorKind.WRONG_SKILLS: Remedy.RETRY_TRIAL,
    ErrorKind.VERIFIER_TIMEOUT: Remedy.RETRY_VERIFIER,
    ErrorKind.VERIFIER_INSTALL: Remedy.RETRY_VERIFIER,
    ErrorKind.NO_REWARD: Remedy.RETRY_VERIFIER,
    ErrorKind.BAD_REWARD: Remedy.RETRY_VERIFIER,
    ErrorKind.GRADER: Remedy.RETRY_VERIFIER,
    ErrorKind.SANDBOX_BROKEN: Remedy.RECORD,
    ErrorKind.INTERNAL: Remedy.RECORD,
    ErrorKind.REWARD_UNCLEAR: Remedy.ASK_USER,
    ErrorKind.CREDENTIALS: Remedy.STOP_RUN,
    ErrorKind.BUDGET: Remedy.STOP_RUN,
    ErrorKind.ENGINE_LOST: Remedy.STOP_RUN,
    ErrorKind.DISK_FULL: Remedy.STOP_RUN,
    ErrorKind.TASK_CHANGED: Remedy.STOP_RUN,
    ErrorKind.INTERRUPTED: Remedy.STOP_RUN,
}


class Fault(JurorError):
    """Something that keeps a trial from getting a verdict.

    ``reward_if_sound`` marks a fault that the agent's work may have caused. It is the reward that
    the trial gets if the task's verifier proves sound, by giving a verdict on other work.
    """

    def __init__(
        self, kind: ErrorKind, detail: str, *, reward_if_sound: float | None = None
    ) -> None:
        super().__init__(detail)
        self.kind = kind
        self.reward_if_sound = reward_if_sound

    @property
    def remedy(self) -> Remedy:
        return POLICY[self.kind]
