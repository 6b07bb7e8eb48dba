import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from juror.files import exact_digest
from juror.quality.learned.scorer import Score
from tests.support.cli import juror
from tests.support.model_server import HttpError, ModelServer, in_turn
from tests.support.needs import REPO, need
from tests.support.scores import BODY, DESCRIPTION, CountingScorer, write_skill
from tests.support.studies import results, rows

pytestmark = pytest.mark.usefixtures("counting")
ADDITION = "\n## Errors\n\nIf the export fails its schema check, ask for a new one.\n"
BETTER = BODY + ADDITION
FILES = {
    "references/tariffs.md": "# Tariffs\n\nNights are cheaper.\n",
    "scripts/bill.py": "pass\n",
    "assets/logo.png": b"\x89PNG\0\xff",
}
OUT = Path("runs/revisions/invoices")
PRICES = '[prices."openai/scripted"]\ninput = 1000\noutput = 0\n'


@pytest.fixture(autouse=True)
def skill():
    folder = write_skill("invoices", files=FILES)
    (folder / "scripts/bill.py").chmod(0o755)
    return folder


def draft(body=BETTER, description=DESCRIPTION):
    return {"plan": "Mend it.", "description": description, "body": body}


def model(*drafts, conflicts=(), verdict="same"):
    write = in_turn(*drafts)

    def script(request):
        task = request["messages"][0]["content"]
        if task.startswith("You review"):
            return {"conflicts": list(conflicts)}
        if task.startswith("You audit"):
            texts = json.loads(request["messages"][1]["content"])
            quotes = {"source_quote": texts["source"], "variant_quote": texts["variant"]}
            way = quotes | {"differing": [], "reason": "so it is", "verdict": verdict}
            return {"source_to_variant": way, "variant_to_source": way}
        return write(request) if task.startswith("You revise") else "Done."

    return ModelServer(script)


def revise(server, *flags, skill="invoices", expect=0):
    return juror(
        "revise",
        skill,
        "--model",
        "openai/scripted",
        "--api-base",
        server.url,
        *flags,
        expect=expect,
    )


def test_a_better_draft_is_kept_in_a_new_folder_with_a_diff_and_marks(skill):
    before = exact_digest(skill)
    with model(draft()) as server:
        out = revise(server).out
    asked = json.loads(server.requests[0]["messages"][1]["content"])
    assert [each["id"] for each in asked["weak_properties"]] == ["D1", "C2"]
    assert "Nights are cheaper." in asked["references_for_context"]["references/tariffs.md"]
    assert exact_digest(skill) == before
    revised = OUT / "invoices"
    assert (revised / "SKILL.md").read_text() == (skill / "SKILL.md").read_text() + ADDITION
    assert exact_digest(revised, FILES) == exact_digest(skill, FILES)
    assert "+## Errors\n" in (OUT / "changes.diff").read_text()
    lines = (revised / "SKILL.md").read_text().split("\n")
    first = lines.index("## Errors") + 1
    assert f"- [ ] **Added**, lines {first}-{first + 2}" in (OUT / "confirm.md").read_text()
    record = json.loads((OUT / "revision.json").read_text())
    assert record["after"].items() <= juror("score", revised, "--json").json()[0].items()
    assert "Calls to a model: 2, at an unknown price." in out
    assert "not evidence" in out


def test_a_draft_that_drops_a_fact_is_refused_though_it_scores_better():
    with model(draft(BETTER.replace("3. Never bill a meter twice.\n", ""))) as server:
        result = revise(server, "--json", expect=1).json()
    assert (result["kept"], result["path"], result["trial"]) == (False, None, None)
    assert result["refused"] == [['lost: SKILL.md:14: text "3. Never bill a meter twice."']] * 3
    assert not list(OUT.rglob("SKILL.md"))
    assert "## Errors" in (OUT / "refused/draft-3.txt").read_text()


