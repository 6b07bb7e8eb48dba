import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import juror
from tests.support.needs import shared
from tests.variants.skills import (
    ENTRY,
    FILES,
    HEAD,
    LONG,
    build,
    bundles,
    files,
    findings,
    topic,
    write,
)


def test_flat_holds_all_prose_and_puts_a_reference_where_it_is_used():
    flat, _ = build()
    assert list(flat) == ["SKILL.md"]
    text = flat["SKILL.md"]
    assert text.startswith(HEAD)
    assert text.index("## Converting") < text.index("### Tariff") < text.index("## Checking")
    assert "Prices are in [Tariff](#tariff)." in text
    assert "See [checking](#checking)." in text
    assert "[night]: #night" in text


def test_pd_keeps_purpose_and_rules_and_names_what_each_reference_holds():
    _, pd = build(LONG)
    root = pd.pop("SKILL.md")
    assert "Convert raw readings" in root and "Never round readings" in root
    assert "Item 3" not in root
    assert sorted(pd) == [f"references/{name}.md" for name in ("checking", "converting", "tariff")]
    assert "when you need any of these: Gas meters; Power meters; Water meters." in root


def test_a_small_skill_stays_as_its_author_wrote_it():
    assert build()[1] == {name: FILES[name] for name in ("SKILL.md", "references/tariff.md")}


@pytest.mark.parametrize(
    "title", ["Critical Rules", "MANDATORY checks", "Traps: read this first", "GATE 1: approve"]
)
def test_a_section_marked_critical_stays_in_the_root_under_any_topic(title):
    critical = topic(title, 30).replace("## ", "### ")
    images = topic("Images").replace("## ", "### ")
    _, pd = build({"SKILL.md": f"{HEAD}# M\n\n## Creating\n{images}{critical}{topic('Cells')}"})
    assert critical.strip() in pd["SKILL.md"]
    assert "of images" not in pd["SKILL.md"] and "of cells" not in pd["SKILL.md"]


@pytest.mark.parametrize("label", ["**CRITICAL**:", "> **Mandatory:**", "⚠️ CRITICAL -"])
def test_a_section_that_opens_with_a_critical_label_stays_whole(label):
    critical = topic("Design", 30).replace("## Design\n", f"## Design\n\n{label} plan it first.\n")
    _, pd = build({"SKILL.md": f"{HEAD}# M\n\n{topic('Images')}{critical}{topic('Cells')}"})
    assert critical.strip() in pd["SKILL.md"]
    assert "of images" not in pd["SKILL.md"]


def test_the_steps_of_the_main_procedure_stay_in_the_root():
    steps = "".join(topic(f"Step {number}: Act", 30) for number in range(1, 9))
    _, pd = build({"SKILL.md": f"{HEAD}# M\n{steps}{topic('Examples')}"})
    assert steps.strip() in pd["SKILL.md"]
    assert list(pd) == ["SKILL.md", "references/examples.md"]


def test_a_warning_in_moved_text_is_repeated_in_the_root():
    warning = "**IMPORTANT**: Never put a subscript character in a title."
    _, pd = build({"SKILL.md": f"{HEAD}# M\n{topic('Fonts')}\n{warning}\n{topic('Cells')}"})
    assert warning in pd["SKILL.md"] and warning in pd["references/fonts.md"]


def test_a_reference_that_holds_standards_must_be_followed():
    parts = (topic(name).replace("## ", "### ") for name in ("Colour standards", "Format rules"))
    _, pd = build({"SKILL.md": f"{HEAD}# M\n\n## Models\n{''.join(parts)}"})
    assert "(references/models.md) before you work on this, and follow it." in pd["SKILL.md"]


def test_the_summary_of_a_file_stays_beside_the_link_to_it():
    summary = f"\n## Areas\n\nSee [all](AREAS.md).\n{topic('In short', 80).replace('## ', '### ')}"
    _, pd = build({"SKILL.md": f"{HEAD}# M\n{summary}", "AREAS.md": "# Areas\n\nAll.\n"})
    assert sorted(pd) == ["AREAS.md", "SKILL.md"]


