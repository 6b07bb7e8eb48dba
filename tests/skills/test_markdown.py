import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from juror.skills.document import Document
from juror.skills.markdown import split_blocks


def headings(text):
    return [block.text for block in split_blocks(text) if block.level]


@pytest.mark.parametrize(
    "code",
    [
        "```bash\n# comment\n```",
        "~~~\n```\n# comment\n~~~",
        "````markdown\n```\n# comment\n```\n````",
        "```markdown\n```python\n# comment\n```\n# template\n```",
        "```python\n# never closed\n\n```bash\n# comment\n```",
        "<Good>\n```python\n# comment\n\n# another\n```\n</Good>",
        "1. ```bash\n   # comment\n   ```",
        "    # indented",
        "<!--\n# old\n-->",
    ],
)
def test_a_line_in_code_is_no_heading(code):
    assert headings(f"# Before\n\n{code}\n\n## After\n") == ["Before", "After"]


LINES = ["# One", "### Three ", "#no", "Text", "- item", "> quote", "***", "    code", "Two\n---"]
FENCES = ["```\n# in\n```", "~~~~ sh\n~~~\n~~~~", "``not a fence``"]


@given(st.lists(st.sampled_from(LINES + FENCES)))
def test_headings_of_regular_markdown_are_those_of_commonmark(parts):
    text = "\n\n".join(parts)
    tokens = MarkdownIt().parse(text)
    expected = [(t.map[0] + 1, int(t.tag[1])) for t in tokens if t.type == "heading_open"]
    assert [(block.first, block.level) for block in split_blocks(text) if block.level] == expected


@given(st.lists(st.sampled_from([*LINES, "", "```", "```sh", "| a |", "<!--", "-->", "  more"])))
def test_every_line_is_in_exactly_one_block(parts):
    text = "\n".join(parts)
    taken = [n for block in split_blocks(text) for n in range(block.first, block.last + 1)]
    assert taken == sorted(set(taken))
    assert set(taken) >= {n for n, line in enumerate(text.split("\n"), 1) if line.strip()}


def test_anchors_follow_github_and_the_authors_own():
    text = '# Gas & `oil`\n\n## Use\n\n<a id="own"></a>\n\n## Use\n\n## 换算 [x](y.md)\n'
    anchors = {name: section.start for name, section in Document("a.md", text).anchors.items()}
    assert anchors == {"gas--oil": 0, "use": 1, "use-1": 3, "own": 3, "换算-x": 4}


def test_pointers_are_found_outside_commands_and_web_addresses():
    text = (
        "See [a](a.md#x), ![b](<b c.png>), `d.md`, 参见references/e.md。 [f][n], "
        "`cat g.md`, https://example.com/h.md, [i](https://example.com) and *.md.\n\n[n]: j.md"
    )
    found = [pointer.address for each in Document("z.md", text).pointers for pointer in each]
    assert found == ["a.md#x", "b c.png", "d.md", "references/e.md", "j.md", "j.md"]
