"""Summarise a gateway log."""

import argparse
import json
import math
import re
from collections import Counter
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("log", type=Path)
parser.add_argument("report", type=Path)
for option in ("--skip-path", "--skip-agent", "--skip-status", "--also-bad"):
    parser.add_argument(option, action="append", default=[])
args = parser.parse_args()

good, bad = [], Counter()
for line in args.log.read_text().splitlines():
    _, _, path, status, seconds, agent = line.split(" ", 5)
    route = re.sub(r"/\d+(?=/|$)", "/{id}", path.partition("?")[0])
    synthetic = agent.startswith(tuple(args.skip_agent))
    if synthetic or route in args.skip_path or status in args.skip_status:
        continue
    if int(status) >= 500 or status in args.also_bad:
        bad[route] += 1
    else:
        good.append(round(float(seconds) * 1000))

requests = len(good) + bad.total()
report = {
    "requests": requests,
    "availability": round(len(good) / requests, 4),
    "p90_ms": sorted(good)[math.ceil(0.9 * len(good)) - 1],
    "worst_route": max(bad, key=bad.get, default=None),
}
args.report.write_text(json.dumps(report, indent=2) + "\n")
print(json.dumps(report))
