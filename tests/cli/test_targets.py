"""No output flag overwrites what juror reads or has stored."""

import shutil
from pathlib import Path

from tests.support.cli import juror
from tests.support.studies import run, write_files, write_task


def test_no_output_replaces_an_input_or_a_stored_file():
    run("examples", "--sandbox", "local", "--task", "web-captions", conditions="none,source")
    skills = write_task("task") / "environment/skills"
    juror("route", "index", "--skill-path", skills, "--out", "index.json")
    shutil.copy("runs/juror.db", "other.db")
    Path("link.md").symlink_to(skills / "greeting/SKILL.md")
    write_files(".", {"juror.toml": "seed = 0\n"})
    precious = [
        *("runs/juror.db", "other.db", "juror.toml", "link.md", "task/instruction.md"),
        *("task/tests/test.sh", skills / "greeting/references/checks.md"),
        next(Path("runs").glob("*/web-captions/source/1/attempt-1/**/reward.txt")),
        next(Path("runs/bundles").glob("*/*/SKILL.md")),
    ]
    collisions = ("route", "collisions", "--skill-path", "index.json", "--markdown")
    evaluation = ("route", "eval", "--router", "keyword", "--skill-path", "index.json")
    tries = [
        *((("report", "--markdown"), file) for file in precious),
        (("gate", "--junit"), "task/task.toml"),
        (collisions, "index.json"),
        ((*evaluation, "--tasks", "task", "--jsonl"), "index.json"),
        (("route", "index", "--skill-path", "index.json", "--out"), "index.json"),
    ]
    for command, file in tries:
        before = Path(file).read_bytes()
        assert "that is" in juror(*command, file, expect=2).err
        assert Path(file).read_bytes() == before
    assert "the database" in juror("report", "--csv", "runs/juror.db-wal", expect=2).err

    for _ in range(2):
        juror("report", "--markdown", "task/report.md")
