"""The pure parts of training and of the release rule, and the files that they read."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from juror.errors import JurorError
from juror.routing.benchmark import Benchmark, RoutingTask
from juror.routing.comparison import compare
from juror.routing.evaluation import Evaluation
from juror.routing.gate.checks import beside, release_checks, shortfall
from juror.routing.gate.ledger import LedgerEntry, ReleaseLedger
from juror.routing.gate.measuring import time_in_turns
from juror.routing.gate.prompts import copies
from juror.routing.gate.records import Latency, ReleaseThresholds, TrainingRecipe
from juror.routing.gate.thresholds import read_thresholds
from juror.routing.inputs import load_inputs
from juror.routing.library import IndexedSkill, assemble
from juror.routing.metrics import Routed
from juror.routing.routers.base import RouterInfo
from juror.routing.training.batches import Pair, plan_epochs
from juror.routing.training.mining import Confusion, mine
from juror.routing.training.review import contradicted
from juror.routing.training.split import split_benchmark
from juror.settings import Settings

CLEAN, HIT, SECOND, LOST = ("gold", "x"), ("gold", "bad"), ("x", "gold"), ("x", "y")


def evaluation(rankings):
    tasks = (RoutingTask(str(n), str(n), ("gold",), ("bad",)) for n in range(len(rankings)))
    results = tuple(Routed(task, 2, each) for task, each in zip(tasks, rankings, strict=True))
    return Evaluation(RouterInfo("set"), "b", "", "all", "", 4, 2, results)


def missed(*candidates, p95=12):
    """Against a baseline of 20 tasks, of which the first four select a negative."""
    baseline = evaluation([HIT] * 4 + [CLEAN] * 16)
    seeds = {
        seed: compare(baseline, evaluation(start + [CLEAN] * (20 - len(start))))
        for seed, start in enumerate(candidates)
    }
    latency = Latency(baseline_p95_ms=10, candidate_p95_ms=p95)
    return [
        each.name for each in release_checks(seeds, latency, ReleaseThresholds()) if not each.passed
    ]


def test_a_threshold_that_is_met_exactly_is_met():
    assert missed([HIT] * 3, [HIT] * 3, [HIT] * 3) == []


def test_each_threshold_can_block():
    assert missed([], p95=12.1) == ["latency_ratio"]
    assert missed([HIT] * 3, [HIT] * 4) == ["negative_hit_rate"]
    assert missed([], [], [HIT] * 5) == ["negative_hit_rate_each_seed", "new_negatives"]
    assert missed([], [], [SECOND]) == ["mrr", "ndcg_at_k"]
    assert missed([], [], [LOST]) == ["recall_at_k", "mrr", "ndcg_at_k"]


def test_a_figure_has_the_digits_that_show_its_side_of_the_limit():
    assert [beside(value, -0.01, "+") for value in (-0.0104, -0.01, -0.00999, -1e-17)] == [
        "-0.0104",
        "-0.010",
        "-0.00999",
        "+0.000",
    ]


def test_copies_of_one_task_are_not_enough_evidence():
    tasks = [RoutingTask(f"t{n}", "Merge scans" + "!" * n, ("pdf",), ("zip",)) for n in range(20)]
    assert "has 1 task with a gold skill" in shortfall(tasks, ReleaseThresholds())


def test_a_negative_that_is_gold_for_the_same_prompt_is_contradicted():
    tasks = [RoutingTask("a", "Merge scans", ("pdf",)), RoutingTask("b", "merge scans.", ("ocr",))]
    found = [Confusion("a", skill, 1, 0.5, 0.4, labelled=True) for skill in ("ocr", "zip")]
    assert contradicted(found, tasks) == {found[0]}


def test_baseline_and_candidate_are_timed_in_turns_and_each_goes_first_as_often():
    calls = []

    class Router:
        def route(self, prompt, limit):
            calls.append((self, prompt))

    time_in_turns(routers := [Router(), Router()], ["one", "two"], 5)
    for (first, prompt), (second, same) in zip(calls[::2], calls[1::2], strict=True):
        assert (first is not second, prompt) == (True, same)
    assert Counter(router for router, _ in calls[::2]) == dict.fromkeys(routers, 3)


def test_a_confusion_ranks_in_the_top_five_or_scores_near_the_gold():
    library = assemble(IndexedSkill(name, name, name, "") for name in "abcdefgh")
    task = RoutingTask("t", "prompt", gold=("a",), negatives=("f", "h"))

    def mined(*scores, **recipe):
        return "".join(
            c.skill for c in mine(task, np.array(scores), library, TrainingRecipe(**recipe))
        )

    assert mined(0.9, 0.5, 0.4, 0.3, 0.2, 0.1, 0, 0, unlabelled_per_task=9) == "bcde"
    close = (0.9, 0.89, 0.89, 0.88, 0.88, 0.87, 0.86, 0.84)
    assert mined(*close, unlabelled_per_task=9) == "bcdefg"
    assert mined(*close) == "bcdf"


def test_a_skill_that_reads_like_the_gold_one_is_never_mined():
    library = assemble(IndexedSkill(name, "same", "Same.", name) for name in "ab")
    assert mine(RoutingTask("t", "p", ("a",), ("b",)), np.ones(2), library, TrainingRecipe()) == []


@given(st.sets(st.tuples(st.integers(0, 12), st.integers(0, 8)), min_size=1), st.integers(2, 5))
def test_no_batch_treats_a_right_skill_as_wrong_and_arms_differ_only_in_negatives(right, size):
    positives = [Pair(str(t), str(s), str(t), str(s)) for t, s in sorted(right)]
    negatives = [Pair(str(t), "wrong", str(t), "wrong") for t in range(7)]
    recipe = TrainingRecipe(epochs=1, batch_size=size)
    (steps,), (plain,) = (plan_epochs(positives, each, recipe, 0) for each in (negatives, []))
    assert [step.positives for step in steps] == [step.positives for step in plain]
    assert Counter(p for step in steps for p in step.positives) == Counter(positives)
    assert Counter(p for step in steps for p in step.negatives) == Counter(negatives)
    for batch in (step.positives for step in steps):
        matches = sum((int(a.task), int(b.skill)) in right for a in batch for b in batch)
        assert matches == len(batch) <= size


def test_a_prompt_with_a_word_changed_is_a_copy_and_one_on_the_same_subject_is_not():
    known = "Merge these three scanned contracts into one file, and number the pages."
    prompts = {
        "edited": "merge these FOUR scanned contracts into one file and number the pages",
        "related": "Split this scanned contract into one file for each of its pages.",
    }
    assert copies([RoutingTask(*each, ()) for each in prompts.items()], [known]) == ["edited"]


def test_a_prompt_is_a_copy_when_it_is_quoted_whole_or_written_without_spaces():
    short = "Merge these three scanned contracts into one file."
    long = f"Our auditors come on Monday, and the shared drive is a mess. {short} Thanks a lot!"
    for prompt, known, copied in [
        (short, long, True),
        (long, short, True),
        ("one file", long, False),
        ("把这三份扫描的合同合并成一个文件", "把这四份扫描的合同合并成一个文件", True),
        ("把这份合同翻译成英文", "把这四份扫描的合同合并成一个文件", False),
    ]:
        assert bool(copies([RoutingTask("t", prompt, ())], [known])) == copied, prompt


def test_without_a_test_split_the_same_third_is_held_out_in_any_order():
    tasks = tuple(RoutingTask(f"t{n}", f"prompt{n}", (f"s{n}",)) for n in range(9))
    one, other = (split_benchmark(Benchmark("b", each)) for each in (tasks, tasks[::-1]))
    assert (len(one.training), len(one.held_out), one.held_out) == (6, 3, other.held_out)
    with pytest.raises(JurorError, match="too little to train on"):
        split_benchmark(Benchmark("b", tasks[:2]))


def test_the_bundled_benchmark_has_look_alikes_and_no_leak_between_its_splits():
    inputs = load_inputs(Settings())
    tasks, split = inputs.labelled().tasks, split_benchmark(inputs.labelled())
    assert (len(inputs.library), len(split.training), len(split.held_out)) == (40, 90, 55)
    assert {task.labelled_by for task in tasks} == {"model"}
    assert all(task.negatives and task.tags for task in tasks if task.gold)
    for part in (split.training, split.held_out):
        assert {skill for task in part for skill in task.gold} == set(inputs.library.ids)


def test_thresholds_are_read_as_people_save_them_and_slips_are_refused():
    file = Path("limits.toml")
    file.write_bytes(b"\xef\xbb\xbfMax-MRR-Drop = 0\r\ntop_k = 3\r\n")
    assert read_thresholds(file) == ReleaseThresholds(max_mrr_drop=0, top_k=3)
    for slip in ("max_mmr_drop = 0", "max_mrr_drop = 5", "max_mrr_drop = nan", "top_k = true"):
        file.write_text(slip)
        with pytest.raises(JurorError, match=f"limits.toml: {slip.split()[0]}"):
            read_thresholds(file)
    file.write_text("")
    with pytest.raises(JurorError, match="sets no threshold"):
        read_thresholds(file)


def test_a_ledger_survives_an_editor_and_the_merge_of_two_branches():
    def extended(start, release):
        ledger.path.write_bytes(start)
        ledger.append(LedgerEntry(event="registered", release=release))
        return ledger.path.read_bytes()

    ledger = ReleaseLedger(Path("ledger.jsonl"))
    base = extended(b"", "base")
    merged = extended(base, "ours") + extended(base, "theirs").removeprefix(base)
    extended(b"\xef\xbb\xbf" + merged.replace(b"\n", b"\r\n").strip(), "next")
    assert [each.release for each in ledger.entries()] == ["base", "ours", "theirs", "next"]


def test_a_file_that_is_no_ledger_is_never_appended_to():
    (file := Path("notes.jsonl")).write_text('{"mine": 1}\n')
    with pytest.raises(JurorError, match="line 1 is no ledger entry"):
        ReleaseLedger(file).append(LedgerEntry(event="registered", release="r"))
    assert file.read_text() == '{"mine": 1}\n'
