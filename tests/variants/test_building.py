import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from juror.variants.paradigms import PARADIGMS
from juror.variants.sections import section_map
from juror.variants.transforms.subset import without
from tests.support.cli import juror
from tests.support.needs import REPO, shared
from tests.variants.skills import FILES, HEAD, build, bundles, edit, files, findings, topic, write

ROOT = Path("out/pd/meters/SKILL.md")


def test_what_is_up_to_date_is_not_written_again():
    build()
    before = ROOT.stat().st_ino
    assert bundles()["pd"].preserved
    assert ROOT.stat().st_ino == before


def test_an_edit_by_hand_that_passes_is_kept():
    build()
    edit(ROOT, "before you add", "before\nyou add")
    bundle = bundles()["pd"]
    assert bundle.preserved and "meters: was edited or made by hand" in bundle.notes
    assert "before\nyou add" in ROOT.read_text()


def test_an_edit_by_hand_that_fails_is_reported_and_not_overwritten():
    build()
    edit(ROOT, "Never round", "Round")
    built = bundles()
    assert built["flat"].preserved and not built["pd"].preserved
    assert "negations" in built["pd"].findings[0]
    assert "- Round readings" in ROOT.read_text()


def test_a_changed_source_is_built_again_and_an_edited_variant_is_set_aside():
    build()
    edit(ROOT, "before you add", "before\nyou add")
    edit("skills/meters/SKILL.md", "the raw file", "the raw export")
    assert bundles()["pd"].preserved
    assert "the raw export" in ROOT.read_text()
    (kept,) = Path("out/evidence/replaced/pd").glob("meters-*/SKILL.md")
    assert "before\nyou add" in kept.read_text()


def test_a_bundle_follows_its_source_and_holds_nothing_else():
    write("skills/old")
    write("skills", {"shared.md": "Between skills.\n", "gone.txt": "Soon gone.\n"})
    build()
    shutil.rmtree("skills/old")
    Path("skills/gone.txt").unlink()
    assert bundles()["flat"].preserved
    assert sorted(path.name for path in Path("out/flat").iterdir()) == ["meters", "shared.md"]
    write("out/flat/answers", {"SKILL.md": "The total is 42.\n"})
    assert bundles()["flat"].findings == ("added: answers/SKILL.md: the source has no such file",)


def test_builds_at_the_same_time_agree():
    write("skills/meters")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: bundles(), range(4)))
    assert all(each == results[0] and each["pd"].preserved for each in results)


def test_links_are_copied_as_files_and_never_followed_out_of_the_input():
    write("private", {"secret.md": "# Secret\n", "SKILL.md": "# Secret\n"})
    folder = write("skills/meters")
    (folder / "references/secret.md").symlink_to(Path("private/secret.md").resolve())
    (folder / "scripts/again.py").symlink_to("convert.py")
    (folder / "loop").symlink_to(".")
    Path("skills/private").symlink_to(Path("private").resolve())
    for bundle in bundles().values():
        assert bundle.preserved
        assert not any(path.is_symlink() for path in bundle.folder.rglob("*"))
        assert b"Secret" not in b"".join(files(bundle.folder).values())
        assert (bundle.folder / "meters/scripts/again.py").is_file()
        left_out = [note for note in bundle.notes if "leaves the input folder" in note]
        assert all(any(name in note for note in left_out) for name in ("private", "secret.md"))


def test_sections_have_the_same_ids_in_every_condition():
    build()
    own = section_map(Path("skills"), None)
    night = "meters/references/tariff.md#night"
    assert night in {section.id for section in own.sections}
    for bundle in bundles().values():
        found = section_map(bundle.folder, bundle.evidence)
        assert found.sections == own.sections
        held = {
            each.section: (path, each) for path, ranges in found.files.items() for each in ranges
        }
        assert set(held) == {section.id for section in own.sections}
        path, lines = held[night]
        text = (bundle.folder / path).read_text().split("\n")[lines.first - 1 : lines.last]
        assert text[0].endswith("# Night") and text[-1].startswith("Night hours")
        assert [r for r in found.files[path] if r.first <= lines.last <= r.last] == [lines]


def test_the_manifest_maps_each_block_and_lies_outside_the_variant():
    build()
    manifest = json.loads(Path("out/evidence/pd/meters/manifest.json").read_text())
    code = [block for block in manifest["blocks"] if block["kind"] == "code"]
    assert code == [{"kind": "code", "source": "SKILL.md:19-24", "variant": "SKILL.md:19-24"}]
    assert all(block["variant"] for block in manifest["blocks"])
    assert not list(Path("out/pd").rglob("*.json"))


