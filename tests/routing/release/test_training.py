"""``juror route train`` from end to end. The reviewers are scripted, so they prove plumbing."""

import json
from pathlib import Path

import pytest

from juror.files import exact_digest
from juror.routing.training import job
from tests.routing.release.world import (
    CONFUSED,
    INPUTS,
    LEDGER,
    rows,
    write_model,
    write_skill,
    write_task,
    write_transformer,
    write_world,
)
from tests.support.cli import juror
from tests.support.model_server import HttpError, ModelServer


@pytest.fixture(autouse=True)
def _world():
    write_world()
    write_model("base", CONFUSED)


def train(*flags, out="r", base="base", expect=0):
    fixed = ("--thresholds", "limits.toml", "--embedding-model", base, "--out", out)
    return juror("route", "train", *INPUTS, *fixed, *flags, expect=expect)


def digests(manifest):
    return {(each["arm"], each["seed"]): each["digest"] for each in manifest["models"]}


def test_hard_negatives_cure_what_positives_alone_do_not():
    manifest = train("--learning-rate", 0.1, "--epochs", 8, "--json").json()
    assert list(digests(manifest)) == [(arm, seed) for arm in "ABC" for seed in range(3)]
    assert "No review model was given" in manifest["notes"][0]
    admitted = [row for row in rows("r/data/negatives.jsonl") if row["fate"] == "admitted"]
    assert [row["confusion"]["skill"] for row in admitted] == ["docx", "zip"] * 2

    report = juror("route", "gate", "--release", "r", "--json", expect=1).json()
    hits = [each["negative_hits"] for each in report["pilot"]["figures"]]
    assert (hits[:3], hits[6:]) == ([3, 3, 3], [0, 0, 0])
    assert min(hits[3:6]) >= 3
    assert (report["pilot"]["improved"], report["review"]) == (True, "none")


def test_a_transformer_trains_and_the_manifest_says_from_what():
    flags = ("--seeds", 1, "--epochs", 1, "--json")
    manifest = train(*flags, base=write_transformer("bert")).json()
    assert manifest["base_revision"] == exact_digest(Path("bert"))
    assert len(set(digests(manifest).values())) == 3
    frozen, positives, both = (each["losses"] for each in manifest["models"])
    assert frozen == []
    assert 0 < positives[0] < both[0]
    assert digests(train(*flags, base="bert", out="s").json()) == digests(manifest), "same seed"


def test_confusions_are_those_of_the_router_that_is_judged_and_no_gold_skill_is_pushed_away():
    write_skill("skills", "zip", "dev0")  # Only the keyword half of the hybrid router can see this.
    write_task("tasks", "twin", "scan dev0", ["docx"], split="dev")
    train("--seeds", 1, "--router", "hybrid")
    mined = [row for row in rows("r/data/negatives.jsonl") if row["confusion"]["task"] == "dev0"]
    found = {row["confusion"]["skill"]: (row["confusion"]["rank"], row["fate"]) for row in mined}
    assert found["zip"][0] < found["csv"][0]
    assert found["docx"][1] == "disputed"


def test_held_out_tasks_are_sealed_before_mining_and_never_reach_training(monkeypatch):
    write_task("tasks", "leak", "Scan: test0", ["pdf"], ["docx"], split="dev")
    mined, mine = [], job.mine

    def watch(task, *rest):
        assert [row["entry"]["event"] for row in rows(LEDGER)] == ["registered"]
        mined.append(task.id)
        return mine(task, *rest)

    monkeypatch.setattr(job, "mine", watch)
    assert "stayed out of training: leak" in train("--seeds", 1).out
    assert mined == ["dev0", "dev1", "dev2", "dev3"]
    assert {row["task"] for row in rows("r/data/positives.jsonl")} == set(mined)
    assert [row["id"] for row in rows("r/sealed/held-out.jsonl")] == [f"test{n}" for n in range(4)]


def test_a_model_that_learnt_the_held_out_prompts_cannot_be_the_base():
    train("--seeds", 1)
    write_task("tasks", "dev0", "scan dev0", ["pdf"], split="test")
    Path("published").mkdir()
    for file in Path("r/models/C-0").iterdir():
        Path("published", file.name).symlink_to(file.absolute())
    Path("published/README.md").write_text("Our router.")
    refusal = train(out="s", base="published", expect=2).err
    assert "was trained on 1 of the held-out prompts" in refusal


def test_reviews_decide_what_is_trained_on_and_the_gate_says_that_models_did():
    def script(request):
        case = json.loads(request["messages"][1]["content"])
        objects = request["model"] == "two" and case["candidate_skill"]["name"] == "docx"
        return {"reason": "Scripted.", "verdict": "useful" if objects else "wrong"}

    with ModelServer(script) as server:
        panel = ("--reviewer", "openai/one", "--reviewer", "openai/two", "--api-base", server.url)
        manifest = train(*panel, "--adjudicator", "openai/three", "--seeds", 1, "--json").json()
    assert (manifest["negatives"]["admitted"], manifest["negatives"]["disputed"]) == (8, 4)
    assert [sum(r["model"] == name for r in server.requests) for name in ("one", "three")] == [
        12,
        8,
    ]
    assert "test0" not in json.dumps(server.requests)
    shown = juror("route", "gate", "--release", "r", expect=1).out
    assert "reviewed by models alone" in shown


def test_with_no_admitted_negative_there_is_no_candidate_to_release():
    with ModelServer(lambda request: "Looks wrong to me!") as server:
        shown = train("--reviewer", "openai/one", "--api-base", server.url, "--seeds", 1).out
    assert "24 of 24 answers were missing or malformed" in shown
    report = juror("route", "gate", "--release", "r", "--json", expect=1).json()
    assert report["decision"] == "REVIEW_REQUIRED"
    assert "has no candidate" in report["reason"]


def test_a_training_that_fails_leaves_its_folder_free_and_none_is_overwritten():
    with ModelServer(lambda request: HttpError(401, "bad key")) as server:
        failure = train("--reviewer", "openai/one", "--api-base", server.url, expect=2).err
    assert "openai/one cannot review" in failure
    train("--seeds", 1)
    manifest = Path("r/manifest.json").read_text()
    assert "is not an empty folder" in train(expect=2).err
    assert Path("r/manifest.json").read_text() == manifest


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--router", "keyword"), "embedding or hybrid"),
        (("--adjudicator", "openai/one"), "Add --reviewer"),
        (("--batch-size", 1), "batch_size"),
        (("--learning-rate", "nan"), "learning_rate"),
        (("--ledger", "r/ledger.jsonl"), "must outlive the release"),
        (("--out", "base/tuned"), "would change the base model's folder"),
        (("--thresholds", "tasks/dev0/prompt.md"), "not valid TOML"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(flags, message):
    assert message in train(*flags, expect=2).err
    assert not Path("r").exists()
    assert not LEDGER.exists()
