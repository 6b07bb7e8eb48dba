"""Whether a run on a cluster survives pods that are removed and a coordinator that is killed.

python -m benchmarks.cluster_chaos [--trials 200]

Needs a throwaway cluster, named as for the tests: see tests/support/cluster.py.
"""

import argparse
import contextlib
import sys
import tempfile
from collections import Counter

from tests.support import cluster
from tests.support.chaos import run_in_havoc
from tests.support.studies import results, rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--kills", type=int, default=5)
    parser.add_argument("--removals", type=int, default=50)
    parser.add_argument("--concurrency", type=int, default=6)
    asked = parser.parse_args()
    if problem := cluster.cluster_problem():
        sys.exit(problem)
    cluster.load_test_images()
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        cluster.namespace() as namespace,
    ):
        havoc = run_in_havoc(
            namespace, asked.trials, asked.kills, asked.removals, asked.concurrency
        )
        trials, left = results(), len(namespace.pods())
        faults = rows("SELECT error_kind, error FROM attempts WHERE error_kind IS NOT NULL")
    distinct = len({(trial["condition"], trial["repeat"]) for trial in trials})
    outcomes = Counter(trial["outcome"] for trial in trials)
    print(f"{havoc.removals} pods removed; {havoc.kills} kills left {havoc.orphans} orphans")
    print(f"{len(trials)} results for {distinct} trials: {dict(outcomes)}; {left} pods left")
    for (kind, error), count in Counter(tuple(row.values()) for row in faults).most_common():
        print(f"{count:4} attempts retried: {kind}, {error}")
    if left or not len(trials) == distinct == outcomes["passed"] == asked.trials:
        sys.exit(1)


if __name__ == "__main__":
    main()
