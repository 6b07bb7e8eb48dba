import json
import shutil
from pathlib import Path

import pytest

from tests.importers.sources import (
    accesses,
    atif,
    claude_events,
    claude_log,
    imported,
    lines,
    refused,
    rollout_events,
    rows,
    session_id,
    skills,
    trials,
    write,
)
from tests.support.cli import juror
from tests.support.model_server import ModelServer


def test_a_tree_of_logs_imports_with_no_flag_and_no_invented_reward():
    claude_log("logs/family/one/claude-code.txt")
    claude_log("logs/family/two/run-1/claude-code.txt")
    claude_log("logs/family/two/run-2/claude-code.txt")
    write("logs/family/one/notes.jsonl", lines({"messages": []}))
    write("logs/README.txt", "Logs of the pilot.")
    assert juror("import", "logs", "--json").json()["damaged"] == []
    assert trials("task, repeat") == [("one", 1), ("two", 1), ("two", 2)]
    assert set(trials("outcome, reward, cost_usd, seconds, resources_touched, judge")) == {
        ("error", None, 0.25, 2.5, 2, None)
    }


def test_the_folder_of_runs_stands_without_the_sources():
    imported(claude_log("logs/a.jsonl"), "--skills", skills("skills"))
    shutil.rmtree("logs")
    shutil.rmtree("skills")
    ((artifacts, bundle),) = rows("SELECT artifacts, path FROM attempts, variants")
    assert Path("runs", artifacts, "trajectory.json").is_file()
    assert Path("runs", bundle, "units/SKILL.md").is_file()


def test_importing_again_adds_nothing_even_renamed_or_with_the_database_in_the_tree():
    claude_log("logs/a/claude-code.txt")
    write("logs/b/trajectory.json", atif())
    juror("import", ".")
    shutil.move("logs/a", "logs/renamed")
    shutil.move("logs/b", "logs/moved")
    juror("import", ".")
    assert trials("task") == [("a",), ("b",)]


def test_trials_that_only_look_alike_are_both_kept_but_copies_are_not():
    write("alike/a/trajectory.json", atif())
    write("alike/b/trajectory.json", atif())
    assert imported("alike")["added"] == 2
    claude_log("logs/one.txt")
    shutil.copy(claude_log("logs/two.txt"), "logs/two-backup.txt")
    assert "counted once" in juror("import", "logs").err
    assert len(trials()) == 4


def test_a_log_that_has_grown_replaces_its_beginning_and_never_the_reverse():
    events = claude_events()
    imported(write("a.jsonl", lines(*events[:4])))
    assert trials("resources_touched, cost_usd") == [(1, None)]
    assert imported(write("a.jsonl", lines(*events)))["updated"] == 1
    assert imported(write("a.jsonl", lines(*events[:4])))["unchanged"] == 1
    assert trials("resources_touched, cost_usd") == [(2, 0.25)]


def test_all_the_files_of_one_session_make_one_trial():
    thread = session_id("t1")
    write("logs/a/codex.txt", lines({"type": "thread.started", "thread_id": thread}))
    write("logs/a/sessions/rollout-1.jsonl", lines(*rollout_events("t1")))
    write("logs/a/sessions/rollout-2.jsonl", lines(*rollout_events("t2", thread, "cat x.md")))
    write("logs/a/trajectory.json", atif(session_id=thread))
    write("logs/b/trajectory.json", atif(continued_trajectory_ref="more.json"))
    write("logs/b/more.json", atif())
    juror("import", "logs")
    assert trials("task, tokens_in, resources_touched") == [("a", 200, 2), ("b", None, 0)]


