import codecs
from dataclasses import replace

import pytest

from juror.errors import JurorError
from juror.tasks.load import load_task
from juror.tasks.model import HealthCheck, Limits, Phase
from tests.tasks.folders import make_task, skill_text, write

FULL = """\
version = "0.0"
surprise = 1
[task]
name = "A name with spaces"
[metadata]
category = "café"
difficulty = 3
tags = "a, b"
[agent]
timeout_sec = 90
user = 1000
[verifier]
env = { KEY = "${KEY:-none}", RETRIES = 3, Fast = true }
[solution.env]
MODE = "x"
[environment]
cpus = 0.5
memory = "4G"
storage_mb = 10240
gpus = 0
workdir = "/work"
skills_dir = "/opt/skills"
allow_internet = false
healthcheck = { command = "true", retries = 7 }
"""


def task_md(text):
    files = {"environment/Dockerfile": "FROM x", "verifier/test.sh": "", "oracle/solve.sh": ""}
    return load_task(write("native", files | {"task.md": text}))


def test_harbor_settings_are_read_and_unknown_keys_ignored():
    task = load_task(make_task("t", FULL, {"environment/skills/g/SKILL.md": skill_text()}))
    assert (task.name, task.instruction) == ("t", "Greet.")
    assert task.agent == Phase(90, "1000")
    assert task.verifier == Phase(
        600, None, {"KEY": "${KEY:-none}", "RETRIES": "3", "Fast": "true"}
    )
    assert task.limits == Limits(0.5, 4096, 10240)
    assert (task.workdir, task.online, task.skill_targets) == ("/work", False, ("/opt/skills",))
    assert task.healthcheck == HealthCheck("true", retries=7)
    assert (task.tests.target, task.solution.target) == ("/tests", "/solution")
    assert (task.category, task.difficulty, task.tags) == ("café", "3", ("a", "b"))
    assert task.solution_env == {"MODE": "x"}
    assert task.skills == task.context / "skills"
    assert task.unsupported == ()


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + FULL.replace("\n", "\r\n").encode(),
        FULL.encode("utf-16"),
        FULL.encode("cp1252"),
        FULL.replace("[environment]", "[Environment]").replace("timeout_sec", "Timeout-Sec"),
    ],
    ids=["bom-crlf", "utf-16", "cp1252", "key-case"],
)
def test_a_file_as_people_save_it_reads_the_same(saved):
    clean = load_task(make_task("t", FULL))
    assert load_task(make_task("t", saved)) == clean


@pytest.mark.parametrize(
    ("setting", "megabytes"),
    [('memory = "512M"', 512), ('memory = "1.5 GiB"', 1536), ("memory_mb = 300", 300), ("", 2048)],
)
def test_memory_has_several_spellings(setting, megabytes):
    assert load_task(make_task(toml=f"[environment]\n{setting}")).limits.memory_mb == megabytes


@pytest.mark.parametrize("section", ["environment", "sandbox"])
def test_task_md_has_its_own_places(section):
    task = task_md(f"---\n{section}:\n  cpus: 2\noracle:\n  env: {{A: b}}\nagent:\n---\nGreet.\n")
    assert (task.instruction, task.limits.cpus, task.solution_env) == ("Greet.", 2, {"A": "b"})
    assert (task.tests.target, task.tests.links) == ("/verifier", ("/tests",))
    assert (task.solution.target, task.skill_targets) == ("/oracle", ("/skills",))


def test_a_task_can_keep_the_conftest_files_that_its_agent_writes():
    opt_out = "[verifier.hardening]\ncleanup_conftests = false"
    frontmatter = "---\nverifier:\n  hardening: {cleanup_conftests: false}\n---\nGreet."
    assert load_task(make_task("default")).cleanup_conftests
    assert not load_task(make_task("opted-out", opt_out)).cleanup_conftests
    assert not task_md(frontmatter).cleanup_conftests


def networks(task):
    return task.online, task.agent.online, task.verifier.online


@pytest.mark.parametrize(
    ("frontmatter", "expected"),
    [
        ("sandbox: {network_mode: no-network}", (True, False, True)),
        ("environment: {allow_internet: false}", (True, False, True)),
        (
            "sandbox: {allow_internet: false}\nverifier: {network_mode: no-network}",
            (True, False, False),
        ),
        ("sandbox: {network_mode: public}", (True, None, None)),
    ],
)
def test_benchflows_no_network_is_for_the_agent_alone(frontmatter, expected):
    assert networks(task_md(f"---\n{frontmatter}\n---\nGreet.")) == expected


