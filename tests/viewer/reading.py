"""Read the viewer's pages, and review in them, without a browser."""

from bs4 import BeautifulSoup

from juror.store.tables.runs import SingleTest
from tests.analysis.making import HOME, ROUNDING, StoredRun, bash, call, trajectory, write_skills


def read(viewer, path, **query):
    response = viewer.get(path, params=query or None)
    assert response.status_code == 200, response.text[-800:]
    return BeautifulSoup(response.text, "html.parser")


def text(element):
    return " ".join(element.get_text(" ").split())


def cells(page, selector):
    return [[text(cell) for cell in row.select("th, td")] for row in page.select(selector)]


def totals(page):
    return {text(each.dt): text(each.dd) for each in page.select(".totals div")}


def forms(viewer, trial, subject):
    return read(viewer, "/trial", id=trial).select(f'form[aria-label="Review of this {subject}"]')


def review(viewer, form, label, note="", expect=200):
    """Send what the page's script would. ``label=None`` withdraws."""
    answer = {"item": form["data-item"], "given": form["data-given"] or None}
    response = viewer.post(form["action"], json=answer | {"label": label, "note": note})
    assert response.status_code == expect, response.text
    return text(BeautifulSoup(response.text, "html.parser"))


def ledger_run(trials=2, **fields):
    """In each trial the agent reads a reference and uses it, and reads another and does not."""
    run = StoredRun(**{"status": "complete", "conditions": ["pd"]} | fields)
    write_skills(run.store.folder / "skills")
    run.skills("pd")
    for _ in range(trials):
        add_ledger_trial(run)
    return run


def add_ledger_trial(run, **fields):
    log = trajectory(
        call("Read", ROUNDING, file_path=f"{HOME}/references/rounding.md"),
        bash(f"cat {HOME}/references/audit.md", "# Audit\n\nKeep every receipt for seven years.\n"),
        bash("total --minor-digits 0 ROUND_HALF_EVEN"),
    )
    return run.trial("pd", log, **fields)


def add_expectations(run, attempt_id, *expectations):
    with run.store.writing() as session:
        for name, status in expectations:
            session.add(SingleTest(attempt_id=attempt_id, name=name, status=status))
