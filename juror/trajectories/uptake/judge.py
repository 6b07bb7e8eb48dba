"""Ask a model about a case, and accept only an answer whose evidence checks out."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import replace
from threading import Event
from typing import Protocol

from juror.models.base import ContextFull, Message, ModelClient, Usage
from juror.outcomes import ErrorKind, Fault
from juror.trajectories.uptake.cases import Case, Ruling, Verdict
from juror.trajectories.uptake.prompt import PROMPT_VERSION, Answer, Invalid, Window, windows

#: In characters. A model that finds a window too long gets the next size.
_WINDOW_SIZES = (96_000, 48_000, 24_000, 12_000, 6_000, 3_000)
_TRIES = 3
#: A provider has been waited for at length before each of these.
_OUTAGES_IN_A_ROW = 3


class CallLog(Protocol):
    """Where calls are recorded, and valid answers are kept for the next time."""

    def recall(self, judge: str, question: str) -> str | None: ...

    def record(
        self, judge: str, question: str, answer: str, problem: str | None, usage: Usage
    ) -> None: ...


class ModelJudge:
    """Safe to share between threads. Faults of budget and credentials are the caller's."""

    def __init__(self, client: ModelClient, calls: CallLog, stop: Event | None = None) -> None:
        self.name = client.name
        self._client = client
        self._calls = calls
        self._stop = stop or Event()
        #: The length of the shortest question that did not fit.
        self._too_long = math.inf
        self._outages: list[str] = []

    def __call__(self, case: Case) -> Ruling:
        if not case.content:
            return Ruling(Verdict.UNUSED, "it was shown only navigation, and no text of the source")
        for size in _WINDOW_SIZES:
            try:
                return _together([self._ask(window) for window in windows(case, size)])
            except ContextFull:
                continue
            except Fault as fault:
                if fault.kind is not ErrorKind.PROVIDER:
                    raise
                self._outages = [*self._outages[-_OUTAGES_IN_A_ROW:], str(fault)]
                return Ruling(None, str(fault))
        return Ruling(None, "the model's context is too short for even the smallest window")

    def _ask(self, window: Window) -> Ruling:
        messages = window.messages()
        question = hashlib.sha256(json.dumps([PROMPT_VERSION, messages]).encode()).hexdigest()
        if (cached := self._calls.recall(self.name, question)) is not None:
            return replace(window.check(cached), questions=(question,))
        problem, feedback = "", list[Message]()
        for attempt in range(_TRIES):
            answer, usage = self._complete([*messages, *feedback], attempt)
            try:
                ruling = window.check(answer)
            except Invalid as invalid:
                problem = str(invalid)
                self._calls.record(self.name, question, answer[:10_000], problem, usage)
                feedback = [
                    {"role": "assistant", "content": answer[:1000] or "(nothing)"},
                    {"role": "user", "content": f"Refused: {problem}. Answer again."},
                ]
            else:
                self._calls.record(self.name, question, answer, None, usage)
                return replace(ruling, questions=(question,))
        return Ruling(None, f"no valid answer in {_TRIES} tries: {problem}", questions=(question,))

    def _complete(self, messages: Sequence[Message], seed: int) -> tuple[str, Usage]:
        length = sum(len(message["content"]) for message in messages)
        if self._stop.is_set():
            raise Fault(ErrorKind.INTERRUPTED, "the analysis was stopped")
        if length >= self._too_long:
            raise ContextFull
        if len(self._outages) >= _OUTAGES_IN_A_ROW:
            raise Fault(ErrorKind.PROVIDER, self._outages[-1])
        try:
            completion = self._client.complete(
                messages, schema=Answer, seed=seed, cancelled=self._stop
            )
        except ContextFull:
            self._too_long = min(self._too_long, length)
            raise
        self._outages = []
        return completion.text, completion.usage


def _together(rulings: Sequence[Ruling]) -> Ruling:
    """One ruling from those on each window. Use in any window is use; a gap leaves it open."""
    questions = tuple(question for ruling in rulings for question in ruling.questions)
    parts = frozenset(part for ruling in rulings for part in ruling.parts)

    def rank(ruling: Ruling) -> int:
        verdict = ruling.verdict
        return 0 if verdict is None else 1 if verdict.taken_up else 2 + (verdict is Verdict.UNUSED)

    first = min(rulings, key=rank)
    return replace(first, questions=questions, parts=parts if first.verdict else frozenset())
