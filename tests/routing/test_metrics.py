"""The metrics agree with trec_eval, and say what they were averaged over."""

from statistics import fmean

import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from juror.errors import JurorError
from juror.routing.analysis import confusions, slices
from juror.routing.benchmark import RoutingTask
from juror.routing.comparison import compare
from juror.routing.evaluation import Evaluation
from juror.routing.metrics import Routed, summarise
from juror.routing.routers.base import RouterInfo

IDS = st.sampled_from("abcdefghijkl")


def routed(ranking, gold, negatives="", name="t", k=3, **fields):
    return Routed(
        RoutingTask(name, "?", tuple(gold), tuple(negatives), **fields), k, tuple(ranking)
    )


def evaluation(*results):
    return Evaluation(RouterInfo("r"), "b", "", "all", "", 9, results[0].top_k, results)


@given(
    st.lists(
        st.tuples(st.lists(IDS, unique=True), st.lists(IDS, unique=True, min_size=1)), min_size=1
    ),
    st.integers(1, 10),
)
def test_each_metric_agrees_with_pytrec_eval(cases, k):
    results = [
        routed(ranking[:k], gold, name=str(n), k=k) for n, (ranking, gold) in enumerate(cases)
    ]
    names = {
        "hit_at_1": "success_1",
        "recall_at_1": "recall_1",
        "recall_at_k": f"recall_{k}",
        "mrr": "recip_rank",
        "ndcg_at_k": f"ndcg_cut_{k}",
    }
    labels = {each.task.id: dict.fromkeys(each.task.gold, 1) for each in results}
    # trec_eval skips a query with no answer, so an abstention is put to it as a wrong one.
    run = {
        each.task.id: {skill: -float(rank) for rank, skill in enumerate(each.ranking or ["none"])}
        for each in results
    }
    measures = {"success.1", "recall." + ",".join({"1", str(k)}), "recip_rank", f"ndcg_cut.{k}"}
    theirs = pytrec_eval.RelevanceEvaluator(labels, measures).evaluate(run)
    for ours, name in names.items():
        expected = [theirs[each.task.id][name] for each in results]
        assert [getattr(each, ours) for each in results] == pytest.approx(expected)
        assert getattr(summarise(results, k), ours) == pytest.approx(fmean(expected))


def test_each_rate_has_its_own_denominator():
    results = [routed("ab", "a", "b"), routed("a", "a", "b"), routed("", "a"), routed("", "")]
    metrics = summarise(results, 3)
    assert (metrics.tasks, metrics.tasks_with_gold, metrics.tasks_with_negatives) == (4, 3, 2)
    assert metrics.recall_at_k == pytest.approx(2 / 3)
    assert (metrics.negative_hit_rate, metrics.negative_hit_rate_all_tasks) == (0.5, 0.25)
    assert (metrics.abstentions, metrics.right_abstentions, metrics.abstention_rate) == (2, 1, 0.5)
    assert [each.failures for each in results] == [
        ("negative_selected",),
        (),
        ("wrong_abstention",),
        (),
    ]


def test_what_the_labels_cannot_give_is_none_and_not_zero():
    metrics = summarise([routed("a", "")], 3)
    assert metrics.recall_at_k is metrics.mrr is metrics.ndcg_at_k is None
    assert metrics.negative_hit_rate is metrics.negative_hit_rate_all_tasks is None
    assert metrics.latency_p95_ms is None


@pytest.mark.parametrize(
    ("before", "after", "gold", "change"),
    [
        ("ca", "ab", "a", "regressed"),  # A better rank does not make up for a new negative.
        ("ac", "cd", "a", "regressed"),
        ("ac", "ca", "a", "regressed"),
        ("ab", "ac", "a", "improved"),
        ("ac", "ad", "a", "neutral"),
        ("c", "", "", "improved"),
        ("", "c", "", "regressed"),
    ],
)
def test_a_route_diff_says_which_way_a_task_went(before, after, gold, change):
    found = compare(evaluation(routed(before, gold, "b")), evaluation(routed(after, gold, "b")))
    assert [diff.change for diff in found.diffs] == [change]


def test_a_comparison_pairs_tasks_by_id_and_leaves_out_those_whose_labels_changed():
    before = [routed("ba", "a", name=str(n)) for n in range(12)]
    after = [routed("ab" if n < 9 else "ba", "a", name=str(n)) for n in range(11)]
    found = compare(evaluation(*before), evaluation(routed("b", "b", name="11"), *after[::-1]))
    effect = found.effects["mrr"]
    assert (effect.tasks, effect.wins, effect.ties) == (11, 9, 2)
    assert 0 < effect.ci_low < effect.delta == pytest.approx(4.5 / 11)
    assert found.effects["negative_hit_rate"].delta is None
    assert "Compared: 11 tasks" in found.notes[0]


def test_runs_with_another_k_or_other_tasks_are_not_compared():
    one = evaluation(routed("a", "a"))
    with pytest.raises(JurorError, match="same --top-k"):
        compare(one, evaluation(routed("a", "a", k=5)))
    with pytest.raises(JurorError, match="share no task"):
        compare(one, evaluation(routed("a", "a", name="other")))


def test_confusions_and_slices_locate_the_failures():
    found = evaluation(
        routed("bac", "a", "b", name="1", tags=("typo",)),
        routed("b", "a", name="2", tags=("typo",)),
        routed("dae", "ad", name="3"),
    )
    assert [(c.gold, c.chosen, c.tasks, c.out_of, c.negative) for c in confusions(found)] == [
        ("a", "b", ("1", "2"), 3, True)
    ]
    (typos,) = slices(found)
    assert (typos.value, typos.failed, typos.metrics.recall_at_k) == ("typo", 2, 0.5)
