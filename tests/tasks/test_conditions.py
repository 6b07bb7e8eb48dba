from pathlib import Path

import pytest

from juror.errors import JurorError
from juror.files import list_files
from juror.settings import load_settings
from juror.study.conditions import Unchanged, parse_conditions
from juror.variants.paradigms import PARADIGMS
from tests.tasks.folders import commit, git, make_skill, skill_text, write

EVALS = [{"prompt": "Greet.", "expectations": ["It greets."]}]


def parse(conditions, **settings):
    return parse_conditions(load_settings(conditions=conditions, **settings))


def text(condition):
    (entry,) = condition.skills.folder.glob("*/SKILL.md")
    return entry.read_text().splitlines()[-1]


@pytest.fixture
def edited():
    """A skill that says "Old." in its last commit and "New." on disk."""
    make_skill("repo/skills/hello", "Old.", EVALS)
    first = commit("repo")
    make_skill("repo/skills/hello", "New.")
    return first


def test_built_in_conditions_ignore_case():
    assert [(c.name, c.skills) for c in parse("None, source,PD")] == [
        ("none", Unchanged.NONE),
        ("source", Unchanged.SOURCE),
        ("pd", PARADIGMS["pd"]),
    ]


def test_both_arms_get_one_folder_name_and_no_evals():
    private = {".env": "KEY=1", "runs/juror.db": "", "runs/1/grades": "", "data/evals/keep": ""}
    make_skill("greeting-v1", "Old.", EVALS, files=private)
    make_skill("greeting-v2", "New.", EVALS, files=private)
    Path("greeting-v1/answers").symlink_to("evals")
    old, new = parse("old=greeting-v1,new=greeting-v2/SKILL.md")
    expected = ["greeting/SKILL.md", "greeting/data/evals/keep"]
    assert list_files(old.skills.folder) == list_files(new.skills.folder) == expected
    assert (text(old), text(new)) == ("Old.", "New.")


def test_jurors_own_results_inside_the_skill_are_not_part_of_it(monkeypatch):
    results = {"variants/eval-1/flat/greeting/SKILL.md": "", "results/a.db": "", "results/1/x": ""}
    monkeypatch.chdir(make_skill(files=results))
    assert list_files(parse("new=.", db="results/a.db")[0].skills.folder) == ["greeting/SKILL.md"]


def test_a_skill_with_no_name_does_not_take_its_folders():
    write(".", {"v1/SKILL.md": "Old.", "v2/SKILL.md": "New."})
    assert {list_files(c.skills.folder)[0] for c in parse("old=v1,new=v2")} == {"skill/SKILL.md"}


def test_versions_whose_names_differ_are_refused():
    make_skill("v1", name="greeting-old")
    make_skill("v2")
    with pytest.raises(JurorError, match="'greeting-old' in old, 'greeting' in new"):
        parse("old=v1,new=v2")


@pytest.mark.parametrize("within", ["", "skills/", ".claude/skills/"])
def test_a_folder_of_skills_keeps_its_names(within):
    make_skill(f"mine/{within}a", evals=EVALS)
    make_skill(f"mine/{within}b")
    assert list_files(parse("x=mine")[0].skills.folder) == ["a/SKILL.md", "b/SKILL.md"]


def test_a_later_edit_does_not_reach_the_frozen_copy():
    make_skill("v1", "Old.")
    (before,) = parse("x=v1")
    make_skill("v1", "New.")
    assert (text(before), text(parse("x=v1")[0])) == ("Old.", "New.")


@pytest.mark.parametrize(
    "conditions",
    [
        "old=repo/skills/hello@HEAD,new=repo/skills/hello",
        "old=repo/skills/hello@HEAD@{0},new=repo/skills/hello",
        "old=HEAD,new=repo/skills/hello",
        "old=HEAD,new=repo/skills",
        "old=HEAD,new=repo",
    ],
)
def test_a_revision_is_read_without_touching_the_repository(edited, conditions):
    status = git("repo", "status", "--porcelain")
    old, new = parse(conditions)
    assert (text(old), text(new)) == ("Old.", "New.")
    assert list_files(old.skills.folder) == list_files(new.skills.folder) == ["hello/SKILL.md"]
    assert git("repo", "status", "--porcelain") == status


def test_bare_revisions_are_of_the_skill_whose_evals_run(edited):
    commit("repo")
    old, new = parse("old=HEAD~1,new=HEAD", tasks="repo/skills/hello")
    assert (text(old), text(new)) == ("Old.", "New.")


def test_the_spec_means_the_same_after_head_and_the_user_have_moved(edited, monkeypatch):
    (old,) = parse("old=repo/skills/hello@HEAD")
    commit("repo")
    monkeypatch.chdir("repo/skills")
    assert old.spec.endswith(edited)
    assert parse(old.spec) == (old,)


def test_a_revision_keeps_modes_and_follows_links_within_the_repository():
    write("repo", {"shared.md": "Shared.", "s/SKILL.md": skill_text(), "s/run.sh": ""})
    Path("repo/s/run.sh").chmod(0o755)
    Path("repo/s/shared.md").symlink_to("../shared.md")
    commit("repo")
    old, new = parse("old=HEAD,new=repo/s")
    assert (old.skills.folder / "s/shared.md").read_text() == "Shared."
    assert (old.skills.folder / "s/run.sh").stat().st_mode & 0o100
    assert old.skills.folder == new.skills.folder


def test_a_link_to_the_users_other_files_is_refused(tmp_path):
    write(".", {"private.txt": "private"})
    (make_skill("v1") / "notes.md").symlink_to(tmp_path / "private.txt")
    with pytest.raises(JurorError, match=r"notes\.md: is a link that leaves"):
        parse("x=v1")


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ("none,flatt", "unknown condition 'flatt'. Did you mean 'flat'"),
        ("none,NONE", "'none' is given 2 times"),
        (",", "name at least one"),
        ("pd=repo", "'pd' is built in"),
        ("../x=repo", "cannot name a condition"),
        ("x=", "lacks a folder"),
        ("x=nowhere", "x=nowhere: no such folder"),
        ("x=repo/.git", "no SKILL.md"),
        ("x=repo@HEAD~5", "git knows no revision 'HEAD~5'"),
        ("x=repo@--all", "git knows no revision"),
        ("x=later,y=repo", "no such folder, and git knows no revision"),
        ("x=HEAD,y=repo,z=repo/skills", "say of which folder"),
        ("x=repo/fresh@HEAD", "not in commit"),
    ],
)
def test_a_bad_condition_is_refused(edited, conditions, message):
    make_skill("repo/fresh/deeper")
    with pytest.raises(JurorError, match=message):
        parse(conditions)
