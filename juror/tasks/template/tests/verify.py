"""The task's checks. Each function named ``check_*`` is one, and all must hold for a pass."""

import json
from pathlib import Path


def check_every_region_is_listed() -> None:
    totals = json.loads(Path("revenue.json").read_text())
    assert sorted(totals) == ["north", "south"], totals


def check_only_paid_orders_count() -> None:
    totals = json.loads(Path("revenue.json").read_text())
    assert totals == {"north": 150, "south": 80}, totals


def main() -> None:
    """Write the share of checks that hold as the reward, and each one's result as CTRF."""
    tests = []
    for name, check in list(globals().items()):
        if name.startswith("check_"):
            try:
                check()
                tests.append({"name": name, "status": "passed"})
            except Exception as error:
                tests.append({"name": name, "status": "failed", "message": repr(error)})
            print(*tests[-1].values())
    reward = sum(test["status"] == "passed" for test in tests) / len(tests)
    Path("/logs/verifier/ctrf.json").write_text(json.dumps({"results": {"tests": tests}}))
    Path("/logs/verifier/reward.txt").write_text(f"{reward}\n")


if __name__ == "__main__":
    main()