def test_a_file_without_a_title_is_known_by_its_name():
    flat, _ = build({"SKILL.md": "# M\n\nSee faq.md.\n", "faq.md": "## Instructions\n\nAnswer.\n"})
    assert flat["SKILL.md"] == "# M\n\nSee [Faq](#faq).\n\n## Faq\n\n### Instructions\n\nAnswer.\n"


def test_pd_mends_links_in_text_that_moved():
    _, pd = build(LONG)
    assert "[gas meters](converting.md#gas-meters)" in pd["references/checking.md"]
    assert "[night]: tariff.md#night" in pd["references/checking.md"]
    assert "[checking](checking.md)" in pd["references/tariff.md"]


def test_helpers_and_assets_keep_bytes_modes_and_paths():
    build()
    for condition in ("flat", "pd"):
        folder = Path("out", condition, "meters")
        assert (folder / "assets/logo.png").read_bytes() == FILES["assets/logo.png"]
        assert (folder / "scripts/convert.py").stat().st_mode & 0o777 == 0o755


def test_no_text_gives_its_condition_away():
    for variant in build():
        assert not re.search(r"(?i)\b(flat|pd|progressive|variant|juror)\b", str(variant))


def test_a_link_by_name_survives_apart_from_its_definition_and_a_clash_of_names():
    flat, pd = build({
        "SKILL.md": f"{HEAD}# M\n{topic('Use')}\nSee [docs][1].\n{topic('End')}\n[1]: https://a.example\n",
        "more.md": "# More\n\nSee [other docs][1].\n\n[1]: https://b.example\n",
    })  # fmt: skip
    assert "See [docs](https://a.example)." in pd["references/use.md"]
    assert "See [docs][1]." in flat["SKILL.md"]
    assert "See [other docs](https://b.example)." in flat["SKILL.md"]


def test_an_anchor_follows_its_heading_when_another_takes_its_name():
    flat, _ = build({
        "SKILL.md": f"{HEAD}# M\n\n## Use\n\nSee a.md and [notes](#notes).\n\n## Notes\n\nOurs.\n",
        "a.md": "# A\n\n## Notes\n\nTheirs.\n",
    })  # fmt: skip
    assert "[notes](#notes-1)" in flat["SKILL.md"]


@pytest.mark.parametrize(
    "mention",
    [
        "FORMS.md",
        "`forms.md`",
        "{baseDir}/forms.md",
        "`~/.claude/skills/meters/forms.md`",
        "[forms.md](./forms.md)",
    ],
)
def test_a_mention_leads_to_the_text_in_both_forms(mention):
    flat, pd = build(
        {"SKILL.md": f"{HEAD}# M\n\nRead {mention} now.\n", "forms.md": "# Forms\n\nSign.\n"}
    )
    assert "Read [Forms](#forms) now." in flat["SKILL.md"]
    assert f"Read {mention} now." in pd["SKILL.md"] and "forms.md" in pd


def test_the_name_of_a_file_that_the_agent_should_write_is_left_alone():
    entry = f"{HEAD}# M\n\nSave the result as `report.md`.\n"
    for variant in build({"SKILL.md": entry, "references/report.md": "# Reports\n\nBe brief.\n"}):
        assert "Save the result as `report.md`." in variant["SKILL.md"]


def test_code_that_names_a_moved_file_is_unchanged_and_gets_a_signpost():
    code = "```\nStuck? -> references/help.md\n```"
    flat, _ = build(
        {"SKILL.md": f"{HEAD}# M\n\n{code}\n", "references/help.md": "# Help\n\nAsk.\n"}
    )
    assert f"{code}\n\n- For `references/help.md`, see [Help](#help)." in flat["SKILL.md"]


def test_text_that_names_a_folder_which_is_gone_gets_a_signpost():
    themes = {f"themes/{name}.md": f"# {name.title()} look\n\nUse it.\n" for name in ("sea", "sky")}
    flat, _ = build({"SKILL.md": f"{HEAD}# M\n\nPick one from `themes/`.\n", **themes})
    assert "`themes/`, see [Sea look](#sea-look), [Sky look](#sky-look)." in flat["SKILL.md"]


