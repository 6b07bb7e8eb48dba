from types import SimpleNamespace

import pytest

from juror.agents.base import Offer
from juror.sandboxes.base import Capacity, Environment
from juror.sandboxes.limits import Limits
from juror.trajectories import atif
from juror.trials.workspace import EvalWork
from tests.support.cli import juror
from tests.support.model_server import ModelServer


class NoSandbox:
    name, isolated = "none", True

    def capacity(self):
        return Capacity(4, 10**6)

    def objections(self, task):
        return []

    def build(self, task):
        return Environment(task, "image", "amd64", Limits(1, 512, 1000))

    def remove_leftovers(self, owner):
        pass


def repeat_the_skills(prompt, skills):
    return " ".join(text.split("---")[2] for text in skills.values()) or "Nothing."


def reading(name, text):
    command = {"command": f"cat /skills/{name}/SKILL.md"}
    result = atif.ToolResult(source_call_id=name, content=text, extra={"exit_code": 0})
    return {
        "tool_calls": [atif.ToolCall(tool_call_id=name, function_name="shell", arguments=command)],
        "observation": atif.Observation(results=[result]),
    }


@pytest.fixture
def mocked(monkeypatch):
    """``mocked.juror`` runs a command for real, but for the sandbox and the agent's work.

    ``mocked.agent(prompt, texts by skill)`` gives the answer, or for a query the skill to load.
    """

    def run(attempt, bundle, seed):
        task, record = attempt._task, attempt._record
        folder = bundle.folder if bundle.files else None
        files = folder.glob("*/SKILL.md") if folder else ()
        skills = {file.parent.name: file.read_text() for file in files}
        said = mock.agent(task.instruction, skills)
        steps = [{"source": "user", "message": task.instruction}]
        steps += [reading(*each) for each in skills.items() if not task.query or each[0] == said]
        steps.append({"message": said or "Done."})
        trajectory = atif.Trajectory(
            agent=atif.AgentInfo(name="builtin", version="2"),
            steps=[
                atif.Step(step_id=number, **{"source": "agent", "message": ""} | step)
                for number, step in enumerate(steps, 1)
            ],
            extra={"workdir": "/w", "home": "/root", "env": {}, "skill_places": {"/skills": ""}},
        )
        trajectory.write(attempt._paths.trajectory)
        record.seconds, record.offer, record.verifier_runs = 1, Offer(), 1
        work = EvalWork(task, {}, {}, trajectory, folder)
        record.verifier_result = attempt._context.grader.grade(work)

    scan = SimpleNamespace(notes=(), locations=(), copies={}, skills_folder="/skills")
    monkeypatch.setattr("juror.study.prepare.open_backend", lambda settings: NoSandbox())
    monkeypatch.setattr("juror.study.environments.scan_image", lambda *args, **kwargs: scan)
    monkeypatch.setattr("juror.trials.attempt._Attempt.run", run)
    with ModelServer(lambda request: {"descriptions": ["Exact."]}) as server:
        flags = ["--model", "openai/m", "--api-base", server.url, "--json"]
        mock = SimpleNamespace(
            agent=repeat_the_skills, juror=lambda *words, **how: juror(*words, *flags, **how)
        )
        yield mock
