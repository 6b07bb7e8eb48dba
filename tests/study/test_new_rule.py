"""An allocation rule is one class, and gets resuming, storing and the report from the engine."""

from collections import Counter
from dataclasses import replace

import pytest

from juror.events import Observer, TrialFinished, TrialStarted
from juror.report.build import build_report
from juror.store.tables.runs import RunStatus
from juror.study.conditions import Condition
from juror.study.design import new_study, repeated_study, resumed_study
from juror.study.run import run_study
from juror.variants.transforms.subset import without
from tests.support.cli import juror
from tests.support.studies import results

SETTINGS = {"sandbox": "local", "task": "web-captions", "agent": "reader", "trials": 3}


class DropLosers:
    """After each repeat, go on only with the conditions that have not failed yet."""

    def __init__(self, progress):
        self.progress = progress

    def next_set(self):
        progress = self.progress
        if progress.under_way:
            return None
        ((task, conditions),) = progress.conditions.items()
        for repeat in range(1, progress.settings.trials + 1):
            matched = progress.matched_set(task, repeat, conditions)
            if progress.can_begin(matched):
                return matched
            done = progress.history.done
            conditions = [each for each in conditions if done[task, each, repeat] == "passed"]
        return RunStatus.COMPLETE


def test_a_rule_picks_the_next_trials_from_the_results_so_far():
    events = []
    study = replace(new_study(SETTINGS | {"conditions": "none,source"}), rule=DropLosers)
    store, _ = run_study(study, Observer(events.append))

    assert Counter(trial["condition"] for trial in results()) == {"none": 1, "source": 3}
    assert build_report(store).run.status == "complete"
    started = [str(each.trial) for each in events if isinstance(each, TrialStarted)]
    finished = {str(e.trial): e.outcome for e in events if isinstance(e, TrialFinished)}
    assert sorted(started) == sorted(finished)
    assert finished["web-captions/none/1"] == "failed"


def test_a_run_goes_on_only_under_its_own_rule():
    study = replace(new_study(SETTINGS | {"conditions": "none,source"}), rule=DropLosers)
    store, _ = run_study(study, Observer())
    change = "picks its trials was DropLosers and is now juror's own"
    assert change in " ".join(juror("run", "--resume", expect=2).err.split())
    assert change in repeated_study({}, build_report(store).run.id).notes[-1]
    assert len(results()) == 4

    run_study(replace(resumed_study({"trials": 4}, None), rule=DropLosers), Observer())
    assert Counter(trial["condition"] for trial in results()) == {"none": 1, "source": 4}


def test_a_rule_that_waits_for_nothing_is_an_error():
    class Waits(DropLosers):
        def next_set(self):
            return None

    with pytest.raises(ValueError, match="no set is under way"):
        run_study(replace(new_study(SETTINGS), rule=Waits), Observer())


@pytest.mark.slow
def test_a_study_may_have_hundreds_of_arms():
    study = new_study(SETTINGS | {"agent": "nop", "trials": 1, "concurrency": 4})
    less = without({"captions": ["SKILL.md"]})
    arms = tuple(Condition(f"arm-{number}", less) for number in range(200))
    store, _ = run_study(replace(study, conditions=arms), Observer())
    assert len(results()) == 200
    assert len(build_report(store).verdicts) == 199
