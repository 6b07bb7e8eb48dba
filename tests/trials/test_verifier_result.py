import pytest

from juror.outcomes import ErrorKind, Fault
from juror.trials.downloads import failed_download
from juror.trials.installs import failed_install, lacks_installer
from juror.trials.rewards import Scoring
from juror.trials.verifier_result import read_result


@pytest.mark.parametrize(
    ("files", "reward"),
    [
        ({"reward.txt": b"1\n"}, 1),
        ({"reward.txt": b"\xef\xbb\xbf 0.25\r\n"}, 0.25),
        ({"reward.txt": "1.0\r\n".encode("utf-16")}, 1),
        ({"reward.txt": b".5"}, 0.5),
        ({"reward.json": b'{"reward": 0.5, "speed": 1}', "reward.txt": b"1"}, 0.5),
        ({"reward.json": b'{"accuracy": 1}'}, 1),
        ({"reward.json": b"0.75"}, 0.75),
        ({"reward.json": b'{"a": 1, "b": 0}', "reward.txt": b"0.5"}, 0.5),
        ({"reward.txt": b"1", "ctrf.json": b'{"results": {"tests": [1]}}'}, 1),
    ],
)
def test_a_reward_is_read_however_it_was_saved(files, reward):
    assert Scoring().reward(read_result(files).rewards) == reward


@pytest.mark.parametrize(
    "files",
    [
        *({"reward.txt": text} for text in (b"", b"inf", b"1e999", b"1_0", b"0,5", b"1\n0", b"ok")),
        {"reward.json": b'{"reward": NaN}', "reward.txt": b"1"},
        {"reward.json": b'{"reward": true}'},
        {"reward.json": b'{"reward": null}'},
        {"reward.json": b'{"reward": "n/a", "speed": 1}'},
        {"reward.json": b'{"reward": '},
        {"reward.json": b"[" * 100_000},
    ],
)
def test_anything_but_one_finite_number_is_an_error(files):
    with pytest.raises(Fault) as raised:
        Scoring().reward(read_result(files).rewards)
    assert raised.value.kind is ErrorKind.BAD_REWARD


@pytest.mark.parametrize(
    ("scoring", "rewards", "reward", "outcome"),
    [
        (Scoring("Right"), {"right": 1, "fast": 0, "reward": 0.5}, 1, "passed"),
        (Scoring("right"), {"reward": 0}, 0, "failed"),
        (Scoring(pass_mark=50), {"reward": 50}, 50, "passed"),
        (Scoring(pass_mark=50), {"reward": 1}, 1, "failed"),
        (Scoring("a", 0.5), {"a": -3, "b": None}, -3, "failed"),
    ],
)
def test_the_user_chooses_the_reward_and_what_passes(scoring, rewards, reward, outcome):
    assert (scoring.reward(rewards), scoring.outcome(reward)) == (reward, outcome)


@pytest.mark.parametrize(
    ("scoring", "rewards", "flag"),
    [
        (Scoring(), {"right": 1, "fast": 1}, "--reward"),
        (Scoring(), {"right": None, "fast": 1}, "--reward"),
        (Scoring("rihgt"), {"right": 1, "reward": 1}, "--reward"),
        (Scoring("right"), {"fast": 1}, "--reward"),
        (Scoring(), {"reward": 20}, "--pass-mark"),
        (Scoring(), {"reward": -1}, "--pass-mark"),
    ],
)
def test_a_reward_that_could_be_read_two_ways_is_not_guessed(scoring, rewards, flag):
    with pytest.raises(Fault, match=flag) as raised:
        scoring.reward(rewards)
    assert raised.value.kind is ErrorKind.REWARD_UNCLEAR


PIP = "pip install pytest==8.4.1 pillow\npytest /tests"
UVX = (
    "apt-get update\napt-get install -y curl\ncurl -LsSf https://example.test/install.sh | sh\n"
    "uvx \\\n  --with pytest==8.4.1 \\\n  pytest /tests"
)
NO_PYTEST = "ERROR: No matching distribution found for pytest==8.4.1\n"
FAILED = "=== test session starts ===\n{}\n=== 1 failed in 0.1s ==="


@pytest.mark.parametrize(
    ("script", "output"),
    [
        (PIP, NO_PYTEST + "test.sh: line 2: pytest: command not found"),
        (PIP, "/usr/bin/python3: No module named pytest"),
        (PIP, "test.sh: line 1: pip: command not found"),
        (PIP, NO_PYTEST + FAILED.format("E ModuleNotFoundError: No module named 'PIL'")),
        (PIP, NO_PYTEST + "pytest: error: unrecognized arguments: --ctrf"),
        (UVX, "curl: (6) Could not resolve host: example.test\ntest.sh: uvx: command not found"),
        (UVX, "error: Failed to fetch: `https://example.test/simple/pytest/`"),
        (UVX, "  \u00d7 Failed to download `pytest==8.4.1`"),
        ("apt-get install -y jq\njq . out", "E: Unable to locate package jq"),
        (UVX, "E: Failed to fetch x\n" + FAILED.format("No such file or directory: 'convert'")),
        ("playwright install", FAILED.format("Executable doesn't exist at /x/ms-playwright/y")),
        ("npm install -g mocha\nmocha", "npm error code EAI_AGAIN"),
        ("pip install -r /tests/requirements.txt\npython /tests/t.py", NO_PYTEST),
        ("pip install yq || true\nyq . out", "test.sh: line 2: yq: command not found"),
    ],
)
def test_a_verifier_without_its_tools_is_caught(script, output):
    assert failed_install(script, output, tests_reported=False)


