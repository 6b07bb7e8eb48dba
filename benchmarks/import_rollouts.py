"""Import cap-evolve's BenchFlow rollouts, and check the reads against a plain text search.

    python benchmarks/import_rollouts.py --repo PATH/TO/cap-evolve

The repository wraps each file of a run in JSON, so the runs are first written out again. These
logs keep no paths. The search counts the results of the read tool that begin with the first three
lines of a skill's file.
"""

import argparse
import json
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

READS = """
    SELECT condition, skill || '/' || path, count(*) FROM resource_accesses
    WHERE kind = 'read' AND succeeded GROUP BY 1, 2"""
COUNTS = """
    SELECT condition, count(*), sum(state = 'final'), sum(state = 'final' AND outcome = 'passed'),
           sum(state = 'final' AND outcome = 'error')
    FROM attempts GROUP BY 1"""


def unwrap(run: Path, target: Path) -> None:
    for wrapper in run.glob("ui/data/runs_run_suite_file_path_*"):
        file = json.loads(wrapper.read_bytes())
        path = (target / file["path"]).resolve()
        if isinstance(file.get("text"), str) and path.is_relative_to(target.resolve()):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(file["text"], encoding="utf-8")


def results_of_reads(log: Path) -> Iterator[str]:
    for line in log.read_text(encoding="utf-8").split("\n"):
        with suppress(ValueError, LookupError):
            if (event := json.loads(line))["kind"] == "read":
                yield event["content"][0]["content"]["text"]


def searched(run: Path) -> Counter[tuple[str, str]]:
    found = Counter[tuple[str, str]]()
    for jobs in (run / "bench_jobs").iterdir():
        skills, starts = run / "candidates" / jobs.name, {}
        for file in filter(Path.is_file, skills.glob("*/**/*")):
            lines = file.read_text(encoding="utf-8").split("\n")[:3]
            start = "".join(f"{number}\t{line}\n" for number, line in enumerate(lines, start=1))
            starts[f"```\n{start}"] = str(file.relative_to(skills))
        for log in jobs.rglob("trajectory/acp_trajectory.jsonl"):
            for text in results_of_reads(log):
                found.update(
                    (jobs.name, n) for start, n in starts.items() if text.startswith(start)
                )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repo", type=Path, required=True, help="the branch benchmark-history")
    for run in sorted(parser.parse_args().repo.glob("runs/*__smoke-skillsbench")):
        with tempfile.TemporaryDirectory() as name:
            unwrap(run, folder := Path(name))
            command = [
                "-m",
                "juror",
                "import",
                "bench_jobs",
                "--skills",
                "candidates",
                "--db",
                "out/juror.db",
            ]
            subprocess.run([sys.executable, *command], cwd=folder, check=True, capture_output=True)
            with closing(sqlite3.connect(folder / "out/juror.db")) as db:
                for row in db.execute(COUNTS):
                    print(run.name, "{}: {} rollouts, {} trials, {} passed, {} errors".format(*row))
                reads = {(condition, file): n for condition, file, n in db.execute(READS)}
            print("  reads by juror: ", dict(sorted(reads.items())))
            print("  reads by search:", dict(sorted(searched(folder).items())), flush=True)


if __name__ == "__main__":
    main()
