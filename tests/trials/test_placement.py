"""Only the skill differs between conditions, however the image got its skills."""

import json
from pathlib import Path

import pytest

from juror.trials.bundle import Bundle
from juror.trials.skill_locations import (
    SkillLocation,
    find_copies,
    find_locations,
    find_unrelated_skills,
)
from tests.support.studies import passes_if, results, rows, run, write_files, write_task

pytestmark = pytest.mark.slow

OTHER = (
    "---\nname: greeting\ndescription: Greet.\n---\nSay something else entirely, and politely.\n"
)
# Each file in the container that is part of any version of the skill, with its hash.
INVENTORY = (
    "find /root /opt /app /usr/local/bin /skills -type f "
    r"\( -path '*greet*' -o -iname '*.md' \) -exec md5sum {} + 2>/dev/null | sort -k2"
)
DOCKERFILES = {
    "whole-folder": "COPY skills /root/.claude/skills\nCOPY skills/ /app/skills/",
    "one-skill-renamed": "COPY skills/greeting /opt/tools/hello",
    "glob-then-cp": "COPY skill[s] /tmp/s\nRUN mkdir /app && cp -r /tmp/s/* /app && rm -r /tmp/s",
    "into-the-workdir": "COPY skills/greeting/ /root/\nRUN echo data > /root/scripts/other.txt",
    "single-files": (
        "COPY skills/greeting/SKILL.md /app/GUIDE.md\n"
        "COPY skills/greeting/scripts/greet.py /usr/local/bin/"
    ),
    "edited-and-linked": (
        "COPY skills /opt/skills\nRUN echo more >> /opt/skills/greeting/SKILL.md && "
        "mkdir /root/.agents && ln -s /opt/skills /root/.agents/skills"
    ),
    "not-at-all": "",
}


def agent_saw(trial):
    steps = json.loads(Path("runs", trial["artifacts"], "trajectory.json").read_text())["steps"]
    return steps[1]["observation"]["results"][0]["content"]


def verifier_saw(trial):
    return Path("runs", trial["artifacts"], "verifier/output.txt").read_text()


def by_condition(task):
    own = write_files("own/greeting", {"SKILL.md": OTHER})
    run(task, "--concurrency", 3, conditions=f"none,source,own={own}")
    return {trial["condition"]: trial for trial in results()}


@pytest.mark.docker
@pytest.mark.parametrize("name", DOCKERFILES)
def test_the_agent_gets_its_conditions_skills_and_the_verifier_the_source(name):
    spoil = "find / -xdev -name greet.py -delete; rm -rf /root/.agents/skills/greeting/scripts"
    test = f"{INVENTORY}; {passes_if('true')}"
    task = write_task(name, dockerfile=DOCKERFILES[name], solve=f"{INVENTORY}; {spoil}", test=test)
    trials = by_condition(task)

    assert agent_saw(trials["none"]) == ""
    own = [line.split() for line in agent_saw(trials["own"]).splitlines()]
    assert len({digest for digest, _ in own}) == 1
    assert all(path.endswith(("SKILL.md", "GUIDE.md")) for _, path in own)
    source = agent_saw(trials["source"])
    assert own[0][0] not in source
    assert all(part in source for part in ("SKILL.md", "checks.md", "greet.py"))
    assert {verifier_saw(trial) for trial in trials.values()} == {source}
    assert len(rows("SELECT DISTINCT image FROM tasks")) == 1


@pytest.mark.docker
def test_what_the_build_made_and_the_tasks_own_data_stay_in_every_condition():
    helper = write_task("model") / "environment/skills/greeting/scripts/greet.py"
    task = write_task(
        "task",
        dockerfile=(
            "COPY skills /root/.claude/skills\nCOPY input.py /app/input.py\n"
            "RUN cd /root/.claude/skills/greeting && mkdir node_modules && "
            "python3 scripts/greet.py > node_modules/built && python3 -m compileall -q scripts"
        ),
        files={"environment/input.py": helper.read_bytes()},
        solve="find /app /root/.claude -mindepth 1 | sort",
    )
    assert agent_saw(by_condition(task)["none"]).split() == [
        "/app/input.py",
        "/root/.claude/skills",
        "/root/.claude/skills/greeting",
        "/root/.claude/skills/greeting/node_modules",
        "/root/.claude/skills/greeting/node_modules/built",
    ]


@pytest.mark.docker
def test_a_skill_that_came_with_the_image_is_removed_and_noted():
    stranger = "/root/.codex/skills/stranger"
    task = write_task(
        "task",
        dockerfile=f"RUN mkdir -p {stranger} && echo hi > {stranger}/SKILL.md",
        solve="find /root -name SKILL.md",
    )
    run(task, conditions="none")
    assert agent_saw(results()[0]) == ""
    assert stranger in rows("SELECT notes FROM tasks")[0]["notes"]


@pytest.mark.docker
def test_skills_that_an_entrypoint_copies_late_do_not_leak():
    entrypoint = '#!/bin/sh\nsleep 1; cp -r /opt/skills /root/late; exec "$@"\n'
    task = write_task(
        "task",
        dockerfile='COPY skills /opt/skills\nCOPY start /\nENTRYPOINT ["sh", "/start"]',
        files={"environment/start": entrypoint},
        solve="sleep 1.5; find /root /opt -name SKILL.md; ls -d /root/late",
    )
    run(task, conditions="none")
    assert agent_saw(results()[0]) == "/root/late\n"


