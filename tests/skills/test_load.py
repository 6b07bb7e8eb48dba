import json
from pathlib import Path

import pytest

from juror.errors import JurorError
from juror.skills.find import find_skills, search_skills
from juror.skills.load import load_skill


def skill(text, folder="meters", entry="SKILL.md"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, entry).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(folder)


@pytest.mark.parametrize(
    ("written", "description"),
    [
        ("Meters. Use when: a bill is wrong", "Meters. Use when: a bill is wrong"),
        ('"Gas --- and power"', "Gas --- and power"),
        ("|\n  Gas\n  ---\n  power", "Gas\n---\npower"),
        (">\n  Gas and\n  power\nbad: [", "Gas and power"),
        ("no", "no"),
        ("[" * 5000, "[" * 5000),
    ],
    ids=["colon", "dashes", "rule", "folded", "no", "nested"],
)
def test_a_description_is_read_as_an_agent_would_read_it(written, description):
    loaded = load_skill(skill(f"---\nname: meters\ndescription: {written}\n---\nBody.\n"))
    assert (loaded.name, loaded.description, loaded.body) == ("meters", description, "Body.\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_line_ends_and_dates_do_not_matter(encoding):
    text = "---\r\nname: meters\r\ndescription: Café.\r\nupdated: 2026-03-01\r\n---\r\nBody.\r\n"
    loaded = load_skill(skill(text.encode(encoding)))
    assert (loaded.description, loaded.body, loaded.warnings) == ("Café.", "Body.\n", ())
    assert '"2026-03-01"' in json.dumps(loaded.frontmatter.fields)


def test_a_departure_from_the_specification_is_only_a_warning():
    loaded = load_skill(skill("---\n\nJust prose.\n\n---\n", entry="skill.md"))
    assert (loaded.name, loaded.entry) == ("meters", "skill.md")
    assert loaded.warnings == ("skill.md should be named SKILL.md", "no frontmatter")
    assert "Just prose." in loaded.body


def test_a_folder_that_is_no_skill_is_refused():
    with pytest.raises(JurorError, match=r"holds no SKILL\.md"):
        load_skill(Path())
    with pytest.raises(JurorError, match="no such folder"):
        find_skills(Path("nowhere"))


def test_skills_are_found_inside_others_and_through_links_that_stay_inside():
    for folder in ("library/a", "library/a/inner", "library/.claude/b", "library/.git/c", "other"):
        skill("Text.", folder)
    Path("library/alias").symlink_to(".claude/b")
    Path("library/a/loop").symlink_to("..")
    Path("library/outside").symlink_to("../other")
    Path("library/dangling").mkdir()
    Path("library/dangling/SKILL.md").symlink_to("gone.md")
    search = search_skills(Path("library"))
    assert search.skills == [
        Path("library", each) for each in (".claude/b", "a", "a/inner", "alias")
    ]
    assert "leaves the input folder" in search.refused[Path("library/outside")]
    assert "leads nowhere" in search.refused[Path("library/dangling")]