@pytest.mark.parametrize(
    ("script", "output"),
    [
        (PIP, FAILED.format("AssertionError")),
        (PIP, FAILED.format("E ModuleNotFoundError: No module named 'solution'")),
        (PIP, FAILED.format(NO_PYTEST)),
        (PIP, "python3: No module named solution"),
        (PIP, FAILED.format("No such file or directory: 'answer'")),
        (UVX, "E: Failed to fetch x\n" + FAILED.format("No such file or directory: '/app/out'")),
        (UVX, "W: Failed to fetch http://example.test\n" + FAILED.format("AssertionError")),
        (UVX, "E: Unable to locate package curl\n" + FAILED.format("AssertionError")),
        ("pip install pytest\npip install /app", "ERROR: No matching distribution found for typo"),
        ("pip install extra || true\ncheck", "ERROR: No matching distribution found for extra"),
        ("pip install requests\ncurl localhost", "curl: (7) Failed to connect to localhost"),
        ("python3 /root/answer.py", NO_PYTEST + "No module named 'pytest'"),
        ("# pip install pytest\npython3 answer.py", "No module named 'pytest'"),
    ],
)
def test_the_agents_own_failure_stays_a_failure(script, output):
    assert failed_install(script, output, tests_reported=False) is None


@pytest.mark.parametrize(
    ("script", "output", "may_be_the_agents"),
    [
        (PIP, "test.sh: line 1: pip: command not found", True),
        ("python3 -m pip install pytest", "/usr/bin/python3: No module named pip", True),
        (PIP, "test.sh: line 2: pytest: command not found", False),
        (UVX, "test.sh: curl: command not found\ntest.sh: uvx: command not found", False),
        (f"apt-get install python3-pip\n{PIP}", "test.sh: pip: command not found", False),
    ],
)
def test_only_an_installer_that_came_with_the_image_can_be_the_agents_loss(
    script, output, may_be_the_agents
):
    assert lacks_installer(script, output) is may_be_the_agents


CURL = "curl -fsS https://data.example.test/want.txt -o /tmp/want.txt"
NO_HOST = "curl: (6) Could not resolve host: data.example.test"
REFUSED = "curl: (7) Failed to connect to 127.0.0.1 port 9 after 0 ms: Couldn't connect to server"
GET = 'URL = "https://data.example.test/x"\nwant = requests.get(URL).text'


@pytest.mark.parametrize(
    ("sources", "output", "certain"),
    [
        (CURL, NO_HOST, True),
        (CURL, "curl: (22) The requested URL returned error: 404", True),
        (
            "wget https://data.example.test/x",
            "wget: unable to resolve host address \u2018data.example.test\u2019",
            True,
        ),
        (
            "git clone https://data.example.test/x.git",
            "fatal: unable to access 'https://data.example.test/x.git/': Could not resolve host",
            True,
        ),
        (
            GET,
            FAILED.format(
                "E HTTPSConnectionPool(host='data.example.test', port=443): "
                "Max retries exceeded with url: /x"
            ),
            True,
        ),
        ('urlopen("https://data.example.test")', "URLError: <urlopen error [Errno -3]>", True),
        ('nltk.download("punkt")', "[nltk_data] Error loading punkt: <urlopen error>", True),
        ("curl http://127.0.0.1:9/want.txt -o want.txt", REFUSED, False),
        (f"{CURL}\ncurl -f http://localhost/", "curl: (22) returned error: 500", False),
    ],
)
def test_a_verifier_without_its_data_is_caught(sources, output, certain):
    assert failed_download(sources, output).certain is certain


@pytest.mark.parametrize(
    ("sources", "output", "assignment"),
    [
        ("curl http://127.0.0.1:9/", REFUSED, "Serve the page on port 9."),
        ("curl http://127.0.0.1/", REFUSED, ""),
        (CURL, FAILED.format("AssertionError"), ""),
        (CURL, "curl: (6) Could not resolve host: the-agents.example.test", ""),
        (f"{CURL} || true", NO_HOST, ""),
        (f"# {CURL}", NO_HOST, ""),
        (UVX, "curl: (6) Could not resolve host: example.test", ""),
        ('NS = "http://schemas.example.test/main"', "<urlopen error [Errno -3]>", ""),
        ("python3 /root/main.py", "[nltk_data] Error loading punkt: <urlopen error>", ""),
    ],
)
def test_a_request_that_is_the_agents_concern_is_no_fault(sources, output, assignment):
    assert failed_download(sources, output, assignment) is None
