"""Build trajectories, skills and stored runs for the analyzer's tests."""

import sqlite3
from contextlib import closing
from pathlib import Path

from juror.analysis.catalog import read_catalog
from juror.analysis.trial import examine
from juror.store import trust
from juror.store.attempts import stored_variants
from juror.store.database import Store
from juror.store.runs import find_run
from juror.store.tables.runs import Attempt, Run, Variant
from juror.trajectories.artifacts import TrialPaths
from juror.trajectories.atif import Trajectory

SHELF = "/root/.claude/skills"
HOME = f"{SHELF}/ledger"
FILES = {
    "SKILL.md": "---\nname: ledger-rules\ndescription: Close the books.\n---\n# Ledger\n\n"
    "Read references/rounding.md before you add anything up.\n",
    "references/rounding.md": "# Rounding\n\nRound with ROUND_HALF_EVEN, never upwards.\n\n"
    "# Currencies\n\nThe yen has no minor unit: pass --minor-digits 0 for it.\n",
    "references/audit.md": "# Audit\n\nKeep every receipt for seven years.\n",
    "scripts/total.py": "def add_up(rows):\n    return sum(rows)\n",
    "assets/rates.csv": "currency,rate\nJPY,0.0067\n",
}
ROUNDING = FILES["references/rounding.md"]


def write_skills(folder, files=FILES):
    for name, text in files.items():
        path = Path(folder, "ledger", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return Path(folder)


def call(tool, output="", failed=False, say="", facts=None, **arguments):
    """An agent's step with one call. ``output=None`` leaves it without a result."""
    extra = {"is_error": failed, **(facts or {})}
    return {
        "source": "agent",
        "message": say,
        "tool_calls": [{"function_name": tool, "arguments": arguments}],
        "observation": {"results": [] if output is None else [{"content": output, "extra": extra}]},
    }


def bash(command, output="ok", **options):
    return call("Bash", output, command=command, **options)


def says(text, source="agent"):
    return {"source": source, "message": text}


def trajectory(*steps, agent="claude-code", task="Close the books.", children=None, **extra):
    steps = [says(task, "user"), *steps]
    numbered = []
    for number, step in enumerate(steps, start=1):
        calls = [c | {"tool_call_id": f"c{number}"} for c in step.get("tool_calls", ())]
        numbered.append(step | {"step_id": number, "tool_calls": calls or None})
    return Trajectory(
        agent={"name": agent, "version": "1"},
        steps=numbered,
        subagent_trajectories=children,
        extra={"workdir": "/root", **extra},
    )


def trial_of(*steps, skills=None, witness=None, **options):
    return examine(trajectory(*steps, **options), skills and read_catalog(skills), witness)


def reached(trial, succeeded=True):
    return [f"{a.kind} {a.resource.path}" for a in trial.accesses if a.succeeded is succeeded]


class StoredRun:
    """A run in ``runs/juror.db``, filled trial by trial."""

    def __init__(self, **fields):
        self.store = Store(Path("runs/juror.db"), create=True)
        self._repeats = {}
        self._add(Run(id="r", juror_version="0", suite="s", **fields))

    def own(self):
        """Make it a run that this user started."""
        trust.remember_run(find_run(self.store, "r"), stored_variants(self.store, "r"))

    def skills(self, condition, folder="skills", evidence=None):
        self._add(
            Variant(run_id="r", task="t", condition=condition, path=folder, evidence_path=evidence)
        )

    def trial(self, condition, log, reward=1.0, **fields):
        repeat = self._repeats[condition] = self._repeats.get(condition, 0) + 1
        folder = f"r/{condition}-{repeat}"
        (self.store.folder / folder).mkdir(parents=True)
        if log:
            log.write(TrialPaths(self.store.folder / folder).trajectory)
        outcome = "error" if reward is None else "passed" if reward >= 1 else "failed"
        place = {"run_id": "r", "task": "t", "condition": condition, "repeat": repeat}
        self._add(Attempt(**place, outcome=outcome, reward=reward, artifacts=folder, **fields))
        return self.store.folder / folder

    def _add(self, row):
        with self.store.writing() as session:
            session.add(row)


def sql(query, db="runs/juror.db"):
    """With plain sqlite3, as users would."""
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(query).fetchall()
