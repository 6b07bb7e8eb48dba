"""An analysis beside another, and beside a run that is still going."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from juror.analysis import reader
from juror.analysis.analyze import analyze_run, has_unjudged
from juror.analysis.judge.choose import connect_judges
from juror.outcomes import ErrorKind, Fault
from juror.settings import load_settings
from juror.store.database import Store
from tests.analysis.making import says, sql, trajectory
from tests.analysis.test_judge import READ, WORK, stored, used
from tests.support.judging import always
from tests.support.model_server import ModelServer

PATIENCE = 60


def judges_at(server):
    return connect_judges(load_settings(api_base=server.url), "openai/a", None)


class SlowJudge:
    def __init__(self, answer):
        self.asked, self.go_on, self._script = Event(), Event(), always(answer)

    def __call__(self, request):
        self.asked.set()
        self.go_on.wait(PATIENCE)
        return self._script(request)


@pytest.mark.parametrize(("answer", "calls"), [(used(), 1), (used(quote="not written there"), 3)])
def test_two_analyses_at_once_pay_once(answer, calls):
    run, judge = stored(), SlowJudge(answer)
    with ModelServer(judge) as server, ThreadPoolExecutor() as pool:
        first = pool.submit(analyze_run, run.store, "r", judges_at(server), retry=True)
        assert judge.asked.wait(PATIENCE)
        store = Store(run.store.path)
        second = analyze_run(store, "r", judges_at(server), retry=True, on_wait=judge.go_on.set)
    assert (first.result().calls, second.calls, len(server.requests)) == (calls, 0, calls)
    assert sql("SELECT count(*) FROM analyses") == [(1,)]


def test_stop_ends_both_a_call_in_flight_and_the_wait_for_another_analysis():
    run, judge, stop = stored(), SlowJudge(used()), Event()
    with ModelServer(judge) as server, ThreadPoolExecutor() as pool:
        calling = pool.submit(analyze_run, run.store, "r", judges_at(server), stop=stop)
        assert judge.asked.wait(PATIENCE)
        with pytest.raises(Fault) as waiting:
            analyze_run(run.store, "r", judges_at(server), stop=stop, on_wait=stop.set)
        assert waiting.value.kind is calling.exception(PATIENCE).kind is ErrorKind.INTERRUPTED
        judge.go_on.set()
    assert sql("SELECT resources_touched, uptake_events FROM trial_results") == [(1, None)]


def test_a_repeated_analysis_reads_only_new_trials(monkeypatch):
    run, read = stored(), []
    run.trial("secret-arm", None, reward=None)
    for name in ("read_trial", "read_catalog"):
        real = getattr(reader, name)
        monkeypatch.setattr(reader, name, lambda *a, real=real: read.append(a[0].name) or real(*a))
    with ModelServer(always(used())) as server:
        judges = judges_at(server)
        assert has_unjudged(run.store, "r", judges)
        analyze_run(run.store, "r", judges)
        read.clear()
        assert not has_unjudged(run.store, "r", judges)
        analyze_run(run.store, "r", judges)
        assert read == []
        run.trial("secret-arm", trajectory(READ, WORK, says("Also done.")))
        assert has_unjudged(run.store, "r", judges)
        assert analyze_run(run.store, "r", judges).calls == 1
    assert set(read) == {"skills", "secret-arm-3"}


def test_new_trials_without_a_judge_leave_paid_verdicts_in_view():
    run = stored()
    with ModelServer(always(used())) as server:
        analyze_run(run.store, "r", judges_at(server))
        run.trial("secret-arm", trajectory(READ, WORK, says("Also done.")))
        assert analyze_run(run.store, "r", []).unjudged == 1
        assert sql("SELECT uptake_events FROM trial_results ORDER BY repeat") == [(1,), (None,)]
        assert analyze_run(run.store, "r", judges_at(server)).calls == 1