def test_markdown_that_is_not_guidance_stays_a_file():
    assets = {
        "LICENSE.md": "# MIT\n",
        "README.md": "# For maintainers\n",
        "BENCHMARK.md": "# What the skill scored\n",
        "templates/letter.md": "# Dear {name}\n",
        "references/bill-template.md": "# Bill\n",
        "references/prompt.md": "# Opened by a helper\n",
        "references/rates.md": "# Opened by a command\n",
    }
    variants = build(assets | {
        "SKILL.md": f"{HEAD}# M\n\n```bash\ngrep night references/rates.md\n```\n",
        "references/guide.md": "# Guide\n\nOnly a comment names this.\n",
        "scripts/ask.py": "# See 'guide.md'.\nopen('references/prompt.md')\n",
    })  # fmt: skip
    for variant in variants:
        assert assets.items() <= variant.items()
    assert set(variants[0]) == {"SKILL.md", *assets}


def test_a_huge_section_is_divided_and_small_ones_are_not_cut_into_crumbs():
    crumbs = "".join(topic(f"Crumb {number}", 1) for number in range(30))
    parts = "".join(topic(f"Part {name}", 90).replace("## ", "### ") for name in "ABCDEF")
    flat, pd = build({"SKILL.md": f"{HEAD}# M\n{crumbs}\n## Dump\n{parts}"})
    root = pd.pop("SKILL.md")
    assert crumbs.strip() in root and len(root) < len(flat["SKILL.md"]) / 5
    assert sorted(pd) == [f"references/part-{name}.md" for name in "abcdef"]


def test_the_root_leads_to_each_of_hundreds_of_files():
    rules = {f"rules/r{number}.md": f"# Rule {number}\n\nKeep it.\n" for number in range(260)}
    flat, pd = build({"SKILL.md": f"{HEAD}# M\n", **rules})
    assert pd["SKILL.md"].count("](rules/") == 260
    assert pd["SKILL.md"].count("\n") < flat["SKILL.md"].count("\n")


def test_skills_that_are_too_small_or_too_large_are_noted():
    write("skills/small", {"SKILL.md": f"{HEAD}# M\n\n## Use\n\nAdd.\n"})
    write("skills/large", {"SKILL.md": f"{HEAD}# M\n" + topic("A", 1100) + topic("B", 1100)})
    built = bundles()
    assert any(note.startswith("small: too small") for note in built["pd"].notes)
    assert any(note.startswith("large: too large") for note in built["flat"].notes)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_skill_saved_on_windows_gives_the_same_variants(encoding):
    clean = {name: FILES[name] + "\nCafé.\n" for name in ("SKILL.md", "references/tariff.md")}
    write("clean/meters", FILES | clean)
    saved = {name: text.replace("\n", "\r\n").encode(encoding) for name, text in clean.items()}
    write("saved/meters", FILES | saved)
    for condition, bundle in bundles("saved", "saved-out").items():
        assert files(bundle.folder) == files(bundles("clean", "clean-out")[condition].folder)


def test_an_open_fence_does_not_swallow_the_text_put_after_it():
    flat, _ = build(
        FILES | {"SKILL.md": f"{ENTRY}\n```python\n# total\n", "z.md": "# Z\n\nLast.\n"}
    )
    assert flat["SKILL.md"].endswith("```python\n# total\n```\n\n## Z\n\nLast.\n")


def test_links_between_skills_still_lead_somewhere():
    write("skills/meters")
    write(
        "skills/meters/inner", {"SKILL.md": "# Inner\n\nSee [prices](../references/tariff.md).\n"}
    )
    write(
        "skills/bills",
        {"SKILL.md": f"# B\n{topic('Use', 80)}\n[Prices](../meters/references/tariff.md)\n"},
    )
    assert all(each.preserved for each in bundles().values())
    assert "(../meters/SKILL.md)" in Path("out/flat/bills/SKILL.md").read_text()
    assert "(../SKILL.md)" in Path("out/flat/meters/inner/SKILL.md").read_text()
    assert (
        "(../../meters/references/tariff.md)" in Path("out/pd/bills/references/use.md").read_text()
    )
    assert findings("skills", "out/flat") == findings("skills/bills", "out/flat/bills") == []


def test_every_irregular_form_builds():
    subprocess.run([sys.executable, shared("odd-skills/make_skills.py"), "odd"], check=True)
    assert "17 of 17 skills" in juror("build-variants", "--skills", "odd").out
    assert findings("odd", "variants/flat") == findings("odd", "variants/pd") == []
