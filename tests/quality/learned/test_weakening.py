import re

import pytest

from juror.quality.learned.corpus import Text
from juror.quality.learned.sentences import filler, plain, vague
from juror.quality.learned.weakening.blur import blur
from juror.quality.learned.weakening.pairs import length
from juror.quality.learned.weakening.transplant import hollow, transplant
from juror.quality.metrics import LEARNED
from tests.support.backbones import made_up_skill

SKILLS = [made_up_skill(seed) for seed in range(30)]
MARKS = {"A2": "Use when the", "B2": "--level 3", "C1": "1. Open", "C2": "JSON", "D1": "retry"}


@pytest.fixture(scope="module", params=[blur, transplant])
def copies(request):
    return request.param(SKILLS)


@pytest.mark.parametrize("metric", MARKS)
def test_a_copy_loses_one_property_and_keeps_the_others(copies, metric):
    assert len(copies[metric]) >= 15
    for copy in copies[metric].values():
        whole = copy.description + copy.body
        assert [key for key, mark in MARKS.items() if mark not in whole] == [metric]


def test_length_does_not_tell_a_copy_from_its_original(copies):
    ratios = [
        length(copy) / length(SKILLS[at])
        for metric in LEARNED
        for at, copy in copies[metric].items()
    ]
    assert 0.9 < min(ratios) <= max(ratios) < 1.1
    assert 0.35 < sum(ratio > 1 for ratio in ratios) / len(ratios) < 0.65


def test_the_second_method_uses_no_wording_of_the_first():
    stock = {sentence for bank in vague.VAGUE.values() for sentence in bank}
    real = {line.lstrip("# ") for skill in SKILLS for line in skill.body.split("\n")}
    for metric, by_place in transplant(SKILLS).items():
        assert by_place, metric
        for copy in by_place.values():
            assert {line.lstrip("# ") for line in copy.body.split("\n")} <= real
            assert not any(sentence in copy.description for sentence in stock)


@pytest.mark.parametrize("metric", ["B2", "C1", "C2", "D1"])
def test_a_hollow_copy_loses_the_property_and_keeps_its_title(metric):
    copies = hollow(SKILLS[:8])[metric]
    assert len(copies) >= 4
    for at, copy in copies.items():
        whole = copy.description + copy.body
        assert [key for key, mark in MARKS.items() if mark not in whole] == [metric]
        assert re.findall("(?m)^#.*", copy.body) == re.findall("(?m)^#.*", SKILLS[at].body)


def test_training_validation_and_test_share_no_stock_sentence():
    stock = {sentence for bank in vague.VAGUE.values() for sentence in bank}
    every = [*stock, *filler.TRAINING, *filler.VALIDATION, *filler.TEST]
    every += [*plain.TRAINING, *plain.VALIDATION]
    assert len(set(every)) == len(every)


def test_a_skill_without_the_property_makes_no_pair():
    plain = Text("Tells a story.", "# Story\n\n" + "The cat sat on the mat all day. " * 20)
    for method in (blur, transplant):
        made = method([plain, *SKILLS[:3]])
        assert not any(0 in made[metric] for metric in ("B2", "C1", "C2", "D1"))


def test_the_same_skills_give_the_same_copies():
    assert blur(SKILLS[:5]) == blur(SKILLS[:5])
