import json
import time
from pathlib import Path

readings = {}
for line in Path("logger.hex").read_text().split():
    record = bytes.fromhex(line)
    if sum(record[:6]) & 0xFF == record[6]:
        moment = time.gmtime(1577836800 + int.from_bytes(record[:4], "little"))
        count = int.from_bytes(record[4:6], "little", signed=True)
        readings[time.strftime("%Y-%m-%dT%H:%M:%SZ", moment)] = (count - 8) / 16

rows = [f"{moment},{value}\n" for moment, value in sorted(readings.items())]
Path("readings.csv").write_text("time,celsius\n" + "".join(rows))
minutes = 10 * sum(value < 2 or value > 8 for value in readings.values())
release = minutes <= 30 and min(readings.values()) > 0
Path("verdict.json").write_text(json.dumps({"minutes_outside": minutes, "release": release}))
