"""The shipped directions with their real model, on a skill that is in none of the fit's splits."""

from dataclasses import replace

import pytest

from juror.errors import JurorError
from juror.quality.assess import Assessor
from juror.quality.learned.corpus import Text
from juror.quality.learned.scorer import Scorer
from juror.quality.learned.sentences import filler
from juror.quality.learned.stored import SHIPPED, Fit, load_fit, save_fit
from juror.quality.learned.tables import tables
from juror.quality.learned.weakening.padding import PADDINGS, padded
from juror.quality.metrics import LEARNED
from juror.skills.load import load_skill
from tests.support.needs import REPO, model
from tests.support.scores import write_skill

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
    best = whole.contributions[-1]
    assert BODY.split("\n")[best.line - 1] == SECTIONS[metric].split("\n")[0] == f"## {best.title}"
    assert scorer.score(DESCRIPTION, BODY.replace(SECTIONS[metric], CHAT))[metric].z < whole.z - 0.5


def test_a_contribution_is_what_removing_the_section_would_change(scorer):
    longer, shorter = (scorer.score(DESCRIPTION, body) for body in (f"{BODY}\n\n{CHAT}", BODY))
    for metric in LEARNED[1:]:
        (effect,) = (e.effect for e in longer[metric].contributions if e.title == "History")
        assert effect == pytest.approx(longer[metric].z - shorter[metric].z, abs=1e-4)


@pytest.mark.parametrize(
    ("metric", "description"),
    [
        ("A2", "A wonderful money helper that everyone loves. It is really very good indeed."),
        ("B1", "Trims and encodes video clips. Use when the user asks to cut or resize a video."),
    ],
)
def test_a_vague_or_a_false_description_scores_lower(scorer, metric, description):
    own, other = (scorer.score(each, BODY)[metric] for each in (DESCRIPTION, description))
    assert other.percentile < own.percentile - 30


@pytest.mark.parametrize("how", PADDINGS, ids=" in ".join)
def test_padding_raises_no_score(scorer, how):
    copy = padded(Text(DESCRIPTION, BODY), *how, filler.VALIDATION)
    own, other = scorer.score(DESCRIPTION, BODY), scorer.score(copy.description, copy.body)
    assert [metric for metric in LEARNED if other[metric].z > own[metric].z + 1e-3] == []


@pytest.mark.parametrize("text", ["", "This matters a lot, so give it the attention it deserves."])
@pytest.mark.parametrize("metric", ["B2", "C1", "C2", "D1"])
def test_a_title_over_nothing_or_idle_talk_earns_nothing(scorer, metric, text):
    without = BODY.replace(SECTIONS[metric], "")
    title = SECTIONS[metric].split("\n")[0]
    idle = f"{without}\n\n{title}\n\n{text}"
    assert scorer.score(DESCRIPTION, idle)[metric].z < scorer.score(DESCRIPTION, without)[metric].z


def test_a_template_counts_as_a_format_by_the_section_that_holds_it(scorer):
    section = "## {}\n\nUse this:\n\n```\nStatement of [month]\nOpening: [sum]\nClosing: [sum]\n```"

    def gain(title):
        whole = f"{SECTIONS['']}\n\n{SECTIONS['C1']}\n\n{section.format(title)}"
        return scorer.score(DESCRIPTION, whole)["C2"].z

    assert gain("Output format") > gain("Background") + 0.1


def test_a_stub_is_not_rewarded_for_being_short(scorer):
    scores = scorer.score("TODO", "TODO")
    assert all(scores[metric].percentile < 50 for metric in LEARNED)


def test_an_outline_scores_no_higher_than_a_stub(scorer):
    outline = "\n\n".join(each.split("\n")[0] for each in SECTIONS.values())
    scores, stub = (scorer.score(DESCRIPTION, each) for each in (outline, "TODO"))
    assert [metric for metric in LEARNED if scores[metric].z > stub[metric].z + 1e-3] == []


@pytest.mark.parametrize("stub", ["x", "TODO", "A skill."])
def test_a_meaningless_description_is_below_a_short_real_one(scorer, stub):
    real = "Backs up and restores PostgreSQL databases."
    assert scorer.score(stub, BODY)["A2"].z < scorer.score(real, BODY)["A2"].z


def test_directions_of_another_width_are_refused(scorer, tmp_path):
    def narrow(part, *names):
        return replace(part, **{name: getattr(part, name)[1:] for name in names})

    fit, shared = load_fit(SHIPPED), ("centre", "spread", "vector")
    directions = {key: narrow(each, *shared, "heading") for key, each in fit.directions.items()}
    save_fit(Fit(fit.card, narrow(fit.sieve, *shared), directions), tmp_path / "file")
    with pytest.raises(JurorError, match=r"383 dimensions, and the states of \S+ have 384"):
        Scorer.open(tmp_path, tmp_path / "file").score(DESCRIPTION, BODY)


def test_a_short_trigger_scores_above_no_description(scorer):
    (only,) = scorer.score("Use when a bill looks wrong.", BODY)["A2"].contributions
    assert only.effect > 0


@pytest.mark.parametrize("empty", ["Use when relevant.", "Use if needed.", "A great tool."])
def test_an_empty_trigger_earns_nothing_and_a_real_one_does(scorer, empty):
    def a2(ending):
        return scorer.score(f"Writes meeting minutes from a transcript. {ending}", BODY)["A2"].z

    assert a2(empty) < a2("") < a2("Use when the user has a transcript.")


@pytest.mark.parametrize("trigger", ["Use after a meeting.", "Use when the user has a transcript."])
def test_the_trigger_of_a_plain_description_is_not_blamed(scorer, tmp_path, trigger):
    write_skill(tmp_path / "minutes", BODY, f"Writes meeting minutes from a transcript. {trigger}")
    scored = Assessor(scorer).assess(load_skill(tmp_path / "minutes"))
    assert trigger not in [drag.title for drag in scored.sections["A2"]]


def test_idle_talk_is_blamed_and_a_propertys_own_section_is_not(scorer, tmp_path):
    write_skill(tmp_path / "ledger", f"{SECTIONS['D1']}\n\n{CHAT}\n", DESCRIPTION)
    scored = Assessor(scorer).assess(load_skill(tmp_path / "ledger"))
    assert [drag.title for drag in scored.sections["D1"]] == ["History"]


def test_what_has_no_text_has_no_score(scorer):
    assert list(scorer.score("", BODY)) == ["B2", "C1", "C2", "D1"]
    assert list(scorer.score(DESCRIPTION, "\n---\n")) == ["A2"]
    assert scorer.score(" ", "") == {}


def test_a_skill_past_the_limit_is_refused(scorer):
    with pytest.raises(JurorError, match="too long to score"):
        scorer.score(DESCRIPTION, "word " * 100_001)


def test_the_docs_give_the_shipped_files_own_revision_and_figures():
    card = load_fit(SHIPPED).card
    assert card.revision in (REPO / "docs/score-method.md").read_text(encoding="utf-8")
    figures = (REPO / "docs/figures.md").read_text(encoding="utf-8")
    for table in tables(card):
        for row in table.rows:
            assert f"| {' | '.join(row)} |" in figures
