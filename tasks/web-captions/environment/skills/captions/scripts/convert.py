"""Convert SRT to WebVTT, changing the start and the frame rate."""

import argparse
import re
import textwrap
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("srt", type=Path)
parser.add_argument("vtt", type=Path)
parser.add_argument("--start-hour", type=int, default=0)
parser.add_argument("--from-fps", type=float, default=1)
parser.add_argument("--to-fps", type=float, default=1)
parser.add_argument("--width", type=int, default=80)
parser.add_argument("--shortest", type=int, default=0, help="in milliseconds")
parser.add_argument("--drop", help="a regular expression for cues to leave out")
args = parser.parse_args()


def retime(stamp):
    hours, minutes, seconds, millis = map(int, re.findall(r"\d+", stamp))
    elapsed = (((hours - args.start_hour) * 60 + minutes) * 60 + seconds) * 1000 + millis
    return round(elapsed * args.from_fps / args.to_fps)


def show(millis):
    return f"{millis // 3600000:02}:{millis // 60000 % 60:02}:{millis % 60000 / 1000:06.3f}"


cues = []
for block in args.srt.read_text(encoding="utf-8-sig").strip().split("\n\n"):
    _, times, *lines = block.splitlines()
    text = re.sub(r"</?font[^>]*>", "", " ".join(lines))
    if not (args.drop and re.search(args.drop, text)):
        start, end = map(retime, times.split("-->"))
        end = max(end, start + args.shortest)
        cues.append(f"{show(start)} --> {show(end)}\n{textwrap.fill(text, args.width)}\n")
args.vtt.write_text("\n".join(["WEBVTT\n", *cues]), encoding="utf-8")
print(f"wrote {len(cues)} cues to {args.vtt}")
