"""The shipped directions with their real model, on a skill that is in none of the fit's splits."""

from dataclasses import replace
from statistics import fmean

import pytest

from juror.errors import JurorError
from juror.quality.learned.scorer import Scorer
from juror.quality.learned.stored import SHIPPED, Fit, load_fit, save_fit
from juror.skills.find import find_skills
from juror.skills.load import load_skill
from tests.support.needs import REPO, model

DESCRIPTION = (
    "Converts bank statements into a ledger of transactions. "
    "Use when the user asks to import, reconcile or total a bank statement."
)
SECTIONS = {
    "": "# Bank statements\n\nTurn a bank's statement into a ledger, and reconcile its balance.",
    "B2": "## Command\n\n```bash\npip install ledgerkit==2.1\n"
    "python scripts/to_ledger.py statement.ofx --currency EUR --tolerance 0.01\n```",
    "C1": "## Workflow\n\n1. First, open the statement and find the opening balance.\n"
    "2. Then convert each transaction.\n3. Next, compare the totals.\n4. Finally, save the ledger.",
    "C2": "## Output format\n\nThe output is a JSON file with the fields `date` (string), "
    "`amount` (number) and `payee` (string). The input is a CSV file with the same columns.",
    "D1": "## Troubleshooting\n\nIf the import fails with a decoding error, retry with Latin-1. "
    "If a row is invalid or missing, report the failure and stop.",
}
BODY = "\n\n".join(SECTIONS.values())
CHAT = (
    "## History\n\nBanks have kept books for centuries, and people have always liked to know where "
    "their money went. Merchants in Venice were famous for it, and were much admired abroad."
)


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    card = load_fit(SHIPPED).card
    model(f"{card.backbone}@{card.revision}")
    return Scorer.open(tmp_path_factory.mktemp("states"))


@pytest.mark.parametrize("metric", ["B2", "C1", "C2", "D1"])
def test_each_score_rests_on_its_own_section(scorer, metric):
    whole = scorer.score(DESCRIPTION, BODY)[metric]
    assert scorer.score(DESCRIPTION, BODY.replace(SECTIONS[metric], CHAT))[metric].z < whole.z - 0.5


@pytest.mark.parametrize(
    ("metric", "description"),
    [
        ("A2", "A wonderful money helper that everyone loves. It is really very good indeed."),
        ("B1", "Trims and encodes video clips. Use when the user asks to cut or resize a video."),
    ],
)
def test_a_vague_or_a_false_description_scores_lower(scorer, metric, description):
    own, other = (scorer.score(each, BODY)[metric] for each in (DESCRIPTION, description))
    assert other.z < own.z - 1


def test_the_skills_of_the_sample_tasks_are_consistent_and_swapped_ones_are_not(scorer):
    skills = [load_skill(folder) for folder in find_skills(REPO / "tasks")]
    for skill, other in zip(skills, skills[3:] + skills[:3], strict=True):
        own, swapped = (scorer.score(each.description, skill.body)["B1"] for each in (skill, other))
        assert swapped.percentile < 20 < own.percentile, skill.name


def test_descriptions_that_say_nothing_are_near_the_bottom(scorer):
    _, *vague = (REPO / "benchmarks/vague_descriptions.txt").read_text("utf-8").splitlines()
    assert fmean(scorer.score(each, "")["A2"].percentile for each in vague) < 5


def test_a_template_counts_as_a_format_by_the_section_that_holds_it(scorer):
    section = "## {}\n\nUse this:\n\n```\nStatement of [month]\nOpening: [sum]\nClosing: [sum]\n```"

    def gain(title):
        whole = f"{SECTIONS['']}\n\n{SECTIONS['C1']}\n\n{section.format(title)}"
        return scorer.score(DESCRIPTION, whole)["C2"].z

    assert gain("Output format") > gain("Background") + 0.1


@pytest.mark.parametrize("stub", ["x", "TODO", "A skill."])
def test_a_meaningless_description_is_below_a_short_real_one(scorer, stub):
    real = "Backs up and restores PostgreSQL databases."
    assert scorer.score(stub, BODY)["A2"].z < scorer.score(real, BODY)["A2"].z


def test_directions_of_another_width_are_refused(scorer, tmp_path):
    fit, names = load_fit(SHIPPED), ("centre", "spread", "vector", "heading")
    directions = {
        metric: replace(each, **{name: getattr(each, name)[1:] for name in names})
        for metric, each in fit.directions.items()
    }
    save_fit(Fit(fit.card, directions), tmp_path / "file")
    with pytest.raises(JurorError, match=r"383 dimensions, and the states of \S+ have 384"):
        Scorer.open(tmp_path, tmp_path / "file").score(DESCRIPTION, BODY)


@pytest.mark.parametrize("empty", ["Use when relevant.", "Use if needed.", "A great tool."])
def test_a_real_trigger_earns_more_than_an_empty_one(scorer, empty):
    def a2(ending):
        return scorer.score(f"Writes meeting minutes from a transcript. {ending}", BODY)["A2"].z

    assert a2(empty) < a2("Use when the user has a transcript.")


def test_what_has_no_text_has_no_score(scorer):
    assert list(scorer.score("", BODY)) == ["B2", "C1", "C2", "D1"]
    assert list(scorer.score(DESCRIPTION, "\n---\n")) == ["A2"]
    assert scorer.score(" ", "") == {}


def test_a_skill_past_the_limit_is_refused(scorer):
    with pytest.raises(JurorError, match="too long to score"):
        scorer.score(DESCRIPTION, "word " * 100_001)


def test_the_docs_give_the_shipped_files_own_revision_and_sources():
    fit, method = load_fit(SHIPPED), (REPO / "docs/score-method.md").read_text(encoding="utf-8")
    assert not fit.is_converted
    assert fit.card.revision in method
    for sources in fit.card.skills.values():
        assert f"| {sum(sources.values())} skills of " in method
        assert all(f"{name.replace('+', '/')}@" in method for name in sources)
