import json
import shutil
from dataclasses import astuple, replace
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import save_file

from juror.errors import JurorError
from juror.events import Observer
from juror.quality.learned import stored
from juror.quality.learned.scorer import Scorer
from juror.quality.learned.sources import read_splits
from juror.quality.learned.stored import SHIPPED, load_fit, save_fit
from juror.quality.learned.weakening import mismatched, weaken
from juror.quality.metrics import LEARNED
from tests.support.backbones import made_up_skill, tiny_model, write_skills
from tests.support.cli import juror
from tests.support.model_server import ModelServer


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    root = tmp_path_factory.mktemp("fit")
    model = tiny_model(root / "model")
    train, validation, test, other = (
        write_skills(root / name, range(start, start + 8))
        for name, start in [("train", 0), ("validation", 10), ("test", 20), ("other", 30)]
    )

    def fit(*more, train=train, test=test, expect=0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("JUROR_CACHE_DIR", str(root / "cache"))
            folders = [train, "--validation", validation, "--test", test]
            return juror(
                "score", "fit", *folders, "--backbone", model, "--layers", 1, *more, expect=expect
            )

    file = root / "own.safetensors"
    card = fit("--out", file, "--json").json()
    return SimpleNamespace(root=root, model=model, other=other, fit=fit, file=file, card=card)


def test_the_reported_figures_are_those_of_the_scores_that_users_get(world):
    root = world.root
    splits = read_splits([root / "train"], [root / "validation"], [root / "test"], Observer())
    texts, scorer = splits.test[0].texts, Scorer.open(root / "cache", world.file)
    for metric, copies in weaken(texts).items():
        gaps = [
            scorer.score(*astuple(texts[copy.original]))[metric].z
            - scorer.score(*astuple(copy.text))[metric].z
            for copy in copies
        ]
        reported = world.card["test"][metric]
        assert reported["pairs"] == len(gaps) > 0
        assert reported["accuracy"] == np.mean(np.array(gaps) > 0)
        assert reported["gap"] == pytest.approx(np.mean(gaps), abs=1e-3)


def test_b1_is_shown_as_a_chance_that_is_even_over_own_and_swapped_descriptions(world):
    root = world.root
    splits = read_splits([root / "train"], [root / "validation"], [root / "test"], Observer())
    texts = [*splits.train[0].texts, *splits.validation[0].texts]
    scorer = Scorer.open(root / "cache", world.file)
    own, swapped = (
        np.mean([scorer.score(*astuple(text))["B1"].percentile for text in some])
        for some in (texts, mismatched(texts))
    )
    assert own > 60
    assert own + swapped == pytest.approx(100, abs=1)


def test_scores_are_standard_on_the_skills_of_the_fit(world):
    scorer = Scorer.open(world.root / "cache", world.file)
    skills = map(made_up_skill, [*range(8), *range(10, 18)])
    scores = [scorer.score(each.description, each.body) for each in skills]
    for metric in LEARNED:
        z = [each[metric].z for each in scores]
        assert (np.mean(z), np.std(z)) == pytest.approx((0, 1), abs=1e-3)


def test_calibration_skills_set_the_scale_and_have_no_say_in_the_directions(world, tmp_path):
    card = world.fit("--calibration", world.other, "--json").json()
    assert card["skills"] == {**world.card["skills"], "calibration": {"other": 8}}
    assert card["test"] != world.card["test"]
    file = tmp_path / "directions.safetensors"
    before, after, scorer = load_fit(world.file), load_fit(file), Scorer.open(tmp_path, file)
    skills = map(made_up_skill, [*range(8), *range(10, 18), *range(30, 38)])
    scores = [scorer.score(each.description, each.body) for each in skills]
    for metric in LEARNED:
        one, other = before.directions[metric], after.directions[metric]
        np.testing.assert_allclose(one.vector, other.vector, rtol=1e-4)
        z = [each[metric].z for each in scores]
        assert (np.mean(z), np.std(z)) == pytest.approx((0, 1), abs=1e-3)
        quartiles = np.percentile(z, range(0, 101, 25))
        assert metric == "B1" or other.ranks[::50] == pytest.approx(quartiles, abs=1e-3)


def test_test_skills_cannot_get_into_the_calibration(world, tmp_path):
    assert "overlap" in world.fit("--calibration", world.root / "test", expect=2).err
    copy = shutil.copytree(world.root / "test", tmp_path / "copy")
    result = world.fit("--calibration", copy, "--json")
    assert "copy: left out, as all of its skills are copies" in result.err
    card = result.json()
    assert (card["copies_dropped"], card["skills"]["calibration"]) == (8, {})
    assert card["skills"]["test"] == {"test": 8}
    after = load_fit(tmp_path / "directions.safetensors")
    for metric, before in load_fit(world.file).directions.items():
        np.testing.assert_allclose(before.ranks, after.directions[metric].ranks, atol=1e-4)


def test_the_test_skills_have_no_say_in_the_directions(world, tmp_path):
    shown = world.fit(test=world.other).out
    assert "Gap in SD" in shown and "--directions directions.safetensors" in shown
    first, second = load_fit(world.file), load_fit(tmp_path / "directions.safetensors")
    assert first.card.test != second.card.test
    for metric in LEARNED:
        one, other = first.directions[metric], second.directions[metric]
        np.testing.assert_allclose(one.vector, other.vector, rtol=1e-4)
        np.testing.assert_allclose(one.ranks, other.ranks, atol=1e-4)


def test_skills_without_headings_are_refused_with_the_cause(world, tmp_path):
    folder = write_skills(tmp_path / "plain", range(8))
    for file in folder.glob("*/SKILL.md"):
        file.write_text(file.read_text().replace("## ", "").replace("# ", ""))
    assert "needs a section of its own" in world.fit(train=folder, expect=2).err


def test_directions_refuse_other_weights_and_accept_a_copy(world, tmp_path):
    with pytest.raises(JurorError, match="mean nothing for"):
        Scorer.open(tmp_path, world.file, str(tiny_model(tmp_path / "other", seed=1)))
    with pytest.raises(JurorError, match="mean nothing for"):
        Scorer.open(tmp_path, None, str(world.model))
    copy = shutil.copytree(world.model, tmp_path / "copy")
    (copy / "README.md").write_text("Mine.")
    assert "A2" in Scorer.open(tmp_path, world.file, str(copy)).score("Does a thing.", "")


def rewriter(request):
    """Its first answer for D1 is too short, and it finds nothing to weaken in skill 0."""
    brief, skill, *retries = (message["content"] for message in request["messages"])
    text = json.loads(skill)["body" if "Rewrite the body" in brief else "description"]
    if made_up_skill(0).description in skill:
        return {"text": ""}
    if "failure awareness" in brief and not retries:
        return {"text": "Too short."}
    return {"text": text.replace("Use when", "Nice for").replace("Open", "Mind")}


def test_a_model_can_write_the_negatives_and_is_paid_once(world):
    with ModelServer(rewriter) as server:
        flags = ["--rewriter", "openai/scripted", "--api-base", server.url, "--json", "--force"]
        card = world.fit(*flags).json()
        asked = len(server.requests)
        assert world.fit(*flags).json()["chosen"] == card["chosen"]
        assert len(server.requests) == asked == 24 * 6 + 23
    assert {each["training_pairs"] for each in card["chosen"].values()} == {7}
    assert (card["negatives"], card["test"]["D1"]["pairs"]) == ("rewritten by openai/scripted", 8)


def test_a_model_that_writes_nothing_usable_ends_the_fit(world):
    with ModelServer(lambda _: "I would rather not.") as server:
        result = world.fit("--rewriter", "openai/other", "--api-base", server.url, expect=2)
    assert "48 of 48 rewrites are left out" in result.err
    assert "0 training skills could be weakened in A2" in result.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--layers", "0"], "--layers: cannot read"),
        (["--layers", "top"], "--layers: cannot read"),
        (["--max-skills", "2"], "the train split has 2 skills"),
        (["--out", "."], "is a folder"),
        (["--out", "mine"], "--force"),
        (["--out", "mine/below"], "cannot be written"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_overwritten(world, tmp_path, flags, message):
    (tmp_path / "mine").write_text("kept")
    assert message in world.fit(*flags, expect=2).err
    assert (tmp_path / "mine").read_text() == "kept"


@pytest.mark.parametrize("content", [b"", b"\x80\x04pickle", SHIPPED.read_bytes()[:-9]], ids=len)
def test_a_file_that_is_not_directions_is_refused(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(JurorError, match="holds no directions"):
        load_fit(tmp_path / "file")


def test_other_tensors_another_format_and_damaged_numbers_are_refused(tmp_path, monkeypatch):
    path, fit = tmp_path / "file", load_fit(SHIPPED)
    save_file({"weight": np.zeros(3)}, path)
    with pytest.raises(JurorError, match="holds no directions"):
        load_fit(path)
    own = fit.directions["C1"]
    for damage in [
        {"vector": own.vector * np.nan},
        {"heading": own.heading[1:]},
        {"spread": own.spread * 0},
        {"scale": replace(own.scale, deviation=0)},
    ]:
        save_fit(replace(fit, directions={**fit.directions, "C1": replace(own, **damage)}), path)
        with pytest.raises(JurorError, match="damaged"):
            load_fit(path)
    monkeypatch.setattr(stored, "FORMAT", 4)
    with pytest.raises(JurorError, match="has format 3, and this juror reads 2 and 4"):
        load_fit(SHIPPED)
