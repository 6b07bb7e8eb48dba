import re
import textwrap
from datetime import datetime, timedelta
from pathlib import Path

FIRST_FRAME = datetime(1900, 1, 1, 10)

vtt = "WEBVTT\n"
for *stamps, text in re.findall(r"(\S+) --> (\S+)\n(.+)", Path("episode.srt").read_text()):
    start, end = ((datetime.strptime(s, "%H:%M:%S,%f") - FIRST_FRAME) * 25 / 24 for s in stamps)
    times = (start, max(end, start + timedelta(seconds=1)))
    shown = [(datetime.min + time).time().isoformat("milliseconds") for time in times]
    if not text.startswith("Subtitles:"):
        vtt += f"\n{' --> '.join(shown)}\n{textwrap.fill(re.sub('</?font.*?>', '', text), 42)}\n"
Path("episode.vtt").write_text(vtt)
