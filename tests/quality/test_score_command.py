import os
from pathlib import Path

import pytest

from juror.errors import JurorError
from juror.quality.learned.scorer import Score
from juror.quality.metrics import LEARNED, METRICS
from tests.support.cli import juror
from tests.support.scores import BODY, CountingScorer, write_skill
from tests.support.studies import rows, write_files
from tests.support.synthetic import marked_run

VAGUE = BODY + "\n## Tips\n\nBe vague.\n\nStay calm.\n\n## End\n\nDone.\n"


@pytest.fixture(autouse=True)
def _skills():
    write_skill("skills/good")
    write_skill("skills/weak", VAGUE)


def test_the_base_install_checks_the_format_and_says_how_to_get_the_rest(base_install):
    result = juror("score", "skills", "--json")
    assert [(each["name"], each["path"], each["scores"]) for each in result.json()] == [
        (name, f"skills/{name}", {"A1": 1} | dict.fromkeys(LEARNED)) for name in ("good", "weak")
    ]
    assert "'ml' extra" in result.err
    assert "'ml' extra" in juror("score", "skills").err
    assert rows("SELECT DISTINCT A1, B2, B2_percentile, backbone FROM skill_scores") == [
        {"A1": 1, "B2": None, "B2_percentile": None, "backbone": None}
    ]


def test_a_threshold_on_metrics_that_cannot_be_measured_is_refused(base_install):
    assert "'ml' extra" in juror("score", "skills", "--fail-under", 5, expect=2).err
    assert "'ml' extra" in juror("score", "skills", "--metrics", "b2", expect=2).err


def test_without_the_model_the_format_is_checked_and_no_threshold_passes(counting, monkeypatch):
    def offline(*_):
        raise JurorError("cannot get the model.")

    monkeypatch.setattr("juror.quality.learned.scorer.Scorer.open", offline)
    assert "only A1 was measured: cannot get the model" in juror("score", "skills").err
    juror("score", "skills", "--fail-under", 1, expect=2)


def test_the_format_can_be_gated_in_the_base_install(base_install):
    assert "Passed: 2 of 2 skills with a valid format." in juror("score", "skills", "--strict").out
    write_skill("skills/third", name="Third")
    out = juror("score", "skills", "--strict", expect=1).out
    assert "A1, line 2: the name 'Third' must be its folder's" in out
    assert "Failed: 1 of 3 skills fell short. Each needs a valid format." in out
    juror("score", "skills", "--metrics", "A1", "--fail-under", 50, expect=1)


def test_the_table_shows_percentiles_and_the_weakest_but_blames_no_section(counting):
    out = juror("score", "skills").out
    row = next(line for line in out.split("\n") if line.startswith("weak "))
    assert row.split() == ["weak", "ok", "50", "50", "15", "50", "42", "30", "B2"]
    assert "Weakest: B2 technical specificity, at percentile 15" in out
    assert juror("score", "skills/weak/SKILL.md", "--json").json()[0]["sections"]["B2"] == []
    assert "B1 is no percentile" in out


def test_a2_and_b1_are_never_called_the_weakest(counting, monkeypatch):
    scores = dict.fromkeys(LEARNED, Score(0, 50)) | dict.fromkeys(["A2", "B1"], Score(-3, 0))
    scores["C1"] = Score(-1, 16)
    monkeypatch.setattr(CountingScorer, "score", lambda *_: scores)
    assert juror("score", "skills/good", "--json").json()[0]["weakest"] == "C1"
    assert juror("score", "skills/good", "--metrics", "B1", "--json").json()[0]["weakest"] is None


def test_a_threshold_fails_only_the_skills_and_metrics_below_it(counting):
    juror("score", "skills", "--fail-under", 15)
    result = juror("score", "skills", "--fail-under", 20, "--json", expect=1)
    assert "skills/weak: B2 is at 15." in result.err
    assert "skills/good" not in result.err
    assert list(result.json()[0]["scores"]) == list(METRICS)
    juror("score", "skills", "--fail-under", 20, "--metrics", "C1,d1")


