"""What ``--resume``, ``--like`` and ``--reuse`` take from an earlier run must not mislead."""

from pathlib import Path

import juror as package
from juror.report.build import build_report
from juror.store.database import Store
from juror.study.design import repeated_study
from tests.report.paper.studies import execute, text_of
from tests.support.cli import juror
from tests.support.judging import UNUSED, always
from tests.support.model_server import ModelServer
from tests.support.studies import rows, run
from tests.support.synthetic import add_trials, marked_run


def study(*flags, trials=4):
    local = ("--sandbox", "local", "--task", "web-captions")
    run("examples", *local, *flags, agent="reader", conditions="none,source", trials=trials)
    return latest()


def latest():
    return rows("SELECT id FROM runs ORDER BY created_at DESC")[0]["id"]


def store():
    return Store(Path("runs/juror.db"))


def test_a_paper_says_what_a_resume_changed():
    study(trials=1)
    juror("run", "--resume", "--margin", 0.6, "--trials", 2)
    juror("run", "--resume", "--trials", 3)
    text = text_of(store())
    assert "The margin was chosen after the trials had run." in text
    assert (
        "We planned 1 repeat of each task under each condition, and extended the run to 3" in text
    )


def test_more_repeats_through_reuse_are_tested_as_strictly_as_through_resume():
    first = study()
    juror("run", "--like", first, "--reuse", "--trials", 6)
    reused = build_report(store())
    juror("run", "--resume", "--run", first, "--trials", 6)
    assert reused.top_ups.pairs == [4, 6]
    assert reused.top_ups == build_report(store(), first).top_ups
    assert "We planned" not in text_of(store(), reused.run.id)


def test_reuse_carries_over_the_earlier_looks():
    for trials in (4, 5, 6, 6):
        study("--reuse", trials=trials)
    assert build_report(store()).top_ups.pairs == [4, 5, 6]


def test_a_late_choice_of_a_setting_that_the_run_did_not_store_is_said():
    study(trials=1)
    execute("UPDATE runs SET settings = json_remove(settings, '$.metric')")
    juror("run", "--resume", "--metric", "mean_reward")
    assert "The metric was chosen after" in text_of(store())


def test_reused_trials_are_not_compared_with_themselves():
    first = study(trials=1)
    juror("run", "--like", first, "--reuse")
    verdicts = build_report(store(), against=first).verdicts
    assert ["are the same ones" in each.withheld for each in verdicts] == [True, True]
    assert build_report(store()).top_ups is None


def test_one_edited_task_does_not_hide_that_the_others_were_reused():
    first = study("--task", "cold-chain", trials=1)
    juror("run", "--like", first, "--reuse")
    execute(
        f"UPDATE variants SET digest = 'edited' WHERE run_id = '{first}' AND task = 'cold-chain'"
    )
    assert all(each.withheld for each in build_report(store(), against=first).verdicts)


def test_trials_are_not_reused_after_a_resume_changed_their_network():
    first = study(trials=1)
    juror("run", "--resume", "--network", "none")
    juror("run", "--like", first, "--reuse")
    assert rows("SELECT * FROM attempts WHERE reused_from NOT NULL") == []


def test_a_trial_is_reused_only_at_its_models_price(monkeypatch):
    monkeypatch.setattr("juror.agents.reader.Reader.model", "openai/m")

    def reused_at(agents, judges):
        prices = {"openai/m": agents, "openai/judge": judges}
        tables = (f'[prices."{n}"]\ninput = {p}\noutput = {p}\n' for n, p in prices.items())
        Path("juror.toml").write_text("".join(tables))
        run_id = study("--reuse", "--judge", "heuristic", trials=1)
        return len(
            rows(f"SELECT * FROM attempts WHERE reused_from NOT NULL AND run_id = '{run_id}'")
        )

    assert [reused_at(10, 1), reused_at(10, 2), reused_at(5, 2)] == [0, 2, 0]


def test_like_with_another_model_keeps_the_grader():
    first = study("--model", "openai/old", "--api-base", "http://127.0.0.1:9/v1", trials=1)
    assert repeated_study({"model": "anthropic/new"}, first).settings.judge == ()
    execute("UPDATE attempts SET graded_by = 'openai/old'")
    settings = repeated_study({"model": "anthropic/new"}, first).settings
    assert (settings.judge, settings.judge_api_base) == (("openai/old",), "http://127.0.0.1:9/v1")
    settings = repeated_study({"model": "anthropic/new", "judge": "anthropic/j"}, first).settings
    assert (settings.judge, settings.judge_api_base) == (("anthropic/j",), None)


def test_like_does_not_send_the_grader_to_the_new_models_server():
    first = study("--model", "openai/old", trials=1)
    execute("UPDATE attempts SET graded_by = 'openai/old'")
    flags = ("--model", "openai/local", "--api-base", "http://127.0.0.1:9/v1")
    assert "Give --judge" in juror("run", "--like", first, *flags, expect=2).err


def test_runs_with_different_graders_get_no_verdict():
    for name, reward in (("strict", 0), ("lenient", 1)):
        trial = {
            "condition": "source",
            "repeat": 1,
            "reward": reward,
            "graded_by": f"openai/{name}",
        }
        stored = marked_run({"source": {}}, run_id=name)
        add_trials(stored, name, [trial | {"task": f"t{n}"} for n in range(12)])
    [verdict] = build_report(stored, "lenient", against="strict").verdicts
    assert verdict.decision == "undecided"
    assert "(lenient against strict)" in verdict.withheld
    assert ": different models graded them." in text_of(stored, "lenient", against="strict")


def test_like_names_a_changed_task_even_if_flags_choose_the_tasks_or_conditions():
    first = study(trials=1)
    execute("UPDATE tasks SET digest = 'sha256:before'")
    for flags in ({"task": "web-captions,cold-chain"}, {"conditions": "none,flat"}):
        [note] = repeated_study(flags, first).notes
        assert note.endswith("the task web-captions changed")


def test_a_budget_that_ends_the_judging_leaves_the_verdict_as_it_was():
    with ModelServer(always(UNUSED)) as server:
        settings = {"agent": "reader", "sandbox": "local", "task": "web-captions", "trials": 5}
        prices = {f"openai/{name}": {"input": 10_000, "output": 0} for name in "jk"}
        settings |= {"judge_api_base": server.url, "prices": prices, "until_decided": True}
        before, events = package.run(**settings, conditions="none,flat", judge="openai/j"), []
        after = package.run(resume=True, judge="openai/k", budget=0.01, on_event=events.append)
    assert "too much for the rest of the judging" in str(events)
    assert (after.run.status, after.verdicts) == (before.run.status, before.verdicts)


def test_a_resume_says_that_it_replaces_a_later_analysis():
    study(trials=1)
    assert "last judged" not in juror("run", "--resume").err
    juror("analyze", "--judge", "heuristic")
    assert "last judged by heuristic" in juror("run", "--resume").err


def test_a_caveat_about_one_of_two_runs_names_it():
    marked_run({"source": {"t": "1"}}, run_id="script", uses_model=False)
    text = text_of(marked_run({"source": {"t": "1"}}, run_id="real"), "real", against="script")
    assert "In run script: no model was involved" in text
    assert "No model was involved" not in text
