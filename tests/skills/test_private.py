"""Which files of a skill's folder are left out."""

import os
import subprocess
from pathlib import Path

import pytest

from juror.skills.library import scan_library
from juror.skills.private import private_paths
from tests.support.studies import SKILL, write_files


def git(*arguments):
    subprocess.run(["git", *arguments], check=True, capture_output=True)


def skill(folder, *names, text=SKILL):
    return write_files(folder, {"SKILL.md": text} | dict.fromkeys(names, "x"))


def left_out(root):
    """The builder of variants and the copy of a run must agree."""
    library = scan_library(root)
    trees = {each: library.tree(each) for each in library.skills} | {".": library.tree(".")}
    skipped = {os.path.normpath(f"{at}/{name}") for at, t in trees.items() for name in t.skipped}
    assert skipped == private_paths(root)
    return skipped


def test_env_files_at_any_depth_but_a_template_that_the_skill_tells_of():
    names = {".env", ".ENV.local", ".envrc", "scripts/.env.prod", ".env.sample"}
    text = SKILL + "Copy .env.example to .env."
    assert left_out(skill("s", *names, ".env.example", "my.env.md", text=text)) == names


def test_a_tracked_file_stays_whatever_rule_it_matches():
    git("init")
    write_files(".", {".gitignore": "*.log\ndata/\n"})
    folder = skill("s", "a.log", "b.log", "data/a", "data/b")
    assert left_out(folder) == {"a.log", "b.log", "data"}
    git("add", "-f", "s/a.log", "s/data/a")
    assert left_out(folder) == {"b.log", "data/b"}


@pytest.mark.parametrize("rule", [".claude/", "*", ".claude/**", "skills", ".claude/skills/*"])
def test_a_skill_that_is_ignored_as_a_whole_loses_only_what_other_rules_name(rule):
    git("init")
    write_files(".", {".gitignore": f"*.key\n{rule}\n"})
    folder = skill(".claude/skills/s", "scripts/run.py", "scripts/my.key")
    assert left_out(folder) == {"scripts/my.key"}
    assert left_out(folder.parent) == {"s/scripts/my.key"}


def test_a_list_of_exceptions_is_honoured():
    git("init")
    write_files("s", {".gitignore": "*\n!SKILL.md\n!.gitignore\n"})
    assert left_out(skill("s", "notes.md")) == {"notes.md"}


def test_outside_a_repository_the_rules_within_the_given_folder_count():
    write_files(".", {".gitignore": "*.py", "all/.gitignore": "*.key", "all/s/.gitignore": "*.log"})
    skill("all/s", "a.py", "a.key", "a.log")
    assert left_out(Path("all")) == {"s/a.key", "s/a.log"}


def test_the_users_own_ignore_file_counts(monkeypatch, tmp_path):
    write_files(".", {"config": f"[core]\nexcludesFile = {tmp_path}/mine", "mine": "*.swp"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    git("init")
    assert left_out(skill("s", "a.swp")) == {"a.swp"}


def test_a_link_to_a_private_file_and_a_skill_among_private_files():
    git("init")
    write_files(".", {".gitignore": "drafts/"})
    folder = skill("s", ".env", "drafts/old/SKILL.md", "drafts/old/notes.md")
    (folder / "settings").symlink_to(".env")
    (folder / "notes.md").symlink_to("drafts/old/notes.md")
    assert left_out(folder) == {".env", "settings", "notes.md", "drafts"}
    assert scan_library(folder).skills == (".",)


def test_a_repositorys_configuration_runs_nothing():
    git("init")
    write_files(".", {".gitignore": "*.log"})
    folder = skill("s", "a.log", "b.log")
    git("add", "-f", "s/a.log")
    git("config", "core.fsmonitor", "touch ran #")
    assert left_out(folder) == {"b.log"}
    assert not Path("ran").exists()


def test_without_git_whatever_matches_a_rule_is_left_out(monkeypatch):
    git("init")
    write_files(".", {".git/info/exclude": "*.log"})
    monkeypatch.setenv("PATH", "")
    assert left_out(skill("s", "a.log")) == {"a.log"}
