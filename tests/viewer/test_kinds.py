"""What the other paid commands really store, as the viewer shows it."""

import json

import pytest

from tests.optimize.test_commands import BODY, CASE, flags  # noqa: F401
from tests.support.cli import juror
from tests.tasks.folders import make_skill
from tests.viewer.reading import cells, read, text

pytestmark = [pytest.mark.docker, pytest.mark.slow]


def test_a_trigger_test_an_ablation_and_a_search_are_one_study_each(viewer, flags):  # noqa: F811
    queries = [{"query": "Greet the guest.", "should_trigger": True}]
    make_skill(body=BODY, evals=[CASE], files={"evals/trigger_eval.json": json.dumps(queries)})
    juror("trigger", "greeting", "--trials", 1, *flags)
    juror("ablate", "--tasks", "greeting", "--max-trials", 4, *flags)
    search = juror("improve", "greeting", "--max-trials", 32, "--out", "new", *flags, "--json")

    studies = read(viewer, "/")
    assert [text(each) for each in studies.select(".chip")] == ["improve", "ablate", "trigger"]
    assert [(row[1], row[3]) for row in cells(studies, "tbody tr")] == [
        ("Finished", str(search.json()["trials"])),
        ("Finished", "4 of 4"),
        ("Finished", "1 of 1"),
    ]
    improve, ablate, trigger = (read(viewer, link["href"]) for link in studies.select("tbody a"))
    for page in (improve, ablate, trigger):
        (report,) = page.select("a.button")
        read(viewer, report["href"])
    assert search.json()["sentence"] in text(improve)
    assert [row[0] for row in cells(ablate, "#arms tbody tr")] == ["subsets"]
    assert "Taken out of the skill" in text(read(viewer, ablate.select_one("[data-row] a")["href"]))
    (query,) = trigger.select("[data-row] a")
    assert text(query) == "Greet the guest."
    assert "the agent loaded greeting" in text(read(viewer, query["href"]))
