"""Work that an agent is supposed to have done."""

import io

from juror.trajectories.atif import AgentInfo, Observation, Step, ToolCall, ToolResult, Trajectory
from juror.trials.workspace import EvalWork
from tests.tasks.folders import make_skill, suite

SKILLS = "/root/.agents/skills"
TABLE = "# Table\n\nIn this kitchen one cup is 237 millilitres.\nRound every result to five.\n"


def call(tool, output="", said="", **arguments):
    return {
        "message": said,
        "tool_calls": [ToolCall(tool_call_id="1", function_name=tool, arguments=arguments)],
        "observation": Observation(results=[ToolResult(source_call_id="1", content=output)]),
    }


def work(case, files=(), calls=(), answer="All done.", *, before=(), with_skill=True):
    skill = make_skill(evals=[{"prompt": "Greet.", **case}], files={"references/table.md": TABLE})
    (task,) = suite(skill).tasks
    steps = [
        {"source": "system", "message": "You have the skill greeting."},
        {"source": "user", "message": task.instruction},
        *({"source": "agent"} | each for each in calls),
        {"source": "agent", "message": answer, "reasoning_content": "The skill says so."},
    ]
    trajectory = Trajectory(
        agent=AgentInfo(name="builtin", version="1"),
        steps=[Step(step_id=number, **each) for number, each in enumerate(steps, 1)],
        extra={"workdir": "/workspace", "skill_places": {SKILLS: ""}},
    )
    before, files = (
        {name: it.encode() if isinstance(it, str) else it for name, it in dict(each).items()}
        for each in (before, files)
    )
    return EvalWork(task, before, before | files, trajectory, task.skills if with_skill else None)


def saved(document, *arguments):
    document.save(buffer := io.BytesIO(), *arguments)
    return buffer.getvalue()
