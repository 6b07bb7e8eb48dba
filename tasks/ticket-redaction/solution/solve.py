import json
import re
from pathlib import Path

tickets = map(json.loads, Path("tickets.jsonl").read_text().splitlines())
text = "".join(
    json.dumps({"id": t["id"], "opened": t["opened"][:10], "from": t["from"], "text": t["text"]})
    + "\n"
    for t in tickets
    if "legal_hold" not in t
)
for number, address in enumerate(dict.fromkeys(re.findall(r"\w+@example\.\w+", text.lower())), 1):
    text = re.sub(re.escape(address), f"[person-{number}]", text, flags=re.IGNORECASE)
text = re.sub(r"\d{4}([ -]\d{4}){3}", "[card]", text)
Path("shared.jsonl").write_text(re.sub(r"\+[\d ]+\d", "[phone]", text))
