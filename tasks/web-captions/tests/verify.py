import re
from pathlib import Path

text = Path("episode.vtt").read_text(encoding="utf-8-sig")
assert text.startswith("WEBVTT"), "the header is missing"
cues = re.findall(r"^(\S+) --> (\S+)\n(.+(?:\n.+)*)", text, re.MULTILINE)
assert cues == [
    ("00:00:02.500", "00:00:05.000", "The river freezes in November."),
    ("00:00:06.250", "00:00:07.250", "Listen."),
    (
        "00:00:12.500",
        "00:00:17.500",
        "For five months the ice is the only road\nbetween the two villages.",
    ),
    ("00:01:02.500", "00:01:05.000", "<i>Nobody crosses after dark.</i>"),
], cues
