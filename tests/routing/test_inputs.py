"""Libraries and benchmarks: ids, the index file, and what is refused."""

import shutil
from pathlib import Path

import pytest

from juror.errors import JurorError
from juror.routing.index_file import read_index
from juror.routing.inputs import load_inputs, load_library
from juror.settings import Settings
from tests.routing.making import skill, small_benchmark, task
from tests.support.cli import juror
from tests.support.needs import REPO


def load(*paths, suite=None, bench=None, **options):
    return load_inputs(Settings(), suite, [*map(Path, paths)], bench and Path(bench), **options)


def test_a_hermes_task_is_read_as_it_is():
    small_benchmark()
    skill("skills/007", "Spy.")
    Path("bench/scans/task.yaml").write_text(
        "id: merge-scans\ncategory: documents\ndifficulty: easy\nverifier: skill_selection\n"
        "gold_skills:\n  - pdf\n  - 007\nnegative_skills: [docx]\nsplit: test\n"
        "robustness_tags: [look-alike]\n"
    )
    (found,) = load("skills", bench="bench").labelled().only("test").tasks
    assert (found.id, found.gold, found.negatives) == ("merge-scans", ("pdf", "007"), ("docx",))
    assert (found.category, found.difficulty, found.tags) == ("documents", "easy", ("look-alike",))
    assert found.prompt == "Merge these scans into one PDF."


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them_read_the_same(encoding):
    small_benchmark()
    clean = load("skills", bench="bench")
    for path in [*Path("bench").glob("*/*"), *Path("skills").glob("*/*")]:
        text = path.read_text()
        path.unlink()
        path.with_name(path.name.upper()).write_text(text, encoding=encoding, newline="\r\n")
    saved = load("skills", bench="bench")
    assert (saved.library.digest, saved.benchmark) == (clean.library.digest, clean.benchmark)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("gold_skills: [pfd]", "unknown skill 'pfd'. Did you mean 'pdf'"),
        ("gold_skills: [pdf]\nnegative_skills: [zip]", "unknown skill 'zip'"),
        ("gold_skills: [pdf]\nnegative_skills: [pdf]", "'pdf' is both gold and negative"),
        ("gold_skills: [pdf]\nnegative_skill: [docx]", "Did you mean 'negative_skills'"),
        ("gold_skills: [pdf]\nnegatives: [docx]", "Did you mean 'negative_skills'"),
        ("gold_skills: [pdf]\nhard_negatives: [docx]", "Did you mean 'negative_skills'"),
        ("gold_skills: [pdf]\n<<: {negative_skills: [docx]}", "write the keys out"),
        ("gold_skills: [pdf]\ngold_skills: [docx]", "given twice"),
        ("gold_skills: [pdf]\nsplit: tset", "the split is 'tset'"),
        ("gold_skills: [pdf]\nid: budget", "has the id 'budget' too"),
        ("gold_skills: {pdf: 1}", "must be a list"),
        ("gold_skills: [pdf]\nlabels:\n  negative_skills: [docx]", "is under 'labels'"),
        ("gold_skills:\n  -\n", "has no gold_skills"),
        ("gold_skills:", "has no gold_skills"),
        ("gold_skills: [pdf", "not valid YAML"),
        ("", "holds no keys"),
    ],
)
def test_a_wrong_label_is_an_error_that_names_its_file(labels, message):
    flags = small_benchmark()
    Path("bench/scans/task.yaml").write_text(labels)
    error = juror("route", "eval", *flags, "--router", "keyword", expect=2).err
    assert "scans/task.yaml" in error
    assert message in error


@pytest.mark.parametrize("name", ["task.yaml", "prompt.md"])
def test_half_a_task_is_never_skipped(name):
    small_benchmark()
    Path("bench/scans", name).unlink()
    with pytest.raises(JurorError, match="scans"):
        load("skills", bench="bench")


def test_copies_and_links_are_one_skill_and_the_user_is_told():
    skill("a/pdf", "Merge PDFs.")
    skill("b/pdf", "Merge PDFs.")
    Path("a/mirror").mkdir()
    Path("a/mirror/pdf").symlink_to("../pdf")
    library = load("a", "b").library
    assert library.ids == ("pdf",)
    assert len(library["pdf"].places) == 3
    assert "same name and text count as one skill (1 name: pdf)" in library.notes[0]


