import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from juror.errors import JurorError
from juror.trajectories.atif import AgentInfo
from juror.trajectories.logs.acp import read_acp
from juror.trajectories.logs.atif import AtifReader
from juror.trajectories.logs.claude_code import read_claude_code
from juror.trajectories.logs.codex import read_codex
from tests.importers.sources import (
    SKILL_BODY,
    atif,
    claude_events,
    lines,
    output,
    reply,
    rollout_events,
    session_id,
    use,
    write,
)
from tests.support.needs import need

AGENT = AgentInfo(name="any", version="1")
DELEGATION = [
    reply("m1", use("c1", "Agent", prompt="Convert.")),
    reply("m2", use("c2", "Skill", skill="units")) | {"parent_tool_use_id": "c1"},
    output("c2", "Launching skill: units") | {"parent_tool_use_id": "c1"},
    output("c1", [{"type": "text", "text": "Done."}]) | {"tool_use_result": {"agentId": "a7"}},
]
CODEX_STDOUT = [
    {"type": "thread.started", "thread_id": session_id("t1")},
    {"type": "item.started", "item": {"id": "i", "type": "command_execution", "command": "cat x"}},
    {
        "type": "item.completed",
        "item": {"id": "i", "type": "command_execution", "command": "cat x", "status": "failed"}
        | {"exit_code": 1, "aggregated_output": "no x"},
    },
    {"type": "turn.completed", "usage": {"input_tokens": 9, "output_tokens": 2}},
]
ACP = [
    {"type": "user_message", "text": "Go."},
    {"type": "agent_thought", "text": "Look first."},
    *(
        {"type": "tool_call", "kind": kind, "title": title, "status": status}
        | {"content": [{"type": "content", "content": {"type": "text", "text": text}}]}
        for kind, title, status, text in [
            ("other", "Skill", "completed", "Launching skill: units"),
            ("execute", "`cat x`", "failed", "```console\nno x\n```"),
            ("read", "Read /a/b.md (1 - 5)", "in_progress", ""),
        ]
    ),
]


def read_atif(path):
    return AtifReader(path.parent).read(path)


def calls(trajectory):
    return [(c.function_name, c.arguments) for s in trajectory.steps for c in s.tool_calls or []]


def results(trajectory):
    observed = [step.observation for step in trajectory.steps if step.observation]
    return [(result.content, result.extra) for each in observed for result in each.results]


def test_claude_stdout_keeps_native_calls_the_skill_body_and_the_final_totals():
    trajectory = read_claude_code(lines(*claude_events()), prompt="Go.")
    assert [step.source for step in trajectory.steps] == ["user", "agent", "user", "agent", "agent"]
    assert trajectory.steps[2].message == SKILL_BODY
    assert calls(trajectory)[0] == ("Skill", {"skill": "units"})
    assert trajectory.extra == {"workdir": "/app", "seconds": 2.5}
    totals = trajectory.final_metrics
    assert (totals.total_prompt_tokens, totals.total_cost_usd) == (100, 0.25)


def test_stderr_lines_and_other_ways_of_saving_do_not_change_a_log():
    events = claude_events()
    clean = read_claude_code(lines(*events))
    assert read_claude_code("[warn] slow\n" + lines(*events).replace("\n", "\r\nnoise\n")) == clean
    assert read_claude_code(json.dumps(events, indent=2)) == clean


def test_parallel_calls_share_a_step_and_failures_keep_their_exit_code():
    log = lines(
        reply("m1", use("c1", "Bash", command="cat x")),
        output("c1", "Exit code 2\nno x", is_error=True),
        reply("m1", use("c2", "Read", file_path="a.png")),
        output("c2", [{"type": "image", "source": {"data": "AAAA"}}]),
    )
    trajectory = read_claude_code(log)
    assert len(trajectory.steps) == 1
    assert results(trajectory) == [
        ("Exit code 2\nno x", {"is_error": True, "exit_code": 2}),
        ("[image]", {"is_error": False}),
    ]


@pytest.mark.parametrize(("stop_reason", "tokens"), [(None, None), ("end_turn", 8)])
def test_a_reply_s_tokens_count_once_and_only_when_it_has_stopped(stop_reason, tokens):
    usage = {"input_tokens": 3, "output_tokens": 8}
    event = reply("m1", {"type": "text", "text": "x"}, usage=usage, stop_reason=stop_reason)
    assert read_claude_code(lines(event, event)).final_metrics.total_completion_tokens == tokens


