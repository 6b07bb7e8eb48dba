"""A job's recorded reward, set against its agent's log and its verifier's output."""

import pytest

from tests.importers.sources import (
    benchflow_trial,
    claude_events,
    harbor_trial,
    imported,
    lines,
    reply,
    rollout_events,
    task,
    trials,
    write,
)

WORK = claude_events()[:-1]
CODEX = [
    {"type": "thread.started", "thread_id": "t"},
    {"type": "item.completed", "item": {"id": "i", "type": "command_execution", "command": "ls"}},
]
FAILED = ("failed", None, "[]")
PROVIDER = ("error", "provider", "[]")
CREDENTIALS = ("error", "credentials", "[]")


def claude_ends(text, work=WORK):
    return [*work, {"type": "result", "subtype": "success", "is_error": True, "result": text}]


def codex_ends(text):
    return [*CODEX, {"type": "turn.failed", "error": {"message": text}}]


def outcome():
    ((*found,),) = trials("outcome, error_kind, flags")
    return tuple(found)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (claude_ends('API Error: 529 {"type":"overloaded_error"}'), PROVIDER),
        (claude_ends("Request timed out"), PROVIDER),
        (claude_ends("Invalid API key · Please run /login"), CREDENTIALS),
        (claude_ends("You've hit your limit · resets 3pm"), CREDENTIALS),
        (claude_ends("API Error: 429 requests per day"), CREDENTIALS),
        (claude_ends("API Error: 400 bad header", WORK[:1]), PROVIDER),
        ([*WORK, {"type": "system", "subtype": "api_retry", "error_status": 500}], PROVIDER),
        (codex_ends("exceeded retry limit, last status: 429 Too Many Requests"), PROVIDER),
        (codex_ends("stream disconnected before completion"), PROVIDER),
        (codex_ends("unexpected status 401 Unauthorized"), CREDENTIALS),
        (
            [
                *rollout_events(),
                {"type": "event_msg", "payload": {"type": "error", "message": "Quota exceeded."}},
                {"type": "event_msg", "payload": {"type": "task_complete"}},
            ],
            CREDENTIALS,
        ),
        # What the agent brought on itself keeps its verdict.
        (claude_ends("Prompt is too long"), ("failed", None, '["context_full"]')),
        (claude_ends("API Error: 400 no such image"), ("failed", None, '["bad_request"]')),
        (claude_ends("API Error: against our Usage Policy"), ("failed", None, '["refused"]')),
        (
            claude_ends("API Error: 400 Could not process image"),
            ("failed", None, '["bad_request"]'),
        ),
        (codex_ends("Codex ran out of room"), ("failed", None, '["context_full"]')),
        (codex_ends("Something else broke."), FAILED),
        ([*WORK, {"type": "result", "subtype": "error_max_turns", "is_error": True}], FAILED),
        # Nor does an error count that it got over, or only talked about.
        ([*CODEX, {"type": "error", "message": "Reconnecting 1/5"}, CODEX[1]], FAILED),
        ([*WORK, reply("m", {"type": "text", "text": "API Error: 500, says the app."})], FAILED),
    ],
)
def test_how_the_agents_log_ends_decides_whether_its_reward_counts(events, expected):
    write(harbor_trial("job", "a__1", 0) / "agent/log.txt", lines(*events))
    imported("job")
    assert outcome() == expected


def test_a_fault_is_found_for_other_agents_and_harnesses_too():
    error = {"name": "APIError", "data": {"message": "Try later.", "statusCode": 503}}
    folder = harbor_trial("job", "a__1", 0, agent_info={"name": "opencode"})
    write(folder / "agent/opencode.txt", lines({"type": "error", "error": error}))
    benchflow_trial("job", "b__1", 0, events=[{"type": "agent_message", "text": "API Error: 502"}])
    acp_error = "ACP error -32603: Internal error: API Error: 500"
    benchflow_trial("job", "c__1", 0, error=acp_error, error_category="acp_error")
    write("log.txt", lines(*claude_ends("API Error: 500")))
    write("t.csv", "task,condition,reward,trajectory\nd,pd,0,log.txt\n")
    imported("job", "--run", "r")
    imported("t.csv", "--run", "r")
    assert trials("outcome, error_kind") == [("error", "provider")] * 4


def test_importing_again_corrects_a_failure_that_was_a_fault():
    log = harbor_trial("job", "a__1", 0) / "agent/log.txt"
    write(log, lines(*WORK))
    imported("job")
    write(log, lines(*claude_ends("API Error: 500")))
    assert imported("job")["updated"] == 1
    assert outcome() == PROVIDER


@pytest.mark.parametrize("make", [harbor_trial, benchflow_trial])
@pytest.mark.parametrize(
    ("reward", "output", "kind"),
    [
        (0, "E: Failed to fetch http://mirror/curl.deb", "verifier_install"),
        (0, "/usr/bin/python3: No module named pytest", "verifier_install"),
        (None, "error: Failed to download `pytest==8.4.1`", "verifier_install"),
        (0, "E: Failed to fetch http://mirror/curl.deb\n=== 2 failed in 1s ===", None),
        (0, "ModuleNotFoundError: No module named 'solution'", None),
        (0, "curl: (22) The requested URL returned error: 404", None),
        (1, "E: Failed to fetch http://mirror/curl.deb", None),
    ],
)
def test_a_verifier_that_lacked_its_tools_gave_no_verdict(make, reward, output, kind):
    write(make("job", "a__1", reward) / "verifier/test-stdout.txt", output)
    imported("job")
    assert trials("reward, error_kind") == [(None if kind else reward, kind)]


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("pip install openpyxl", "ERROR: No matching distribution found for openpyxl"),
        ("curl -O https://data.example/a.csv", "curl: (6) Could not resolve host: data.example"),
    ],
)
@pytest.mark.parametrize("reward", [0, 0.5])
def test_the_suite_says_which_packages_and_data_are_the_verifiers_own(script, output, reward):
    write(harbor_trial("job", "a__1", reward) / "verifier/test-stdout.txt", output)
    task("tasks/a", test=f"{script}\npython /tests/check.py")
    imported("job", "--tasks", "tasks")
    assert trials("error_kind") == [("verifier_install",)]
    assert imported("job")["updated"] == 0
