from dataclasses import replace

import pytest

from juror.quality.learned.corpus import Text
from juror.quality.learned.weakening import weaken
from tests.support.backbones import made_up_skill

SKILLS = [made_up_skill(seed) for seed in range(30)]
MARKS = {"B2": "--level 3", "C1": "1. Open", "C2": "JSON", "D1": "retry"}


@pytest.mark.parametrize("metric", MARKS)
def test_a_copy_loses_one_property_and_keeps_the_others(metric):
    copies = weaken(SKILLS)[metric]
    assert len(copies) == len(SKILLS)
    for copy in copies:
        assert [key for key, mark in MARKS.items() if mark not in copy.text.body] == [metric]
        assert copy.text.description == SKILLS[copy.original].description


def test_a_section_goes_with_its_subsections_and_the_skills_title_stays():
    before, after = f"# Errors\n\n{'Intro. ' * 40}.", "## Notes\n\nKept."
    body = f"{before}\n\n## Pitfalls\n\n### Slow disks\n\n{'Wait. ' * 30}\n\n{after}"
    (copy,) = weaken([Text("Does it.", body)])["D1"]
    assert copy.text.body == f"{before}\n\n{after}"


def test_a_description_loses_its_trigger_or_its_own_words():
    own = replace(SKILLS[0], description="Converts `ledger.ofx` (v2). Use when the user audits.")
    made = weaken([own, *SKILLS[1:]])["A2"]
    assert {copy.kind: copy.text.description for copy in made if copy.original == 0} == {
        "when": "Converts `ledger.ofx` (v2).",
        "what": "Converts . Use when the user .",
    }


def test_an_inconsistent_copy_has_another_skills_description():
    for copy in weaken(SKILLS)["B1"]:
        assert copy.text.body == SKILLS[copy.original].body
        assert copy.text.description != SKILLS[copy.original].description


def test_a_skill_without_the_property_makes_no_pair():
    plain = Text("Tells a story.", "# Story\n\n" + "The cat sat on the mat all day. " * 20)
    made = weaken([plain, *SKILLS[:3]])
    assert {copy.original for metric in MARKS for copy in made[metric]} == {1, 2, 3}
