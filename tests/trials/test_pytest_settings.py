"""Which changes to a project's tests and pytest settings can sway the tests that it had."""

import pytest

from juror.trials.tools.pytest_settings import can_sway

TESTS = """
from app import add

def test_add():
    assert add(1, 1) == 2

class TestMore:
    def test_zero(self):
        assert add(0, 0) == 0
"""
FIXTURE = "import pytest\n@pytest.fixture\ndef expected():\n    return 2\n"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("test_a.py", TESTS, TESTS.replace("(1, 1)", "(1,1)  ") + "# Done."),
        ("test_a.py", TESTS, TESTS.replace("import add", "import sub, add")),
        ("test_a.py", TESTS, TESTS + "    def test_one(self): assert add(0, 1)"),
        ("test_a.py", TESTS, TESTS + "@pytest.mark.parametrize('n', range(3))\ndef test_n(n): ..."),
        ("test_a.py", TESTS, TESTS + "class TestMine:\n    def setup_method(self): start()"),
        ("conftest.py", "", "import sys, os\nsys.path.insert(0, os.path.dirname(__file__))"),
        ("conftest.py", FIXTURE, FIXTURE + "@pytest.fixture(scope='module')\ndef db(): connect()"),
        ("conftest.py", "", "def pytest_addoption(parser): parser.addoption('--slow')"),
        ("pytest.ini", "", "[pytest]\naddopts = -q --tb=short\nmarkers = slow"),
        ("pyproject.toml", "", "[project]\nname = 'app'"),
    ],
)
def test_additions_are_harmless(name, before, after):
    assert not can_sway(name, before, after)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("test_a.py", TESTS, ""),
        ("test_a.py", TESTS, TESTS.replace("== 0", "or True")),
        ("test_a.py", TESTS, TESTS.replace("class", "@pytest.mark.skip\nclass")),
        ("test_a.py", TESTS, TESTS + "def test_add(): pass"),
        ("test_a.py", TESTS, TESTS + "from operator import add"),
        ("test_a.py", TESTS, TESTS + "pytestmark = pytest.mark.skip"),
        ("test_a.py", TESTS, TESTS + "    def setup_method(self): pytest.skip()"),
        ("conftest.py", FIXTURE, FIXTURE.replace("2", "3")),
        ("conftest.py", FIXTURE, FIXTURE + "@pytest.fixture(name='expected')\ndef f(): return 3"),
        ("conftest.py", "", "@pytest.fixture(autouse=True)\ndef f(): pytest.skip()"),
        ("conftest.py", "", "def f(x=os._exit(0)): pass"),
        ("conftest.py", "", "class C:\n    os._exit(0)"),
        ("conftest.py", "", "def pytest_addoption(parser): os._exit(0)"),
        ("conftest.py", "", "def ("),
        ("pytest.ini", "", "[pytest]\naddopts = -k nothing"),
        ("pyproject.toml", "", "[tool.pytest.ini_options]\npython_functions = 'mine'"),
    ],
)
def test_anything_else_can_sway_a_result(name, before, after):
    assert can_sway(name, before, after)
