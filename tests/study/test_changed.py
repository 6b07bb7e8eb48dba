from pathlib import Path

import pytest

from juror.settings import load_settings
from juror.study.changed import NothingChanged, narrow_to_changed
from tests.tasks.folders import commit, make_skill, write

LINKS = {
    "skills/file/style.md": "../../shared/style.md",
    "skills/folder/references": "../../shared",
    "skills/chain/style.md": "../../current.md",
    "current.md": "shared/style.md",
    "skills/through/style.md": "../../alias/style.md",
    "alias": "shared",
    "skills/other/notes.md": "../../notes.md",
    "skills/other/evals/input.md": "../../../shared/style.md",
    "loop": "loop/more",
}


@pytest.fixture(autouse=True)
def library():
    for name in ("file", "folder", "chain", "through", "other"):
        make_skill(f"skills/{name}", evals=[{"prompt": "Greet.", "must_have": ["hi"]}], name=name)
    write(".", {"shared/style.md": "Bow.", "notes.md": "Wave."})
    for link, target in LINKS.items():
        Path(link).symlink_to(target)
    commit(".")


def changed(tasks="skills"):
    values, _ = narrow_to_changed(load_settings(tasks=tasks, changed="HEAD"))
    return {pattern.removesuffix("--*") for pattern in values.get("task", [tasks])}


def test_an_edit_behind_a_link_changes_each_skill_that_has_the_link():
    write(".", {"shared/style.md": "Shout."})
    assert changed() == {"file", "folder", "chain", "through"}
    assert changed("skills/file") == {"skills/file"}


def test_a_link_on_the_way_that_leads_elsewhere_is_a_change():
    Path("current.md").unlink()
    Path("current.md").symlink_to("notes.md")
    assert changed() == {"chain"}


def test_a_new_link_to_a_shared_file_changes_no_other_skill():
    Path("new.md").symlink_to("shared/style.md")
    with pytest.raises(NothingChanged):
        changed()
