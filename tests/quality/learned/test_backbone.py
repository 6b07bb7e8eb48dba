import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from juror.errors import JurorError
from juror.models.hub import fetch_model
from juror.quality.learned.backbone import Backbone
from tests.support.backbones import tiny_model


def backbone(tmp_path, kind="bert", layers=(), cache="cache"):
    folder = tmp_path / kind
    if not folder.exists():
        tiny_model(folder, kind)
    return Backbone(fetch_model(str(folder)), tmp_path / cache, layers)


@pytest.mark.parametrize("kind", ["bert", "albert", "gpt2", "t5", "qwen3.5"])
def test_a_state_does_not_depend_on_its_batch_or_on_deeper_layers(tmp_path, kind):
    texts = ["short one", "a much longer text, which makes the other need padding"]
    together = backbone(tmp_path, kind).states(texts)
    alone = backbone(tmp_path, kind, layers=[2], cache="other").states(texts[:1])
    assert together.shape == (2, 4, 2, 32)
    np.testing.assert_allclose(alone[0, 0], together[0, 1], atol=1e-4)
    assert not np.allclose(together[0], together[1], atol=1e-4)


@pytest.mark.parametrize("kind", ["bert", "qwen3.5"])
def test_layer_n_is_the_models_own_hidden_state_n(tmp_path, kind):
    states = backbone(tmp_path, kind, layers=[2]).states(["some text"])
    from transformers import AutoModel, AutoTokenizer

    ids = AutoTokenizer.from_pretrained(tmp_path / kind)("some text", return_tensors="pt").input_ids
    output = AutoModel.from_pretrained(tmp_path / kind)(input_ids=ids, output_hidden_states=True)
    hidden = output.hidden_states[2][0].detach().numpy()
    np.testing.assert_allclose(states[0, 0], [hidden[1:].mean(axis=0), hidden[-1]], atol=1e-5)


def test_text_past_the_models_window_still_counts(tmp_path):
    start = "a" * 128
    first, second = backbone(tmp_path).states([start + "b" * 100, start + "c" * 100])
    assert np.abs(first - second).max() > 0.01


def test_half_precision_gives_nearly_the_same_states(tmp_path, monkeypatch):
    full = backbone(tmp_path, "qwen3.5").states(["some text"])
    monkeypatch.setattr("juror.quality.learned.backbone._precision", lambda *_: "bfloat16")
    half = backbone(tmp_path, "qwen3.5", cache="other").states(["some text"])
    assert 0 < np.linalg.norm(half - full) < 0.05 * np.linalg.norm(full)


def test_a_text_seen_before_needs_no_weights(tmp_path):
    first = backbone(tmp_path, layers=[1])
    states = first.states(["seen"])
    (first.model.folder / "model.safetensors").write_bytes(b"damaged")
    later = Backbone(first.model, tmp_path / "cache", [1])
    np.testing.assert_array_equal(later.states(["seen"]), states)
    with pytest.raises(JurorError, match="cannot load the model"):
        later.states(["new"])


def test_a_layer_that_the_model_lacks_is_refused(tmp_path):
    with pytest.raises(JurorError, match="has layers 1 to 4"):
        backbone(tmp_path, layers=[16]).states(["text"])


def test_a_missing_weight_is_refused_not_made_up(tmp_path):
    file = tiny_model(tmp_path / "bert") / "model.safetensors"
    save_file({key: each for key, each in load_file(file).items() if ".0." not in key}, file)
    with pytest.raises(JurorError, match="lacks the weights"):
        backbone(tmp_path).states(["text"])
