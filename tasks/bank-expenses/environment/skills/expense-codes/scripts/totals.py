"""Total a ledger's expenses by account code."""

import argparse
import csv
import json
from collections import Counter
from pathlib import Path

SUPPLIES, EQUIPMENT, UNCLASSIFIED = "4930", "0420", "4999"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("ledger", type=Path)
parser.add_argument("totals", type=Path)
parser.add_argument("--parties", type=Path, required=True)
parser.add_argument("--asset-limit", type=float, default=float("inf"), help="in euros")
parser.add_argument("--unknown", action="store_true", help="list payments with no code")
args = parser.parse_args()

parties = json.loads(args.parties.read_text())
spent = Counter()
for row in csv.DictReader(args.ledger.read_text().splitlines()):
    paid = -int(row["cents"])
    code = parties.get(row["party"], UNCLASSIFIED if paid > 0 else None)
    if code == SUPPLIES and paid > args.asset_limit * 100:
        code = EQUIPMENT
    if code == UNCLASSIFIED and args.unknown:
        print(row["date"], row["party"], paid / 100)
    if code:
        spent[code] += paid

totals = {code: spent[code] / 100 for code in sorted(spent)}
args.totals.write_text(json.dumps(totals, indent=2) + "\n")
print(f"wrote {len(totals)} totals to {args.totals}")