@pytest.mark.parametrize("content", ["No frontmatter.\n", "\0binary", "x " * 300_000])
def test_a_skill_that_cannot_be_measured_fails_a_threshold_and_stops_no_other(counting, content):
    write_files("skills/odd", {"SKILL.md": content})
    result = juror("score", "skills", "--fail-under", 1, "--metrics", "A2", "--json", expect=1)
    assert "skills/odd: A2 could not be measured." in result.err
    assert [each["scores"]["A2"] for each in result.json()] == [0, None, 0]
    assert result.json()[1]["warnings"]


def test_a_skill_that_was_passed_over_fails_a_threshold(base_install):
    Path("skills/linked").mkdir()
    Path("skills/linked/SKILL.md").symlink_to("gone.md")
    result = juror("score", "skills", "--strict", expect=1)
    assert "leads nowhere" in result.err
    assert "Failed: 1 of 3 skills" in result.out


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((), "Give a skill's folder"),
        (("empty",), "holds no SKILL.md"),
        (("nowhere",), "no such folder"),
        (("skills", "--fail-under", "0.8"), "no percentile"),
        (("skills", "--fail-under", "nan"), "no percentile"),
        (("skills", "--metrics", "E9"), "there is no 'E9'"),
        (("skills", "--uplift"), "Give either"),
        (("skills", "--baseline", "none"), "goes with --uplift"),
        (("skills", "--db", "skills/good/SKILL.md"), "not a juror database"),
        (("--uplift", "--strict"), "go with DIR"),
        (("--uplift",), "no database"),
    ],
)
def test_bad_input_is_refused_with_its_remedy(base_install, args, message):
    Path("empty").mkdir()
    assert message in juror("score", *args, expect=2).err


def test_fit_is_a_subcommand_and_a_folder_of_that_name_can_still_be_scored(base_install):
    write_skill("fit")
    assert "juror score fit" in juror("score", "--help").out
    assert "Usage: juror score fit" in juror("score", "fit", "--help").out
    assert juror("score", "./fit", "--json").json()[0]["name"] == "fit"


def test_every_scoring_is_stored_and_the_latest_is_marked(counting):
    juror("score", "skills")
    write_skill("skills/weak")
    juror("score", Path("skills").resolve())
    sql = "SELECT latest, B2, weakest, directions FROM skill_scores WHERE name = 'weak'"
    assert [tuple(row.values()) for row in rows(sql)] == [
        (0, -1, "B2", "words"),
        (1, 0, "D1", "words"),
    ]


def test_each_skill_counts_once_and_jurors_own_copies_only_if_named(base_install):
    for home in ("runs/bundles/1f", "runs/revisions/good", "variants/pd"):
        write_skill(f"{home}/copy", name="Broken")
    result = juror("score", ".", Path("skills").resolve(), "skills/../skills", "--strict")
    assert "Passed: 2 of 2 skills" in result.out
    assert "variants: is juror's own, so its 1 skill got no scores" in result.err
    assert len(juror("score", "variants", "runs/revisions/good", "--json").json()) == 2
    assert "but juror's own copies" in juror("score", "runs", expect=2).err


def test_scores_that_cannot_be_stored_are_still_shown(base_install):
    Path("runs").write_text("a file")
    result = juror("score", "skills", "--json")
    assert len(result.json()) == 2
    assert "were not stored" in result.err


@pytest.mark.parametrize("with_trials", [False, True])
def test_the_html_report_shows_the_scores_and_keeps_text_as_text(counting, with_trials):
    if with_trials:
        marked_run({"none": {"t": "0"}, "flat": {"t": "1"}})
    write_skill("skills/odd", "## <img src=x> \x1b[31m\n\nvague\n\n## End\n", name="<b>odd</b>")
    assert "\x1b" not in juror("score", "skills").out
    juror("report", "--html", "page.html")
    page = Path("page.html").read_text()
    assert '<section id="scores"' in page
    assert "B2 technical specificity" in page
    assert "&lt;b&gt;odd" in page
    assert "<img" not in page


def test_a_folder_whose_name_is_no_text_is_scored_and_stored(base_install):
    write_skill(os.fsdecode(b"odd/caf\xe9"), name="cafe")
    assert "not stored" not in juror("score", os.fsdecode(b"odd/caf\xe9")).err
    assert rows("SELECT path, A1 FROM skill_scores") == [{"path": "odd/caf\\xe9", "A1": 0.9}]
    (violation,) = juror("score", "odd", "--json").json()[0]["violations"]
    assert violation["message"].endswith("'caf\\xe9'")