def test_totals_cover_every_model_and_turn_of_the_session():
    def result(cost):
        usage = {"inputTokens": 1, "cacheReadInputTokens": 10, "outputTokens": 5}
        totals = {"total_cost_usd": cost, "modelUsage": {"a": usage, "b": usage}}
        return {"type": "result", "duration_ms": 1000} | totals

    trajectory = read_claude_code(lines(result(0.5), result(0.75)))
    totals = trajectory.final_metrics
    assert (totals.total_prompt_tokens, totals.total_cost_usd) == (22, 0.75)
    assert trajectory.extra["seconds"] == 2


def test_a_subagent_s_session_file_supplies_the_skill_body_that_stdout_omits():
    saved = {"sessionId": "s", "isSidechain": True, "agentId": "a7", "parent_tool_use_id": None}
    body = {"type": "user", "message": {"content": SKILL_BODY}, "isMeta": True}
    sidechain = lines(*(event | saved for event in [*DELEGATION[1:3], body]))
    (printed,) = read_claude_code(lines(*DELEGATION)).subagent_trajectories
    (full,) = read_claude_code(lines(*DELEGATION), [sidechain]).subagent_trajectories
    assert calls(printed) == calls(full) == [("Skill", {"skill": "units"})]
    assert (full.extra["parent_call_id"], full.steps[-1].message) == ("c1", SKILL_BODY)


def test_a_character_cut_in_half_does_not_lose_its_line():
    trajectory = read_claude_code(lines(reply("m", {"type": "text", "text": "a\ud83d"})))
    trajectory.write(Path("t.json"))
    assert read_atif(Path("t.json")).steps[0].message == "a?"


def test_codex_stdout_alone_gives_commands_and_no_cost():
    trajectory = read_codex(lines(*CODEX_STDOUT))
    assert calls(trajectory) == [("command_execution", {"command": "cat x"})]
    assert results(trajectory) == [("no x", {"is_error": True, "exit_code": 1})]
    totals = trajectory.final_metrics
    assert (totals.total_prompt_tokens, totals.total_cost_usd) == (9, None)


def test_codex_rollouts_give_the_working_directory_and_subagents():
    child, other = rollout_events("t2", session_id("t1")), rollout_events("t3")
    rollouts = [lines(*events) for events in (other, child, rollout_events("t1"))]
    trajectory = read_codex(lines(*CODEX_STDOUT), rollouts)
    assert (trajectory.session_id, trajectory.extra) == (session_id("t1"), {"workdir": "/app"})
    assert calls(trajectory)[0][1]["workdir"] == "/root/.agents/skills/units"
    assert results(trajectory)[0][1] == {"is_error": False, "exit_code": 0}
    assert [sub.trajectory_id for sub in trajectory.subagent_trajectories] == [session_id("t2")]
    assert trajectory.final_metrics.total_prompt_tokens == 200


def test_a_javascript_call_lists_the_commands_that_it_ran():
    ran = {"type": "CommandExecution", "command": ["ls"], "cwd": "file:///a%20b", "exit_code": 1}
    call = {"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": "await run()"}
    shown = [{"type": "input_text", "text": "Script completed\nOutput:\nExit code: 3"}]
    end = {"type": "custom_tool_call_output", "call_id": "c", "output": shown}
    log = lines(
        {"type": "response_item", "payload": call},
        {"type": "event_msg", "payload": {"type": "item_completed", "item": ran}},
        {"type": "response_item", "payload": end},
    )
    trajectory = read_codex("", [log])
    assert calls(trajectory) == [("exec", {"input": "await run()"})]
    commands = [{"command": ["ls"], "workdir": "/a b", "exit_code": 1}]
    assert results(trajectory)[0][1] == {"commands": commands}


def test_acp_calls_without_arguments_are_read_from_their_titles():
    trajectory = read_acp(lines(*ACP), AGENT)
    assert calls(trajectory) == [
        ("Skill", {"skill": "units", "title": "Skill"}),
        ("execute", {"command": "cat x"}),
        ("read", {"file_path": "/a/b.md"}),
    ]
    assert results(trajectory)[1:] == [("no x", {"is_error": True})]


