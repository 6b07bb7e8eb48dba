"""Small skills, and a stand-in for the backbone whose scores a test can set through the text."""

from statistics import NormalDist

import pytest

from juror.quality.learned.scorer import Score, Scorer
from tests.support.studies import write_files

DESCRIPTION = "Convert meter readings to monthly invoices. Use for CSV exports, not for PDF scans."
BODY = """
# Invoices

Turn a month of readings into invoices.

## Steps

1. Read `readings.csv` with the tariff in [the tariffs](references/tariffs.md).
2. Round each total to 2 decimals.
3. Never bill a meter twice.

```bash
python scripts/bill.py --month 2031-04
```

## Limits

| Meter | Most kWh |
|---|---|
| home | 900 |

- Keep the customer's own spelling of the name
- Send the invoices by post.
"""
#: Each use of its word raises a metric by one standard deviation.
WORDS = {
    "A2": "whenever",
    "B1": "covers",
    "B2": "flag",
    "C1": "finally",
    "C2": "schema",
    "D1": "fails",
}


def write_skill(folder, body=BODY, description=DESCRIPTION, name=None, files=None):
    head = f"---\nname: {name or str(folder).rpartition('/')[2]}\ndescription: {description}\n---\n"
    return write_files(folder, {"SKILL.md": head + body, **(files or {})})


class CountingScorer:
    """D1 starts lowest and C2 next. "vague" costs B2 one."""

    backbone_name, revision, directions_id = "counting", "1", "words"
    is_converted = False

    def prepare(self, skills, observer):
        pass

    def score(self, description, body):
        scores = {}
        for metric, word in WORDS.items():
            text = description if metric == "A2" else body
            if text.strip() and (description or metric != "B1"):
                lost = -body.count("vague") * (metric == "B2")
                z = text.lower().count(word) + lost + {"D1": -0.5, "C2": -0.2}.get(metric, 0)
                scores[metric] = Score(z, 100 * NormalDist().cdf(z))
        return scores


@pytest.fixture
def counting(monkeypatch):
    monkeypatch.setattr("juror.extras._MODULES", {"ml": ()})
    monkeypatch.setattr(Scorer, "open", lambda *_: CountingScorer())


@pytest.fixture
def base_install(monkeypatch):
    monkeypatch.setattr("juror.extras._MODULES", {"ml": ("a_module_that_nobody_has",)})
