"""From stored trajectories to the views."""

import shutil

import pytest

from juror.analysis.analyze import analyze_run
from juror.analysis.judge.choose import connect_judges
from juror.settings import load_settings
from juror.variants.build import build_bundle
from juror.variants.paradigms import LAYOUTS
from tests.analysis.making import (
    FILES,
    HOME,
    ROUNDING,
    StoredRun,
    bash,
    call,
    says,
    sql,
    trajectory,
    write_skills,
)
from tests.support.cli import juror
from tests.support.judging import each_access
from tests.support.model_server import ModelServer, in_turn


def read(path):
    return call("Read", FILES[path], file_path=f"{HOME}/{path}")


def estimate():
    return juror("analyze", "--judge", "heuristic")


def metrics(columns, condition="source"):
    return sql(
        f"SELECT {columns} FROM trial_metrics WHERE condition = '{condition}' ORDER BY repeat"
    )


@pytest.fixture
def run():
    run = StoredRun()
    write_skills(run.store.folder / "skills")
    run.skills("source")
    return run


def thorough():
    return trajectory(
        read("SKILL.md"),
        read("references/rounding.md"),
        bash("cat books.csv"),
        bash(f"python3 {HOME}/scripts/total.py --minor-digits 0"),
        bash(f"cat {HOME}/references/tax.md", "cat: tax.md: No such file", failed=True),
        says("Done."),
    )


def test_a_trials_measures_follow_their_definitions(run):
    run.trial("source", thorough())
    assert "estimated by the heuristic" in estimate().out
    assert metrics("resources_touched, accesses, failed_accesses, root_first") == [(3, 3, 1, 1)]
    assert metrics("skill_step_share, early_share, middle_share, late_share") == [
        (3 / 6, 2 / 3, 1 / 3, 0)
    ]
    assert metrics("uptake_events, uptake_rate, opened_unused, references_unopened") == [
        (2, 1, 0, 1)
    ]
    assert metrics("sections, sections_seen, sections_used") == [(4, 3, 1)]
    assert sql("SELECT section FROM section_usage WHERE used") == [
        ("ledger/references/rounding.md#currencies",)
    ]


def test_the_heuristic_is_never_shown_as_a_judge(run):
    run.trial("source", thorough())
    estimate()
    assert set(sql("SELECT judge, verdict FROM resource_accesses WHERE succeeded")) == {
        ("heuristic", "reused"),
        ("heuristic", "routing"),
    }
    assert sql("SELECT * FROM judge_votes") == []


def test_the_heuristic_gives_no_credit_for_what_the_task_said(run):
    steps = read("references/rounding.md"), bash("total --minor-digits 0")
    run.trial("source", trajectory(*steps, task="Use --minor-digits 0."))
    estimate()
    assert metrics("uptake_events") == [(0,)]


def test_a_file_that_a_program_took_in_is_not_reported_as_unused(run):
    steps = bash(f"convert --rates {HOME}/assets/rates.csv"), bash(f"wc {HOME}/SKILL.md")
    run.trial("source", trajectory(*steps, says("Done.")))
    estimate()
    assert sql("SELECT path, shown, taken_up FROM resource_accesses ORDER BY step") == [
        ("assets/rates.csv", 0, 1),
        ("SKILL.md", 0, 0),
    ]


def test_an_author_gets_a_row_for_each_file(run):
    run.trial("source", thorough())
    run.trial("source", trajectory(*[read("references/rounding.md")] * 2, says("Done.")))
    run.trial("source", None, reward=None)
    estimate()
    columns = "path, role, trials, opened, used, unused, accesses"
    assert sql(f"SELECT {columns} FROM file_usage ORDER BY path") == [
        ("SKILL.md", "root", 2, 1, 0, 0, 1),
        ("assets/rates.csv", "asset", 2, 0, 0, 0, 0),
        ("references/audit.md", "reference", 2, 0, 0, 0, 0),
        ("references/rounding.md", "reference", 2, 2, 1, 1, 3),
        ("scripts/total.py", "helper", 2, 1, 1, 0, 1),
    ]
    assert metrics("root_first") == [(1,), (0,), (None,)]


def test_without_skills_the_counts_are_zero_and_without_a_trajectory_null(run):
    run.trial(
        "none", trajectory(bash(f"cat {HOME}/SKILL.md 2>/dev/null; echo done"), says("Done."))
    )
    run.trial("none", None)
    assert "warning" not in estimate().err
    columns = "resources_touched, uptake_events, uptake_rate, sections_seen_share"
    assert metrics(columns, "none") == [(0, 0, None, None), (None,) * 4]


def test_an_import_without_the_skills_leaves_unknown_what_needs_them():
    StoredRun(origin="import").trial("source", thorough())
    estimate()
    assert metrics("resources_touched, uptake_events, references_unopened, sections_seen") == [
        (3, 2, None, None)
    ]


def test_an_access_that_nothing_follows_is_not_counted_as_unused(run):
    run.trial("source", trajectory(read("SKILL.md")))
    estimate()
    assert metrics("resources_touched, uptake_events, opened_unused") == [(1, None, None)]


