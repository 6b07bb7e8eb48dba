"""The overhead of one trial of `juror trigger`, beside that of `juror run`. It needs Docker.

python -m benchmarks.trigger [--agent builtin]

Both run 60 trials, four at a time, against a scripted model that answers at once.
"""

import argparse
import contextlib
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.agents import CLI_CACHE
from tests.support.cli import juror
from tests.support.model_server import Call, ModelServer, tool_outputs
from tests.support.studies import rows, write_task
from tests.tasks.folders import make_skill

QUERIES, REPEATS = 20, 3
MODELS = {"builtin": "openai/scripted", "claude-code": "anthropic/claude-sonnet-4-6"}


def measure(agent: str, *command: object) -> str:
    def script(request: dict) -> object:
        if tool_outputs(request):
            return "Done."
        if agent == "claude-code":
            return Call("Skill", skill="greeting")
        return Call("shell", command="cat ~/.agents/skills/greeting/SKILL.md")

    with ModelServer(script) as server:
        model = ("--agent", agent, "--model", MODELS[agent], "--api-base", server.url)
        start, db = time.monotonic(), f"{command[0]}/juror.db"
        juror(*command, *model, "--concurrency", 4, "--db", db)
        seconds = time.monotonic() - start
    trials = [row["total_seconds"] for row in rows("SELECT total_seconds FROM attempts", db)]
    return (
        f"{command[0]}: {len(trials)} trials and {len(server.requests)} model calls in "
        f"{seconds:.1f} s; {seconds / len(trials):.2f} s a trial, "
        f"each lasting {statistics.median(trials):.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", choices=MODELS, default="builtin")
    agent = parser.parse_args().agent
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ.update(JUROR_STATE_DIR=scratch, JUROR_CACHE_DIR=str(CLI_CACHE))
        queries = [{"query": f"Greet guest {n}.", "should_trigger": True} for n in range(QUERIES)]
        Path("queries.json").write_text(json.dumps(queries))
        print(
            measure(
                agent, "trigger", make_skill(), "--queries", "queries.json", "--trials", REPEATS
            )
        )
        task = write_task("task", environment="memory_mb = 512")
        flags = ("--conditions", "source", "--judge", "heuristic", "--trials", QUERIES * REPEATS)
        print(measure(agent, "run", "--tasks", task, *flags))


if __name__ == "__main__":
    main()
