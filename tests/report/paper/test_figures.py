"""Each mark of a figure is a number of the report, and what was not measured has no mark."""

from collections import Counter

import matplotlib
import pytest

from juror.report.build import build_report
from juror.report.paper import charts
from juror.report.paper.figures import draw_figures
from juror.report.paper.fonts import drawable, families_for
from tests.report.paper.studies import (
    ablation_run,
    bars,
    execute,
    figures_of,
    intervals,
    judged_run,
    labels,
    marks,
    odd_run,
    rewarded_run,
    study_of,
    texts,
    trigger_run,
    two_arms,
)
from tests.support.synthetic import marked_run, synthetic_run


def values(report, metric):
    return dict(enumerate(each.values[metric] for each in report.conditions))


def test_every_mark_of_a_judged_run_is_the_reports():
    study = study_of(judged_run(error_rate=0.15))
    report, (drawn, left_out) = study.report, figures_of(study)
    assert not left_out

    [axes] = drawn["outcomes"].figure.axes
    assert labels(axes) == ["none", "flat", "pd"]
    assert bars(axes) == values(report, "pass_rate")
    assert list(intervals(axes).values()) == [
        (each.pass_rate_low, each.pass_rate_high) for each in report.conditions
    ]

    costs = ("cost_usd", "cost_per_pass", "tokens", "seconds")
    assert list(map(bars, drawn["cost"].figure.axes)) == [values(report, m) for m in costs]

    [axes] = drawn["effects"].figure.axes
    effects = [report.contrast(each.baseline, each.condition) for each in report.verdicts]
    assert labels(axes) == ["pd against flat", "flat against none", "pd against none"]
    assert list(marks(axes).values()) == [each.delta for each in effects]
    assert list(intervals(axes).values()) == [(each.ci_low, each.ci_high) for each in effects]
    assert [t.split(", ")[1] for t in texts(axes)] == [each.decision for each in report.verdicts]

    [axes] = drawn["tasks pd against flat"].figure.axes
    deltas = {d.task: d for d in report.task_deltas if d.baseline == "flat" and d.pairs}
    shown = [(deltas | {"All tasks": effects[0]})[name] for name in labels(axes)]
    assert len(shown) == len(deltas) + 1
    assert list(marks(axes).values()) == [each.delta for each in shown]
    assert list(intervals(axes).values()) == [(each.ci_low, each.ci_high) for each in shown]

    [axes] = drawn["timing"].figure.axes
    assert labels(axes) == ["flat", "pd"]
    for third in ("early_share", "middle_share", "late_share"):
        assert list(bars(axes, third).values()) == pytest.approx(
            [each.values[third] for each in report.conditions[1:]]
        )

    [dots] = drawn["uptake outcome pd against flat"].figure.axes[0].collections
    wanted = Counter((round(d.uptake_delta, 9), round(d.delta, 9)) for d in deltas.values())
    areas = dots.get_sizes() * wanted.total() / dots.get_sizes().sum()
    assert dict(zip(map(tuple, dots.get_offsets()), areas, strict=True)) == pytest.approx(wanted)


def test_the_kinds_of_uptake_are_the_stored_verdicts_and_add_up_to_the_reports_uptake():
    study = study_of(judged_run(error_rate=0.2))
    [axes] = figures_of(study)[0]["uptake"].figure.axes
    kinds = ("implementation", "validation", "correction", "diagnosis")
    for row, each in enumerate(study.report.conditions):
        total = sum(bars(axes, kind).get(row, 0) for kind in kinds)
        assert total == pytest.approx(each.values["uptake_events"])
    [[stored]] = execute("""
        SELECT avg(mean) FROM (
            SELECT avg((SELECT count(*) FROM accesses
                        WHERE attempt_id = t.id AND verdict = 'validation')) AS mean
            FROM attempts AS t WHERE condition = 'pd' AND outcome != 'error' GROUP BY task)""")
    assert bars(axes, "validation")[2] == pytest.approx(stored)


