"""A condition's skills may come from a user's own code, or from anyone's generator."""

import pytest

from tests.support.cli import juror
from tests.support.studies import SKILL, results, run, write_files, write_task

pytestmark = pytest.mark.docker
SAYS_ITS_SKILLS = "cat $(find -L ~/.claude/skills -name '*.md' | sort) > /root/out.txt"
TRANSFORM = """
from juror.variants.layout import Excerpt, Paradigm, Removal, as_written

def without_file(path):
    def removes(source):
        document = source.documents[path]
        return Removal([Excerpt(document, 0, len(document.blocks))])
    return Paradigm(as_written, removes=removes)

NO_CHECKS = without_file("references/checks.md")
"""


def finds(word):
    return f"grep -q {word} /root/out.txt; echo $((1 - $?)) > /logs/verifier/reward.txt"


def outcomes():
    return {(t["task"], t["condition"]): t["outcome"] for t in results()}


def test_a_transform_with_parameters_is_one_file_and_resumes_from_anywhere(monkeypatch):
    write_files(".", {"mine.py": TRANSFORM})
    task = write_task("task", solve=SAYS_ITS_SKILLS, test=finds("count"))
    run(task, conditions="source,short=mine.py:NO_CHECKS")
    assert outcomes() == {("task", "source"): "passed", ("task", "short"): "failed"}
    monkeypatch.chdir("task")
    juror("run", "--resume", "--trials", 2, "--db", "../runs/juror.db")


def test_each_task_gets_its_own_version_and_one_without_is_refused_by_name():
    for name in "abc":
        write_task(f"suite/{name}", solve=SAYS_ITS_SKILLS, test=finds(f"for-{name}"))
    write_files("made", {f"{name}/greeting/SKILL.md": f"{SKILL}for-{name}\n" for name in "ab"})
    said = run("suite", conditions="source,generated=made").err
    assert "c will not run: 'generated' has no version for it" in said
    assert outcomes() == {
        (task, condition): outcome
        for task in "ab"
        for condition, outcome in [("source", "failed"), ("generated", "passed")]
    }
    write_files("made", {"b/greeting/SKILL.md": SKILL})
    assert "the skills of 'generated' changed" in juror("run", "--resume", expect=2).err
