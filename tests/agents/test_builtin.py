import base64
import io
import json
import re
import threading
import time

import pytest
from PIL import Image

from juror.agents.base import OfferedSkill
from juror.agents.tools import use_tool
from juror.models.meter import Meter
from juror.outcomes import ErrorKind, Flag
from juror.settings import Settings
from tests.support.agents import bench, shown
from tests.support.model_server import Call, HttpError, ModelServer, Reply, in_turn, tool_outputs
from tests.support.studies import HELLO, results, run, write_task

pytestmark = pytest.mark.docker
#: A call of 100 tokens in and 10 out costs one cent.
CENT = {"scripted": {"input": 50, "output": 500}}
NOTHING = Call("shell", command="true")


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    with bench(tmp_path_factory.mktemp("bench")) as bench_:
        yield bench_


def work_on(box, script, settings=None, **options):
    with ModelServer(script) as server:
        given = {"model": "openai/scripted", "api_base": server.url} | (settings or {})
        return box.run(Settings(**given), **options), server.requests


def test_the_trajectory_holds_exactly_what_the_model_was_shown(box):
    odd = "it's $(here)/a b.txt"
    answers = [
        Call("write_file", path=odd, content="één\ntwo\n"),
        [Call("read_file", path=f"~/{odd}"), Call("shell", command="echo oops >&2; exit 3")],
        Call("shell", command="seq 1000000"),
        "Done.",
    ]
    work, requests = work_on(box, in_turn(*answers), {"prices": CENT, "reasoning_effort": "Low"})

    outputs = shown(work.trajectory)
    assert [result.content for result in outputs] == tool_outputs(requests[-1])
    assert [result.content for result in outputs[1:3]] == ["één\ntwo\n", "oops\n[exit code 3]"]
    assert outputs[2].extra == {"is_error": True, "exit_code": 3}
    assert "bytes omitted" in outputs[3].content and len(outputs[3].content) < 31_000
    assert (work.flags, work.fault) == (frozenset(), None)
    assert work.trajectory.final_metrics.total_cost_usd == pytest.approx(0.04)
    assert {(request["seed"], request["reasoning_effort"]) for request in requests} == {(7, "low")}


def test_the_model_is_told_of_each_skill_and_of_none_when_there_are_none(box):
    skill = OfferedSkill("pdf", "Fill <forms>.", "/root/.agents/skills/pdf/SKILL.md")
    _, (offered,) = work_on(box, in_turn("Done."), skills=[skill])
    _, (bare,) = work_on(box, in_turn("Done."))
    prompt = offered["messages"][0]["content"]
    assert all(part in prompt for part in ("<name>pdf<", "Fill &lt;forms&gt;.", skill.path))
    assert "skill" not in json.dumps(bare).lower()


def test_a_long_file_is_read_whole_by_following_the_offsets(box):
    lines = [f"{number} {'é' * 40}\n" for number in range(2500)]
    box.shell.upload({"/root/long.md": "".join(lines).removesuffix("\n").encode()})
    read, offset = "", 1
    while offset:
        text = use_tool("read_file", {"path": "long.md", "offset": offset}, box.shell).text
        page, _, note = text.partition("[lines ")
        read, offset = read + page, note.rpartition("=")[2].rstrip("]")
    assert read + "\n" == "".join(lines)


@pytest.mark.parametrize(
    ("tool", "arguments", "says"),
    [
        ("read_file", {"path": "nowhere"}, "no such file"),
        ("read_file", {"path": "/dev/zero"}, "not a regular file"),
        ("read_file", {"path": "/bin/bash"}, "not a text file"),
        ("read_file", {"path": "/etc/hostname", "offset": 9}, "has 1 lines"),
        ("read_file", {"file": "x"}, "path: Field required"),
        ("write_file", {"path": "/etc", "content": "x"}, "Is a directory"),
        ("shell", {"command": "sleep 99", "timeout": 0.2}, "stopped at the time limit"),
        ("browse", {}, "no tool 'browse'"),
    ],
)
def test_a_mistaken_call_is_explained_to_the_model(box, tool, arguments, says):
    output = use_tool(tool, arguments, box.shell)
    assert output.is_error and says in output.text


def test_broken_arguments_are_recorded_but_not_sent_back(box, tmp_path):
    calls = [Call("shell", raw='{"command": "ls'), Call("shell", raw='{"command": "echo \\ud800"}')]
    work, requests = work_on(box, in_turn(calls, "Done."))
    assert work.trajectory.steps[2].tool_calls[0].arguments == {"unparsed": '{"command": "ls'}
    assert requests[1]["messages"][2]["tool_calls"][0]["function"]["arguments"] == "{}"
    work.trajectory.write(tmp_path / "trajectory.json")


@pytest.mark.parametrize(
    ("answer", "flag"),
    [
        (NOTHING, Flag.STEP_LIMIT),
        (HttpError(400, "too long", "context_length_exceeded"), Flag.CONTEXT_FULL),
        (Reply("And so", finish="length"), Flag.CONTEXT_FULL),
        (HttpError(400, "flagged", "invalid_prompt"), Flag.REFUSED),
        (HttpError(400, "Invalid 'input[3].arguments': string too long"), Flag.BAD_REQUEST),
    ],
)
def test_what_the_agent_brings_on_itself_is_a_flag(box, answer, flag):
    work, requests = work_on(box, in_turn(NOTHING, answer), {"max_steps": 4})
    assert (work.flags, work.fault) == ({flag}, None) and len(requests) <= 4
    assert work.trajectory.final_metrics.total_prompt_tokens >= 100


