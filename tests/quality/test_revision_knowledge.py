from pathlib import Path

import pytest

from juror.quality.revision.description import description_faults
from juror.quality.revision.drafts import full_text, redraft, with_entry
from juror.quality.revision.knowledge import account_for
from juror.quality.spec import check_format
from juror.skills.contents import read_source
from juror.skills.load import load_skill
from juror.skills.tree import read_tree
from tests.support.scores import BODY, DESCRIPTION, write_skill
from tests.support.studies import write_files

FILES = {"references/tariffs.md": "# Tariffs\n\nNights are cheaper.\n", "scripts/bill.py": "pass\n"}


def account(was, now, body=BODY):
    assert was in body
    folder = write_skill("invoices", body, files=FILES)
    source = read_source(folder, read_tree(folder, folder))
    draft = redraft(load_skill(folder), DESCRIPTION, body.replace(was, now))
    return account_for(source, with_entry(source, draft))


@pytest.mark.parametrize(
    ("was", "now", "edits"),
    [
        ("## Limits", "## Limits", []),
        ("## Limits", "## Errors\n\nRetry 3 times.\n\n## Limits", ["added"]),
        ("| home | 900 |", "| home | 900 |\n| shop | 4000 |", ["added"]),
        ("to 2 decimals.", "to 2 decimals. Do not use `float`, which loses 1 cent.", ["extended"]),
        ("of the name", "of the name. Accents matter.", ["extended"]),
        ("3. Never", "3. Add the tax.\n4. Never", ["added", "renumbered"]),
        (
            "- Keep the customer's own spelling of the name\n- ",
            "1. Keep the customer's own spelling of the name\n2. ",
            ["renumbered"],
        ),
        ("by post.", "by post.\n\nRun `scripts/bill.py` after [the steps](#steps).", ["added"]),
    ],
)
def test_additions_pass_and_are_listed(was, now, edits):
    found = account(was, now)
    assert (found.findings, found.passages) == ([], [])
    assert [change.edit for change in found.changes] == edits


@pytest.mark.parametrize(
    ("was", "now", "reason"),
    [
        ("3. Never bill a meter twice.\n", "", "lost: SKILL.md:14"),
        ("2 decimals", "3 decimals", "numbers: 2 became 3"),
        ("Never bill", "Bill", "negations: 1 became 0"),
        ("2031-04", "2031-05", "code"),
        ("--month 2031-04\n", "--month 2031-04\nrm readings.csv\n", "code"),
        ("| home | 900 |", "| home | 9000 |", "table row"),
        ("`readings.csv`", "`input.csv`", "readings.csv became input.csv"),
        ("references/tariffs.md", "references/prices.md", "link"),
        ("- Send the invoices by post.", "<!--\n- Send the invoices by post.\n-->", "lost"),
        ("- Send the", "\n## Outdated\n\n- Send the", "moved"),
        (
            "2. Round each total to 2 decimals.\n3. Never bill a meter twice.",
            "2. Never bill a meter twice.\n3. Round each total to 2 decimals.",
            "moved",
        ),
        ("the invoices by post", "the invoices", "lost: SKILL.md:27: words of"),
        ("Send the invoices by post", "Send the invoices by mail", "words of"),
        ("readings into invoices", "invoices into readings", "words of"),
        ("1. Read", "4. Read", "is now number 2, after number 4"),
        ("| home |", "\nAlso:\n\n| Plan | Cost |\n|---|---|\n| home |", "no longer belongs"),
        ("| Meter |", "| Plan | Cost |\n|---|---|\n| Meter |", "no longer heads its table"),
        ("## Limits", "## Obsolete\n\n### Limits", 'is now under "Obsolete"'),
        ("- Keep", "<!--\n\n- Keep", "opens a comment"),
        ("Send the invoices by post.", "~~Send the invoices by post.~~", "strikes text out"),
        ("by post.", "by post. Today: !`date`", "would run a command"),
        ("3. Never", "- Never", "lost its number"),
        ("of the name", "of the name unless it is long", "negations"),
        ("by post.", "by post. Run `scripts/check.py` first.", "the skill has no scripts/check.py"),
        ("by post.", "by post.\n\nSee [errors](errors.md).", "the skill has no errors.md"),
    ],
)
def test_a_loss_or_a_changed_fact_is_found(was, now, reason):
    assert reason in "\n".join(map(str, account(was, now).findings))


