"""Check the changelog, and report each check in the CTRF file that the argument names."""

import json
import re
import sys
from pathlib import Path

entry, _, earlier = Path("CHANGELOG.md").read_text().partition("## 0.7.2")
headings = re.findall(r"^### (.+)", entry, re.MULTILINE)
bullets = re.findall(r"^- (.+)", entry, re.MULTILINE)
checks = {
    "the version is 0.8.0": "\n## 0.8.0\n" in entry,
    "the headings are in order": headings == ["Breaking", "Added", "Faster", "Fixed"],
    "only what reaches users is listed": re.findall(r"#(\d+)", entry) == ["83", "79", "81", "88"],
    "the bullets are in style": "Support a custom quote character (#79)" in bullets,
    "earlier entries are kept": earlier.strip().endswith("- Accept an empty header cell (#74)"),
}

tests = [
    {"name": name, "status": "passed" if held else "failed", "duration": 0}
    for name, held in checks.items()
]
passed = sum(checks.values())
summary = {"tests": len(tests), "passed": passed, "failed": len(tests) - passed}
results = {"tool": {"name": "verify.py"}, "summary": summary, "tests": tests}
Path(sys.argv[1]).write_text(json.dumps({"results": results}))
for test in tests:
    print(f"{test['status']}: {test['name']}")
sys.exit(passed < len(tests))
