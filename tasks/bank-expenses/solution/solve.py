import csv
import json
from pathlib import Path

CODES = {"Haus": "4210", "Hote": "4660", "Regi": "4660", "Nord": "4806", "Papi": "4930"}

ledger, totals = [("date", "party", "memo", "cents")], {}
for line in Path("umsaetze.csv").read_text().splitlines():
    if line.endswith(";gebucht"):
        booked, _, party, memo, amount, side, _ = line.split(";")
        day, month, year = booked.split(".")
        paid = int("".join(filter(str.isdigit, amount))) * (1 if side == "S" else -1)
        ledger.append((f"20{year}-{month}-{day}", party, memo, -paid))
        code = CODES.get(party[:4], "4999")
        if memo != "Umbuchung" and (paid > 0 or code != "4999"):
            code = "0420" if code == "4930" and paid > 80000 else code
            totals[code] = round(totals.get(code, 0) + paid / 100, 2)

with Path("ledger.csv").open("w", newline="") as file:
    csv.writer(file).writerows(ledger)
Path("expenses.json").write_text(json.dumps(totals))
