import re

from hypothesis import given
from hypothesis import strategies as st

from juror.quality.learned.reading import caveat
from juror.quality.learned.windows import WINDOW_CHARACTERS, body_windows, description_windows
from tests.support.backbones import made_up_skill

LINES = ["", "# Top", "## Part", "```", "- item", "1. step", "| cell |", "word " * 150, "x" * 700]


def texts(body):
    return [window.text for window in body_windows(body)]


@given(st.lists(st.sampled_from(LINES), max_size=12))
def test_windows_are_short_and_lose_no_letter(lines):
    body = "\n".join(lines)
    assert all(len(text) <= WINDOW_CHARACTERS for text in texts(body))
    assert re.findall(r"\w", "".join(texts(body))) == re.findall(r"\w", body)


def test_an_edit_changes_only_its_own_window():
    body = made_up_skill(0).body
    assert len(set(texts(body.replace("JSON", "a long JSON document"))) - set(texts(body))) == 1


def test_bold_type_wrapping_and_rulers_are_not_read():
    plain = "## Notes\n\nAlways check the total.\n\n| a | b |\n|-|-|\n| 1 | 2 |\n"
    fancy = (
        "Notes\n-----\n\n**Always** check\nthe total.\n\n***\n\n| a   | b |\n|:---|---:|\n| 1 | 2 |"
    )
    assert texts(fancy) == texts(plain)


def test_a_window_knows_its_sections_but_not_the_skills_title():
    body = "a\n\n# Name\n\nb\n\n## One\n\n#### **Deep**\n\nc\n\nd\n\n### Up\n\ne\n\n# Two\n\nf"
    above = {window.text[-1]: window.above for window in body_windows(body)}
    deep = ("One", "Deep")
    assert above == {"a": (), "b": (), "c": deep, "d": deep, "e": ("One", "Up"), "f": ("Two",)}
    assert body_windows("## Usage\n\nRun it.")[0].above == ("Usage",)


def test_a_description_is_read_by_sentence():
    found = description_windows("Reads files, e.g. PDF\nfiles. Use when asked.")
    assert [each.text for each in found] == ["Reads files, e.g. PDF files.", "Use when asked."]


def test_the_title_of_an_empty_section_is_not_read_with_the_next_one():
    assert texts("## Errors\n\n## Usage\n\n### Linux\n\nRun it.") == [
        "Errors",
        "Usage\nLinux\nRun it.",
    ]


def test_another_language_gets_a_caveat():
    german = "Diese Anleitung beschreibt, wie Dateien geprüft und umgewandelt werden. " * 6
    assert "English" in caveat("Wandelt Dateien um.", german)
    assert "English" in caveat("转换文件", "这个技能说明如何检查和转换文件。")
    assert caveat(made_up_skill(0).description, made_up_skill(0).body) is None