def test_one_bad_skill_does_not_stop_a_library():
    write("library/team/meters")
    write("library/binary", {"SKILL.md": b"\0\1\2"})
    result = juror("build-variants", "--skills", "library", "--json", expect=1).json()
    assert [(each["folder"], each["preserved"]) for each in result["variants"]] == [
        ("variants/flat/team/meters", True),
        ("variants/pd/team/meters", True),
    ]
    assert "is not text" in result["refused"]["binary"]


def test_a_lone_skill_keeps_its_folder_and_a_library_brings_the_files_it_links_to():
    write("library/meters", {"SKILL.md": f"{HEAD}See [units](../units.md).\n"})
    write("library", {"units.md": "kWh\n", "README.md": "Not linked.\n"})
    juror("build-variants", "--skills", "library/meters", "--out", "one", "--conditions", "flat")
    juror("build-variants", "--skills", "library", "--out", "all")
    assert list(files("one/flat")) == ["meters/SKILL.md"]
    assert list(files("all/pd")) == ["meters/SKILL.md", "units.md"]


def test_worker_processes_write_the_same_bytes():
    for number in range(60):
        write(f"library/s{number}", FILES if not number else {"SKILL.md": f"# S{number}\n"})
    juror("build-variants", "--skills", "library", "--out", "one", "--concurrency", 1)
    command = ["build-variants", "--skills", "library", "--out", "two", "--concurrency", "2"]
    subprocess.run([sys.executable, "-m", "juror", *command], check=True, capture_output=True)
    assert files("one") == files("two")


def test_with_no_input_the_bundled_suite_is_built():
    result = juror("build-variants", "--json").json()
    assert len(result["variants"]) >= 12 and not result["refused"]
    for each in result["variants"]:
        assert (
            each["preserved"] and each["folder"] == f"variants/{each['name']}/{each['condition']}"
        )
        assert not any("too small" in note for note in each["notes"])


@pytest.mark.parametrize("link", ["out/flat/group", "out/evidence/pd/group"])
def test_a_link_in_the_output_cannot_lead_a_build_into_the_source(link):
    write("skills/group/meters")
    before = files("skills")
    Path(link).parent.mkdir(parents=True)
    Path(link).symlink_to(Path("skills/group").resolve())
    result = juror("build-variants", "--skills", "skills", "--out", "out", "--rebuild", expect=2)
    assert f"{link}: is a link that overlaps the source" in result.err
    assert files("skills") == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "flat/meters/inside"], "overlaps the source"),
        (["--out", "."], "overlaps the source"),
        (["--conditions", "tall"], "Choose from flat, pd"),
        (["--preset", "novel"], "preset"),
        (["--tasks", "examples"], "Give one of them"),
    ],
)
def test_bad_input_changes_nothing(options, message):
    write("flat/meters")
    before = sorted(Path().rglob("*"))
    assert message in juror("build-variants", "--skills", "flat", *options, expect=2).err
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("SKILL.md", 9 * 2**20, "limit of 8 MiB"),
        ("data.bin", 2**30, "more than 512 MiB"),
        ("a/" * 40 + "deep.txt", 1, "more than 32 deep"),
    ],
)
def test_a_skill_past_a_limit_is_refused(name, size, message):
    os.truncate(write("meters", FILES | {name: "x"}) / name, size)
    assert message in juror("build-variants", "--skills", "meters", expect=2).err
    assert not Path("variants/flat").exists()


def two_skills():
    write("skills/meters")
    bills = "---\nname: bills\ndescription: Print bills.\nlicense: MIT\n---\n# Bills\n\n"
    bills += "Run [it](scripts/convert.py) after [prices](../meters/references/tariff.md#night).\n"
    write("skills/bills", {"SKILL.md": bills, "scripts/convert.py": 'print("```")\n'})


def test_the_paper_preset_merges_skills_and_inlines_helpers_in_flat():
    two_skills()
    built = bundles(out="out/energy", preset="paper")
    assert [each.findings for each in built.values()] == [(), ()]
    assert list(files(built["flat"].folder)) == ["energy/SKILL.md", "energy/assets/logo.png"]
    text = (built["flat"].folder / "energy/SKILL.md").read_text()
    assert 'description: "Print bills. Total meter readings for a bill."' in text
    assert '````python\nprint("```")\n````' in text and "print(sys.argv)" in text
    assert "[prices](#night)" in text
    pd = files(built["pd"].folder / "energy")
    assert pd["scripts/convert.py"] == b'print("```")\n' and "meters/scripts/convert.py" in pd
    assert any(name.startswith("references/") for name in pd)
    for bundle in built.values():
        assert findings("skills", bundle.folder, "--preset", "paper") == []
        own = section_map(Path("skills"), None).sections
        assert section_map(bundle.folder, bundle.evidence).sections == own


