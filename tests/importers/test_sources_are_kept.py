"""No output overwrites what was imported."""

import shutil
from pathlib import Path

import pytest

from tests.importers.sources import claude_log, harbor_trial, imported, refused, skills, write
from tests.support.cli import juror

TABLE = "task,condition,repeat,reward,trajectory\na,flat,1,0,log.txt\na,pd,1,1,\n"


@pytest.fixture(autouse=True)
def sources():
    claude_log("log.txt")
    imported(write("t.csv", TABLE), "--skills", skills("skills"), "--run", "table")
    imported(harbor_trial("job", "a__1"), "--run", "job")


def assert_refused(flag, target):
    before = Path(target).read_bytes()
    assert "would be overwritten" in juror("report", flag, target, expect=2).err
    assert Path(target).read_bytes() == before


def test_a_report_overwrites_no_source_of_any_run():
    assert_refused("--csv", "t.csv")
    assert_refused("--markdown", "log.txt")
    assert_refused("--markdown", "skills/units/SKILL.md")
    assert_refused("--html", "job/a__1/result.json")


def test_a_source_is_known_through_a_link_after_a_move_and_after_an_edit():
    Path("link.csv").symlink_to("t.csv")
    shutil.move("log.txt", "moved.txt")
    write("t.csv", TABLE + "b,pd,1,1,\n")
    assert_refused("--csv", "link.csv")
    assert_refused("--csv", "moved.txt")


def test_a_report_beside_the_sources_can_be_written_again():
    imported("job", "--run", "job")
    for _ in range(2):
        juror("report", "--csv", "job/out.csv")
    assert Path("job/out.csv").is_file()


def test_an_import_leaves_its_own_source_as_it_was():
    assert "not a juror database" in refused("t.csv", "--db", "t.csv")
    mine = claude_log("logs/imported/a/trajectory.json")
    assert "juror keeps its copies" in refused("logs", "--db", "logs/juror.db")
    assert [path for path in Path("logs").rglob("*") if path.is_file()] == [mine]
