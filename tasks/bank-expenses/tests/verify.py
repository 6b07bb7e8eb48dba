import csv
import json
from pathlib import Path

ledger = list(csv.DictReader(Path("ledger.csv").read_text().splitlines()))
assert len(ledger) == 10, "the ledger must hold the ten booked rows"
assert list(ledger[1].values()) == ["2025-03-03", "Nordwolke Hosting", "Server 02/25", "-12990"]
assert sum(int(row["cents"]) for row in ledger) == 1065075 - 1240000, "the balance is off"

totals = json.loads(Path("expenses.json").read_text())
assert {code: round(euros, 2) for code, euros in totals.items()} == {
    "0420": 1149.00,
    "4210": 1850.00,
    "4660": 281.20,
    "4806": 129.90,
    "4930": 64.15,
    "4999": 35.00,
}, totals
