"""`juror trigger` with each agent. The scripted model does what each query tells it to."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from juror.settings import Settings
from juror.tasks.suites import resolve_suite
from tests.agents.test_real_clis import CLIS
from tests.support.agents import CLI_CACHE, KEY
from tests.support.cli import juror
from tests.support.model_server import Call, HttpError, ModelServer, prompt_text, tool_outputs
from tests.support.studies import rows
from tests.tasks.folders import commit, make_skill, write

QUERIES = {
    "Do: greeting.": (True, 1, {"greeting": 1}),
    "Do: rival.": (True, 0, {"rival": 1}),
    "Do: look look greeting.": (True, 1, {"greeting": 1}),
    "Do: rival greeting.": (True, 1, {"rival": 1, "greeting": 1}),
    "Do: search.": (True, 0, {}),
    "Wrongly, do: greeting.": (False, 1, {"greeting": 1}),
    "Do: nothing.": (False, 0, {}),
}
AGENTS = {cli.agent: cli for cli in CLIS}
ALL = ["builtin", *(pytest.param(name, marks=pytest.mark.slow) for name in AGENTS)]


def model(agent):
    def script(request):
        todo = re.search(r"[Dd]o: ([\w ]+)\.", prompt_text(request))[1].split()
        step = next(iter(todo[len(tool_outputs(request)) :]), "nothing")
        shell = AGENTS[agent].shell if agent in AGENTS else lambda text: Call("shell", command=text)
        folder = "~/.claude/skills" if agent == "claude-code" else "~/.agents/skills"
        if step == "fail":
            return HttpError(500)
        if step == "wave" and "waving" in json.dumps(request):
            step = "greeting"
        if step in ("nothing", "wave"):
            return "Here is my answer."
        if step in ("look", "search"):
            return shell("ls" if step == "look" else f"grep -r description {folder}/")
        return (
            Call("Skill", skill=step)
            if agent == "claude-code"
            else shell(f"cat {folder}/{step}/SKILL.md")
        )

    return script


def save(queries, file="queries.json"):
    write(
        ".", {file: json.dumps([{"query": q, "should_trigger": it} for q, it in queries.items()])}
    )


@pytest.fixture
def trigger(monkeypatch):
    make_skill("skills/greeting")
    make_skill("skills/rival", "Bow deeply to every guest.", name="rival")

    def run(agent, *flags, skill="skills/greeting", **options):
        name = "openai/m"
        if cli := AGENTS.get(agent):
            cli.toolkits("amd64")
            monkeypatch.setenv("JUROR_CACHE_DIR", str(CLI_CACHE))
            monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
            monkeypatch.setenv("OPENAI_API_KEY", KEY)
            name = cli.model
        with ModelServer(model(agent)) as run.server:
            return juror(
                *("trigger", skill, "--library", "skills", "--trials", 1, "--network", "none"),
                *("--agent", agent, "--model", name, "--api-base", run.server.url, *flags),
                **options,
            )

    return run


@pytest.mark.docker
@pytest.mark.parametrize("agent", ALL)
def test_each_kind_of_query_gets_its_rate_and_a_first_choice_costs_one_call(trigger, agent):
    save({query: should for query, (should, _, _) in QUERIES.items()})
    found = trigger(agent, "--queries", "queries.json", "--json").json()
    assert {
        each["query"]: (each["should_trigger"], each["rate"], each["chosen"])
        for each in found["queries"]
    } == QUERIES
    assert (found["recall"], found["false_trigger_rate"]) == (0.6, 0.5)
    assert found["recall_interval"][0] < 0.6 < found["recall_interval"][1]
    assert (found["cut"], found["hidden"]) == ([], [])
    assert found["confusion"] == {
        "greeting": {"greeting": 3, "rival": 1, "": 1},
        "": {"greeting": 1, "": 1},
    }
    assert sum("Do: greeting." in prompt_text(each) for each in trigger.server.requests) == 1
    assert [each["rate"] for each in rows("SELECT * FROM trigger_rates")] == [1, 0, 1, 1, 0, 1, 0]
    shown = juror("report").out
    assert re.search(r"Do: rival\. +0/1 +rival 1", shown) and "recall 60.0% (95% interval" in shown
    juror("report", "--html", "page.html")
    assert 'class="confusion"' in Path("page.html").read_text()


@pytest.mark.docker
@pytest.mark.slow
@pytest.mark.parametrize("agent", AGENTS)
def test_a_library_of_forty_names_the_skills_that_were_cut_or_hidden(trigger, agent):
    for number in range(40):
        description = f"Number {number}. {'It does much. ' * 60}"
        text = f"---\nname: s{number:02}\ndescription: {description}\n---\nGo."
        write(f"skills/s{number:02}", {"SKILL.md": text})
    quiet = "---\nname: quiet\ndescription: Quiet.\ndisable-model-invocation: true\n---\nHush."
    write("skills/quiet", {"SKILL.md": quiet})
    save({"Do: greeting.": True})
    found = trigger(agent, "--queries", "queries.json", "--json").json()
    offered = " ".join(json.dumps(trigger.server.requests[0]).split())
    whole = {
        f"s{n:02}" for n in range(40) if f"Number {n}. {'It does much. ' * 60}".strip() in offered
    }
    assert len(whole) < 40 and set(found["cut"]) >= {f"s{n:02}" for n in range(40)} - whole
    assert not whole & set(found["cut"]) and found["recall"] == 1
    assert found["hidden"] == ["quiet"] * (agent == "claude-code")
    assert "cut the descriptions of" in juror("report").out


@pytest.mark.docker
@pytest.mark.slow
def test_a_providers_fault_is_an_error_and_no_miss(trigger):
    Path("juror.toml").write_text("provider_wait = 0")
    save({"Do: greeting.": True, "Do: look fail.": True, "Do: nothing.": False})
    found = trigger("builtin", "--queries", "queries.json", "--retries", 0, "--json").json()
    assert found["recall"] == 1
    assert (found["queries"][1]["rate"], found["queries"][1]["errors"]) == (None, 1)
    assert "goes with --resume" in trigger("builtin", "--retry-errors", expect=2).err
    trigger("builtin", "--resume", "--retry-errors")
    again = rows("SELECT DISTINCT task FROM attempts WHERE number > 1")
    assert again == rows("SELECT task FROM trial_results WHERE outcome = 'error'") != []


@pytest.mark.docker
@pytest.mark.slow
def test_two_descriptions_are_compared_gated_resumed_and_set_beside_a_router(trigger):
    text = Path("skills/greeting/SKILL.md").read_text()
    write("skills/greeting", {"SKILL.md": text.replace("How to greet.", "Greeting and waving.")})
    save({"Do: wave.": True, "Do: rival.": False}, "skills/greeting/evals/trigger_eval.json")
    commit(".")
    write("skills/greeting", {"SKILL.md": text})
    found = trigger(
        "builtin", "--conditions", "old=HEAD,new=skills/greeting", "--trials", 8, "--json"
    ).json()
    assert [(each["condition"], each["recall"]) for each in found["conditions"]] == [
        ("old", 1),
        ("new", 0),
    ]
    assert found["queries"][1]["chosen"] == {"rival": 8}
    gate = juror("gate", "--margin", 0.5, "--json", "--junit", "gate.xml", expect=1).json()
    assert [each["status"] for each in gate["checks"]] == ["passed", "regression"]
    assert len({case.get("name") for case in ElementTree.parse("gate.xml").iter("testcase")}) == 2
    juror("run", "--resume")
    assert len(rows("SELECT id FROM attempts")) == 32

    inputs = (
        "--skill-path",
        "skills",
        "--benchmark-path",
        "skills/greeting/evals/trigger_eval.json",
    )
    juror("route", "eval", *inputs, "--router", "keyword", "--agent-run", found["run_id"])
    sql = "SELECT first_choice FROM route_results WHERE router = 'agent builtin' ORDER BY task"
    assert [each["first_choice"] for each in rows(sql)] == [None, "rival"]


def planned(**options):
    settings = Settings(
        trigger=Path(options.pop("skill")).resolve(), cache_dir=Path("cache"), **options
    )
    suite = resolve_suite(settings)
    return [(t.query.text, t.query.skills, t.query.should_trigger) for t in suite.tasks]


def test_queries_come_from_evals_or_a_benchmark_for_one_skill_or_a_library(trigger):
    cases = [
        {"question": "A", "expected_skill": "greeting"},
        {"question": "B", "expected_skill": None},
        {"question": "C", "expected_skill": "rival"},
        {"prompt": "D", "should_trigger": "False"},
        {"prompt": "No label.", "expectations": ["Fine."]},
    ]
    make_skill("skills/greeting", evals=cases)
    own = ("greeting",)
    assert "C" not in [text for text, _, _ in planned(skill="skills/greeting")]
    assert planned(skill="skills/greeting", library=[Path("skills")]) == [
        ("A", own, True),
        ("B", own, False),
        ("C", own, False),
        ("D", own, False),
    ]
    assert planned(skill="skills")[2] == ("C", ("rival",), True)
    write("bench", {"a/task.yaml": "gold_skills: [rival]", "a/prompt.md": "E\n"})
    write("bench", {"b/task.yaml": "gold_skills: []", "b/prompt.md": "F\n"})
    assert planned(skill="skills", queries=Path("bench")) == [
        ("E", ("rival",), True),
        ("F", (), False),
    ]


def test_a_skill_of_the_same_name_is_said_to_be_shadowed(trigger):
    make_skill("skills/copy")
    save({"Hi.": True})
    shown = trigger("builtin", "--queries", "queries.json", "--dry-run")
    assert "skills/copy is shadowed by" in shown.err and "1 trial to run" in shown.out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "no trigger queries"),
        ("[", "not valid JSON"),
        ('[{"query": "Hi", "should_triger": true}]', "has no 'should_trigger'"),
        ('[{"query": "Hi", "should_trigger": "maybe"}]', "must be true or false"),
        ('[{"should_trigger": true}]', "has no text"),
    ],
)
def test_bad_queries_are_refused(trigger, text, message):
    Path("queries.json").write_text(text)
    assert message in trigger("builtin", "--queries", "queries.json", expect=2).err
