import re
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.variants.skills import HEAD, bundles, files, findings, write

WORDS = st.sampled_from(
    ["meter", "the total", "never", "0.25", "`--scale`", "must", "> 9", "电表", "**rows**", "use"]
)
SENTENCES = st.lists(WORDS, min_size=1, max_size=5).map(lambda words: f"Take {' '.join(words)}.")
TITLES = st.sampled_from(
    ["Rules", "Example", "Example", "Step 1", "Gas & oil", "换算", "Never `x`"]
)
POINTERS = st.sampled_from(
    [
        "See [it](#example).",
        "See references/a.md or `b.md`.",
        "Open [b.md](b.md#example), [a][def] and [the helper](scripts/run.py).",
        "A [broken link](gone.md) and [the web](https://example.com/a.md).",
    ]
)
BLOCKS = st.one_of(
    SENTENCES,
    POINTERS,
    st.builds("{} {}".format, st.sampled_from(["#", "##", "##", "##", "###", "#####"]), TITLES),
    st.lists(SENTENCES, min_size=1, max_size=14).map(lambda s: "- " + "\n  - ".join(s)),
    st.builds("| a | b |\n|---|---|\n| {} | 2 |".format, SENTENCES),
    st.builds("<Good>\n```bash\n## {}\n\n  run\n```\n</Good>".format, SENTENCES),
    st.builds("```markdown\n# Inside\n```python\n{}\n```\n## Still inside\n```".format, SENTENCES),
    st.sampled_from(["---", "Underlined\n==========", "[def]: references/a.md", "> Quoted."]),
)
DOCUMENTS = st.lists(BLOCKS, max_size=25).map(lambda blocks: "\n\n".join(blocks) + "\n")
SKILLS = st.fixed_dictionaries(
    {"SKILL.md": DOCUMENTS.map(lambda text: HEAD + text), "scripts/run.py": st.just("pass\n")},
    optional={"references/a.md": DOCUMENTS, "b.md": DOCUMENTS},
)
own_folder = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
)


def lines(folder):
    """The lines that have words and no pointer, without a heading's marks."""
    texts = (data.decode() for name, data in files(folder).items() if name.endswith(".md"))
    found = (line.lstrip("# ") for text in texts for line in text.split("\n"))
    return Counter(
        line for line in found if re.search(r"\w", line) and not re.search(r"\.md|\]", line)
    )


@settings(own_folder, max_examples=40)
@given(SKILLS)
def test_source_to_flat_to_pd_keeps_every_block(skill):
    with tempfile.TemporaryDirectory(dir=".") as name:
        source = write(Path(name, "source/meters"), skill).parent
        first = bundles(source, Path(name, "first"))
        second = bundles(first["flat"].folder, Path(name, "second"), ["pd"])
        for bundle in [*first.values(), second["pd"]]:
            assert bundle.findings == ()
            assert not lines(source) - lines(bundle.folder)
        assert findings(source, second["pd"].folder) == []


@settings(own_folder, max_examples=15)
@given(SKILLS)
def test_building_twice_gives_the_same_bytes(skill):
    with tempfile.TemporaryDirectory(dir=".") as name:
        for place in ("one", "two/deeper"):
            bundles(
                write(Path(name, place, "source/meters"), skill).parent, Path(name, place, "out")
            )
        assert files(Path(name, "one/out")) == files(Path(name, "two/deeper/out"))
