"""Decode a TL-4 memory dump to CSV."""

import argparse
import struct
from datetime import datetime, timedelta
from pathlib import Path

EPOCH = datetime(2020, 1, 1)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("dump", type=Path)
parser.add_argument("readings", type=Path)
parser.add_argument("--offset", type=float, required=True, help="degrees to add")
args = parser.parse_args()

records = [bytes.fromhex(line) for line in args.dump.read_text().splitlines() if line.strip()]
sound = [struct.unpack("<Ih", data[:6]) for data in records if sum(data[:6]) % 256 == data[6]]
rows = [
    f"{(EPOCH + timedelta(seconds=seconds)).isoformat()}Z,{count / 16 + args.offset}\n"
    for seconds, count in sorted(sound)
]
args.readings.write_text("time,celsius\n" + "".join(rows))
print(f"wrote {len(rows)} readings to {args.readings}; left out {len(records) - len(rows)}")