@pytest.mark.parametrize(
    ("toml", "expected"),
    [
        ('environment.network_mode = "no-network"', (False, None, None)),
        ('agent.network_mode = "no-network"', (True, False, True)),
        ('verifier.network_mode = "no-network"', (True, True, False)),
        (
            'environment.allow_internet = false\nverifier.network_mode = "public"',
            (False, False, True),
        ),
    ],
)
def test_harbors_network_is_for_all_phases_but_those_that_name_their_own(toml, expected):
    task = load_task(make_task(toml=toml))
    assert (networks(task), task.unsupported) == (expected, ())


def test_the_prompt_keeps_its_own_headings_and_ends_at_a_reserved_one():
    body = "Notes.\n## Prompt\nGreet.\n## Format\n\\## prompt\n## role:reviewer\nSecret."
    assert task_md(f"---\n---\n{body}").instruction == "Greet.\n## Format\n## prompt"


def test_setup_commands_keep_their_folder_and_variables():
    steps = "[make, {command: run, cwd: /a b, env: {K: v w}}]"
    task = task_md(f"---\nsandbox:\n  setup_commands: {steps}\n---\nGreet.")
    assert task.setup_commands == ("make", "export 'K=v w'\ncd '/a b' || exit\nrun")


def test_canary_lines_are_not_shown_to_the_agent():
    text = "<!-- harbor-canary GUID 1 -->\n# Canary GUID 2\n\nFeed the canary.\n"
    assert load_task(make_task(files={"instruction.md": text})).instruction == "Feed the canary."


def test_a_title_that_mentions_a_canary_is_kept():
    text = "# Fix the canary deployment\n\nIt is down."
    assert load_task(make_task(files={"instruction.md": text})).instruction == text


def test_a_dockerfile_wins_over_an_image():
    toml = '[environment]\ndocker_image = "prebuilt"'
    built = load_task(make_task("built", toml))
    assert (built.image, built.dockerfile.name, built.workdir_files) == (None, "Dockerfile", ())


def test_a_prebuilt_image_gets_the_loose_files_but_not_the_skills():
    files = {"Dockerfile": None, "data.csv": "1", "skills/g/SKILL.md": skill_text()}
    files = {f"environment/{name}": text for name, text in files.items()}
    task = load_task(make_task("t", '[environment]\nimage = "prebuilt"', files))
    assert (task.image, task.workdir_files) == ("prebuilt", (task.context / "data.csv",))


def test_a_placeholder_is_no_skill_and_an_oracle_is_optional():
    task = load_task(make_task(files={"environment/skills/.keep": "", "solution/solve.sh": None}))
    assert task == replace(task, skills=None, solution=None)


@pytest.mark.parametrize(
    ("toml", "named"),
    [
        ("[environment]\ngpus = 1", "a GPU"),
        ('[environment]\ntpu = { type = "v4" }', "a TPU"),
        ('[environment]\nos = "Windows"', "the operating system 'windows'"),
        ('[environment]\nnetwork_mode = "allowlist"', "a network allowlist"),
        ('[agent]\nnetwork_mode = "allowlist"', "a network allowlist"),
        ('[[steps]]\nname = "one"', "several steps"),
        ('[verifier]\nenvironment_mode = "separate"', "a separate verifier environment"),
        ("[verifier.environment]", "a separate verifier environment"),
        ('[verifier]\ntype = "llm-judge"', "a verifier of type 'llm-judge'"),
        ('[[environment.setup_commands]]\ncommand = "x"\nservice = "db"', "setup commands"),
    ],
)
def test_what_cannot_be_honoured_is_named(toml, named):
    (reason,) = load_task(make_task(toml=toml)).unsupported
    assert reason.startswith(named)


@pytest.mark.parametrize(
    ("toml", "files", "message"),
    [
        ("[agent", {}, "task.toml: not valid TOML"),
        ("[agent]\ntimeout_sec = -1", {}, "task.toml: agent.timeout_sec"),
        ("[agent]\ntimeout_sec = nan", {}, "task.toml: agent.timeout_sec"),
        ('[environment]\nmemory = "lots"', {}, "'lots' is not a size"),
        ('[environment]\nnetwork_mode = "some"', {}, "environment.network_mode"),
        ("agent = 3", {}, "task.toml: agent"),
        ("", {"instruction.md": " \n"}, "instruction.md: the instruction is missing or empty"),
        ("", {"tests/test.sh": None}, "test.sh: missing"),
        ("", {"environment/Dockerfile": None}, "Dockerfile: missing"),
        (None, {}, "neither task.toml nor task.md"),
        (None, {"task.md": "---\na: [\n---\nGreet."}, "task.md: not valid YAML"),
        (None, {"task.md": "---\n- a\n---\nGreet."}, "must be a mapping"),
        (None, {"task.md": "---\na: 1\nGreet."}, "the frontmatter never ends"),
    ],
)
def test_a_broken_task_names_the_file_and_the_cause(toml, files, message):
    with pytest.raises(JurorError, match=message):
        load_task(make_task(toml=toml, files=files))
