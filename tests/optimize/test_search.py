import pytest

from juror.errors import JurorError
from juror.optimize.answers import copied_answer
from juror.optimize.search import choose_winner, hold_out, share_out, spread_over
from tests.tasks.folders import make_skill, suite


@pytest.mark.parametrize("count", [1, 2, 3, 5, 16])
def test_the_search_drops_weak_candidates_early_and_keeps_within_its_trials(count):
    ran = []

    def run_round(number, names, sets):
        ran.extend(list(names) * sets)
        return {name: [int(name) / 16] * sets for name in names}

    assert choose_winner([str(n) for n in range(count)], 60, run_round) == str(count - 1)
    assert len(ran) <= 60 and (count < 3 or ran.count("0") < ran.count(str(count - 1)))


def test_trials_are_shared_out_and_tasks_held_out_only_where_there_are_enough():
    shares = share_out(200, 4, proposing=True)
    assert (shares.diagnosis, shares.search, shares.confirmation) == (24, 76, 100)
    assert share_out(40, 1, proposing=False).confirmation == 40
    with pytest.raises(JurorError, match="too few"):
        share_out(20, 4, proposing=True)
    assert hold_out([list("abcdefghijk")], 0) == hold_out([list("abcdefghijkl"), ["A"]], 0) == []
    assert (
        sorted(map(str.isupper, hold_out([list("abcdefgh"), list("ABCD")], 0))) == [0] * 4 + [1] * 2
    )


def test_every_task_runs_if_it_can_and_otherwise_each_kind_is_drawn_at_random():
    assert spread_over("abc", 7, 0) == (["a", "b", "c"], 2)
    kinds = {name: str(name.isupper()) for name in "abcdefghijAB"}
    drawn = [spread_over(list(kinds), 5, seed, kinds)[0] for seed in range(20)]
    assert all(len(each) == 5 and each[:2] == ["A", "B"] for each in drawn)
    assert set().union(*drawn) == set(kinds)


@pytest.mark.parametrize(
    ("added", "copies"),
    [
        ("The total is always 1234.56.", True),
        ("Say: the guest of honour sits at the head of the table.", True),
        ("Quote the code KEY-4711.", True),
        ("Since 2024, round to 2 places, and mention order 7788.", False),
    ],
)
def test_an_edit_that_copies_an_answer_is_noticed(added, copies):
    expected = ["It totals 1234.56 (KEY-4711) in 2024.", "Order 7788 is named."]
    expected.append("The guest of honour sits at the head of the table.")
    tasks = suite(make_skill(evals=[{"prompt": "Sum order 7788.", "expectations": expected}])).tasks
    assert bool(copied_answer("Be kind.", f"Be kind. {added}", tasks)) == copies