def irregular_atif():
    call = {"tool_call_id": "c", "function_name": "sh", "arguments": "ls"}
    links = [{"trajectory_path": "sub.json"}, {"trajectory_path": "../outside.json"}]
    result = {"source_call_id": "c", "content": "no", "subagent_trajectory_ref": links}
    result["extra"] = {"tool_result_is_error": True}
    acts = {"step_id": 7, "source": "agent", "tool_calls": [call], "extra": {"cwd": "/app"}}
    answer = {"source": "user", "timestamp": "noon", "observation": {"results": [result]}}
    copied = {"source": "agent", "tool_calls": [call], "is_copied_context": True}
    write("outside.json", atif())
    write("t/sub.json", atif())
    last = {"source": "agent", "message": "End."}
    write("t/more.json", atif(copied, last, continued_trajectory_ref="main.json"))
    return write("t/main.json", atif(acts, answer, continued_trajectory_ref="more.json", new=1))


def test_atif_is_mended_and_joined_with_the_files_of_its_own_folder():
    trajectory = read_atif(irregular_atif())
    assert [step.step_id for step in trajectory.steps] == [1, 2, 3]
    assert calls(trajectory) == [("sh", {"input": "ls"})]
    assert trajectory.steps[0].observation.results[0].extra["is_error"]
    assert trajectory.extra == {"workdir": "/app"}
    assert [sub.extra for sub in trajectory.subagent_trajectories] == [{"parent_call_id": "c"}]


@pytest.mark.parametrize(
    "content",
    ["", "[" * 100_000, [], {"steps": []}, atif(steps=3), atif({"source": "tool"})],
    ids=["empty", "deep", "list", "no version", "no steps", "unknown source"],
)
def test_what_is_not_atif_is_refused_by_name(content):
    with pytest.raises(JurorError, match=r"^t\.json: "):
        read_atif(write("t.json", content))


def spoil(value, data):
    """Put a value of any type in the place of one part."""
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 4)):
        key = data.draw(
            st.sampled_from(list(value if isinstance(value, dict) else range(len(value))))
        )
        value[key] = spoil(value[key], data)
        return value
    return data.draw(
        st.sampled_from([None, True, -1, 1e400, 10**30, "", "x", [], [[1]], {"a": {}}])
    )


@given(st.data())
def test_no_value_of_the_wrong_type_crashes_a_reader(data):
    for read, events in [
        (read_claude_code, claude_events() + DELEGATION),
        (read_codex, CODEX_STDOUT),
        (lambda text: read_codex("", [text]), rollout_events()),
        (lambda text: read_acp(text, AGENT), ACP),
    ]:
        trajectory = read(lines(*(spoil(json.loads(json.dumps(e)), data) for e in events)))
        steps = json.loads(trajectory.model_dump_json())["steps"]
        assert [step["step_id"] for step in steps] == list(range(1, len(steps) + 1))


def test_harbor_s_validator_accepts_what_every_reader_makes():
    python = os.environ.get("HARBOR_PYTHON")
    need(python, "needs $HARBOR_PYTHON, a Python that has Harbor")
    rollouts = [lines(*rollout_events()), lines(*rollout_events("t2", session_id("t1")))]
    made = [
        read_claude_code(lines(*claude_events())),
        read_claude_code(lines(*DELEGATION, output("lost", "x"))),
        read_claude_code("", prompt="Go."),
        read_codex(lines(*CODEX_STDOUT)),
        read_codex("", rollouts),
        read_acp(lines(*ACP), AGENT),
        read_atif(irregular_atif()),
    ]
    for number, trajectory in enumerate(made):
        trajectory.write(Path(f"made/{number}.json"))
    check = (
        "import sys; from harbor.utils.trajectory_validator import TrajectoryValidator as V\n"
        "for file in sys.argv[1:]: v = V(); print(v.validate(file) or v.get_errors())"
    )
    command = [python, "-c", check, *Path("made").iterdir()]
    env = os.environ | {"HARBOR_TELEMETRY": "0"}
    verdicts = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout
    assert verdicts.splitlines() == ["True"] * len(made)
