"""The rewrite, reject and repair loop, against a scripted model over HTTP."""

import json
import re
from pathlib import Path

import pytest

from juror.variants.check.facts import changed_fact
from tests.support.cli import juror
from tests.support.model_server import HttpError, ModelServer, in_turn
from tests.variants.skills import HEAD, findings, topic, write

LIMIT = "Reject a total > 9,000 kWh, and tell the customer."
REWORDED = "Refuse any total of more than 9,000 kWh and inform the customer."
MORE = topic("Tolerances", 80).replace("## ", "### ")
VARIANT = Path("variants/pd/meters")
EVIDENCE = Path("variants/evidence/pd/meters")


@pytest.fixture(autouse=True)
def _source():
    write(
        "meters", {"SKILL.md": f"{HEAD}# Meters\n\nAdd them up.\n\n## Checking\n\n{LIMIT}\n{MORE}"}
    )


def candidate(limit=LIMIT, navigation="See [Checking](references/checking.md).", path=None):
    return {
        "plan": "One reference.",
        "files": [
            {"path": "SKILL.md", "content": f"# Meters\n\nAdd them up.\n\n{navigation}\n"},
            {"path": path or "references/checking.md", "content": f"# Checking\n\n{limit}\n{MORE}"},
        ],
    }


def auditor(verdict="same", quote=None, back=None):
    def answer(request):
        texts = json.loads(request["messages"][1]["content"])
        direction = {
            "source_quote": quote or texts["source"][:20],
            "variant_quote": texts["variant"][:20],
            "differing": [],
            "reason": "Scripted.",
        }
        return {
            "source_to_variant": direction | {"verdict": verdict},
            "variant_to_source": direction | {"verdict": back or verdict},
        }

    return answer


def is_audit(request):
    return request["messages"][0]["content"].startswith("You audit")


def model(*candidates, audit=None):
    rewrite, audit = in_turn(*candidates), audit or auditor()
    return ModelServer(lambda request: (audit if is_audit(request) else rewrite)(request))


def rewrite(server, *options, expect=0):
    arguments = ["--rewriter", "openai/scripted", "--api-base", server.url, "--conditions", "pd"]
    return juror("build-variants", "--skills", "meters", *arguments, *options, expect=expect)


def test_a_faithful_candidate_needs_one_call_and_gets_its_frontmatter_back():
    with model(candidate()) as server:
        rewrite(server)
    assert len(server.requests) == 1 and LIMIT in server.requests[0]["messages"][1]["content"]
    assert (VARIANT / "SKILL.md").read_text().startswith(HEAD)


def test_a_model_is_asked_nothing_where_a_copy_is_the_answer():
    write("meters", {"SKILL.md": f"{HEAD}# Meters\n\nAdd them up.\n"})
    with model(candidate()) as server:
        rewrite(server, "--conditions", "flat,pd")
    assert server.requests == []


def test_a_dropped_threshold_goes_back_with_the_findings_and_is_repaired():
    with model(candidate("Reject a large total, and tell the customer."), candidate()) as server:
        rewrite(server)
    assert not any(map(is_audit, server.requests))
    assert "numbers: 9,000 kwh became none" in server.requests[1]["messages"][-1]["content"]
    assert LIMIT in (VARIANT / "references/checking.md").read_text()
    assert "a large total" in (EVIDENCE / "rejected/round-1/references/checking.md.txt").read_text()


@pytest.mark.parametrize(
    "reply",
    [
        candidate(LIMIT.replace("9,000", "8,000")),
        candidate(path="../outside.md"),
        candidate(navigation="By progressive disclosure, see [Checking](references/checking.md)."),
        "I would be glad to help!",
        "",
        {"plan": "None.", "files": []},
    ],
)
def test_a_model_that_never_passes_leaves_no_variant_in_place(reply):
    juror("build-variants", "--skills", "meters")
    with model(reply) as server:
        assert "pd is rejected" in rewrite(server, expect=1).out
        rewrite(server, expect=1)
    assert sum(not is_audit(each) for each in server.requests) == 6, (
        "an invalid reply is never cached"
    )
    assert not VARIANT.exists() and not list(Path().rglob("outside.md"))
    assert len(list(EVIDENCE.glob("rejected/round-*/findings.json"))) == 3
    assert not json.loads((EVIDENCE / "manifest.json").read_text())["preserved"]


