import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from juror.errors import JurorError
from tests.tasks.folders import commit, git, make_task, names, suite, write


@pytest.fixture
def mirror():
    make_task("mirror/tasks/one")
    make_task("mirror/tasks/two")
    commit("mirror")
    return Path("mirror").resolve()


def registry_digest(folder):
    files = sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())
    parts = (f.encode() + b"\0" + hashlib.sha256((folder / f).read_bytes()).digest() for f in files)
    return "sha256:" + hashlib.sha256(b"".join(parts)).hexdigest()


def publish(mirror, **digests):
    """Release the present commit as 1.1, and then change a task."""
    released = git(mirror, "rev-parse", "HEAD")
    tasks = [
        {
            "git_url": "https://upstream.invalid/skillsbench",
            "git_commit_id": released,
            "path": f"tasks/{name}",
            "digest": digests.get(name) or registry_digest(mirror / "tasks" / name),
        }
        for name in ("one", "two")
    ]
    registry = json.dumps([{"name": "skillsbench", "version": "1.1", "tasks": tasks}])
    write(mirror, {"registry.json": registry, "tasks/one/instruction.md": "Later."})
    commit(mirror)
    return released


def test_a_folder_a_checkout_and_one_task_all_resolve(mirror):
    assert names(suite("mirror/tasks")) == names(suite("mirror")) == ["one", "two"]
    one = suite("mirror/tasks/one/")
    assert (names(one), one.name, one.commit) == (["one"], str(mirror / "tasks/one"), None)
    assert not one.tasks[0].bundled


def test_one_broken_task_does_not_stop_the_others(mirror):
    make_task("mirror/tasks/bad", "[oops")
    found = suite("mirror")
    assert names(found) == ["one", "two"]
    assert "bad/task.toml: not valid TOML" in found.broken["bad"]
    with pytest.raises(JurorError, match="not valid TOML"):
        suite("mirror", task=["bad"])


def test_globs_select_and_one_that_matches_nothing_is_refused(mirror):
    assert names(suite("mirror", task=["T*", "two"])) == ["two"]
    with pytest.raises(JurorError, match=r"no task matches 'twoo'\. Did you mean 'two'"):
        suite("mirror", task=["one", "twoo"])


def test_names_are_safe_and_unique():
    for folder in ("a:b", "A|B", "line\nbreak", "größe 2"):
        make_task(f"odd/{folder}")
    assert names(suite("odd")) == ["A-B", "a-b-2", "größe 2", "line-break"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [("nowhere", "nowhere: no such folder"), ("", "no such folder"), (".", "no tasks found")],
)
def test_what_is_no_suite_is_refused(spec, message):
    with pytest.raises(JurorError, match=message):
        suite(spec)


def test_a_git_url_records_its_commit_and_can_be_pinned(mirror):
    first = suite(f"file://{mirror}")
    assert (names(first), first.commit) == (["one", "two"], git(mirror, "rev-parse", "HEAD"))
    write(mirror, {"tasks/one/instruction.md": "Later."})
    commit(mirror)
    assert suite(first.name).tasks[0].instruction == "Later."
    assert suite(first.name, first.commit).tasks == first.tasks
    assert (first.tasks[0].path / "instruction.md").read_text() == "Greet.\n"


def test_a_branch_a_tag_or_a_short_commit_can_follow_the_url(mirror):
    first = git(mirror, "rev-parse", "HEAD")
    git(mirror, "tag", "--annotate", "--message=v", "v1")
    git(mirror, "branch", "release/old")
    publish(mirror)
    for revision in ("v1", "release/old", first[:8]):
        assert suite(f"file://{mirror}@{revision}").commit == first
    with pytest.raises(JurorError, match="cannot fetch v9"):
        suite(f"file://{mirror}@v9")


def test_a_bare_repository_is_cloned_and_named_absolutely(mirror):
    git(".", "clone", "--quiet", "--bare", "mirror", "bare.git")
    found = suite("bare.git")
    assert (found.name, names(found)) == (f"file://{mirror.parent}/bare.git", ["one", "two"])


def test_a_repository_that_is_one_task_takes_its_name():
    commit(make_task("solo"))
    assert names(suite(f"file://{Path('solo').resolve()}")) == ["solo"]


def test_skillsbench_needs_no_registry_and_then_works_offline(mirror):
    online = suite("skillsbench", skillsbench_url="mirror")
    shutil.rmtree(mirror)
    offline = suite("SkillsBench", skillsbench_url="mirror")
    assert (online.name, online.notes) == ("skillsbench", ())
    assert (offline.commit, offline.tasks) == (online.commit, online.tasks)
    assert "cached copy" in offline.notes[0]


def test_an_unreachable_mirror_is_named():
    with pytest.raises(JurorError, match="gone: cannot fetch"):
        suite("skillsbench", skillsbench_url="gone")


def test_a_version_is_its_pinned_commit_also_offline(mirror):
    released = publish(mirror)
    for _ in ("online", "offline"):
        found = suite("skillsbench@1.1", skillsbench_url=str(mirror))
        assert (found.commit, found.broken) == (released, {})
        assert found.tasks[0].instruction == "Greet."
        shutil.rmtree(mirror, ignore_errors=True)


def test_a_task_that_differs_from_its_digest_is_left_out(mirror):
    publish(mirror, two="sha256:00")
    found = suite("skillsbench@1.1", skillsbench_url=str(mirror))
    assert names(found) == ["one"]
    assert "registry.json pins sha256:00" in found.broken["two"]


def test_an_unknown_version_lists_the_known_ones(mirror):
    publish(mirror)
    with pytest.raises(JurorError, match=r"no version '9'. It has: 1\.1"):
        suite("skillsbench@9", skillsbench_url=str(mirror))


def test_with_no_registry_a_version_is_a_tag_and_says_so(mirror):
    git(mirror, "tag", "v1.0")
    found = suite("skillsbench@1.0", skillsbench_url=str(mirror))
    assert found.commit == git(mirror, "rev-parse", "HEAD")
    assert "no digest was checked" in found.notes[0]


def test_a_fetched_task_cannot_link_to_the_users_files(mirror, tmp_path):
    write(".", {"private.txt": "private"})
    (mirror / "tasks/one/instruction.md").unlink()
    (mirror / "tasks/one/instruction.md").symlink_to(tmp_path / "private.txt")
    commit(mirror)
    assert "leads out of the repository" in suite(f"file://{mirror}").broken["one"]


def test_a_password_in_the_url_is_refused_without_showing_it():
    with pytest.raises(JurorError, match="holds a password") as refusal:
        suite("file://me:hunter2@/nowhere.git")
    assert "hunter2" not in str(refusal.value)


def test_several_runs_can_fill_one_cache_at_once(mirror):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(suite, [f"file://{mirror}"] * 4))
    assert [names(one) for one in found] == [["one", "two"]] * 4
