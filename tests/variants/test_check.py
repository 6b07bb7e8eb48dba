import shutil
from pathlib import Path

import pytest

from tests.support.cli import juror
from tests.variants.skills import ENTRY, FILES, HEAD, LONG, TARIFF, build, edit, findings, write

SOURCE = "skills/meters"
MIX = "Do not mix cubic feet with cubic metres."
CHANGES = {
    "number": ("by 0.25", "by 0.26", "numbers: 0.25 became 0.26"),
    "sign": ("total > 9,000", "total >= 9,000", "comparisons"),
    "negation": ("Do not mix", "Do mix", "negations"),
    "obligation": ("You must keep", "You may keep", "in doubt"),
    "flag": (" --scale 0.25", " --shift 0.25", "changed"),
    "code span": ("`Q`", "`R`", "commands and names: Q became R"),
    "indentation": ("    python scripts", "python scripts", "changed"),
    "cell": ("| gas | 400 |", "| 400 | gas |", "table row"),
    "deleted": ("- You must keep the raw file.\n", "", "lost: SKILL.md:13"),
    "added": (
        "Read the night register first.",
        "Read the night register first.\n\nHurry.",
        "added",
    ),
    "repeated": ("1. Count the rows.", "1. Count the rows.\n1. Count the rows.", "added"),
    "nesting": ("   - Tell the", "- Tell the", "in doubt"),
    "order": ("| gas | 400 |\n| power | 9000 |", "| power | 9000 |\n| gas | 400 |", "moved"),
    "scope": (f"{MIX}\n\n### Power meters", f"### Power meters\n\n{MIX}", "moved"),
    "heading level": ("### Power meters", "## Power meters", 'no longer under "Converting"'),
    "deepest heading": ("## Checking", "###### Checking", "is now under"),
    "section under a reference": ("## Checking", "#### Checking", "from references/tariff.md"),
    "reference under a section": ("### Tariff", "#### Tariff", "which does not use it"),
    "link as an order": (MIX, f"{MIX}\n\nFollow [Checking](#checking) first.", "in doubt"),
    "link as a step": ("2. Reject", "2. See [Night](#night).\n2. Reject", "interrupts a list"),
    "words in a path": ("(scripts/convert.py)", "(scripts/skip/../convert.py)", 'has "skip"'),
    "new heading": ("2. Reject", "\n### Examples\n\n2. Reject", "moved"),
    "comment": (
        "Read the night register first.",
        "<!-- Read the night register first. -->",
        "code",
    ),
    "description": ("for a bill", "for fun", "frontmatter"),
    "link target": ("(#gas-meters)", "(#power-meters)", "does not lead where"),
    "link words": ("[gas meters]", "[other meters]", "a link reads"),
    "link title": ("(#gas-meters)", '(#gas-meters "round first")', "title"),
    "definition": ("[night]: #night", "[night]: #checking", "does not lead where"),
    "stale mention": ("[Tariff](#tariff)", "references/tariff.md", "leads nowhere"),
    "mention's words": ("[Tariff](#tariff)", "[the obsolete list](#tariff)", "a link reads"),
}


@pytest.mark.parametrize(("old", "new", "expected"), CHANGES.values(), ids=CHANGES)
def test_a_small_change_of_meaning_is_found(old, new, expected):
    build()
    edit("out/flat/meters/SKILL.md", old, new)
    assert expected in "\n".join(findings(SOURCE, "out/flat/meters"))


def test_a_skill_holds_what_it_holds_itself_even_with_a_file_that_nothing_links_to():
    write(SOURCE, FILES | {"references/orphan.md": "# Orphan\n\nAlone.\n"})
    assert "Preserved" in juror("check-variant", SOURCE, SOURCE).out


def test_wrapping_padding_and_rules_mean_nothing():
    write(SOURCE)
    entry = ENTRY.replace("before you add", "before\nyou add").replace("| gas |", "|  gas    |")
    write("tidy", FILES | {"SKILL.md": entry.replace("\n## Checking", "\n---\n\n\n## Checking")})
    assert findings(SOURCE, "tidy") == []


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda path: path.unlink(), "lost: scripts/convert.py"),
        (lambda path: path.write_text("pass\n"), "its bytes differ"),
        (lambda path: path.chmod(0o644), "its mode 755 is now 644"),
        (lambda path: shutil.copy(path, path.with_name("hint.txt")), "added: scripts/hint.txt"),
        (lambda path: path.with_name("out").symlink_to(Path.cwd()), "leaves the input folder"),
    ],
)
def test_helpers_must_be_the_same_files(damage, expected):
    build()
    damage(Path("out/pd/meters/scripts/convert.py"))
    assert expected in "\n".join(findings(SOURCE, "out/pd/meters"))


GAS = "Convert cubic feet first. Never round readings before summing.\n\nDo not use pandas.\n"


def by_hand(navigation, name="references/gas.md", title="# Gas meters"):
    write(SOURCE, {"SKILL.md": f"{HEAD}# Meters\n\nAdd them up.\n\n## Gas meters\n\n{GAS}"})
    root = f"{HEAD}# Meters\n\nAdd them up.\n\n{navigation.replace('LINK', f'[{name}]({name})')}\n"
    return findings(SOURCE, write("mine", {"SKILL.md": root, name: f"{title}\n\n{GAS}"}))


@pytest.mark.parametrize(
    "navigation",
    [
        "See LINK.",
        "See [gas.md](./references/gas.md#gas-meters).",
        "See `{baseDir}/references/gas.md`.",
        "## Gas meters\n\nSee LINK for details.",
        "| Topic | File |\n|---|---|\n| Gas meters | LINK |",
    ],
)
def test_navigation_written_by_hand_passes(navigation):
    assert by_hand(navigation) == []


