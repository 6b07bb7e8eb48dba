"""The release decision, on real models whose rankings are known."""

import json
import shutil
from pathlib import Path

import pytest

from juror.routing.gate import release as release_module
from tests.routing.release.world import (
    CONFUSED,
    CURED,
    LEDGER,
    NEWLY_CONFUSED,
    make_release,
    rows,
    write_model,
    write_task,
    write_tasks,
    write_world,
)
from tests.support.cli import juror


@pytest.fixture(autouse=True)
def _world():
    write_world()


def gate(release, *flags, expect=1):
    result = juror("route", "gate", "--release", release, "--json", *flags, expect=expect)
    return result.err if expect == 2 else result.json()


def missed(attempt):
    return [check["name"] for check in attempt["checks"] if not check["passed"]]


def opened():
    return [row["entry"]["stage"] for row in rows(LEDGER) if row["entry"]["event"] == "opened"]


def test_a_candidate_that_keeps_its_gold_but_newly_selects_a_negative_is_blocked():
    release = make_release("r", CURED, NEWLY_CONFUSED)
    report = gate(release, "--blind-path", write_tasks("blind", "new"))
    pilot = report["pilot"]
    assert {each["recall_at_k"] for each in pilot["figures"]} == {1}
    assert [each["negative_hits"] for each in pilot["figures"]] == [3, 3, 0, 1]
    assert missed(pilot) == ["new_negatives"]
    assert pilot["regressions"] == [
        {"task": "test3", "seed": 1, "new_negatives": ["zip"], "lost_gold": []}
    ]
    assert (report["decision"], report["approved_model"]) == ("KEEP_BASELINE", None)
    assert opened() == ["pilot"], "a failed pilot must not use up the blind set"
    assert "| test3, seed 1 | zip | - |" in (release / "gate-report.md").read_text()


def test_a_pilot_that_meets_every_threshold_waits_for_a_blind_set():
    release = make_release("r", CURED, CURED)
    waiting = gate(release)
    assert (waiting["decision"], waiting["pilot"]["improved"]) == ("KEEP_BASELINE", True)
    assert waiting["pilot"]["deltas"]["negative_hit_rate"]["delta"] == -0.75

    approved = gate(release, "--blind-path", write_tasks("blind", "new"), expect=0)
    assert (approved["decision"], approved["approved_model"]) == (
        "APPROVE_CANDIDATE",
        "r/models/C-0",
    )
    assert approved["pilot"] == waiting["pilot"]
    assert json.loads((release / "gate-report.json").read_text()) == approved
    assert len(rows(release / "results.jsonl")) == 2 * 4 * 4
    shown = juror("route", "gate", "--release", release).out
    assert shown.splitlines()[-1] == "APPROVE_CANDIDATE"
    assert "Use --router embedding --embedding-model r/models/C-0." in shown
    assert "thresholds differ from the defaults: top_k = 2," in shown
    shutil.rmtree(release / "blind")
    assert "no longer in the folder" in gate(release, expect=0)["notes"][-1]


def test_a_blind_set_that_does_not_confirm_is_final():
    release = make_release("r", CURED)
    report = gate(release, "--blind-path", write_tasks("blind", "new", ["sheet"] * 4))
    assert (report["decision"], missed(report["blind"])) == ("KEEP_BASELINE", ["negative_hit_rate"])
    refusal = gate(release, "--blind-path", write_tasks("kinder", "newer"), expect=2)
    assert "has had its one blind attempt" in refusal
    assert gate(release)["blind"] == report["blind"]


def test_attempts_of_two_branches_that_disagree_require_review_in_either_order():
    release = make_release("r", CURED)
    gate(release)
    start, branches = LEDGER.read_text(), []
    for name, kind, code in [("kind", "scan", 0), ("harsh", "sheet", 1)]:
        gate(release, "--blind-path", write_tasks(name, name, [kind] * 4), expect=code)
        branches.append(LEDGER.read_text().removeprefix(start))
        LEDGER.write_text(start)
        shutil.rmtree(release / "blind")
    for merged in (branches, branches[::-1]):
        LEDGER.write_text(start + "".join(merged))
        report = gate(release)
        assert (report["decision"], "they disagree" in report["reason"]) == (
            "REVIEW_REQUIRED",
            True,
        )


def test_running_again_or_from_a_copy_repeats_the_recorded_attempt():
    release = make_release("r", CURED, max_latency_ratio=1e-9)
    shutil.copytree(release, "copy")
    first = gate(release)["pilot"]
    assert missed(first) == ["latency_ratio"]
    assert gate(release)["pilot"] == gate("copy")["pilot"] == first
    assert opened() == ["pilot"]


def test_an_attempt_that_broke_off_before_any_result_is_finished_and_says_so(monkeypatch):
    release = make_release("r", CURED)
    with monkeypatch.context() as patch:
        patch.setattr(release_module, "measure", lambda *_: (_ for _ in ()).throw(SystemExit(130)))
        juror("route", "gate", "--release", release, expect=130)
    assert "broke off" in gate(release)["pilot"]["notes"][0]