@pytest.mark.parametrize("said", ["prompt is too long", "messages.0: string too long", "no"])
def test_a_first_request_that_is_rejected_is_not_the_agent_s_doing(box, said):
    work, requests = work_on(box, in_turn(HttpError(400, said)))
    assert (work.flags, work.fault.kind, len(requests)) == (frozenset(), ErrorKind.PROVIDER, 1)


def test_a_call_cut_at_the_output_limit_is_not_run_and_the_model_is_told_why(box):
    calls = [Call("shell", command="echo whole"), Call("write_file", path="cut", content="Half")]
    work, requests = work_on(box, in_turn(Reply(calls=calls, finish="length"), "Done."))
    whole, cut = tool_outputs(requests[1])
    assert whole == "whole\n" and "cut off at the output limit" in cut
    assert not work.flags and "No such file" in box.output("cat cut")


def upload_chart(box):
    buffer = io.BytesIO()
    Image.new("RGB", (4000, 1000), "red").save(buffer, "PNG")
    box.shell.upload({"/root/chart": buffer.getvalue()})
    return [Call("read_file", path="chart"), Call("shell", command="true")]


@pytest.mark.parametrize(
    "model", ["openai/scripted", "openai/gpt-5.5", "anthropic/claude-sonnet-4-6"]
)
def test_the_model_sees_an_image_and_the_trajectory_holds_only_its_caption(box, model):
    work, requests = work_on(box, in_turn(upload_chart(box), "Red."), {"model": model})
    (sent,) = re.findall(r"iVBOR[A-Za-z0-9+/=]+", json.dumps(requests[-1]))
    image = Image.open(io.BytesIO(base64.b64decode(sent)))
    assert (image.size, image.getpixel((0, 0))) == ((1568, 392), (255, 0, 0))
    assert shown(work.trajectory)[0].content == "[PNG image of 4000x1000 pixels, shown at 1568x392]"
    assert "iVBOR" not in work.trajectory.model_dump_json()
    assert (work.flags, work.fault) == (frozenset(), None)


@pytest.mark.parametrize(
    "refusal",
    [
        HttpError(422, "content: Input should be a valid string"),
        HttpError(404, "No endpoints found that support image input"),
        HttpError(500, "image input is not supported"),
    ],
    ids=["422", "404", "500"],
)
def test_a_model_that_takes_no_images_is_told_so_and_goes_on(box, refusal):
    answers = in_turn(upload_chart(box), NOTHING, "Done.")
    work, requests = work_on(box, lambda r: refusal if "iVBOR" in json.dumps(r) else answers(r))
    assert (work.flags, work.fault, len(requests)) == (frozenset(), None, 4)
    outputs = [result.content for result in shown(work.trajectory)]
    assert outputs == tool_outputs(requests[-1]) and "image is not shown" in outputs[0]


def test_a_model_that_is_still_writing_at_the_limit_has_timed_out(box):
    slow = Reply(calls=[NOTHING] * 50, after_event=lambda: time.sleep(0.05))
    work, _ = work_on(box, in_turn(slow), seconds=2)
    assert (work.flags, work.fault) == ({Flag.TIMED_OUT}, None)


def test_a_slow_command_is_the_agent_s_time_out(box):
    work, _ = work_on(box, in_turn(Call("shell", command="sleep 99")), seconds=4)
    assert (work.flags, work.fault) == ({Flag.TIMED_OUT}, None)


def test_a_silent_provider_is_not_the_agent_s_time_out(box):
    release = threading.Event()
    work, _ = work_on(box, lambda request: release.wait() and "Late.", seconds=0.5)
    release.set()
    assert (work.flags, work.fault.kind) == (frozenset(), ErrorKind.PROVIDER)


@pytest.mark.slow
def test_a_rate_limit_uses_up_none_of_the_agent_s_time_and_is_not_counted_in_it():
    limited = HttpError(429, headers={"retry-after": "5"})
    with ModelServer(in_turn(limited, Call("shell", command=HELLO), "Done.")) as server:
        flags = ("--model", "scripted", "--api-base", server.url, "--judge", "heuristic")
        run(write_task("task", agent="timeout_sec = 5"), *flags, agent="builtin")
    (trial,) = results()
    assert (trial["outcome"], trial["timed_out"]) == ("passed", 0)
    assert trial["seconds"] < 5


def test_a_fault_keeps_the_steps_and_the_cost_before_it(box):
    work, _ = work_on(box, in_turn(NOTHING), {"prices": CENT}, meter=Meter(0.02))
    assert work.fault.kind is ErrorKind.BUDGET and len(shown(work.trajectory)) == 2
    assert work.trajectory.final_metrics.total_cost_usd == pytest.approx(0.02)


def test_stopping_the_run_ends_a_wait(box):
    cancelled = threading.Event()
    limited = HttpError(429, headers={"retry-after": "250"})
    work, _ = work_on(box, lambda request: cancelled.set() or limited, cancelled=cancelled)
    assert work.fault.kind is ErrorKind.INTERRUPTED