@pytest.mark.parametrize(
    ("first", "reason"),
    [
        (draft(BETTER.replace("2 decimals", "4 decimals")), "numbers: 2 became 4"),
        (draft(BODY + "\nBe careful.\n"), "D1 and C2 changed by +0.00 SD"),
        (draft(BETTER + "\nStay vague.\n"), "B2 fell by 1.00 SD"),
        (draft(BETTER + "It fails. " * 300), "and may add 2,500"),
        (draft(description="Bills."), "the description must stay"),
        ("Sorry, no.", "the reply is unusable"),
    ],
)
def test_a_refused_draft_goes_back_with_the_reason(first, reason):
    with model(first, draft()) as server:
        assert "Draft 1 was refused" in revise(server).out
    assert reason in server.requests[1]["messages"][-1]["content"]
    assert (OUT / "invoices/SKILL.md").read_text().endswith(BETTER)


@pytest.mark.parametrize(("verdict", "code"), [("same", 0), ("different", 1), ("unsure", 1)])
def test_a_rewording_is_kept_only_if_the_judge_finds_it_the_same(verdict, code):
    reworded = draft(BETTER.replace("Send the invoices by post", "Send the invoices out by post"))
    with model(reworded, verdict=verdict) as server:
        result = revise(server, "--json", "--rounds", 1, "--judge", "openai/other", expect=code)
    assert [each["model"] for each in server.requests[:2]] == ["scripted", "other"]
    assert [each["edit"] for each in result.json()["changes"]] == ["reworded", "added"] * (not code)


def test_an_addition_that_undoes_the_original_is_refused():
    quotes = {"original_quote": "Never bill", "revised_quote": "bill again", "reason": "opposite"}
    with model(draft(BETTER + "If it fails, bill again.\n"), conflicts=[quotes]) as server:
        assert 'conflicts with "Never bill"' in revise(server, "--rounds", 1, expect=1).out


def test_a_new_description_is_marked_and_must_fit_the_format():
    longer = DESCRIPTION + " Load it whenever: bills are due."
    with model(draft(BODY, longer + " More." * 200), draft(BODY, longer)) as server:
        out = revise(server, "--metrics", "A2").out
    assert "A1 is worse" in out
    assert "The description changed" in out
    assert f"  - {DESCRIPTION}\n" in (OUT / "confirm.md").read_text()
    assert juror("score", OUT / "invoices", "--strict", "--json").json()[0]["scores"]["A2"] == 1


@pytest.mark.parametrize(("flags", "code"), [((), 0), (("--metrics", "B1,D1"), 1)])
def test_b1_steers_a_revision_only_if_it_is_asked_for(monkeypatch, flags, code):
    counted = CountingScorer.score

    def score(self, description, body):
        return counted(self, description, body) | {"B1": Score(-3 - ("Errors" in body), 0)}

    monkeypatch.setattr(CountingScorer, "score", score)
    with model(draft()) as server:
        result = revise(server, "--json", "--rounds", 1, *flags, expect=code).json()
    assert ("B1" in result["targets"]) == ("B1 fell" in str(result["refused"])) == bool(flags)


def test_a_skill_with_no_frontmatter_gets_one(skill):
    (skill / "SKILL.md").write_text(BODY)
    with model(draft(BODY, "Bill. " * 200), draft(BODY)) as server:
        result = revise(server, "--json").json()
    assert "A1 is worse: the description has 1,199" in result["refused"][0][0]
    assert (result["targets"], result["after"]["scores"]["A1"]) == (["A2", "D1"], 1)


@pytest.mark.parametrize(
    ("encoding", "crlf"), [("utf-8", 0), ("utf-8-sig", -1), ("cp1252", -1), ("utf-8", 2)]
)
def test_the_diff_turns_the_original_into_the_revision_and_no_other_line_changes(
    skill, encoding, crlf
):
    need(shutil.which("git"), "needs git")
    text = (skill / "SKILL.md").read_text().replace("customer", "café")
    saved = text.rstrip().replace("\n", "\r\n", crlf).encode(encoding)
    (skill / "SKILL.md").write_bytes(saved)
    with model(f"```markdown\n{text.replace('scans.', 'scans. Whenever.')}{ADDITION}```") as server:
        revise(server, "--metrics", "A2,D1")
    assert (OUT / "invoices/SKILL.md").read_bytes().replace(b" Whenever.", b"").startswith(saved)
    subprocess.run(["git", "apply", (OUT / "changes.diff").resolve()], cwd=skill, check=True)
    assert exact_digest(skill) == exact_digest(OUT / "invoices")


