"""The composite Action: linted, and its shell steps run as GitHub's runner would run them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.routing.release.world import INPUTS, write_skill, write_task
from tests.support.cli import juror
from tests.support.needs import REPO, need
from tests.support.synthetic import synthetic_run

ACTION = yaml.safe_load((REPO / "action.yml").read_text())
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}
AWKWARD = "-a b; touch ran $(touch ran) `touch ran` \"'\\ * $HOME\n::error::posing"
NO_FLAGS = {"gate", "comment", "these-tasks", "upload-artifacts", "artifact-name", "install"}


def run_step(name, inputs, outputs=()):
    """``outputs`` are those of earlier steps. Returns the process and this step's outputs."""
    values = {
        f"inputs.{k}": inputs.get(k, v.get("default", "")) for k, v in ACTION["inputs"].items()
    }
    values |= {"steps.install.outputs.juror": ""} | dict(outputs)
    env = {key: values[text.strip("${} ")] for key, text in STEPS[name]["env"].items()}
    files = {key: Path(key).absolute() for key in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    for file in files.values():
        file.write_text("")
    env |= files | {"RUNNER_TEMP": Path.cwd(), "GITHUB_ACTION_PATH": REPO}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]]
    done = subprocess.run(shell, env=os.environ | env, text=True, capture_output=True)
    return done, dict(
        line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines()
    )


def script(path, line):
    (file := Path(path).absolute()).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{line}\n")
    file.chmod(0o755)
    return str(file)


def recorder(path):
    """A program that only notes its arguments."""
    return script(path, 'printf "%s\\0" "$@" >>arguments')


def recorded():
    return Path("arguments").read_text().split("\0")[:-1]


def lint(workflow):
    need(shutil.which("actionlint") and shutil.which("shellcheck"), "needs actionlint, shellcheck")
    Path(".git").mkdir(exist_ok=True)
    Path(".github/workflows").mkdir(parents=True, exist_ok=True)
    Path(".github/workflows/ci.yml").write_text(yaml.safe_dump(workflow))
    return subprocess.run(
        ["actionlint", ".github/workflows/ci.yml"], capture_output=True, text=True
    )