def test_retraining_does_not_buy_a_quiet_second_try_on_the_same_held_out_prompts():
    earlier = gate(make_release("r", CONFUSED))["release"]
    shutil.rmtree("r")
    again = make_release("r", CURED)
    assert earlier in gate(again, expect=2)
    assert earlier in gate(again, "--reuse-pilot")["pilot"]["notes"][0]


def test_the_report_names_other_candidates_that_were_trained_and_set_aside():
    make_release("r", CONFUSED)
    other = json.loads(Path("r/manifest.json").read_text())["id"]
    assert f"not judged: {other}" in gate(make_release("s", CURED))["pilot"]["notes"][0]


def edit(name, old, new):
    def damage():
        text = Path(name).read_text()
        assert old in text
        Path(name).write_text(text.replace(old, new))

    return damage


def keep_lines(*numbers):
    lines = LEDGER.read_text().splitlines(keepends=True)
    LEDGER.write_text("".join(lines[number] for number in numbers))


DAMAGE = {
    "r/registration.json": edit("r/registration.json", 'negatives": 0', 'negatives": 9'),
    "r/manifest.json": edit("r/manifest.json", "models/C-0", "models/A"),
    "r/sealed/held-out.jsonl": edit("r/sealed/held-out.jsonl", '["zip"]', "[]"),
    "r/sealed/skills.json": edit("r/sealed/skills.json", '"skill"', '"better"'),
    "r/pilot/C-0.jsonl": edit("r/pilot/C-0.jsonl", '"zip"', '"pdf"'),
    "r/models/C-0: is not": lambda: write_model("r/models/C-0", CURED),
    "r/models/A: is missing": lambda: shutil.rmtree("r/models/A"),
    "has no record of it": LEDGER.unlink,
    "line 4 was edited": edit(LEDGER, '"passed": false', '"passed": true'),
    "a line before line 3 was removed": lambda: keep_lines(0, 1, 3),
    "the results of an attempt that": lambda: keep_lines(0, 1),
}


def test_evidence_that_is_changed_or_missing_requires_review():
    assert gate(make_release("r", NEWLY_CONFUSED))["decision"] == "KEEP_BASELINE"
    shutil.copytree("r", "sound")
    ledger = LEDGER.read_text()
    for cause, damage in DAMAGE.items():
        damage()
        report = gate("r")
        assert (report["decision"], report["passed"]) == ("REVIEW_REQUIRED", False), cause
        assert cause in report["reason"]
        assert Path("r/gate-report.md").read_text().startswith("# REVIEW_REQUIRED")
        shutil.copytree("sound", "r", dirs_exist_ok=True)
        LEDGER.write_text(ledger)
    assert gate("r")["decision"] == "KEEP_BASELINE"


def test_too_few_labels_require_review_and_spend_nothing():
    report = gate(make_release("r", CURED, min_tasks_with_negatives=5))
    assert report["decision"] == "REVIEW_REQUIRED"
    assert "has 4 tasks with a negative, and the thresholds ask for 5" in report["reason"]
    report = gate(make_release("s", CURED), "--blind-path", write_tasks("blind", "new", ["scan"]))
    assert (report["decision"], opened()) == ("REVIEW_REQUIRED", ["pilot"])
    gate("s", "--blind-path", write_tasks("blind", "new"), expect=0)


def test_a_blind_set_that_was_used_for_anything_else_is_refused():
    gate(make_release("other", CURED), "--blind-path", write_tasks("spent", "spent"), expect=0)
    shutil.rmtree("tasks")
    write_world(held_out="second")
    release = make_release("r", CURED)
    peek = ("--skill-path", "skills", "--benchmark-path", write_tasks("peeked", "peeked"))
    juror("route", "gate", *peek, "--router", "keyword", "--min-recall-at-k", 0)
    write_tasks("blind", "new")
    for prompt, use in {
        "SCAN, dev0!": "this release's training data",
        "scan second1": "this release's pilot",
        "scan test1": "was in the pilot of release",
        "scan spent1": "was in the blind set of release",
        "scan peeked1": "a routing run in the database",
        "scan new1": "more than once",
    }.items():
        write_task("blind", "renamed", prompt, ["pdf"])
        refusal = gate(release, "--blind-path", "blind", expect=2)
        assert use in refusal
        assert "renamed" in refusal
    shutil.rmtree("blind/renamed")
    gate(release, "--blind-path", "blind", expect=0)


def test_flags_of_the_other_gate_are_refused_rather_than_ignored():
    assert "--top-k cannot be used with --release" in gate("r", "--top-k", 5, expect=2)
    assert "is no release's folder" in gate("skills", expect=2)
    assert "Add --release" in juror("route", "gate", "--blind-path", "tasks", expect=2).err
