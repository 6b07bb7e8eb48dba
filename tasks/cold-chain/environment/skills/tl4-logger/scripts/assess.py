"""Decide from a logger's readings whether goods may be released."""

import argparse
import csv
import json
from pathlib import Path

MINUTES_A_READING = 10

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("readings", type=Path)
parser.add_argument("verdict", type=Path)
for option in ("--low", "--high", "--allowed-minutes"):
    parser.add_argument(option, type=float, required=True)
args = parser.parse_args()

degrees = [float(row["celsius"]) for row in csv.DictReader(args.readings.read_text().splitlines())]
minutes = MINUTES_A_READING * sum(not args.low <= value <= args.high for value in degrees)
release = minutes <= args.allowed_minutes and min(degrees) > 0
verdict = json.dumps({"minutes_outside": minutes, "release": release})
args.verdict.write_text(verdict + "\n")
print(verdict)
