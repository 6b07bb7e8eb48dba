import json
from pathlib import Path

import pytest
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import proportion_confint

from juror.analysis.judge.calibration import BUNDLED_CASES, calibrate, read_cases
from juror.analysis.judge.cases import AccessVerdict
from tests.analysis.making import (
    HOME,
    ROUNDING,
    StoredRun,
    bash,
    call,
    trajectory,
    write_skills,
)
from tests.support.cli import juror
from tests.support.judging import UNUSED, always, quoting
from tests.support.model_server import ModelServer

YES, NO = AccessVerdict.IMPLEMENTATION, AccessVerdict.UNUSED
CALIBRATE = ("judge", "calibrate", "--judge", "heuristic")


def test_the_figures_match_statsmodels():
    labels = [YES] * 10 + [NO] * 8
    given = [YES] * 6 + [AccessVerdict.VALIDATION, NO, NO, None] + [YES] * 3 + [NO] * 5
    result = calibrate("j", labels, given)
    assert (result.cases, result.unjudged) == (18, 1)
    assert (result.accuracy, result.precision, result.recall) == (12 / 17, 7 / 10, 7 / 9)
    assert result.exact == 11 / 17
    assert result.kappa == pytest.approx(cohens_kappa([[7, 2], [3, 5]]).kappa)
    interval = proportion_confint(12, 17, method="wilson")
    assert (result.ci_low, result.ci_high) == pytest.approx(interval)


def test_a_judge_that_never_answers_has_no_figures():
    result = calibrate("j", [YES, NO], [None, None])
    assert {result.accuracy, result.ci_low, result.precision, result.kappa, result.exact} == {None}


def test_the_bundled_set_has_every_verdict_and_says_who_labelled_it():
    cases = read_cases(BUNDLED_CASES)
    assert {case.label for case in cases} == set(AccessVerdict) - {AccessVerdict.REUSED}
    assert {case.labelled_by for case in cases} == {"model-labelled"}
    assert "model-labelled" in juror(*CALIBRATE).out


def test_judges_are_measured_alone_and_together_and_never_see_the_label():
    def script(request):
        return (always(UNUSED) if request["model"] == "never" else quoting())(request)

    judges = "openai/always,openai/also,openai/never"
    with ModelServer(script) as server:
        result = juror("judge", "calibrate", "--judge", judges, "--api-base", server.url, "--json")
    eager, _, never, together = result.json()["results"]
    assert (eager["recall"], never["recall"], together["recall"]) == (1, 0, 1)
    assert never["confusion"]["routing"] == {"routing": 3, "unused": 1}
    assert (eager["kappa"], eager["unjudged"]) == (0, 0)
    assert result.json()["agreement"] == pytest.approx(1 / 3)
    assert "label" not in json.dumps(server.requests)
    assert not Path("runs").exists()


@pytest.fixture
def exported():
    run = StoredRun()
    write_skills(run.store.folder / "skills")
    run.skills("secret-arm")
    read = call("Read", ROUNDING, file_path=f"{HOME}/references/rounding.md")
    for number in range(8):
        run.trial("secret-arm", trajectory(read, bash(f"total --minor-digits {number} # \u2028")))
    juror("judge", "export", "cases.jsonl", "--sample", "5")
    return Path("cases.jsonl")


def test_an_exported_sample_is_blind_repeatable_and_can_be_labelled(exported):
    text = exported.read_text()
    assert "secret-arm" not in text and "rounding.md" not in text
    juror("judge", "export", "again.jsonl", "--sample", "5")
    juror("judge", "export", "other.jsonl", "--sample", "5", "--seed", "1")
    assert Path("again.jsonl").read_text() == text != Path("other.jsonl").read_text()
    assert "no case has a label" in juror(*CALIBRATE, exported, expect=2).err

    exported.write_text(text.replace('"label": null', '"label": " Implementation"', 3))
    result = juror(*CALIBRATE, exported, "--json").json()
    assert result["unlabelled"] == 2
    assert result["results"][0]["confusion"] == {"implementation": {"reused": 3}}


def test_exporting_never_overwrites_labels(exported):
    exported.write_text("my labels")
    assert "exists already" in juror("judge", "export", exported, expect=2).err
    assert exported.read_text() == "my labels"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(list(map(json.loads, text.splitlines())), indent=2).encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(save):
    Path("cases").write_bytes(save(BUNDLED_CASES.read_text(encoding="utf-8")))
    assert read_cases(Path("cases")) == read_cases(BUNDLED_CASES)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"unused"', '"maybe"', "line 2: label"), ('"unused"', "unused", "line 2: not valid JSON")],
)
def test_a_bad_case_is_named_by_its_line(old, new, cause):
    text = BUNDLED_CASES.read_text(encoding="utf-8")
    Path("cases.jsonl").write_text(text.replace(old, new, 1), encoding="utf-8")
    assert f"cases.jsonl: {cause}" in juror(*CALIBRATE, "cases.jsonl", expect=2).err


def test_calibrating_needs_a_judge_by_name():
    assert "--judge heuristic" in juror("judge", "calibrate", expect=2).err
