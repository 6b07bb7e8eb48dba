"""``juror report --paper``, and what it does to the folder."""

from pathlib import Path

import pytest

from juror.errors import JurorError
from juror.report.paper import folder
from juror.report.paper.folder import RECORD, write_folder
from tests.report.paper.studies import two_arms
from tests.support.cli import juror
from tests.support.synthetic import marked_run, synthetic_run

OUT = Path("out")


def contents():
    return {path.name: path.read_bytes() for path in OUT.iterdir()}


@pytest.mark.slow
def test_a_second_export_has_the_same_bytes_and_another_run_leaves_nothing_stale():
    synthetic_run(tasks=3, repeats=1, agent="reader", uses_model=False)
    assert "No model was involved" in juror("report", "--paper", OUT).err
    first = contents()
    for name in ("outcomes", "cost", "effects", "uptake", "timing"):
        assert {f"figure-{name}.{end}" for end in ("pdf", "svg", "tex")} <= first.keys()
    floats = [text for name, text in first.items() if b"\\caption" in text]
    assert len(floats) == 16 and all(b"The agent is a script" in text for text in floats)
    juror("report", "--paper", OUT)
    assert contents() == first
    two_arms()
    (OUT / "figure-mine.pdf").write_text("mine")
    assert "Left out uptake by kind: no judge" in juror("report", "--paper", OUT).err
    after = contents()
    juror("report", "--paper", "fresh")
    assert after == {"figure-mine.pdf": b"mine"} | {
        path.name: path.read_bytes() for path in Path("fresh").iterdir()
    }


@pytest.mark.slow
def test_no_file_holds_a_path_an_address_or_a_key():
    settings = {
        "api_base": "https://private.example/v1",
        "conditions": ["flat", "pd=/home/private/pd"],
        "rewriter": "hosted_vllm//home/private/writer",
        "command": {"run": "agent --key private"},
    }
    for name in ("a", "b"):
        synthetic_run(
            run_id=name,
            tasks=2,
            repeats=1,
            lifts={"flat": 0, "pd": 0},
            study_id="study",
            suite="/home/private/suite",
            agent="/home/private/mine.py:Agent",
            model=f"hosted_vllm//home/private/{name}",
            judge="hosted_vllm//home/private/judge",
            settings=settings,
        )
    juror("report", "--paper", OUT, "--full")
    files = contents()
    assert [name for name, data in files.items() if b"private" in name.encode() + data] == []
    assert b"b - a: pd - flat" in files["table-differences-between-the-effects-in-points.tex"]


def test_a_run_with_no_trial_yet_gets_its_methods_and_no_figure():
    marked_run({"old": {}, "new": {}}, status="unfinished")
    assert "0 figures" in juror("report", "--paper", OUT).err
    assert "The run is unfinished" in (OUT / "methods.txt").read_text()


def test_it_goes_with_json_and_other_outputs_but_not_into_the_same_file():
    marked_run({"old": {}, "new": {}})
    for clash in (OUT / "methods.txt", OUT):
        assert "two outputs" in juror("report", "--paper", OUT, "--csv", clash, expect=2).err
    assert not OUT.exists()
    found = juror("report", "--paper", OUT, "--markdown", OUT / "report.md", "--json").json()
    assert found["run"]["id"] == "marked" and {"report.md", "methods.tex"} <= contents().keys()


@pytest.mark.parametrize(
    ("target", "message"),
    [("-", "name a folder"), ("runs/juror.db", "name a folder"), ("runs/juror.db/x", "written")],
)
def test_what_is_no_folder_is_refused(target, message):
    marked_run({"old": {}})
    assert message in juror("report", "--paper", target, expect=2).err


@pytest.mark.parametrize("name", ["kept.tex", "stale.tex", "new.tex"])
def test_a_file_that_the_user_wrote_or_edited_stops_the_export_before_any_change(name):
    write_folder(OUT, {"kept.tex": b"1", "stale.tex": b"1", "other.tex": b"1"})
    (OUT / name).write_text("my words")
    before = contents()
    with pytest.raises(JurorError, match=f"would be lost: {name}"):
        write_folder(OUT, {"other.tex": b"2", "kept.tex": b"2", "new.tex": b"2"})
    assert contents() == before


def test_line_ends_that_git_changed_are_no_edit():
    write_folder(OUT, {"a.tex": b"1\n", "b.tex": b"1\n"})
    for path in OUT.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert write_folder(OUT, {"a.tex": b"2\n"}) == ["b.tex"]
    assert contents().keys() == {"a.tex", RECORD}


def test_nothing_outside_the_folder_is_touched():
    write_folder(OUT, {"a.tex": b"1"})
    Path("a.tex").write_bytes(b"1")
    (OUT / RECORD).write_text((OUT / RECORD).read_text().replace("a.tex", "../a.tex"))
    write_folder(OUT, {"b.tex": b"2"})
    (OUT / "c.tex").symlink_to("../a.tex")
    with pytest.raises(JurorError, match="would be lost"):
        write_folder(OUT, {"c.tex": b"1"})
    assert Path("a.tex").read_bytes() == b"1"


def test_an_interrupted_export_does_not_block_the_next(monkeypatch):
    def until_full(path, content, write=folder.write_atomically):
        if path.name == "c.tex":
            raise OSError(28, "No space left on device")
        write(path, content)

    write_folder(OUT, {"a.tex": b"1", "b.tex": b"1"})
    with monkeypatch.context() as patch, pytest.raises(JurorError, match="No space"):
        patch.setattr(folder, "write_atomically", until_full)
        write_folder(OUT, {"a.tex": b"2", "c.tex": b"2"})
    assert write_folder(OUT, {"d.tex": b"3"}) == ["a.tex", "b.tex"]