def test_another_runs_conditions_keep_their_own_uptake():
    judged_run(run_id="before", seed=1)
    store = judged_run(run_id="after")
    joined = {c.condition: c for c in build_report(store, against="before").conditions}
    for each in build_report(store, "before").conditions:
        assert joined[f"{each.condition}@before"].access_verdicts == each.access_verdicts


def test_uptake_by_two_judges_is_not_subtracted():
    judged_run(run_id="before", judge="openai/other")
    drawn, left_out = figures_of(study_of(judged_run(run_id="after"), against="before"))
    assert "different judges" in left_out["uptake against outcome"]
    assert "different judges" in drawn["uptake"].caption


def test_a_cost_is_drawn_in_dollars_with_a_margin_of_the_baselines_mean():
    study = study_of(synthetic_run(tasks=8, repeats=2), metric="cost", margin=0.1)
    effects = figures_of(study)[0]["effects"]
    [axes], cost = effects.figure.axes, study.report.contrast("flat", "pd", "cost_usd")
    assert (marks(axes)[0], intervals(axes)[0]) == (cost.delta, (cost.ci_low, cost.ci_high))
    assert bars(axes)[0] == pytest.approx(2 * 0.1 * cost.baseline_mean)
    assert "US$" in axes.get_xlabel() and "Lower is better" in effects.caption


def test_ticks_of_fractions_read_as_points():
    [axes] = figures_of(study_of(two_arms()))[0]["tasks new against old"].figure.axes
    assert axes.xaxis.get_major_formatter().format_ticks([-0.5, 0, 1]) == ["\u221250", "0", "100"]


@pytest.mark.parametrize("choices", [{}, {"these_tasks": True, "baseline": "new"}])
def test_each_model_of_a_study_has_its_effect_under_the_same_choices(choices):
    for model, new in [("small", "1110"), ("large", "0110")]:
        store = two_arms(new=new, run_id=model, model=model, study_id="study")
    study = study_of(store, **choices)
    drawn, effects = figures_of(study)[0], study.report.study.effects
    [axes] = drawn["effects"].figure.axes
    assert labels(axes)[1:] == [each.name for each in effects] == ["small", "large"]
    assert list(marks(axes).values()) == [each.delta for each in effects]
    assert list(intervals(axes).values()) == [(each.ci_low, each.ci_high) for each in effects]
    [axes] = drawn["outcomes"].figure.axes
    assert labels(axes) == ["small", "old", "new", "large", "old", "new"]
    assert bars(axes) == {1: 0.25, 2: 0.75, 4: 0.25, 5: 0.5}


def test_what_was_not_measured_is_left_out_with_the_reason():
    drawn, left_out = figures_of(study_of(two_arms()))
    assert drawn.keys() == {"outcomes", "effects", "tasks new against old"}
    assert left_out == {
        "cost by condition": "no trial has a cost, a count of tokens or a time",
        "uptake by kind": "no judge counted uptake",
        "use over time": "no trajectory was analysed",
        "uptake against outcome": "no judge counted uptake",
    }


def test_a_missing_price_is_no_bar_of_zero():
    store = synthetic_run(tasks=4, repeats=2)
    execute("UPDATE attempts SET cost_usd = NULL WHERE condition = 'flat'")
    axes = figures_of(study_of(store))[0]["cost"].figure.axes[0]
    assert bars(axes).keys() == {0, 2} and "not measured" in texts(axes)
    execute("UPDATE attempts SET cost_usd = NULL")
    drawn, left_out = figures_of(study_of(store))
    assert [a.get_xlabel() for a in drawn["cost"].figure.axes] == [
        "Tokens per trial",
        "Time per trial (s)",
    ]
    assert left_out == {"dollars in the figure of cost": "no trial has a price"}


def test_rewards_with_no_pass_mark_are_drawn_on_their_own_scale_and_have_no_pass_rate():
    drawn, left_out = figures_of(study_of(rewarded_run({"old": 40, "new": 70}, origin="import")))
    [axes] = drawn["outcomes"].figure.axes
    assert (axes.get_xlabel(), bars(axes), axes.get_xlim()) == (
        "Mean reward",
        {0: 40, 1: 70},
        (0, 70),
    )
    assert "effects" not in drawn and "the forest plots" in left_out


