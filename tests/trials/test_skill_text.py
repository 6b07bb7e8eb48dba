"""Skill text inside another file is taken out, or the task is refused."""

import gzip
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from juror.errors import JurorError
from juror.sandboxes.archives import pack
from juror.trials.bundle import Bundle
from juror.trials.skill_text import Embedded, SkillText
from tests.support.needs import need
from tests.support.studies import write_files

STEPS = [f"Step {number} is to weigh the flour and note the result." for number in range(12)]
BODY = "# Baking\n\n" + "\n\n".join(STEPS) + "\n"
SKILL = f"---\nname: baking\ndescription: Bake bread by weight and not by volume.\n---\n{BODY}"
TABLE = "".join(f"- A cup of the grain number {number} weighs more.\n" for number in range(5))


def examine(path, data, task_data=None):
    files = {"skills/baking/SKILL.md": SKILL, "skills/baking/table.md": TABLE}
    context = write_files("context", files | ({"data": task_data} if task_data else {}))
    found = Embedded()
    data = data.encode() if isinstance(data, str) else data
    SkillText(Bundle.read(context / "skills"), context).examine(path, data, found)
    return found


@pytest.mark.parametrize("text", [SKILL, BODY, TABLE, SKILL + TABLE])
def test_whole_pages_are_taken_out_and_the_rest_stays(text):
    assert examine("/app/notes", f"Before\n{text}After").cleaned["/app/notes"].split() == [
        b"Before",
        b"After",
    ]


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("/app/index.json", json.dumps({"baking": SKILL})),
        ("/app/quoted.md", SKILL.replace("\n", "\r\n> ")),
        ("/root/AGENTS.md", "- baking: Bake bread by weight and not by volume."),
        ("/app/all.tar.gz", gzip.compress(pack({"a": SKILL.encode(), "b": b"data"}))),
    ],
)
def test_text_that_cannot_be_taken_out_exactly_refuses_the_task(path, data):
    with pytest.raises(JurorError, match=f"baking/SKILL.md into .*{path}"):
        examine(path, data)


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("/a.tar", pack({"a": SKILL.encode(), "b": TABLE.encode()})),
        ("/SKILL.md.gz", gzip.compress(SKILL.encode())),
    ],
)
def test_an_archive_of_nothing_but_skills_is_removed(path, data):
    assert examine(path, data).archives == [path]


def test_a_few_shared_lines_the_tasks_own_data_and_a_damaged_archive_stay():
    assert examine("/app/manual.md", "\n".join(STEPS[:3])) == Embedded()
    assert examine("/app/data.md", f"Data\n{TABLE}", task_data=f"Data\n{TABLE}") == Embedded()
    assert examine("/app/a.tar.gz", gzip.compress(b"data" * 999)[:30]) == Embedded()


@pytest.mark.parametrize("packed", [False, True])
def test_a_skill_in_a_git_history_refuses_the_task(packed):
    need(shutil.which("git"), "needs git")
    write_files("repo", {"SKILL.md": SKILL})
    for command in ("init -q", "add .", *["repack -adq"] * packed):
        subprocess.run(["git", "-C", "repo", *command.split()], check=True)
    [file] = Path("repo/.git/objects").glob("pack/*.idx" if packed else "??/*")
    with pytest.raises(JurorError, match=r"the Git history in /repo/\.git"):
        examine(f"/{file}", file.read_bytes())