def test_damaged_files_are_named_and_the_rest_is_kept():
    claude_log("logs/good/claude-code.txt")
    write("logs/cut/claude-code.txt", lines(*claude_events("cut"))[:-30])
    write("logs/empty/claude-code.txt", "")
    write("logs/broken/trajectory.json", json.dumps(atif())[:-9])
    Path("logs/junk.jsonl").write_bytes(bytes(range(256)))
    damaged = juror("import", "logs", "--json").json()["damaged"]
    assert sorted(Path(message.split(":")[0]).parts[1] for message in damaged) == [
        "broken",
        "cut",
        "empty",
        "junk.jsonl",
    ]
    assert trials("task, cost_usd") == [("cut", None), ("good", 0.25)]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["missing"], "no such file"),
        (["a.jsonl", "missing"], "no such file"),
        (["nothing"], "holds no job, log or table"),
        (["nothing/data.json"], "not an ATIF file"),
        (["book.xlsx"], "Save it as CSV"),
        (["a.jsonl", "--skills", "nothing"], "holds no SKILL.md"),
        (["a.jsonl", "--skills", "skills", "--condition", "none"], "none has no skills"),
        (["a.jsonl", "--condition", " "], "--condition"),
        (["a.jsonl", "--layout", "{model}"], "--layout"),
        (["a.jsonl", "--layout", "{condition}/{task}"], "does not fit"),
        (["a.jsonl", "--judge", "openai/gpt-5.5"], "OPENAI_API_KEY"),
    ],
)
def test_bad_input_makes_no_database(args, message):
    claude_log("a.jsonl")
    skills("skills")
    write("nothing/data.json", {"a": 1})
    write("book.xlsx", "PK")
    assert message in refused(*args)


def test_layout_reads_names_from_paths():
    claude_log("logs/flat/a_1.jsonl")
    claude_log("logs/pd/a_1.jsonl")
    imported("logs", "--layout", "{condition}/{task}_*")
    assert trials("task, condition") == [("a", "flat"), ("a", "pd")]


def test_logs_imported_one_by_one_share_a_run():
    for name in ("one.txt", "two.txt"):
        imported(claude_log(name), "--task", "a")
    assert trials("task, repeat") == [("a", 1), ("a", 2)]


@pytest.mark.parametrize(
    ("place", "given"),
    [
        ("s", "s"),
        ("s", "s/units"),
        ("s/a/environment/skills", "s"),
        ("s/a/pd", "s"),
        ("s/pd", "s"),
        ("s/family", "s"),
    ],
)
def test_skills_can_be_given_later_and_in_any_usual_layout(place, given):
    claude_log("logs/family/a/claude-code.txt")
    skills(place)
    imported("logs", "--condition", "pd")
    assert rows("SELECT references_unopened FROM trial_metrics") == [(None,)]
    assert imported("logs", "--skills", given)["added"] == 0
    assert rows("SELECT references_unopened FROM trial_metrics") == [(1,)]
    ((bundle,),) = rows("SELECT path FROM variants")
    assert Path("runs", bundle, "units/SKILL.md").is_file()


def test_terminus_episodes_give_loads_references_and_commands():
    run = {"commands": [{"keystrokes": "python3 /root/.claude/skills/units/convert.py\n"}]}
    exchanges = [
        ("Rules.\nTask Description:\nConvert.\n\nCurrent terminal state:", {"load_skill": "unit"}),
        ("Skill not found: unit", {"load_skill_reference": "units"}),
        ("Loaded references for skill: units\n- rates.md\nOne furlong is 201.168 m.", run),
        ("New Terminal Output:\n201", {"commands": [], "task_complete": True}),
    ]
    episodes = [
        {"episode": 0, "prompt": prompt, "response": f"```json\n{json.dumps(response)}\n```"}
        for prompt, response in exchanges
    ]
    imported(write("a/trajectory.json", episodes))
    assert accesses() == [("read", "units/references/rates.md"), ("execute", "units/convert.py")]


def test_one_condition_cannot_have_two_sets_of_skills():
    shared = ["--task", "a", "--condition", "pd", "--run", "study"]
    imported(claude_log("one.txt"), "--skills", skills("v1"), *shared)
    newer = skills("v2", "Use feet.")
    assert "with other skills" in refused(claude_log("two.txt"), "--skills", newer, *shared)


def test_importing_again_leaves_a_models_analysis_in_place():
    claude_log("a.jsonl")
    with ModelServer(lambda request: "junk") as server:
        imported("a.jsonl", "--judge", "openai/scripted", "--api-base", server.url)
    assert server.requests
    imported("a.jsonl")
    assert trials("judge") == [("openai/scripted",)]
