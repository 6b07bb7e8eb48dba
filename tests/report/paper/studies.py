"""Stored runs of each kind, and what the tests read out of a paper's figures."""

import sqlite3
from contextlib import closing
from pathlib import Path

from juror.report.build import build_report
from juror.report.paper import charts
from juror.report.paper.caveats import write_caveats
from juror.report.paper.figures import Drawn, draw_figures
from juror.report.paper.methods import write_methods
from juror.report.paper.study import read_study
from juror.store.attempts import save
from juror.store.database import Store
from juror.store.tables.ablations import AblationPart
from juror.store.tables.runs import RunTask
from tests.support.synthetic import add_trials, marked_run, new_run, synthetic_run

ODD_NAMES = [
    "100% a_b",
    r"$x^2$ & #1 $\nothing$",
    r"back\slash {x} }{",
    '[a] *b* ~c --d "e" `f` <g>|',
    "* two\nlines",
    "Привет, naïve ą 日本語 \U000f0000",
    "a_very_long_name_" * 8,
]


def execute(sql):
    with closing(sqlite3.connect("runs/juror.db")) as connection, connection:
        return connection.execute(sql).fetchall()


def judged_run(**fields):
    """A synthetic run whose judge gave every kind of verdict."""
    store = synthetic_run(**{"judge": "openai/judge", "tasks": 8, "repeats": 3} | fields)
    execute("""
        UPDATE accesses SET verdict = CASE WHEN taken_up
            THEN json_extract('["implementation", "validation", "correction", "diagnosis"]',
                              '$[' || (id % 4) || ']')
            ELSE json_extract('["routing", "misapplied", "unused"]', '$[' || (id % 3) || ']') END
    """)
    return store


def two_arms(old="0010", new="1110", tasks=8, **fields):
    marks = {"old": old, "new": new}
    return marked_run(
        {c: {f"t{n:03}": m for n in range(tasks)} for c, m in marks.items()}, **fields
    )


def odd_run():
    marks = {"old_$1%": "0010", r"\new{ & #}": "11E0", "[Б] " + "long-" * 9: "1111"}
    return marked_run({name: dict.fromkeys(ODD_NAMES, each) for name, each in marks.items()})


def trigger_run():
    marks = {"old": {"yes": "1100", "no": "1110"}, "new": {"yes": "1111", "no": "1000"}}
    store = marked_run(marks)
    queries = {t: {"text": t, "skills": ["s"], "should_trigger": t == "yes"} for t in marks["old"]}
    save(store, [RunTask(run_id="marked", task=t, query=query) for t, query in queries.items()])
    execute("UPDATE attempts SET skills_loaded = '[]'")
    return store


def ablation_run():
    store = marked_run({"source": {"t": "1101"}}, settings={"ablate": "*", "margin": 0.15})
    part = {"run_id": "marked", "skill": "s", "path": "SKILL.md", "text": "", "tokens": 9}
    found = {"effect": 0.4, "ci_low": 0.1, "ci_high": 0.7, "verdict": "needed"}
    save(
        store,
        [
            AblationPart(**part, number=0, heading="Steps", **found),
            AblationPart(**part, number=1, heading="Lore"),
        ],
    )
    return store


def rewarded_run(rewards, trial=(), **fields):
    """From ``{condition: reward}``, on eight tasks. ``trial`` has more fields of each trial."""
    store = Store(Path("runs/juror.db"), create=True)
    new_run(store, "rewarded", rewards, **fields)
    add_trials(
        store,
        "rewarded",
        [
            {"task": f"t{n}", "condition": name, "repeat": 1, "reward": reward, **dict(trial)}
            for name, reward in rewards.items()
            for n in range(8)
        ],
    )
    return store


def study_of(store, run=None, *, metric=None, margin=None, against=None, **choices):
    report = build_report(store, run, metric=metric, margin=margin, against=against, **choices)
    return read_study(store, report, **choices)


def text_of(store, run=None, **choices):
    study = study_of(store, run, **choices)
    return f"{write_methods(study)} {write_caveats(study)}"


def figures_of(study):
    """The figures by name, those of several pages as their first; and why others are left out."""
    with charts.print_style():
        found = list(draw_figures(study))
    drawn = {each.name: each for each in reversed(found) if isinstance(each, Drawn)}
    return drawn, {each.what: each.why for each in found if not isinstance(each, Drawn)}


def labels(axes):
    return [each.get_text().replace("\n", " ") for each in axes.get_yticklabels()]


def _row_at(axes, place):
    ticks = list(axes.get_yticks())
    return min(range(len(ticks)), key=lambda row: abs(ticks[row] - place))


def bars(axes, name=None):
    """By the number of its row, each bar's length. ``name`` picks one part of stacked bars."""
    found = [bar for each in axes.containers if name in (None, each.get_label()) for bar in each]
    return {_row_at(axes, bar.get_center()[1]): bar.get_width() for bar in found}


def marks(axes):
    dots = [line for line in axes.lines if line.get_marker() in ("o", "d")]
    return {_row_at(axes, line.get_ydata()[0]): line.get_xdata()[0] for line in dots}


def intervals(axes):
    level = [line for line in axes.lines if len(y := line.get_ydata()) == 2 and y[0] == y[1]]
    return {_row_at(axes, line.get_ydata()[0]): tuple(line.get_xdata()) for line in level}


def texts(axes):
    return [each.get_text() for each in axes.texts]