def test_a_damaged_trajectory_is_named_and_read_once_it_is_mended(run):
    file = run.trial("source", thorough()) / "trajectory.json"
    run.trial("source", thorough())
    whole = file.read_text()
    file.write_text(whole[:100])
    assert "source-1/trajectory.json: is damaged" in estimate().err
    assert metrics("resources_touched") == [(None,), (3,)]
    file.write_text(whole)
    estimate()
    assert metrics("resources_touched") == [(3,), (3,)]


def test_lost_skills_are_reported_and_the_log_is_still_read(run):
    run.trial("source", thorough())
    shutil.rmtree(run.store.folder / "skills")
    assert "inferred from the trajectories" in estimate().err
    assert metrics("resources_touched, sections") == [(3, None)]


def test_a_growing_run_pays_only_for_its_new_trials(run):
    with ModelServer(in_turn("junk")) as server:
        judges = connect_judges(load_settings(api_base=server.url), "openai/a", None)
        for number in (1, 2):
            run.trial("source", trajectory(read("SKILL.md"), says(f"Done {number}.")))
            summary = analyze_run(run.store, "r", judges)
            assert (summary.calls, summary.unjudged, len(summary.warnings)) == (3, number, 1)
    assert sql("SELECT count(*) FROM analyses") == [(1,)]


def test_the_dimensions_are_given_by_task_and_condition(run):
    for condition, rewards in [("none", [1, 0, 0, 0]), ("source", [1, 1, 0.5, 0, None])]:
        for reward in rewards:
            run.trial(condition, thorough(), reward, seconds=10, cost_usd=0.5)
    estimate()
    columns = "trials, pass_rate, mean_reward, normalised_gain, seconds_per_pass, cost_per_pass"
    assert sql(
        f"SELECT {columns}, tokens, resources_touched FROM task_dimensions ORDER BY condition"
    ) == [
        (4, 0.25, 0.25, None, 40, 2, None, 0),
        (4, 0.5, 0.625, 1 / 3, 20, 1, None, 3),
    ]


def test_layouts_that_convey_the_same_differ_in_files_but_not_in_sections(tmp_path):
    run, shown = StoredRun(), {}
    source = write_skills(tmp_path / "source")
    built = build_bundle(source, run.store.folder / "v", LAYOUTS, settings=load_settings())
    for name, bundle in built.items():
        places = [
            str(path.relative_to(run.store.folder)) for path in (bundle.folder, bundle.evidence)
        ]
        run.skills(name, *places)
        skill = bundle.folder / "ledger"
        pages = [
            call("Read", page.read_text(), file_path=f"{HOME}/{page.relative_to(skill)}")
            for page in sorted(skill.rglob("*.md"))
        ]
        run.trial(name, trajectory(*pages, says("I pass --minor-digits 0.")))
        shown[name] = len(pages)

    @each_access
    def script(case, later):
        parts = [part["part"] for part in case["content"] if "minor-digits" in part["text"]]
        evidence = {"step": later[-1]["step"], "quote": "--minor-digits 0", "parts": parts}
        return {"reason": "", "verdict": "implementation" if parts else "unused", **evidence}

    with ModelServer(script) as server:
        juror("analyze", "--judge", "openai/a", "--api-base", server.url)
    columns = "resources_touched, sections_seen_share, sections_used_share"
    assert shown["flat"] == 1 < shown["pd"]
    for name, files in shown.items():
        assert metrics(columns, name) == [(files, 1, 1 / 4)]
    assert len(set(sql("SELECT section FROM section_usage WHERE used"))) == 1


def test_a_judge_must_say_which_sections_were_used(run):
    run.trial("source", trajectory(read("references/rounding.md"), says(ROUNDING)))
    answer = {"reason": "", "verdict": "implementation", "step": 3, "quote": "ROUND_HALF_EVEN"}
    tries = [{"verdicts": [answer | {"access": 1, "parts": parts}]} for parts in ([], [3], [1])]
    with ModelServer(in_turn(*tries)) as server:
        juror("analyze", "--judge", "openai/a", "--api-base", server.url)
    assert sql("SELECT refused FROM judge_costs") == [(2,)]
    assert metrics("sections_seen, sections_used") == [(2, 1)]


def test_with_no_judge_accesses_are_found_and_uptake_is_null(run):
    run.trial("source", thorough())
    run.trial("none", trajectory(says("Done.")))
    summary = juror("analyze", "--json").json()
    assert (summary["judge"], summary["accesses"], summary["uptake_events"]) == (None, 3, None)
    columns = "resources_touched, judge, uptake_events, routed, opened_unused, sections_used"
    assert metrics(columns) == [(3, *[None] * 5)]
    assert metrics(columns, "none") == [(0, *[None] * 5)]
    assert sql("SELECT DISTINCT verdict, taken_up FROM resource_accesses") == [(None, None)]
    assert sql("SELECT DISTINCT used, unused, misapplied, routed FROM file_usage") == [(None,) * 4]
    assert sql("SELECT DISTINCT used FROM section_usage") == [(None,)]


def test_every_view_of_uptake_names_the_heuristic(run):
    run.trial("source", thorough())
    assert juror("analyze", "--judge", "heuristic", "--json").json()["judge"] == "heuristic"
    views = "resource_accesses trial_metrics task_dimensions file_usage section_usage trial_results"
    for view in views.split():
        assert sql(f"SELECT DISTINCT judge FROM {view}") == [("heuristic",)]