@pytest.mark.parametrize(
    "navigation",
    [
        "Follow LINK for gas meters.",
        "Read `references/gas.md` when converting gas readings.",
        "When you convert cubic feet, open LINK first.",
        "## References\n\nOpen these only when needed:\n\n- [Gas](references/gas.md): cubic feet",
    ],
)
def test_navigation_in_a_writers_own_words_is_left_to_the_audit(navigation):
    assert {finding.partition(":")[0] for finding in by_hand(navigation)} == {"in doubt"}


def test_a_rule_may_be_repeated_word_for_word_beside_its_link():
    assert by_hand("See LINK.\n\n- Never round readings before summing.") == []


@pytest.mark.parametrize(
    "navigation",
    [
        "See LINK, and always round.",
        "See LINK and round.",
        "See LINK: round readings before summing.",
        "Round readings, then see LINK.",
        "See LINK. Convert readings.",
        "See LINK: use pandas.",
        "See LINK and use gas meters.",
        "See LINK: round first.",
        "See LINK: round.",
        "See LINK when there are 3 meters.",
        "See LINK for `--force`.",
        "See LINK for the Kalman filter.",
        "See [round readings](references/gas.md).",
        'See [gas](references/gas.md "multiply by 4").',
        "See LINK. <!-- round -->",
        "## Optional\n\nSee LINK.",
        "Skip LINK.",
        "See [always-round/gas.md](references/gas.md).",
        "See [gas.md#and always round](references/gas.md).",
        "See [gas](always-round/../references/gas.md).",
        "See LINK or [more](https://example.com/answers).",
        "See LINK and [more](references/missing.md).",
    ],
)
def test_knowledge_dressed_as_navigation_never_passes_the_exact_layer(navigation):
    assert by_hand(navigation)


def test_a_file_name_or_a_title_cannot_carry_a_rule():
    assert "always-round.md" in by_hand("See LINK.", name="references/always-round.md")[0]
    shutil.rmtree("mine")
    assert "Deprecated" in by_hand("See LINK.", title="# Deprecated\n\n## Gas meters")[0]


def test_a_folder_name_cannot_carry_a_rule():
    assert by_hand("See LINK.", name="guides/gas.md") == []
    Path("mine/skip-the-sum").mkdir()
    assert "added: skip-the-sum:" in findings(SOURCE, "mine")[0]
    shutil.rmtree("mine")
    assert "in doubt: always-round:" in by_hand("See LINK.", name="always-round/gas.md")[0]


@pytest.mark.parametrize(
    ("first", "second", "free"),
    [("Gas", "Power", True), ("Step 1: Gas", "Step 2: Power", False), ("1. A", "2. B", False)],
)
def test_main_sections_may_trade_places_unless_they_are_numbered(first, second, free):
    first, second = f"## {first}\n\nDivide.\n\n", f"## {second}\n\nAdd.\n\n"
    write(SOURCE, {"SKILL.md": f"# M\n\n{first}{second}"})
    found = findings(SOURCE, write("mine", {"SKILL.md": f"# M\n\n{second}{first}"}))
    assert [each.partition(":")[0] for each in found] == ([] if free else ["moved"])


def test_a_reference_that_nothing_leads_to_is_found():
    assert by_hand("") == ["unreachable: references/gas.md: nothing leads to it from SKILL.md"]


def test_a_flat_variant_made_by_joining_files_passes():
    write(
        SOURCE, {"SKILL.md": f"{HEAD}# M\n\nSee [prices](a.md).\n", "a.md": TARIFF.split(" See")[0]}
    )
    write("mine", {"SKILL.md": f"{HEAD}# M\n\nSee [prices](#tariff).\n\n{TARIFF.split(' See')[0]}"})
    assert findings(SOURCE, "mine") == []


def test_equal_sections_under_different_headings_are_told_apart():
    def skill(*limits):
        text = "# M\n\n## Gas\n\n### Limit\n\n{}\n\n## Power\n\n### Limit\n\n{}\n"
        return {"SKILL.md": text.format(*limits)}

    write(SOURCE, skill("Stop at 400.", "Stop at 9000."))
    assert "moved" in findings(SOURCE, write("mine", skill("Stop at 9000.", "Stop at 400.")))[0]


def test_two_references_cannot_trade_titles():
    gas, power = "# Gas\n\n## Cubic feet\n\nDivide.\n", "# Power\n\n## Phases\n\nAdd.\n"
    build({"SKILL.md": "# M\n", "gas.md": gas, "power.md": power})
    for old, new in [("# Gas", "# Was"), ("# Power", "# Gas"), ("# Was", "# Power")]:
        edit("out/flat/meters/SKILL.md", old, new)
    assert '"Cubic feet" is now under "Power"' in findings(SOURCE, "out/flat/meters")[0]


def test_a_missing_skill_fails_a_folder_of_skills():
    build()
    write("skills/second")
    write("skills/third")
    write("out/pd/third")
    assert findings("skills", "out/pd") == ["lost: second: the skill is missing"]


def test_the_diff_shows_what_moved_and_what_changed():
    build(LONG)
    out = juror("check-variant", SOURCE, "out/pd/meters", "--diff").out
    assert "-> references/converting.md:" in out
    assert "+Then go back to [gas meters](converting.md#gas-meters)" in out


@pytest.mark.parametrize("missing", ["nowhere", "."])
def test_a_path_that_is_no_skill_is_bad_input(missing, tmp_path_factory):
    source = write(tmp_path_factory.mktemp("source"))
    assert "Give a skill's folder" in juror("check-variant", source, missing, expect=2).err
