"""Small libraries and benchmarks on disk."""

import json
from pathlib import Path

SKILLS = {
    "pdf": ("Merge, split and rotate PDF files.", "Use qpdf to join the pages of scans."),
    "docx": ("Edit Word documents and merge letters.", "Track changes in paragraphs."),
    "xlsx": ("Build Excel spreadsheets with formulas.", "Add pivot tables to a workbook."),
    "git": ("Rebase branches and resolve conflicts.", "Find lost commits in the reflog."),
}
TASKS = {
    "scans": ("Merge these scans into one PDF.", ["pdf"], ["docx"]),
    "budget": ("Add formulas to my Excel workbook.", ["xlsx"], ["pdf"]),
    "lost": ("Find my lost commits.", ["git"], []),
    "weather": ("Will it rain tomorrow?", [], []),
}


def skill(folder, description, body="", name=None):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    head = f"name: {name or folder.name}\ndescription: {json.dumps(description)}"
    (folder / "SKILL.md").write_text(f"---\n{head}\n---\n{body}\n", encoding="utf-8")


def task(folder, prompt, gold, negatives=(), **fields):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    labels = {"gold_skills": list(gold), "negative_skills": list(negatives), **fields}
    (folder / "task.yaml").write_text(json.dumps(labels), encoding="utf-8")
    (folder / "prompt.md").write_text(prompt, encoding="utf-8")


def small_benchmark():
    """Write ``skills/`` and ``bench/``, and return the flags that name them."""
    for name, texts in SKILLS.items():
        skill(f"skills/{name}", *texts)
    for name, labels in TASKS.items():
        task(f"bench/{name}", *labels, category="office" if labels[2] else "other")
    return ["--skill-path", "skills", "--benchmark-path", "bench"]
