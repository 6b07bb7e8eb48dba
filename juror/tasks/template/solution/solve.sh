#!/bin/bash
# One right way to do the task. Only the oracle sees it.
python3 - <<'PYTHON'
import collections, csv, json

totals = collections.Counter()
for order in csv.DictReader(open("orders.csv")):
    if order["status"] == "paid":
        totals[order["region"]] += int(order["amount"])
json.dump(totals, open("revenue.json", "w"))
PYTHON
