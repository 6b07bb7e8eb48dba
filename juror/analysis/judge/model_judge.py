"""Ask a model about a trial's cases, and accept only verdicts whose evidence checks out."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from threading import Event
from typing import Protocol

from juror.analysis.access.model import AccessKind
from juror.analysis.judge.cases import AccessVerdict, Case, Judgement
from juror.analysis.judge.prompt import PROMPT_VERSION, Answer, check, messages_for
from juror.analysis.judge.windows import WINDOW_SIZES, Window, windows
from juror.models.ask import Request, UnusableReply, ask
from juror.models.base import ContextFull, Message, ModelClient, Usage
from juror.outcomes import ErrorKind, Fault

_TRIES = 3
#: A provider has been waited for at length before each of these.
_OUTAGES_IN_A_ROW = 3
#: In characters. A longer answer is cut, and so refused.
_LONGEST_ANSWER = 200_000
#: How much of a refused answer the model is shown again.
_ECHO_LENGTH = 4000


class JudgeCalls(Protocol):
    """Where calls are recorded, and their answers are kept for the next time."""

    def answers(self, judge: str, question: str) -> Sequence[str]: ...

    def record(
        self, judge: str, question: str, answer: str, problem: str | None, usage: Usage
    ) -> None: ...


@dataclass
class Question:
    """One window as it is put to one judge."""

    window: Window
    messages: list[Message]
    #: A digest of the messages, under which the answers are stored.
    key: str
    #: The first valid verdict on each access.
    judgements: dict[int, Judgement] = field(default_factory=dict)
    #: Why the latest answer was refused, for each access that is still open.
    problems: dict[int, str] = field(default_factory=dict)

    @property
    def open(self) -> list[int]:
        return [number for number in self.window.cases if number not in self.judgements]

    def take(self, answer: str) -> None:
        """Keep an answer's valid verdicts, and refuse it if an access is left without one."""
        checked = check(self.window, answer[:_LONGEST_ANSWER])
        self.judgements = checked.judgements | self.judgements
        self.problems = {number: checked.problems[number] for number in self.open}
        if self.problems:
            listed = "; ".join(f"access {n}: {why}" for n, why in self.problems.items())
            raise UnusableReply(f"{listed}. Only the accesses named here need an answer.")


@dataclass(frozen=True)
class _AnswersTo:
    """One question's recorded calls, as the cache that ``ask`` takes."""

    key: str
    calls: JudgeCalls

    def replies(self, request: Request) -> Sequence[str]:
        return self.calls.answers(request.model, self.key)

    def record(self, request: Request, reply: str, problem: str | None, usage: Usage) -> None:
        self.calls.record(request.model, self.key, reply[:_LONGEST_ANSWER], problem, usage)


def questions_for(
    cases: Sequence[Case], judge: str, calls: JudgeCalls, size: int = WINDOW_SIZES[0]
) -> list[Question]:
    """What a judge is asked about the cases of one trial, with what it has answered before."""
    numbered = enumerate(cases, start=1)
    questions = []
    for window in windows({n: case for n, case in numbered if not _without_asking(case)}, size):
        messages = messages_for(window)
        key = hashlib.sha256(json.dumps([PROMPT_VERSION, messages]).encode()).hexdigest()
        questions.append(question := Question(window, messages, key))
        for answer in calls.answers(judge, key):
            with suppress(UnusableReply):
                question.take(answer)
    return questions


def _without_asking(case: Case) -> Judgement | None:
    if not case.content:
        return Judgement(
            AccessVerdict.UNUSED, "it was shown only navigation, and no text of the source"
        )
    if not case.later:
        return Judgement(AccessVerdict.UNUSED, "no step follows it")
    if case.kind is AccessKind.ACTIVATE and not any(case.content):
        return Judgement(None, "the log does not hold the skill's text; import it with --skills")
    return None


class ModelJudge:
    """Safe to share between threads. Faults of budget and credentials are the caller's."""

    def __init__(self, client: ModelClient, calls: JudgeCalls, stop: Event) -> None:
        self.name = client.name
        self._client = client
        self._calls = calls
        self._stop = stop
        #: The length of the shortest question that did not fit.
        self._too_long = math.inf
        self._outages: list[str] = []

    def __call__(self, cases: Sequence[Case]) -> list[Judgement]:
        """One judgement for each case. They must all be of one trial."""
        questions, failure = self._ask_all(cases)
        judgements = []
        for number, case in enumerate(cases, start=1):
            by_window = {
                question.key: question.judgements.get(number, Judgement(None, failure))
                for question in questions
                if number in question.window.cases
            }
            judgements.append(_without_asking(case) or _together(by_window))
        return judgements

    def _ask_all(self, cases: Sequence[Case]) -> tuple[list[Question], str]:
        """The questions with their judgements, and the reason why any is left without one."""
        for size in WINDOW_SIZES:
            questions = questions_for(cases, self.name, self._calls, size)
            try:
                # The longest goes first: if it does not fit, no other has been paid for.
                for question in sorted(questions, key=lambda q: -length_of(q.messages)):
                    self._ask(question)
            except ContextFull:
                continue
            except Fault as fault:
                if fault.kind is not ErrorKind.PROVIDER:
                    raise
                self._outages = [*self._outages[-_OUTAGES_IN_A_ROW:], str(fault)]
                return questions, str(fault)
            return questions, ""
        return questions, "the model's context is too short for even the smallest window"

    def _ask(self, question: Question) -> None:
        """Give each access of the question a judgement. Valid verdicts are kept from try to try."""
        if not question.open:
            return
        length = length_of(question.messages)
        if self._stop.is_set():
            raise Fault(ErrorKind.INTERRUPTED, "the analysis was stopped")
        if length >= self._too_long:
            raise ContextFull
        if len(self._outages) >= _OUTAGES_IN_A_ROW:
            raise Fault(ErrorKind.PROVIDER, self._outages[-1])
        try:
            ask(
                self._client,
                question.messages,
                Answer,
                question.take,
                tries=_TRIES,
                cache=_AnswersTo(question.key, self._calls),
                seeded=True,
                echo_length=_ECHO_LENGTH,
                cancelled=self._stop,
            )
        except UnusableReply:
            for number, why in question.problems.items():
                reason = f"no valid answer in {_TRIES} tries: {why}"
                question.judgements[number] = Judgement(None, reason)
        except ContextFull:
            if not question.problems:  # Otherwise it did fit, until a refusal was added to it.
                self._too_long = min(self._too_long, length)
            raise
        self._outages = []


def length_of(messages: Sequence[Message]) -> int:
    return sum(len(message["content"]) for message in messages)


def _together(by_window: Mapping[str, Judgement]) -> Judgement:
    """One judgement from those on each window. Use in any window is use; a gap leaves it open."""
    parts = frozenset(part for judgement in by_window.values() for part in judgement.parts)
    weaker = [AccessVerdict.MISAPPLIED, AccessVerdict.ROUTING, AccessVerdict.UNUSED]

    def rank(judgement: Judgement) -> int:
        verdict = judgement.verdict
        return 0 if verdict is None else 1 if verdict.taken_up else 2 + weaker.index(verdict)

    first = min(by_window.values(), key=rank)
    return replace(first, questions=tuple(by_window), parts=parts if first.verdict else frozenset())
