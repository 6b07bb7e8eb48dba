import json
from pathlib import Path

EXPECTED = [
    (501, "2025-05-02", "[person-1]", "Card [card] was charged twice for order 7700123412341234."),
    (502, "2025-05-02", "[person-2]", "Please call [phone], or write to my colleague [person-1]."),
    (504, "2025-05-04", "[person-3]", "I wrote to help@shop.example and got no answer."),
    (505, "2025-05-04", "[person-2]", "My new card is [card]."),
]

shared = [json.loads(line) for line in Path("shared.jsonl").read_text().splitlines() if line]
fields = ("id", "opened", "from", "text")
assert shared == [dict(zip(fields, values, strict=True)) for values in EXPECTED], shared