def test_its_steps_pass_actionlint_and_shellcheck():
    """actionlint reads no action's steps, so they are given to it as a workflow's."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: each["value"] for name, each in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"gate": job}}
    assert (done := lint(workflow)).returncode == 0, done.stdout + done.stderr
    job["steps"] = [*job["steps"], {"shell": "bash", "run": "rm $GATE"}]
    assert "SC2086" in lint(workflow).stdout, "shellcheck did not run"


@pytest.mark.parametrize("page", ["routing-release", "own-skill"])
def test_the_manuals_workflow_passes_actionlint_against_the_actions_own_inputs(page):
    shutil.copy(REPO / "action.yml", "action.yml")
    (text,) = re.findall(r"```yaml\n(.*?)```", (REPO / f"docs/{page}.md").read_text(), re.S)
    workflow = yaml.load(re.sub(r"(?<=uses: )OWNER/juror@\S+", "./", text), yaml.BaseLoader)
    assert (done := lint(workflow)).returncode == 0, done.stdout + done.stderr
    workflow["jobs"]["skills"]["steps"][-1]["with"]["slip"] = "1"
    assert 'input "slip" is not defined' in lint(workflow).stdout


def test_every_input_reaches_juror_as_one_argument_and_none_is_run():
    assert all("${{" not in step.get("run", "") for step in ACTION["runs"]["steps"])
    inputs = dict.fromkeys(ACTION["inputs"].keys() - NO_FLAGS, AWKWARD)
    run_step("gate", inputs, {"steps.install.outputs.juror": recorder("juror")})
    flags = {f"--{name}={'./' * (name == 'output-dir')}{AWKWARD}" for name in inputs}
    assert sorted(recorded()) == sorted(["route", "gate", "--json", *flags])
    python = {"steps.python.outputs.python-path": "python"}
    for name in ("gate", "comment", "these-tasks", "upload-artifacts", "install"):
        done, _ = run_step(name if name == "install" else "gate", {name: AWKWARD}, python)
        assert (done.returncode, done.stdout.startswith(f"::error::{name} must be")) == (2, True)
    assert not Path("ran").exists()


@pytest.mark.parametrize("gh_exit", [0, 1])
def test_the_summary_is_posted_and_a_refusal_only_warns(gh_exit, monkeypatch):
    Path("out").mkdir()
    Path("out/gate-report.md").write_text("# Gate passed")
    script("bin/gh", f'echo "$@" >posted; cat >>posted; exit {gh_exit}')
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}{os.pathsep}{os.environ['PATH']}")
    github = {"token": "made-up", "repository": "a/b", "event.pull_request.number": "7"}
    done, _ = run_step(
        "comment", {"output-dir": "out"}, {f"github.{k}": v for k, v in github.items()}
    )
    assert Path("posted").read_text() == "pr comment 7 --body-file -\n# Gate passed"
    assert (done.returncode, "::warning::" in done.stdout) == (0, bool(gh_exit))


def test_it_installs_its_own_checkout_with_the_chosen_extra():
    python = {"steps.python.outputs.python-path": recorder("juror-ml/bin/python")}
    done, outputs = run_step("install", {"install": "ml"}, python)
    assert (done.returncode, recorded()[-1]) == (0, f"{REPO}[ml]")
    assert outputs == {"juror": str(Path("juror-ml/bin/juror").absolute())}


@pytest.mark.parametrize(
    ("recall", "code", "outputs"),
    [("0.5", 0, {"decision": "ALLOW_MERGE"}), (AWKWARD, 2, {})],
    ids=["allowed", "bad input"],
)
def test_the_route_gate_runs_on_folders_with_awkward_names(recall, code, outputs):
    write_skill(f"{AWKWARD}/skills", "pdf", "Merge scans")
    write_task(f"{AWKWARD}/tasks", "found", "Merge the scans", ["pdf"])
    write_task(f"{AWKWARD}/tasks", "lost", "Unrelated", ["pdf"])
    folders = {"skill-path": "skills", "benchmark-path": "tasks", "output-dir": "out"}
    inputs = {name: f"{AWKWARD}/{folder}" for name, folder in folders.items()}
    done, given = run_step("gate", inputs | {"router": "keyword", "min-recall-at-k": recall})
    assert (done.returncode, given) == (code, outputs), done.stdout
    assert Path(AWKWARD, "out/results.jsonl").exists() == (code < 2)
    assert Path("GITHUB_STEP_SUMMARY").read_text().count("_MERGE") == (code < 2)
    assert not Path("ran").exists()
    assert not done.stderr, "only one stream keeps its order in the log"
    first, *_, last = done.stdout.splitlines()
    assert last == f"::{first.removeprefix('::stop-commands::')}::"


def test_a_blocked_merge_fails_the_step_and_still_gives_its_decision():
    """A real verdict is replayed, which spares starting another Python."""
    write_skill("skills", "pdf", "Merge scans")
    write_task("tasks", "lost", "Unrelated", ["pdf"])
    flags = ("--router", "keyword", "--min-recall-at-k", 1, "--output-dir", "juror-gate", "--json")
    Path("printed").write_text(juror("route", "gate", *INPUTS, *flags, expect=1).out)
    program = script("juror", "cat printed; exit 1")
    done, outputs = run_step("gate", {}, {"steps.install.outputs.juror": program})
    assert (done.returncode, outputs) == (1, {"decision": "BLOCK_MERGE"})


def test_the_trials_gate_reports_too():
    synthetic_run(tasks=2, repeats=1)
    done, outputs = run_step("gate", {"gate": "trials", "these-tasks": "true", "margin": "0.01"})
    assert (done.returncode, outputs) == (1, {"decision": "too_little_evidence"}), done.stdout
    assert json.loads(Path("juror-gate/gate-report.json").read_text())["margin"] == 0.01
    assert Path("GITHUB_STEP_SUMMARY").read_text().startswith("# Gate failed")
    assert Path("juror-gate/gate.xml").exists()
