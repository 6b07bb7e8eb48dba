"""The command line reads as one product, and the manual describes that product."""

import re
import subprocess
import sys
from collections import defaultdict

import pytest
from typer.main import get_command

from juror.cli.app import build_app
from tests.support.cli import juror
from tests.support.needs import REPO


def walk(command, path=()):
    yield path, command
    for name, child in getattr(command, "commands", {}).items():
        yield from walk(child, (*path, name))


COMMANDS = dict(walk(get_command(build_app())))
PAGES = [REPO / "README.md", *sorted(REPO.glob("docs/*.md")), *sorted(REPO.glob("*/README.md"))]
PAGES = [page for page in PAGES if not page.parent.name.startswith(".")]
#: Where one flag rightly takes different things: ``plan`` also counts, ``import`` names a task,
#: and ``query`` prints nothing but its table.
OWN_MEANING = {("plan", "--tasks"), ("import", "--task"), ("query", "--csv")}


def flags_of(path):
    return {flag for each in COMMANDS[path].params for flag in (*each.opts, *each.secondary_opts)}


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_help_explains_every_option_in_plain_words(path):
    text = juror(*path, "--help").out
    assert not re.search(r"<(int|float|str|path|list)|[a-z]\.\.\.$|x[<>]=", text, re.M)
    assert COMMANDS[path].help
    assert [each.name for each in COMMANDS[path].params if not each.help] == []


def test_a_flag_takes_the_same_kind_of_value_in_every_command():
    kinds = defaultdict(set)
    for path in COMMANDS:
        lists = juror(*path, "--help").out.partition(":\n  ")[2]
        for flag, value in re.findall(r"^ *(--[\w-]+) ?(\S*)  ", lists, re.M):
            if (" ".join(path), flag) not in OWN_MEANING:
                kinds[flag].add(value)
    assert len(kinds) > 50
    assert kinds.pop("--out") == {"DIR", "FILE"}
    assert kinds.pop("--skill") == {"DIR", "NAME"}
    assert {flag: values for flag, values in kinds.items() if len(values) > 1} == {}


def test_help_loads_no_heavy_library():
    code = "import sys; from juror.cli.app import build_app; build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    heavy = {"numpy", "pydantic", "sqlalchemy", "docker", "torch", "kubernetes", "httpx", "yaml"}
    assert "typer" in loaded.split()
    assert heavy.isdisjoint(loaded.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPO)))
def test_the_manual_names_only_commands_and_flags_that_exist(page):
    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(r"(?:^|`|uv run )juror ([^`\n|#>;&)]+)", text, re.M):
        words, path = re.sub(r'"[^"]*"?', "", line).split(), ()
        while words and (*path, words[0]) in COMMANDS:
            path += (words.pop(0),)
        flags = {word.partition("=")[0].rstrip("].,") for word in words if word.startswith("--")}
        if path:
            assert flags <= flags_of(path) | {"--debug", "--help"}, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPO)))
def test_the_manuals_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_a_piped_table_has_no_trailing_spaces():
    lines = juror("tasks", "list").out.splitlines()
    assert len(lines) == 8
    assert lines == [line.rstrip() for line in lines]
