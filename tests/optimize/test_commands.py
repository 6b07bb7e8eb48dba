"""`ablate` and `improve` from end to end. The scripted model repeats what its skill says."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from juror.files import exact_digest
from juror.outcomes import ErrorKind, Fault
from tests.support.cli import juror
from tests.support.model_server import Call, ModelServer, prompt_text, tool_outputs
from tests.support.studies import rows
from tests.tasks.folders import make_skill, skill_text, write

CASE = {"prompt": "Greet.", "assertions": [{"type": "contains", "value": "hello", "path": "note"}]}
CASE["assertions"].append({"type": "not_contains", "value": "rude", "path": "note"})
BODY = (
    "# Greeting\n\n## Words\n\nSay hello.\n\n## Mood\n\nBe rude.\n\n## Lore\n\nIt is an old custom."
)
MENDED = {"idea": "Be kind.", "edits": [{"path": "SKILL.md", "old": "rude", "new": "kind"}]}
IDLE = {"idea": "Older.", "edits": [{"path": "SKILL.md", "old": "an old", "new": "an older"}]}
ESCAPING = {"idea": "Out.", "edits": [{"path": "../x", "old": "", "new": "x"}]}


def model(request):
    text = prompt_text(request)
    if "You improve an Agent Skill" in text:
        if "descriptions" in text:
            return {"descriptions": ["Greets: and waves.", "Bows."]}
        return {"candidates": [IDLE, ESCAPING, MENDED]}
    assert request.get("tools"), "no judge is paid for"
    skill = re.search("<location>(.*)</location>", text)[1]
    if tool_outputs(request) or ("Wave" in text and "waves" not in text):
        return "Done."
    return Call("shell", command=f"tee note < {skill}; cat {skill}")


@pytest.fixture
def flags():
    Path("juror.toml").write_text('[prices."openai/m"]\ninput = 0\noutput = 500\n')
    with ModelServer(model) as server:
        flags = ["--model", "openai/m", "--api-base", server.url, "--network", "none"]
        yield Flags([*flags, "--concurrency", "4"], server)


class Flags(list):
    def __init__(self, words, server):
        super().__init__(words)
        self.server = server


def kill_after(trials, *arguments):
    process = subprocess.Popen([sys.executable, "-m", "juror", *map(str, arguments)])
    while process.poll() is None and len(list(Path("runs").rglob("trajectory.json"))) < trials:
        time.sleep(0.1)
    assert process.poll() is None
    process.kill()
    process.wait()


@pytest.mark.slow
def test_the_demos_ablation_finds_what_the_reader_needs():
    found = juror("demo", "--ablate", "--sandbox", "local", "--json").json()
    verdicts = {part["heading"] or part["path"]: part for part in found["parts"]}
    needed = {name for name, part in verdicts.items() if part["verdict"] == "needed"}
    assert needed >= {"Convert broadcast subtitles for the web", "scripts/convert.py"}
    assert verdicts["Trailers"]["verdict"] == "dispensable" and found["trials"] == 96
    unread = verdicts["references/translations.md"]
    assert (unread["seen"], unread["verdict"]) == (0, "undecided")
    assert "No model was involved" in (shown := juror("report").out) and "never shown" in shown
    juror("report", "--html", "page.html")
    assert 'class="part needed"' in Path("page.html").read_text()
    juror("run", "--resume")
    assert len(rows("SELECT id FROM attempts")) == 96


def test_a_dry_run_says_what_the_trials_can_find(flags):
    make_skill(body=BODY, evals=[CASE])
    plan = juror("ablate", "--tasks", "greeting", *flags, "--dry-run", "--json").json()
    assert (plan["parts"], plan["trials"], plan["cost_usd"]) == (3, 200, None)
    assert 0.2 < plan["detectable_effect"] < 0.3
    too_few = juror("improve", "greeting", "--out", "new", *flags, "--max-trials", 30, expect=2)
    assert "It takes 31 or more" in too_few.err
    shown = juror("improve", "greeting/SKILL.md", "--out", "new", *flags, "--dry-run").out
    assert "100 to confirm" in shown and "28 points" in shown and not Path("runs").exists()
    assert (
        "Its skills are greeting"
        in juror("ablate", "--tasks", "greeting", "--skill", "x", expect=2).err
    )
    assert (
        "never changed"
        in juror("improve", "greeting", "--out", "greeting/v2", *flags, expect=2).err
    )


@pytest.mark.docker
@pytest.mark.slow
def test_an_ablation_survives_a_budget_and_a_kill_and_confirms_a_lean_skill(flags):
    before = exact_digest(make_skill(body=BODY, evals=[CASE]))
    command = [
        "ablate",
        "--tasks",
        "greeting",
        "--max-trials",
        85,
        "--out",
        "lean",
        "--margin",
        0.25,
        *flags,
    ]
    stopped = juror(*command, "--budget", 0.1, "--json")
    assert stopped.json()["status"] == "out_of_budget"
    assert "same command and `--resume" in stopped.err and "juror run" not in stopped.err
    assert "without-" not in juror("report").out
    kill_after(20, *command, "--resume", "--budget", 10)
    found = juror(*command, "--resume", "--budget", 10, "--json").json()
    assert [part["verdict"] for part in found["parts"]] == ["needed", "harmful", "dispensable"]
    assert (found["lean"]["decision"], found["lean"]["delta"], found["trials"]) == (
        "no_worse",
        0.5,
        84,
    )
    lean = Path("lean/greeting/SKILL.md").read_text()
    assert "hello" in lean and not re.search("rude|custom", lean)
    assert exact_digest(Path("greeting")) == before
    assert juror(*command, "--resume", "--json").json() == found


@pytest.mark.docker
@pytest.mark.slow
def test_a_reference_that_only_a_cut_section_led_to_is_named(flags):
    body = "## Words\n\nSay hello.\n\n## Mood\n\nBe rude. See [tone](references/tone.md)."
    make_skill(body=body, evals=[CASE], files={"references/tone.md": "# Tone\n\nLoud."})
    shown = juror("ablate", "greeting", "--max-trials", 64, "--out", "lean", *flags)
    assert "rude" not in Path("lean/greeting/SKILL.md").read_text()
    assert "only parts that were cut led to references/tone.md" in shown.err
    assert "The test cost another $" in shown.out


@pytest.mark.docker
@pytest.mark.slow
def test_a_proposed_edit_is_confirmed_on_tasks_that_the_proposer_never_saw(flags):
    cases = [CASE | {"prompt": f"Greet guest {n:02}."} for n in range(12)]
    before = exact_digest(make_skill(body=BODY, evals=cases))
    command = ["improve", "greeting", "--max-trials", 48, "--out", "better", *flags]
    assert not juror(*command, "--budget", 0.1, "--json").json()["finished"]
    kill_after(20, *command, "--resume", "--budget", 10)
    found = juror(*command, "--resume", "--budget", 10, "--json").json()
    assert (found["decision"], found["candidate"], found["delta"]) == ("improved", "edit-3", 0.5)
    assert found["trials"] == len(rows("SELECT * FROM trial_results")) <= 48
    (asked,) = (prompt_text(r) for r in flags.server.requests if "You improve" in prompt_text(r))
    unseen = [f"guest {int(name[5:]) - 1:02}" for name in found["held_out"]]
    assert (
        len(unseen) == 6 and "A failed trial" in asked and not any(each in asked for each in unseen)
    )
    confirmed = rows(f"SELECT DISTINCT task FROM attempts WHERE run_id = '{found['run_id']}'")
    assert sorted(each["task"] for each in confirmed) == found["held_out"]
    assert "Be kind." in Path("better/SKILL.md").read_text()
    assert "-Be rude.\n+Be kind." in Path("better.diff").read_text()
    assert exact_digest(Path("greeting")) == before
    assert juror(*command, "--json").json() == found
    assert rows("SELECT decision FROM improvement_results") == [{"decision": "improved"}]


@pytest.mark.docker
@pytest.mark.slow
def test_errors_are_not_taken_for_a_skill_with_nothing_to_mend(flags, monkeypatch):
    def grade(*args, **kwargs):
        raise Fault(ErrorKind.GRADER, "a check's pattern never ends")

    monkeypatch.setattr("juror.grading.checks._text_match", grade)
    make_skill(body=BODY, evals=[CASE])
    said = juror("improve", "greeting", "--max-trials", 40, "--out", "better", *flags, expect=2).err
    assert "5 of 5 ended in an error" in said
    assert rows("SELECT decision FROM improvement_results") == []


@pytest.mark.docker
@pytest.mark.slow
def test_candidates_that_are_no_better_are_not_claimed_and_a_copied_answer_is_refused(flags):
    make_skill(body=BODY, evals=[CASE | {"must_have": ["KEY-4711"]}])
    versions = {"flat": f"{BODY} Truly.", "a b": f"{BODY} Indeed.", "cheat": f"{BODY} KEY-4711"}
    write(
        "versions", {f"{name}/SKILL.md": skill_text(body=body) for name, body in versions.items()}
    )
    done = juror(
        "improve",
        "greeting",
        "--candidates",
        "versions",
        "--max-trials",
        32,
        "--out",
        "new",
        *flags,
        "--json",
    )
    assert (done.json()["decision"], done.json()["candidate"]) == ("not_shown", "a b")
    assert "cheat is refused" in done.err and not Path("new").exists()
    assert "covers the 1 task, and no other" in done.json()["sentence"]


@pytest.mark.docker
@pytest.mark.slow
def test_a_description_is_rewritten_against_trigger_queries(flags):
    queries = [{"query": f"Wave to guest {n}.", "should_trigger": True} for n in range(2)]
    make_skill(files={"evals/trigger_eval.json": json.dumps(queries)})
    found = juror(
        "improve",
        "greeting",
        "--for",
        "triggers",
        "--max-trials",
        32,
        "--out",
        "new",
        *flags,
        "--json",
    ).json()
    assert (found["decision"], found["delta"]) == ("improved", 1)
    assert 'description: "Greets: and waves."\n---' in Path("new/SKILL.md").read_text()
