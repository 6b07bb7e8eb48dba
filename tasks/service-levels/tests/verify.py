"""Print the reward: a quarter for each figure that is right."""

import json
import sys
from pathlib import Path

EXPECTED = {"requests": 20, "availability": 0.85, "p90_ms": 640, "worst_route": "/orders/{id}/pay"}

report = json.loads(Path("report.json").read_text())
wrong = [key for key, value in EXPECTED.items() if report.get(key) != value]
for key in wrong:
    print(f"{key}: expected {EXPECTED[key]!r}, found {report.get(key)!r}", file=sys.stderr)
print(1 - len(wrong) / len(EXPECTED))
