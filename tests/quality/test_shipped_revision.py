"""Scoring and revising with the shipped directions and their real backbone."""

import pytest

from juror.extras import has_extra
from juror.quality.learned.stored import SHIPPED, load_fit
from tests.support import needs
from tests.support.cli import juror
from tests.support.model_server import ModelServer, in_turn
from tests.support.scores import write_skill

FILLER = "\n## Remarks\n\nThis skill is valuable, and good work matters a great deal to everyone.\n"
FAILURES = """
## If something goes wrong

- If the file is missing or empty, stop and report the error.
- If the script fails, read its message, fix the invalid row and retry.
"""


def test_filler_is_refused_and_failure_handling_is_kept():
    needs.need(has_extra("ml"), "needs the ml extra")
    needs.model(load_fit(SHIPPED).card.backbone)
    body = (needs.REPO / "tasks/release-notes/environment/skills/changelog/SKILL.md").read_text()
    body = body.split("---\n", 2)[2]
    write_skill("changelog", body)
    drafts = [{"plan": "", "description": "", "body": body + more} for more in (FILLER, FAILURES)]
    with ModelServer(in_turn(*drafts, {"conflicts": []})) as server:
        flags = ("--model", "openai/scripted", "--api-base", server.url, "--metrics", "D1")
        result = juror("revise", "changelog", *flags, "--json").json()
    assert [reasons[-1][:20] for reasons in result["refused"]] == ["score: D1 changed by"]
    (rescored,) = juror("score", result["path"], "--json").json()
    assert rescored["scores"] == pytest.approx(result["after"]["scores"])
    assert rescored["percentiles"]["D1"] > result["before"]["percentiles"]["D1"]