def test_different_skills_of_one_name_stay_apart_unless_the_user_merges_them():
    skill("ours/skills/pdf", "Merge PDFs.")
    skill("theirs/skills/pdf", "Sign PDFs.")
    library = load("ours", "theirs").library
    assert library.ids == ("pdf@ours", "pdf@theirs")
    assert library == load("theirs", "ours").library
    task("bench/one", "Sign it.", ["pdf"])
    with pytest.raises(JurorError, match="Name one of pdf@ours, pdf@theirs"):
        load("ours", "theirs", bench="bench")
    merged = load("theirs", "ours", bench="bench", merge_versions=True).library
    assert merged["pdf"].description == "Sign PDFs."
    assert "read from the first found" in merged.notes[0]


def test_a_suites_gold_is_each_tasks_own_version_among_the_other_skills():
    for name in ("one", "two", "bare"):
        shutil.copytree(REPO / "tasks/cold-chain", f"suite/{name}")
    skill("suite/two/environment/skills/tl4-logger", "Another text.")
    shutil.rmtree("suite/bare/environment/skills")
    skill("more/pdf", "Merge PDFs.")
    inputs = load("more", suite="suite")
    assert inputs.library.ids == ("pdf", "tl4-logger@one", "tl4-logger@two")
    assert [each.gold for each in inputs.benchmark.tasks] == [
        ("tl4-logger@one",),
        ("tl4-logger@two",),
    ]
    assert "left out: bare" in inputs.benchmark.notes[0]


def test_choosing_tasks_leaves_the_library_whole():
    chosen = load_inputs(Settings(task=("cold-*",)), "examples")
    assert [each.id for each in chosen.benchmark.tasks] == ["cold-chain"]
    assert chosen.library == load(suite="examples").library


def test_an_index_stands_in_for_its_folders_anywhere():
    skill("ours/pdf", "Merge PDFs.", "Naïve 日本語.")
    skill("theirs/pdf", "Sign PDFs.")
    juror("route", "index", "--skill-path", "ours", "--skill-path", "theirs", "--out", "index.json")
    assert str(Path.cwd()) not in Path("index.json").read_text()
    folders = load("ours", "theirs").library
    assert load_library([Path("index.json")]).skills == folders.skills
    assert tuple(read_index(Path("index.json"))) == folders.skills
    assert load("index.json", "ours").library.skills == folders.skills


def test_nothing_of_the_users_is_overwritten():
    Path("out").mkdir()
    Path("out/notes.json").write_text("{}")
    assert "is no skill index" in juror("route", "index", "--out", "out/notes.json", expect=2).err
    assert "not an empty folder" in juror("route", "derive", "--out", "out", expect=2).err
    assert Path("out/notes.json").read_text() == "{}"


def test_a_derived_benchmark_is_the_suite():
    juror("route", "derive", "--tasks", "examples", "--out", "out")
    suite, derived = load(suite="examples"), load("out/skills.json", bench="out/tasks")
    assert derived.benchmark.tasks == suite.benchmark.tasks
    assert derived.library.digest == suite.library.digest


def test_a_skill_that_cannot_be_read_is_named():
    skill("skills/pdf", "Merge PDFs.")
    Path("skills/gone").mkdir()
    Path("skills/gone/SKILL.md").symlink_to("nowhere.md")
    assert "skills/gone/SKILL.md" in load("skills").library.notes[0]
    task("bench/one", "Where is it?", ["gone"])
    with pytest.raises(JurorError, match=r"'gone' was left out.*leads nowhere"):
        load("skills", bench="bench")


def test_a_repeated_prompt_is_reported_and_so_is_one_in_both_splits():
    small_benchmark()
    task("bench/again", "find my  lost commits.", ["git"])
    task("bench/a", "Join these.", ["pdf"], split="dev")
    task("bench/b", "Join these.", ["pdf"], split="test")
    twice, leak = load("skills", bench="bench").labelled().only("test").notes
    assert twice.endswith("count twice in every figure: again = lost.")
    assert leak.endswith("test is not held out: a = b.")


def test_paths_may_start_from_the_home_folder(monkeypatch):
    small_benchmark()
    monkeypatch.setenv("HOME", str(Path.cwd()))
    assert len(load("~/skills", bench="~/bench").labelled().tasks) == 4


def test_model_labels_are_known_in_either_spelling():
    small_benchmark()
    task("bench/a", "Join these.", ["pdf"], labeled_by="Model")
    assert load("skills", bench="bench").labelled().tasks[0].labelled_by == "model"


def test_with_no_input_a_configured_suite_comes_before_the_bundled_benchmark():
    assert len(load_inputs(Settings(tasks="examples")).benchmark.tasks) == 6
    assert load_inputs(Settings()).benchmark.name == "bundled"