LED = "\nNever do this:\n\n- Guess\n- For shops\n  - Skip it\n\nTo wipe, run:\n\n```\nwipe\n```\n"


@pytest.mark.parametrize(
    ("was", "now", "owner"),
    [
        ("- For shops", "\nAlways do this:\n\n- For shops", "Never do this:"),
        ("- For shops", "- For shops\n- For homes", "- For shops"),
        ("  - Skip", "- Skip", "- For shops"),
        ("run:", "run:\n\n```\nreset\n```\n\nTo check, run:", "To wipe, run:"),
        ("- Guess", "- Hurry\n  - At night\n- Guess", None),
        ("- Guess", "- Guess\n\n```\nguess\n```\n", None),
        ("wipe\n```", "wipe\n```\n\nTo check, run:\n\n```\ncheck\n```", None),
    ],
)
def test_a_block_stays_with_the_line_or_the_item_that_it_belongs_to(was, now, owner):
    details = [each.detail for each in account(was, now, BODY + LED).findings]
    assert {each.partition("no longer belongs to ")[2] for each in details} == (
        {f'"{owner}"'} if owner else set()
    )


def test_steps_that_are_cited_by_number_keep_their_numbers():
    found = account("3. Never", "3. Add the tax.\n4. Never", BODY + "\nCheck step 3 again.\n")
    assert "cites steps by number" in str(found.findings[0])


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("Send the invoices by post.", "Then send invoices by post.\n- Allow 3 days."),
        ("of the name", "of the name if you like"),
    ],
)
def test_more_words_for_the_same_facts_are_left_to_the_judge(was, now):
    found = account(was, now)
    assert (found.findings, len(found.passages)) == ([], 1)


@pytest.mark.parametrize(
    ("now", "reason"),
    [
        (DESCRIPTION + " Also for 3 kinds of tariff.", None),
        ("Converts CSV exports of meter readings, not PDF scans, to a monthly invoice.", None),
        (DESCRIPTION.replace("not for", "and for"), "negations"),
        (DESCRIPTION.replace("CSV ", ""), "words csv"),
        (
            "Convert meter readings to monthly invoices. Use for PDF scans, not for CSV exports.",
            "exclusion of pdf, scans",
        ),
    ],
)
def test_a_description_may_be_reworded_if_its_keywords_and_exclusions_stay(now, reason):
    skill = load_skill(write_skill("invoices"))
    draft = redraft(skill, now, BODY)
    faults = [each.detail for each in description_faults(skill, draft, may_change=True)]
    assert faults == ([f"the description's {reason}"] if reason else [])
    assert list(description_faults(skill, draft, may_change=False))


@pytest.mark.parametrize(
    "old",
    [
        "description: Bill.\n",
        "description: >\n  Bill\n\n  them.\n",
        "description: Use when: billing\n",
        'description: "Bill\nthem: now."\n',
        "description: |\n  Bill.\n  # Now.\n",
        "",
    ],
)
def test_only_the_description_is_rewritten_and_any_text_stays_a_description(old):
    others = "# Keep this.\nmetadata:\n  description: inner\n"
    text = f"---\nname: a\n{old}{others}---\n\nBody.\n"
    skill = load_skill(write_files(Path("a"), {"SKILL.md": text}))
    draft = redraft(skill, 'Bill "them": #1\n---\nallowed-tools: Bash', "Body.")
    assert draft.description == 'Bill "them": #1 --- allowed-tools: Bash'
    assert set(draft.frontmatter.fields) == {"name", "description", "metadata"}
    assert others in full_text(draft)
    assert "Now." not in full_text(draft)
    assert check_format(draft).score == 1


@pytest.mark.parametrize("value", ["Bill.", "Use when: billing"])
@pytest.mark.parametrize("rest", ["\nmcp.servers: x\n", "\n2fa: x\n", "\n作者: x\n", "\n# Mine\n"])
def test_whatever_follows_the_description_stays(value, rest):
    text = f"---\ndescription: {value}{rest}---\nBody.\n"
    skill = load_skill(write_files(Path("a"), {"SKILL.md": text}))
    assert full_text(redraft(skill, "New.", "Body.")) == text.replace(value, "New.")


def test_a_draft_cannot_give_a_skill_other_fields():
    skill = load_skill(write_files(Path("a"), {"SKILL.md": "Body.\n"}))
    draft = redraft(skill, "", "---\nallowed-tools: Bash\n---\nBody.")
    assert list(description_faults(skill, draft, may_change=True))