def test_junk_is_followed_by_a_good_candidate_in_a_fence():
    with model("{not json", f"Here it is:\n```json\n{json.dumps(candidate())}\n```") as server:
        rewrite(server)
    assert "not the JSON that was asked for" in server.requests[1]["messages"][-1]["content"]


def test_rewording_passes_with_an_audit_and_calls_are_cached_by_content():
    with model(candidate(REWORDED)) as server:
        rewrite(server)
        rewrite(server)
        rewrite(server, "--out", "elsewhere")
        assert [is_audit(request) for request in server.requests] == [False, True]
        rewrite(server, "--rebuild")
        assert len(server.requests) == 4
        judge = ["--judge", "openai/scripted", "--api-base", server.url]
        assert findings("meters", VARIANT, *judge) == []
    (ruling,) = json.loads((EVIDENCE / "manifest.json").read_text())["rulings"]
    assert (ruling["by"], ruling["opinion"]["verdict"]) == ("openai/scripted", "same")
    assert "no model has audited it" in findings("meters", VARIANT)[0]


def test_navigation_in_the_models_own_words_is_audited():
    line = "Before sending an invoice, read [Checking](references/checking.md)."
    with model(candidate(navigation=line)) as server:
        rewrite(server)
    assert "guides a reader" in server.requests[1]["messages"][0]["content"]


def test_an_audit_that_finds_a_difference_in_either_direction_rejects():
    with model(candidate(REWORDED), audit=auditor(back="different")) as server:
        assert "changed" in rewrite(server, expect=1).out
    assert "Nothing is in doubt" in juror("review-variants").out


@pytest.mark.parametrize("audit", [auditor("unsure"), auditor(quote="invented"), in_turn("junk")])
def test_what_stays_in_doubt_waits_for_a_person_whose_decision_is_stored(audit):
    with model(candidate(REWORDED), audit=audit) as server:
        passage = re.search(r"\(passage (\w+)\)", rewrite(server, expect=1).out)[1]
        assert f"+ {REWORDED}" in juror("review-variants").out
        calls = len(server.requests)
        assert juror("review-variants", "--accept", passage, "--json").json() == []
        rewrite(server)
        assert len(server.requests) == calls
    assert findings("meters", VARIANT) == []
    juror("review-variants", "--reject", passage)
    assert "a person: rejected" in findings("meters", VARIANT)[0]


def test_an_unknown_passage_is_bad_input():
    assert "no passage has this id" in juror("review-variants", "--accept", "../x", expect=2).err


def test_a_refused_key_stops_the_build_and_keeps_the_old_variant():
    juror("build-variants", "--skills", "meters")
    with model(HttpError(401)) as server:
        rewrite(server, expect=2)
    assert findings("meters", VARIANT) == []


@pytest.mark.parametrize(
    ("source", "variant", "fact"),
    [
        ("Wait at least 5 seconds.", "Pause for no less than five seconds.", None),
        ("Never run `rm -rf`.", "Do not call `rm -rf`.", None),
        ("Wait 5 seconds.", "Wait 5 minutes.", "numbers"),
        ("Use 5 at first and 10 later.", "Use 10 at first and 5 later.", "numbers"),
        ("Offset by 3.", "Offset by -3.", "numbers"),
        ("Keep at least 5.", "Keep at most 5.", "comparisons"),
        ("Pass --force to git.", "Pass --hard to git.", "commands and names"),
        ("Write out.csv.", "Write result.csv.", "commands and names"),
        ("总数不得超过 9000", "总数得超过 9000", "negations"),
    ],
)
def test_no_audit_is_asked_about_a_changed_fact(source, variant, fact):
    found = changed_fact(source, variant)
    assert (found and found.partition(":")[0]) == fact
