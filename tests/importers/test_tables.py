import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from juror.importers.tables.numbers import read_number
from tests.importers.sources import claude_log, imported, refused, rows, trials, write
from tests.support.cli import juror

HEADER = "task,condition,repeat,reward\n"
CLEAN = HEADER + "café,none,1,0.5\ncafé,none,2,\ncafé,pd,1,1\ncafé,pd,2,0\n"
TRIALS = [
    ("café", "none", 1, 0.5),
    ("café", "none", 2, None),
    ("café", "pd", 1, 1),
    ("café", "pd", 2, 0),
]
SAVED_AS = {
    "clean": CLEAN.encode(),
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "a quoted decimal comma": CLEAN.replace("0.5", '"0,5"').encode(),
    "a sep line": ("sep=|\n" + CLEAN.replace(",", "|")).encode(),
    "title and empty rows": ('Pilot; "May,,,\n,,,\n' + CLEAN.replace("\n", "\n,,,\n\n")).encode(),
    "letter case": CLEAN.replace(HEADER, HEADER.upper()).replace("none", "None").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "an empty first column": "".join(f",{row}\n" for row in CLEAN.splitlines()).encode(),
    "a total": (CLEAN + "Total,,,1.5\nExported on Monday\n").encode(),
    "a repeated header": CLEAN.replace("café,pd,1", HEADER + "café,pd,1").encode(),
    "words": CLEAN.replace("0.5", "50%").replace(",\n", ",N/A\n").replace("1,1", "1,TRUE").encode(),
    "other titles": CLEAN.replace(HEADER, "Task name,Variant,Trial,Score\n").encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(form):
    Path("results.csv").write_bytes(SAVED_AS[form])
    imported("results.csv")
    assert trials() == TRIALS


def test_a_missing_reward_is_an_error_and_is_left_out_of_the_delta():
    imported(write("results.csv", CLEAN))
    assert trials("outcome, error_kind")[:2] == [("failed", None), ("error", "no_reward")]
    contrasts = juror("report", "--json").json()["contrasts"]
    (contrast,) = [c for c in contrasts if c["metric"] == "pass_rate"]
    assert (contrast["delta"], contrast["pairs"]) == (1, 1)


def test_optional_columns_are_kept_and_repeats_follow_the_rows():
    header = "task;reward;Tokens in;Cost (USD);seconds;timed_out;category;tags\n"
    write("r.csv", header + "a;0,5;1.200;$0,25;1.234,5;yes;office;x, y\na;1;;;;;Office;\n")
    imported("r.csv", "--condition", "old")
    assert trials("condition, repeat, tokens_in, cost_usd, seconds, timed_out") == [
        ("old", 1, 1200, 0.25, 1234.5, 1),
        ("old", 2, None, None, None, None),
    ]
    assert rows("SELECT category, tags FROM tasks") == [("office", '["x", "y"]')]


def test_a_row_can_name_its_log():
    claude_log("study/logs/one.txt")
    write("study/r.csv", "task,condition,reward,trajectory\na,pd,1,logs/one.txt\na,pd,0,gone.txt\n")
    assert "gone.txt" in juror("import", "study/r.csv").err
    assert trials("reward, resources_touched, cost_usd") == [(1, 2, 0.25), (0, None, None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        ("task,condition,repeat\na,pd,1\n", "no column named reward"),
        ("task,condition,reward,Reward\na,pd,1,0\n", "two columns are named reward"),
        (CLEAN + "b,pd,1,good\n", "line 6: the reward 'good' is not a number"),
        (CLEAN + "b,pd,1,inf\n", "line 6: the reward 'inf' is not a number"),
        (CLEAN + "b,pd,1.5,1\n", "line 6: the repeat '1.5' is not a whole number"),
        (CLEAN + "b,pd,1e30,1\n", "out of range"),
        (CLEAN + "b,pd,1,0,5\n", "line 6: has more cells than the header"),
        (CLEAN + "b,pd,1\n" + ",pd,2,1\n", "line 7: the task is empty"),
        (CLEAN + "café,PD,1,0\n", "line 6: has the task, condition and repeat of line 4"),
        (CLEAN + '"b,pd,1,1\nb,pd,2,1\n', "line 6: not valid CSV"),
        (CLEAN + '"b,pd,1,1\nb,pd,2,1', "line 6: not valid CSV"),
        ("task,condition,reward,outcome\na,pd,0,error\n", "marked as an error but has a reward"),
        ("PK\0\0", "not a text file"),
    ],
)
def test_a_bad_table_is_refused_whole_and_makes_no_database(text, message):
    assert message in refused(write("results.csv", text))


def test_a_number_that_could_be_two_is_not_guessed():
    write("r.csv", "task;condition;reward;seconds\na;pd;1;1.250\n")
    assert "line 2: the seconds '1.250' could be 1.25 or 1250" in refused("r.csv")
    imported("r.csv", "--decimal", ",")
    assert trials("seconds") == [(1250,)]


@given(st.integers(0, 10**9), st.sampled_from([(".", ","), (",", "."), (",", " "), (".", "'")]))
def test_any_grouping_reads_back_as_the_number_written(cents, marks):
    mark, group = marks
    cell = f"{cents / 100:,.2f}".translate(str.maketrans({".": mark, ",": group}))
    assert read_number(cell, None) == cents / 100


def test_rewards_that_look_like_percentages_need_a_pass_mark():
    assert "--pass-mark" in juror("import", write("r.csv", HEADER + "a,pd,1,85\n"), expect=2).err


def test_importing_again_adds_nothing_even_from_a_copy_saved_another_way():
    first = imported(write("results.csv", CLEAN))
    Path("copy.csv").write_bytes(SAVED_AS["semicolons and decimal commas"])
    for name in ("results.csv", "copy.csv"):
        again = imported(name)
        assert (again["run_id"], again["added"], again["unchanged"]) == (first["run_id"], 0, 4)
    assert trials() == TRIALS


def test_an_extended_table_adds_only_its_new_rows_under_any_name():
    imported(write("results.csv", CLEAN))
    assert imported(write("v2.csv", CLEAN + "b,pd,1,1\n"))["added"] == 1
    assert imported(write("v2.csv", CLEAN + "b,pd,1,0\n"))["updated"] == 1
    assert trials() == [("b", "pd", 1, 0), *TRIALS]


def test_the_run_follows_an_edited_table_says_so_and_keeps_the_old_rows():
    table = "task,condition,repeat,reward,cost_usd\na,none,1,0,1\na,pd,1,0,1\na,flat,1,1,1\n"
    imported(write("results.csv", table))
    write("results.csv", table.replace("pd,1,0", "pd,1,1").replace("a,flat,1,1,1\n", ""))
    assert "1 updated, 1 removed" in juror("import", "results.csv").err
    assert trials() == [("a", "none", 1, 0), ("a", "pd", 1, 1)]
    assert rows("SELECT conditions FROM runs") == [('["none", "pd"]',)]
    assert rows("SELECT reward FROM attempts WHERE state = 'replaced'") == [(0,), (1,)]
    assert juror("report", "--json").json()["spend"]["agent_usd"] == 2


def test_another_study_of_the_same_tasks_gets_its_own_run():
    first = imported(write("one.csv", CLEAN))
    second = imported(write("two.csv", CLEAN.replace("0.5", "1")))
    assert second["new"]
    assert "has another result for café, none, repeat 1" in refused(
        "two.csv", "--run", first["run_id"]
    )


def test_a_table_that_happens_to_be_equal_can_have_its_own_run():
    imported(write("one.csv", CLEAN))
    assert imported(shutil.copy("one.csv", "two.csv"), "--run", "second")["added"] == 4


def test_one_file_name_can_serve_each_condition_in_turn():
    imported(write("r.csv", "task,reward\na,0\n"), "--condition", "none")
    for _ in range(2):
        imported(write("r.csv", "task,reward\na,1\n"), "--condition", "pd")
    assert rows("SELECT delta FROM task_deltas WHERE baseline = 'none'") == [(1,)]
    assert len(trials()) == 2


def test_condition_does_not_merge_the_conditions_that_a_table_names():
    assert "would merge" in refused(write("results.csv", CLEAN), "--condition", "pd")


def test_each_model_of_a_table_gets_a_run():
    write("r.csv", "model,task,condition,repeat,reward\nm1,a,pd,1,1\nm2,a,pd,1,0\n")
    for _ in range(2):
        juror("import", "r.csv")
    assert sorted(
        rows("SELECT runs.model, reward FROM runs JOIN attempts ON runs.id = run_id")
    ) == [
        ("m1", 1),
        ("m2", 0),
    ]
    assert "several agents or models" in refused("r.csv", "--run", "both")


def test_names_stay_text_in_the_terminal():
    result = juror("import", write("r.csv", HEADER + "a,[bold]x\x1b[31m,1,1\n"))
    assert "[bold]x" in result.out
    assert "\x1b" not in result.out


@pytest.mark.parametrize("footer", ["Average,none,0\nAverage,pd,1\n", "Summe,,1\n"])
def test_sums_under_the_table_are_not_a_task(footer):
    write("r.csv", "task,condition,reward\na,none,0\nTask,Condition,Reward\na,pd,1\n" + footer)
    assert "passed over" in juror("import", "r.csv").err
    assert trials() == [("a", "none", 1, 0), ("a", "pd", 1, 1)]


def test_a_task_named_like_a_total_is_kept_if_it_has_a_repeat():
    imported(write("r.csv", HEADER + "sum,pd,r1,1\n"))
    assert trials() == [("sum", "pd", 1, 1)]


def test_a_count_shows_which_mark_groups_thousands():
    write("r.csv", "task;condition;reward;tokens_in\na;none;0;1.250\na;pd;1;12.000\n")
    imported("r.csv")
    assert trials("tokens_in") == [(1250,), (12000,)]


def test_counts_that_contradict_the_decimal_mark_are_not_guessed():
    write("r.csv", "task;condition;reward;tokens_in\na;none;0,5;1,250\na;pd;1;12,000\n")
    assert "could be 12 or 12000" in juror("import", "r.csv", expect=2).err


def test_the_choice_between_two_reward_columns_is_told():
    write("r.csv", "task,condition,score,passed\na,pd,0.8,yes\n")
    assert "give --reward passed" in juror("import", "r.csv").err
    assert "--reward" not in juror("import", "r.csv", "--reward", "passed").err
    assert trials("reward") == [(1,)]
