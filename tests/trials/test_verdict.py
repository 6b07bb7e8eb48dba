import pytest

from juror.outcomes import ErrorKind, Fault
from juror.trials.installs import failed_install
from juror.trials.verdict import read_verdict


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
    assert read_verdict(files).reward == reward


@pytest.mark.parametrize(
    "files",
    [
        *({"reward.txt": text} for text in (b"", b"inf", b"1e999", b"1_0", b"0,5", b"1\n0", b"ok")),
        {"reward.json": b'{"reward": NaN}', "reward.txt": b"1"},
        {"reward.json": b'{"reward": true}'},
        {"reward.json": b'{"reward": null}'},
        {"reward.json": b'{"a": 1, "b": 0}'},
        {"reward.json": b'{"reward": '},
        {"reward.json": b"[" * 100_000},
    ],
)
def test_anything_but_one_finite_number_is_an_error(files):
    with pytest.raises(Fault) as raised:
        read_verdict(files)
    assert raised.value.kind is ErrorKind.BAD_REWARD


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
