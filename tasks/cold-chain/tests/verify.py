import csv
import json
from pathlib import Path

CELSIUS = [4.5, 4.75, 5, 6.25, 8, 8.5, 9.25, 7.75, 5.5, 3, 1.5, 2, 3.25, 4]

rows = list(csv.DictReader(Path("readings.csv").read_text().splitlines()))
assert [float(row["celsius"]) for row in rows] == CELSIUS, rows
assert rows[0]["time"].startswith("2025-02-11T06:00:00"), rows[0]
assert rows[-1]["time"].startswith("2025-02-11T08:20:00"), rows[-1]

verdict = json.loads(Path("verdict.json").read_text())
assert (verdict["minutes_outside"], verdict["release"]) == (30, True), verdict
