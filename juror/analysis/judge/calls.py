"""The record of calls to judges, which is also the cache of their replies."""

from collections.abc import Sequence

from juror.analysis.judge.prompt import PROMPT_VERSION
from juror.models.base import Usage
from juror.store import analyses
from juror.store.database import Store
from juror.store.tables.analyses import JudgeCall


class StoredCalls:
    """Each call is stored as soon as it is paid for, so an interruption wastes none."""

    def __init__(self, store: Store | None, analysis_id: int | None) -> None:
        self._store = store
        self._analysis_id = analysis_id
        #: What each call recorded here consumed.
        self.usages: list[Usage] = []

    def answers(self, judge: str, question: str) -> Sequence[str]:
        return analyses.judge_replies(self._store, judge, question) if self._store else []

    def record(
        self, judge: str, question: str, answer: str, problem: str | None, usage: Usage
    ) -> None:
        call = JudgeCall(
            analysis_id=self._analysis_id,
            judge=judge,
            prompt_version=PROMPT_VERSION,
            question=question,
            answer=answer,
            problem=problem,
            tokens_in=usage.tokens_in,
            tokens_out=usage.tokens_out,
            cost_usd=usage.cost_usd,
        )
        self.usages.append(usage)
        if self._store:
            analyses.save_call(self._store, call)
