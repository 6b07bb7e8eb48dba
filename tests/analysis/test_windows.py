"""However a trial is divided, no evidence is kept from the judge."""

import random

import pytest

from juror.analysis.judge.cases import Case, CaseStep
from juror.analysis.judge.model_judge import length_of
from juror.analysis.judge.prompt import messages_for
from juror.analysis.judge.windows import windows


def words(name, chance, most):
    return " ".join(f"{name}w{n}." for n in range(chance.randint(1, chance.choice([5, most]))))


@pytest.mark.parametrize("seed", range(20))
def test_each_word_of_content_meets_each_later_word_in_a_window_that_fits(seed):
    chance = random.Random(seed)
    size, count = chance.choice([6_000, 24_000]), chance.randint(2, 12)
    steps = [CaseStep(step=n, agent=words(f"s{n}", chance, 900), result="ok") for n in range(count)]
    cases = {}
    for number in range(1, chance.choice([2, 4, 40])):
        at = chance.randrange(count - 1)
        content = [words(f"c{number}p{part}", chance, 300) for part in range(chance.randint(1, 2))]
        fields = {"task": "t", "resource": "resource-1", "kind": "read", "content": content}
        cases[number] = Case(**fields, step=at, steps=steps[max(at - 2, 0) :])

    found = windows(cases, size)
    assert max(length_of(messages_for(window)[1:]) for window in found) < 1.5 * size
    for number, case in cases.items():
        later = {word for step in case.later for word in step.agent.split()}
        shown = [
            (
                {word for part in window.content[number] for word in part.text.split()},
                {word for step in window.steps for word in step.agent.split()},
            )
            for window in found
            if number in window.cases
        ]
        for word in " ".join(case.content).split()[::25]:
            assert later <= set().union(*(met for content, met in shown if word in content))
