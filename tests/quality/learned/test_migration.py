"""``released/format-2.safetensors`` is what the last release's `juror score fit` wrote."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from juror.errors import JurorError
from juror.files import file_hash
from juror.quality.learned.stored import load_fit
from juror.quality.metrics import LEARNED
from tests.support.cli import juror
from tests.support.needs import REPO, model
from tests.support.studies import rows

RELEASED = Path(__file__).with_name("released") / "format-2.safetensors"
#: The percentiles that the release gave with it, from A2 to D1.
PERCENTILES = {
    "bank-statements": [15, 57, 29, 11, 31, 28],
    "expense-codes": [27, 35, 24, 2, 20, 15],
    "tl4-logger": [60, 66, 15, 14, 19, 89],
    "changelog": [51, 64, 24, 2, 11, 28],
    "service-levels": [34, 9, 19, 1, 12, 89],
    "redaction": [64, 33, 26, 3, 31, 40],
    "captions": [11, 59, 23, 1, 28, 94],
}


def test_it_opens_with_its_own_vectors_and_sources():
    fit, arrays = load_fit(RELEASED), load_file(RELEASED)
    assert sum(fit.card.skills["train"].values()) == 473
    for metric in LEARNED:
        np.testing.assert_array_equal(fit.directions[metric].vector, arrays[f"{metric}.vector"])
        np.testing.assert_array_equal(fit.directions[metric].ranks, arrays[f"{metric}.ranks"])


def test_it_scores_much_as_before_but_under_another_id_and_with_a_warning():
    card = load_fit(RELEASED).card
    model(f"{card.backbone}@{card.revision}")
    result = juror("score", REPO / "tasks", "--directions", RELEASED, "--json")
    found = {each["name"]: [each["percentiles"][m] for m in LEARNED] for each in result.json()}
    moves = np.abs([np.subtract(found[name], before) for name, before in PERCENTILES.items()])
    assert np.median(moves) < 5 and moves.max() < 15
    assert "fitted by an earlier release" in result.err
    assert rows("SELECT DISTINCT directions FROM skill_scores") == [
        {"directions": f"{file_hash(RELEASED).hex()[:16]}-as-3"}
    ]


@pytest.mark.parametrize("damage", [{"slopes": [1]}, {"median_body": 0}, {"deviation": 0}])
def test_a_damaged_one_is_refused(tmp_path, damage):
    with safe_open(RELEASED, framework="numpy") as file:
        header = json.loads(file.metadata()["juror"])
    header["scales"]["C1"] |= damage
    save_file(load_file(RELEASED), tmp_path / "file", {"juror": json.dumps(header)})
    with pytest.raises(JurorError, match="holds no directions"):
        load_fit(tmp_path / "file")