def test_bars_of_different_tasks_come_with_a_warning():
    store = marked_run({"old": {"easy": "11", "hard": "00"}, "new": {"hard": "10"}})
    assert "do not all have the same tasks" in figures_of(study_of(store))[0]["outcomes"].caption
    even = study_of(two_arms(run_id="even"))
    assert "same tasks" not in figures_of(even)[0]["outcomes"].caption


@pytest.mark.parametrize(
    ("tasks", "name", "pages"), [(87, "t", 1), (87, "long" * 12, 2), (130, "t", 1)]
)
def test_every_task_of_a_large_suite_is_drawn_and_fits_a_page(tasks, name, pages):
    arms = {"old": "10", "new": "11"}
    store = marked_run({c: {f"{name}{n}": m for n in range(tasks)} for c, m in arms.items()})
    with charts.print_style():
        found = [e for e in draw_figures(study_of(store)) if getattr(e, "name", "")[:5] == "tasks"]
    lines = [line for each in found for axes in each.figure.axes for line in axes.lines]
    assert (len(found), sum(line.get_marker() == "o" for line in lines)) == (pages, tasks)
    assert all(each.figure.get_figheight() < 8.3 for each in found)


def test_many_rows_go_on_pages_under_their_heading():
    rows = [charts.Row("model", heading=True), *(charts.Row(f"c{n}") for n in range(50))]
    first, second = charts.pages(rows)
    assert first + second[1:] == rows and second[0].label == "model"


def test_a_test_of_triggering_shows_its_two_rates():
    study = study_of(trigger_run())
    drawn, left_out = figures_of(study)
    recall, false = drawn["triggering"].figure.axes
    assert (bars(recall), bars(false)) == ({0: 0.5, 1: 1}, {0: 0.25, 1: 0.75})
    assert intervals(false)[1] == study.report.triggers[1].false_trigger_interval
    assert "outcomes" not in drawn and "uptake and use over time" in left_out


def test_an_ablation_shows_its_parts_and_no_mark_for_one_without_an_estimate():
    drawn, _ = figures_of(study_of(ablation_run()))
    [axes] = drawn.pop("parts s").figure.axes
    assert (labels(axes), texts(axes)) == (["Steps", "Lore"], ["needed", "undecided"])
    assert (marks(axes), intervals(axes), drawn) == ({0: 0.4}, {0: (0.1, 0.7)}, {})


@pytest.mark.filterwarnings("error")
def test_odd_names_are_drawn_as_text_and_within_the_figure():
    drawn, _ = figures_of(study_of(odd_run()))
    for each in drawn.values():
        with charts.print_style():
            charts.export(each.figure)
            each.figure.set_dpi(600)  # At a screen's resolution, hinting widens the text.
            box, (width, height) = each.figure.get_tightbbox(), each.figure.get_size_inches()
        assert box.x0 >= 0 and box.y0 >= 0 and box.x1 <= width and box.y1 <= height
    shown = labels(drawn[r"tasks \new{ & #} against old_$1%"].figure.axes[0])
    assert {r"$x^2$ & #1 $\nothing$", r"back\slash {x} }{", "* two lines"} <= set(shown)


def test_a_character_comes_from_another_font_or_else_is_spelled_out():
    assert drawable("Ж \N{HIRAGANA LETTER NO} \U0010fffd") == "Ж \N{HIRAGANA LETTER NO} [U+10FFFD]"
    assert len(families_for("a\N{HIRAGANA LETTER NO}")) == 2


def test_a_figure_embeds_truetype_and_is_the_same_bytes_whatever_the_users_settings():
    def exported():
        with charts.print_style():
            return charts.export(next(draw_figures(study)).figure)

    study = study_of(two_arms())
    first = exported()
    with matplotlib.rc_context({"text.usetex": True, "font.size": 20, "savefig.bbox": "tight"}):
        assert exported() == first
    assert b"/FontFile2" in first["pdf"] and b"/Type3" not in first["pdf"]
    assert b"Date" not in first["pdf"] and b"dc:date" not in first["svg"]
    assert b'width="237.6pt"' in first["svg"]