@pytest.mark.docker
def test_a_sandbox_with_the_wrong_skills_is_an_error_before_the_agent_starts():
    broken_tar = "RUN printf '#!/bin/sh\\n' > /usr/local/bin/tar && chmod +x /usr/local/bin/tar"
    task = write_task("task", dockerfile=f"COPY skills/greeting /root/\n{broken_tar}")
    run(task, "--retries", 1)
    attempts = rows("SELECT error_kind, seconds, state FROM attempts ORDER BY number")
    assert attempts == [
        {"error_kind": "wrong_skills", "seconds": None, "state": state}
        for state in ("superseded", "final")
    ]


@pytest.mark.docker
def test_the_file_system_tells_reads_from_listings_and_edits():
    solve = "cd .claude/skills/greeting; ls -lR; python3 scripts/greet.py; echo x >> SKILL.md"
    run(write_task("task", solve=solve))
    files = json.loads(Path("runs", results()[0]["artifacts"], "witness.json").read_text())["files"]
    seen = {f["source"]: (f["read"], f["changed"]) for f in files if ".claude" in f["path"]}
    assert seen == {
        "greeting/SKILL.md": (None, True),
        "greeting/references/checks.md": (False, False),
        "greeting/scripts/greet.py": (True, False),
    }


SOURCE = Bundle(files={"a/SKILL.md": "A", "a/b/SKILL.md": "B", "a/x.py": "X", "a/LICENSE": "L"})


def test_a_nested_skill_belongs_to_the_place_of_its_parent():
    found = {"/s/a/SKILL.md": "A", "/s/a/b/SKILL.md": "B", "/t/SKILL.md": "A", "/t/b/SKILL.md": "B"}
    assert find_locations(found, SOURCE) == [
        SkillLocation(path="/s"),
        SkillLocation(path="/t", source="a"),
    ]


def test_installed_software_and_licences_are_not_copies_of_a_skill():
    found = {"/bin/x": "X", "/venv/site-packages/x.py": "X", "/app/LICENSE": "L"}
    assert find_copies(found, SOURCE, [], task_data=()) == {"/bin/x": "a/x.py"}
    assert find_copies(found, SOURCE, [], task_data={"X"}) == {}


def test_a_skill_in_the_tasks_data_is_no_stranger():
    found = ["/data/c/SKILL.md", "/etc/codex/skills/c/SKILL.md", "/r/.claude/skills/a/SKILL.md"]
    assert find_unrelated_skills(found, SOURCE, [SkillLocation(path="/r/.claude/skills")]) == [
        "/etc/codex/skills/c"
    ]


@pytest.mark.docker
def test_links_and_modes_are_part_of_a_skill():
    task = write_task("task", solve="cd .claude/skills; cat alias/SKILL.md; greeting/scripts/run")
    skills = write_files(task / "environment/skills", {"greeting/scripts/run": "echo it ran"})
    (skills / "alias").symlink_to("greeting")
    for mode, said in ((0o644, "Permission denied"), (0o755, "it ran")):
        (skills / "greeting/scripts/run").chmod(mode)
        run(task)
        saw = agent_saw(max(results(), key=lambda trial: trial["attempt_id"]))
        assert "# Greeting" in saw
        assert said in saw


@pytest.mark.docker
def test_skills_in_a_volume_or_under_a_reused_folder_do_not_show_through():
    compose = "services:\n  main:\n    volumes: ['work:/app']\nvolumes:\n  work:\n"
    task = write_task(
        "task",
        dockerfile="COPY skills /app/skills\nCOPY skills /opt/skills",
        files={"environment/docker-compose.yaml": compose},
        solve="cat /{app,opt}/skills/greeting/references/checks.md 2>/dev/null | grep -c Checks",
    )
    write_files("own/greeting", {"references/other.md": "Other.\n"})
    seen = {condition: agent_saw(trial) for condition, trial in by_condition(task).items()}
    assert seen == {"none": "0\n", "own": "0\n", "source": "2\n"}


@pytest.mark.docker
def test_skill_text_that_the_build_put_in_other_files_is_taken_out():
    build = (
        "COPY skills /tmp/s\nRUN cd /tmp/s && tar -czf /opt/s.tgz . && "
        "(echo '# Notes'; cat */SKILL.md; echo Mine.) > /root/CLAUDE.md && "
        "chmod 600 /root/CLAUDE.md && rm -r /tmp/s"
    )
    solve = "ls /opt; stat -c %a CLAUDE.md; cat CLAUDE.md*"
    run(write_task("task", dockerfile=build, solve=solve), conditions="none")
    assert agent_saw(results()[0]).split() == ["600", "#", "Notes", "Mine."]
    notes = rows("SELECT notes FROM tasks")[0]["notes"]
    assert "/opt/s.tgz" in notes
    assert "/root/CLAUDE.md" in notes


@pytest.mark.docker
def test_a_task_whose_skill_text_cannot_be_taken_out_is_refused_by_name():
    build = "COPY skills /tmp/s\nRUN cd /tmp/s && echo 1 > data && python3 -m zipfile -c /a.zip *"
    said = run(write_task("task", dockerfile=build), conditions="none", expect=2)
    assert "greeting/SKILL.md into the archive /a.zip" in " ".join((said.out + said.err).split())