def test_the_paper_root_keeps_each_skills_rules_and_a_deep_reference_its_headings():
    two_skills()
    deep = "# Deep\n" + "".join(topic(f"Level {n}", 70).replace("##", "#" * n) for n in range(2, 7))
    write("skills/meters", {"references/deep.md": deep})
    bundle = bundles(preset="paper")["pd"]
    assert bundle.findings == ()
    assert "### Rules\n\n- Never round" in (bundle.folder / "out/SKILL.md").read_text()


def test_the_paper_check_sees_a_change_to_an_inlined_helper():
    two_skills()
    folder = bundles(preset="paper")["flat"].folder
    edit(folder / "out/SKILL.md", "print(sys.argv)", "print(sys.path)")
    assert "sys.path" in findings("skills", folder, "--preset", "paper")[0]


def test_the_paper_preset_flags_a_task_that_needs_a_helper_at_its_old_path():
    write("bill/environment/skills/meters")
    dockerfile = "FROM python:3.12-slim\nENV PYTHONPATH=/root/skills/meters/scripts\n"
    task = {"task.toml": "", "instruction.md": "Total.", "tests/test.sh": "true\n"}
    write("bill", task | {"environment/Dockerfile": dockerfile})
    result = juror("build-variants", "--tasks", "bill", "--preset", "paper")
    assert "the task's environment/Dockerfile needs skills/meters at its old path" in result.err


def test_the_paradigm_in_the_manual_works(monkeypatch):
    example = (REPO / "docs/variants.md").read_text().split("```python\n")[1].split("```")[0]
    names = {}
    exec(example, names)
    monkeypatch.setitem(PARADIGMS, "dump", names["DUMP"])
    write("skills/meters")
    bundle = bundles(conditions=["dump"])["dump"]
    assert bundle.findings == ()
    assert "Night hours" in (bundle.folder / "meters/references/guide.md").read_text()


def test_text_about_its_own_folder_stays_true_in_both_variants():
    source = shared("cases/variants/own-folder")
    juror("build-variants", "--skills", source)
    (forms,) = source.rglob("forms.md")
    for condition in ("flat", "pd"):
        (told,) = (
            p for p in Path("variants", condition).rglob("*.md") if "this file" in p.read_text()
        )
        beside = {path.name for path in forms.parent.iterdir() if path.suffix != ".md"}
        assert beside and beside <= {path.name for path in told.parent.iterdir()}


def test_a_changed_paradigm_is_built_again():
    code = "from juror.variants.paradigms import PARADIGMS\nMINE = PARADIGMS[{!r}]\n"
    write("skills/meters")
    for name, has_references in [("flat", False), ("pd", True)]:
        Path(f"{name}.py").write_text(code.format(name))
        juror("build-variants", "--skills", "skills", "--conditions", f"mine={name}.py:MINE")
        assert Path("variants/mine/meters/references").exists() is has_references


def test_a_placebo_has_the_name_description_and_length_and_nothing_else():
    write("skills/meters")
    bundle = bundles(conditions=["placebo"])["placebo"]
    (text,) = (data.decode() for data in files(bundle.folder).values())
    assert bundle.preserved and text.startswith(HEAD)
    assert len(text) == pytest.approx(len(FILES["SKILL.md"]), abs=15)
    assert not re.search(r"(?i)meter|reading|tariff|\d", text.removeprefix(HEAD))


def test_a_paradigm_that_declares_what_it_removes_keeps_exactly_the_rest():
    write("skills/meters")
    parts = {"meters": ["SKILL.md#power-meters", "assets/logo.png"]}
    bundle = bundles(conditions={"less": without(parts)})["less"]
    text = (bundle.folder / "meters/SKILL.md").read_text()
    assert bundle.preserved and not (bundle.folder / "meters/assets/logo.png").exists()
    assert "night register" not in text and "cubic feet" in text
    edit(bundle.folder / "meters/SKILL.md", "Do not mix cubic feet with cubic metres.", "")
    assert "lost" in bundles(conditions={"less": without(parts)})["less"].findings[0]
