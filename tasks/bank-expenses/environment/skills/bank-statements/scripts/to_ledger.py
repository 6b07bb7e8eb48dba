"""Convert the bank's download to a ledger, after checking its balance."""

import argparse
import csv
import sys
from datetime import datetime
from pathlib import Path


def cents(amount):
    return int(amount.replace(".", "").replace(",", ""))


def signed(row):
    return cents(row["Betrag"]) * (-1 if row["S/H"] == "S" else 1)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("export", type=Path)
parser.add_argument("ledger", type=Path)
parser.add_argument("--date", choices=["Buchung", "Valuta"], required=True)
parser.add_argument("--skip-status")
args = parser.parse_args()

lines = list(csv.reader(args.export.read_text().splitlines(), delimiter=";"))
balances = {line[0]: cents(line[1]) for line in lines if len(line) == 2}
header, *table = [line for line in lines if len(line) == 7]
rows = [dict(zip(header, line, strict=True)) for line in table]
booked = sum(signed(row) for row in rows if row["Status"] == "gebucht")
if gap := balances["Endsaldo"] - balances["Anfangssaldo"] - booked:
    sys.exit(f"the closing balance is off by {gap} cents")

kept = [row for row in rows if row["Status"] != args.skip_status]
with args.ledger.open("w", newline="") as file:
    ledger = csv.writer(file, lineterminator="\n")
    ledger.writerow(["date", "party", "memo", "cents"])
    for row in kept:
        day = datetime.strptime(row[args.date], "%d.%m.%y").date()
        ledger.writerow([day, row["Empfaenger"], row["Verwendungszweck"], signed(row)])
print(f"kept {len(kept)} of {len(rows)} rows in {args.ledger}; the balance agrees")