def test_the_budget_stops_it_and_what_was_paid_for_is_not_paid_again():
    Path("juror.toml").write_text(PRICES)
    with model(draft()) as server:
        out = revise(server, "--budget", 0.05, expect=1).out
        assert "Calls to a model: 1, $0.1000." in out
        assert "higher --budget" in out
        result = revise(server, "--budget", 1, "--json").json()
    assert (result["calls"], result["cost_usd"]) == (1, pytest.approx(0.1))
    assert result["folder"] == f"{OUT}-2"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--out", "invoices/new"), "inside the skill"),
        (("--out", "."), "not an empty folder"),
        (("--metrics", "A1"), "needs no model"),
        (("--budget", 1), "price"),
    ],
)
def test_bad_input_is_refused_before_any_call(flags, message):
    with model(draft()) as server:
        assert message in revise(server, *flags, expect=2).err
    assert not server.requests


def test_a_refused_key_is_an_error_and_no_verdict():
    with ModelServer(lambda _: HttpError(401)) as server:
        assert "refused access" in revise(server, expect=2).err


def test_a_suite_that_is_named_still_gets_the_tasks_other_skills():
    task = shutil.copytree(REPO / "tasks/bank-expenses", "task")
    original = Path(task, "environment/skills/expense-codes")
    with model((original / "SKILL.md").read_text() + ADDITION * 2) as server:
        trial = revise(server, "--metrics", "D1", "--tasks", task, "--json", skill=original).json()
    conditions = "old=./task/environment/skills,new=./runs/revisions/expense-codes "
    assert conditions in trial["trial"]["command"]
    assert Path(trial["folder"], "bank-statements/SKILL.md").is_file()


@pytest.mark.docker
def test_the_printed_command_runs_both_versions_on_the_skills_task():
    task = shutil.copytree(REPO / "tasks/bank-expenses", "my task")
    original = Path(task, "environment/skills/expense-codes")
    text = (original / "SKILL.md").read_text()
    with model(text + ADDITION * 2) as server:
        out = revise(server, "--metrics", "D1", skill=original).out
        (command,) = (line for line in out.split("\n") if line.startswith("  juror "))
        juror(*shlex.split(command)[1:], "--trials", 1)
    assert [(row["condition"], row["outcome"]) for row in results()] == [
        ("new", "failed"),
        ("old", "failed"),
    ]
    given = {row["condition"]: row["path"] for row in rows("SELECT * FROM variants")}
    assert Path("runs", given["old"], "expense-codes/SKILL.md").read_text() == text
    assert Path("runs", given["new"], "expense-codes/SKILL.md").read_text() == text + ADDITION * 2
    others = [exact_digest(Path("runs", path, "bank-statements")) for path in given.values()]
    assert others == [exact_digest(original.parent / "bank-statements")] * 2


@pytest.mark.docker
@pytest.mark.parametrize("has_evals", [True, False])
def test_the_printed_commands_plan_a_run_for_a_skill_that_has_no_task(skill, has_evals):
    evals = {"evals": [{"id": 1, "prompt": "Bill April.", "expectations": ["There is a bill."]}]}
    if has_evals:
        write_skill(skill, files={"evals/evals.json": json.dumps(evals)})
    with model(draft()) as server:
        trial = revise(server, "--json").json()["trial"]
        assert (trial["setup"] is None) == has_evals == (OUT / "invoices/evals").is_dir()
        if trial["setup"]:
            juror(*shlex.split(trial["setup"])[1:])
        assert "10 trials" in juror(*shlex.split(trial["command"])[1:], "--dry-run").out
