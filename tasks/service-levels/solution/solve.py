import json
import re
import statistics
from pathlib import Path

lines = Path("gateway.log").read_text().splitlines()
counted = [line.split() for line in lines if not re.search("/healthz|/metrics|canary/| 499 ", line)]
bad = [row for row in counted if row[3] == "429" or row[3].startswith("5")]
times = sorted(float(row[4]) for row in counted if row not in bad)
report = {
    "requests": len(counted),
    "availability": round(1 - len(bad) / len(counted), 4),
    "p90_ms": round(1000 * times[-1 - len(times) // 10]),
    "worst_route": statistics.mode(re.sub(r"\d+", "{id}", row[2].split("?")[0]) for row in bad),
}
Path("report.json").write_text(json.dumps(report))
