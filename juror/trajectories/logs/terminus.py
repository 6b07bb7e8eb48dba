"""The list of episodes that SkillsBench's Terminus agent saves as ``trajectory.json``."""

import json
import re

from juror.trajectories.atif import AgentInfo, Observation, Step, ToolResult, Trajectory
from juror.trajectories.logs.events import Event, as_object, as_objects, as_text, flatten
from juror.trajectories.logs.steps import Steps, known

_TASK = re.compile(r"\nTask Description:\n(.*)\n+Current terminal state:", re.DOTALL)
_LOAD = re.compile(
    r'"load_(skill|skill_reference)"\s*:\s*"([^"]+)"'
    r'|<tool_call\s+name="(skill|skill_reference)">\s*<name>([^<]+)</name>'
)
_LOAD_ANSWER = re.compile(r"Loaded (skill|references)|Skill not found|No references found")
_KEYSTROKES = re.compile(r"<keystrokes[^>]*>(.*?)</keystrokes>", re.DOTALL)


def read_terminus(episodes: list[Event]) -> Trajectory:
    """Each episode has a ``prompt`` and a ``response``. The next prompt is its result."""
    steps = Steps()
    prompts = [flatten(episode.get("prompt")) for episode in episodes]
    if prompts and (task := _TASK.search(prompts[0])):
        steps.add("system", prompts[0][: task.start()])
        steps.add("user", task[1].strip())
    elif prompts:
        steps.add("user", prompts[0])
    for episode, result in zip(episodes, [*prompts[1:], None], strict=False):
        response = flatten(episode.get("response"))
        step = steps.add("agent", response)
        if result is not None and _LOAD_ANSWER.match(result):
            _add_loads(steps, step, response, result)
        elif result is None or not result.startswith(("ERROR:", "Previous response had parsing")):
            _add_commands(steps, step, response, result)
        if result and not step.tool_calls:
            steps.add("user", result)
    return Trajectory(agent=AgentInfo(name="terminus-2", version="unknown"), steps=steps.all)


def _add_loads(steps: Steps, step: Step, response: str, result: str) -> None:
    for load in _LOAD.finditer(response):
        what, name = load[1] or load[3], (load[2] or load[4]).strip()
        heading = "Loaded skill" if what == "skill" else "Loaded references for skill"
        call_id = steps.call(step, None, f"load_{what}", {"skill": name})
        steps.result(call_id, result, known(is_error=f"{heading}: {name}" not in result))


def _add_commands(steps: Steps, step: Step, response: str, result: str | None) -> None:
    """The commands of one response share one screen of output."""
    typed = [as_text(item.get("keystrokes")) for item in as_objects(_json_in(response, "commands"))]
    for keystrokes in filter(None, typed or _KEYSTROKES.findall(response)):
        steps.call(step, None, "bash_command", {"keystrokes": keystrokes})
    if step.tool_calls and result is not None:
        step.observation = Observation(results=[ToolResult(content=result)])


def _json_in(response: str, key: str) -> object:
    """A value of the response's JSON object, which may have prose or a fence around it."""
    try:
        document, _ = json.JSONDecoder(strict=False).raw_decode(response, response.index("{"))
    except (ValueError, RecursionError):
        return None
    # Half a character, which JSON's escapes allow, could not be stored.
    return json.loads(
        json.dumps(as_object(document).get(key), ensure_ascii=False).encode(errors="replace")
    )
