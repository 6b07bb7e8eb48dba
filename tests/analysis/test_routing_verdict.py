"""A file that only leads to another is neither taken up nor wasted."""

import pytest

from juror.analysis.judge.cases import AccessVerdict, Judgement
from juror.analysis.judge.panel import majority
from juror.settings import load_settings
from juror.variants.build import build_bundle
from juror.variants.paradigms import LAYOUTS
from tests.analysis.making import FILES, HOME, StoredRun, call, says, sql, trajectory
from tests.analysis.test_judge import QUOTE, READ, WORK, analyze, stored, used
from tests.support.judging import UNUSED, always, each_access
from tests.support.model_server import ModelServer

ROOT = call("Read", FILES["SKILL.md"], file_path=f"{HOME}/SKILL.md")
AUDIT = call("Read", FILES["references/audit.md"], file_path=f"{HOME}/references/audit.md")
MEASURES = "uptake_events, routed, uptake_rate, opened_unused"


@each_access
def finds_rounding(access, later):
    """Calls all unused but the rule of rounding, as a judge that knows nothing of routing."""
    parts = [part["part"] for part in access["content"] if "HALF_EVEN" in part["text"]]
    steps = [step["step"] for step in later if QUOTE in step["agent"]]
    return used(step=steps[0], parts=parts) if parts and steps else UNUSED


def judge(script):
    with ModelServer(script) as server:
        return analyze(server), server.requests


def test_a_root_that_routes_is_neither_uptake_nor_waste():
    stored(ROOT, READ, WORK)
    result, _ = judge(finds_rounding)
    assert "Only led to another file: 1" in result.out
    assert sql("SELECT path, verdict, taken_up, cited_step FROM resource_accesses") == [
        ("SKILL.md", "routing", None, 3),
        ("references/rounding.md", "implementation", 1, 4),
    ]
    for view in ("trial_metrics", "task_dimensions"):
        assert sql(f"SELECT {MEASURES} FROM {view}") == [(1, 1, 1, 0)]
    assert sql("SELECT used, routed, unused, unjudged FROM file_usage WHERE role = 'root'") == [
        (0, 1, 0, 0)
    ]


@pytest.mark.parametrize(
    ("steps", "verdicts", "measures"),
    [
        ([ROOT, READ], ["routing", "unused"], (0, 1, 0, 1)),
        ([ROOT, AUDIT], ["unused", "unused"], (0, 0, 0, 2)),
        ([READ, ROOT, WORK], ["implementation", "unused"], (1, 0, 0.5, 1)),
        ([ROOT], ["unused"], (0, 0, 0, 1)),
    ],
)
def test_only_a_pointer_that_was_followed_is_routing(steps, verdicts, measures):
    stored(*steps)
    judge(finds_rounding)
    assert [row[0] for row in sql("SELECT verdict FROM resource_accesses")] == verdicts
    assert sql(f"SELECT {MEASURES} FROM trial_metrics") == [measures]


def test_a_judge_may_find_routing_only_where_another_file_is_opened():
    stored(ROOT, AUDIT, WORK)

    def routing(at):
        def answer(access, later):
            evidence = used("routing", later[at]["step"], later[at]["agent"], [])
            return evidence if access["access"] == 1 else UNUSED

        return each_access(answer)

    assert "step 4 opens no other resource" in judge(routing(1))[0].err
    judge(routing(0))
    assert sql("SELECT verdict FROM resource_accesses") == [("routing",), ("unused",)]


def test_flat_and_pd_score_the_same_for_the_same_use(tmp_path):
    source = tmp_path / "source" / "ledger"
    source.mkdir(parents=True)
    rules = {"Rounding": "Round with ROUND_HALF_EVEN.", "Audit": "Keep every receipt."}
    rules |= {"Currencies": "The yen has no minor unit."}
    text = "---\nname: ledger\ndescription: Close the books.\n---\n# Ledger\n\nFor closing books.\n"
    for title, rule in rules.items():
        cases = "".join(f"- {title} case {n} is in column {n} of the sheet.\n" for n in range(60))
        text += f"\n## {title}\n\nSome background comes first. {rule}\n\n{cases}"
    (source / "SKILL.md").write_text(text)
    run = StoredRun()
    built = build_bundle(source.parent, run.store.folder / "v", LAYOUTS, settings=load_settings())
    for name, bundle in built.items():
        places = (path.relative_to(run.store.folder) for path in (bundle.folder, bundle.evidence))
        run.skills(name, *map(str, places))
        skill = bundle.folder / "ledger"
        (holder,) = [page for page in skill.rglob("*.md") if "Rounding case 9" in page.read_text()]
        reads = [
            call("Read", page.read_text(), file_path=f"{HOME}/{page.relative_to(skill)}")
            for page in dict.fromkeys([skill / "SKILL.md", holder])
        ]
        run.trial(name, trajectory(*reads, WORK, says("Done.")))
    judge(finds_rounding)
    assert sql(f"SELECT condition, {MEASURES} FROM task_dimensions ORDER BY 1") == [
        ("flat", 1, 0, 1, 0),
        ("pd", 1, 1, 1, 0),
    ]


def test_routing_alone_leaves_no_rate_of_uptake():
    run = stored(ROOT)
    run.trial("secret-arm", trajectory(ROOT, READ))
    judge(always(UNUSED))
    assert sql(f"SELECT {MEASURES} FROM trial_metrics WHERE repeat = 2") == [(0, 1, None, 0)]


@pytest.mark.parametrize("order", [1, -1])
def test_judges_who_tie_between_routing_and_unused_count_no_waste(order):
    votes = [Judgement(AccessVerdict.UNUSED, ""), Judgement(AccessVerdict.ROUTING, "")]
    assert majority(votes[::order]).verdict is AccessVerdict.ROUTING
