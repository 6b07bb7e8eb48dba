"""Draw labelled rows of bars or intervals, and scatter plots, at the size that they are printed."""

import io
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, MaxNLocator
from rich.cells import cell_len

from juror.report.metrics import Unit
from juror.report.numbers import counted
from juror.report.paper.fonts import FONT, drawable, families_for

#: In inches: one column of a two-column paper, and both.
COLUMN, PAGE = 3.3, 6.8
#: Okabe and Ito's colours, which readers with a colour vision deficiency can tell apart.
BLUE, SKY, GREEN, YELLOW, ORANGE, RED, PINK = (
    "#0072B2", "#56B4E9", "#009E73", "#F0E442", "#E69F00", "#D55E00", "#CC79A7",
)  # fmt: skip
GREY, LIGHT_GREY = "#777777", "#DDDDDD"
NOT_MEASURED = "not measured"

_TYPE = 7
#: In inches: a line of a label, the gap between two rows, and an axis with its ticks and title.
_LINE, _GAP, _AXIS = 0.115, 0.07, 0.42
_TALLEST = 6.5
#: In characters.
_LABEL_WIDTH, _DENSE_LABEL, _LONGEST_DENSE_LABEL = 22, 40, 96
_LABEL_LINES = 3
#: A forest plot of more rows has two panels, and one of twice as many names no row.
_MOST_IN_PANEL = 60
_STYLE: dict[str, Any] = {
    "font.family": FONT,
    "font.size": _TYPE,
    "text.parse_math": False,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#EEEEEE",
    "grid.linewidth": 0.5,
    "hatch.linewidth": 0.5,
    "lines.linewidth": 0.9,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "pdf.fonttype": 42,
    "svg.hashsalt": "juror",
}
#: Without a date, the same figure is the same bytes.
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@dataclass(frozen=True)
class Value:
    """One mark. What was not measured is ``None``, and is not drawn."""

    value: float | None
    low: float | None = None
    high: float | None = None
    #: Printed beside it, or in place of a bar that has no value.
    text: str = ""


@dataclass(frozen=True)
class Row:
    label: str
    #: By the name of a panel, or of a part of a stacked bar.
    values: Mapping[str, Value] = field(default_factory=dict)
    #: It names the rows below it.
    heading: bool = False
    colour: str = BLUE
    hollow: bool = False
    #: Half the width of a band around zero.
    band: float | None = None


@dataclass(frozen=True)
class Scale:
    title: str
    unit: Unit
    limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class Segment:
    """One part of a stacked bar."""

    label: str
    colour: str
    hatch: str = ""


def print_style() -> AbstractContextManager[None]:
    """Draw and export within this. It overrides the user's own settings of Matplotlib."""
    return style.context(["default", _STYLE])


def export(figure: Figure) -> dict[str, bytes]:
    """By the ending of the file's name."""
    for text in figure.findobj(Text):
        text.set_fontfamily(families_for(text.get_text()))
    files = {}
    for ending, metadata in _METADATA.items():
        figure.savefig(file := io.BytesIO(), format=ending, metadata=metadata)
        files[ending] = file.getvalue()
    return files


def pages(rows: Sequence[Row]) -> list[list[Row]]:
    """The rows of each figure, so that it fits a page with its caption. A heading is repeated."""
    found: list[list[Row]] = [[]]
    heading: list[Row] = []
    for row in rows:
        if row.heading:
            heading = [row]
            continue
        added = [row] if heading and any(heading[0] is r for r in found[-1]) else [*heading, row]
        if _places([_wrapped(each.label) for each in found[-1] + added], _GAP)[1] > _TALLEST:
            found.append([*heading, row])
        else:
            found[-1] += added
    return found


def bars(rows: Sequence[Row], panels: Mapping[str, Scale]) -> Figure:
    labels = [_wrapped(row.label) for row in rows]
    places, height = _places(labels, _GAP)
    stacked = len(panels) == 1 or len(panels) * (height + _AXIS) <= _TALLEST * 0.8
    down, across = (len(panels), 1) if stacked else (1, len(panels))
    figure = _figure(COLUMN if stacked else PAGE, down * (height + _AXIS))
    grid = figure.subplots(down, across, squeeze=False, gridspec_kw={"wspace": 0.06}).flat
    for at, (axes, (name, scale)) in enumerate(zip(grid, panels.items(), strict=True)):
        marks = [row.values.get(name) for row in rows]
        for row, mark, place in zip(rows, marks, places, strict=True):
            if mark and mark.value is not None:
                axes.barh(place, mark.value, _LINE, color=row.colour)
                _whisker(axes, mark, place, "black")
            elif mark:
                _in_place_of_bar(axes, place, mark.text or NOT_MEASURED)
        _label_rows(axes, rows, labels if stacked or not at else [], places, height)
        _print_beside(axes, [m if m and m.value is not None else None for m in marks], places)
        _scale(axes, "x", scale)
    return figure


def stacked_bars(rows: Sequence[Row], segments: Mapping[str, Segment], scale: Scale) -> Figure:
    """A row that is no heading and has no values was not measured."""
    labels = [_wrapped(row.label) for row in rows]
    places, height = _places(labels, _GAP)
    legend_rows = -(-len(segments) // 3)
    figure = _figure(COLUMN, height + _AXIS + 0.08 + 0.15 * legend_rows)
    axes = figure.subplots()
    looks: dict[str, dict[str, Any]] = {
        name: {"facecolor": s.colour, "hatch": s.hatch, "edgecolor": "black", "linewidth": 0.4}
        for name, s in segments.items()
    }
    for row, place in zip(rows, places, strict=True):
        left = 0.0
        for name in segments:
            if name in row.values and (width := row.values[name].value):
                axes.barh(place, width, _LINE, left, label=name, **looks[name])
                left += width
        if not left and not row.heading:
            _in_place_of_bar(axes, place, "0" if row.values else NOT_MEASURED)
    _label_rows(axes, rows, labels, places, height)
    axes.use_sticky_edges = False
    axes.set_xlim(0, None)
    _scale(axes, "x", scale)
    figure.legend(
        handles=[Patch(label=each.label, **looks[name]) for name, each in segments.items()],
        loc="outside upper center",
        ncols=3,
        handlelength=1.2,
        handletextpad=0.5,
        columnspacing=1.2,
    )
    return figure


def forest(rows: Sequence[Row], scale: Scale) -> Figure:
    """Each row's one value with its interval, and its text on the right."""
    wide = max(cell_len(row.label) for row in rows) > 2 * _LABEL_WIDTH
    labels = [_wrapped(row.label, _LABEL_WIDTH * (2 if wide else 1)) for row in rows]
    places, height = _places(labels, _GAP)
    figure = _figure(PAGE if wide else COLUMN, height + _AXIS + _LINE * scale.title.count("\n"))
    axes = figure.subplots()
    _intervals(axes, rows, places)
    _label_rows(axes, rows, labels, places, height)
    _print_beside(axes, [next(iter(row.values.values()), None) for row in rows], places)
    _scale(axes, "x", scale)
    return figure


def dense_forests(rows: Sequence[Row], scale: Scale) -> list[Figure]:
    """For many rows: each has one line, and no text on the right. The last is a summary."""
    if len(rows) > 2 * _MOST_IN_PANEL:
        return [_unnamed_forest(rows, scale)]
    half = -(-len(rows) // 2)
    panels = [rows] if len(rows) <= _MOST_IN_PANEL else [rows[:half], rows[half:]]
    if max(cell_len(drawable(row.label)) for row in rows) > _DENSE_LABEL:
        return [_dense_forest([panel], scale, PAGE) for panel in panels]
    return [_dense_forest(panels, scale, COLUMN if len(panels) == 1 else PAGE)]


def scatter(points: Sequence[tuple[float, float]], across: Scale, up: Scale) -> Figure:
    """A point for each task. Those that coincide are one mark, whose area is their number."""
    counts = Counter((round(x, 9), round(y, 9)) for x, y in points)
    figure = _figure(COLUMN, 2.5)
    axes = figure.subplots()
    axes.axhline(0, color=GREY, linewidth=0.6, zorder=1)
    axes.axvline(0, color=GREY, linewidth=0.6, zorder=1)
    xs, ys = zip(*counts, strict=True)
    area = min(16, 300 / max(counts.values()))
    sizes = [area * count for count in counts.values()]
    axes.scatter(xs, ys, sizes, BLUE, alpha=0.7, edgecolors="white", linewidths=0.4, zorder=2)
    if (most := max(counts.values())) > 1:
        dot: dict[str, Any] = {"color": BLUE, "alpha": 0.7, "mec": "white", "mew": 0.4}
        keys = [
            Line2D([], [], ls="", marker="o", ms=(area * n) ** 0.5, label=counted(n, "task"), **dot)
            for n in sorted({1, (most + 1) // 2, most})
        ]
        figure.legend(handles=keys, loc="outside upper center", ncols=3, borderpad=0.8)
    axes.margins(0.12)
    _scale(axes, "x", across)
    _scale(axes, "y", up)
    return figure


def _dense_forest(panels: Sequence[Sequence[Row]], scale: Scale, width: float) -> Figure:
    _, height = _places([""] * len(panels[0]), 0.01)
    figure = _figure(width, height + _AXIS + _LINE * scale.title.count("\n"))
    grid = figure.subplots(1, len(panels), squeeze=False).flat
    for axes, rows in zip(grid, panels, strict=True):
        labels = [_shortened(drawable(row.label), _LONGEST_DENSE_LABEL) for row in rows]
        places, _ = _places(labels, 0.01)
        _intervals(axes, rows, places)
        _label_rows(axes, rows, labels, places, height)
        axes.tick_params(axis="y", labelsize=_TYPE - 1)
        _scale(axes, "x", scale)
    return figure


def _unnamed_forest(rows: Sequence[Row], scale: Scale) -> Figure:
    figure = _figure(COLUMN, 4.5)
    axes = figure.subplots()
    places = [*(at / len(rows) for at in range(len(rows) - 1)), 1.03]
    with style.context({"lines.linewidth": 0.3, "lines.markersize": 1}):
        _intervals(axes, rows[:-1], places[:-1])
    _intervals(axes, rows[-1:], places[-1:])
    _label_rows(axes, rows[-1:], [rows[-1].label], places[-1:], 1.06)
    axes.set_ylim(1.06, -0.01)
    _scale(axes, "x", scale)
    return figure


def _figure(width: float, height: float) -> Figure:
    return Figure((width, round(height, 2)), layout="constrained")


def _intervals(axes: Axes, rows: Sequence[Row], places: Sequence[float]) -> None:
    axes.axvline(0, color="black", linewidth=0.6, zorder=1.5)
    axes.use_sticky_edges = False
    for row, place in zip(rows, places, strict=True):
        for mark in row.values.values():
            if mark.value is None:
                continue
            if row.band:
                axes.barh(place, 2 * row.band, _LINE + _GAP, -row.band, color=LIGHT_GREY)
            _whisker(axes, mark, place, row.colour)
            face, shape = "white" if row.hollow else row.colour, "d" if row.heading else "o"
            axes.plot(mark.value, place, shape, color=row.colour, markerfacecolor=face)


def _whisker(axes: Axes, mark: Value, place: float, colour: str) -> None:
    if mark.low is not None and mark.high is not None:
        axes.plot([mark.low, mark.high], [place, place], color=colour, solid_capstyle="butt")


def _in_place_of_bar(axes: Axes, place: float, text: str) -> None:
    axes.text(0.02, place, text, transform=axes.get_yaxis_transform(), va="center", color=GREY)


def _places(labels: Sequence[str], gap: float) -> tuple[list[float], float]:
    """Each row's middle and the height of all, in inches from the top."""
    places, top = [], 0.03
    for label in labels:
        height = (label.count("\n") + 1) * _LINE + gap
        places.append(top + height / 2)
        top += height
    return places, top + 0.03


def _label_rows(
    axes: Axes, rows: Sequence[Row], labels: Sequence[str], places: Sequence[float], height: float
) -> None:
    axes.set_yticks(places if labels else [], labels)
    for row, text in zip(rows, axes.get_yticklabels(), strict=False):
        # Few fonts for other scripts have a bold face.
        text.set_fontweight("bold" if row.heading and families_for(row.label) == [FONT] else 400)
    axes.set_ylim(height, 0)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def _print_beside(axes: Axes, marks: Sequence[Value | None], places: Sequence[float]) -> None:
    for mark, place in zip(marks, places, strict=True):
        if mark and mark.text:
            axes.annotate(
                mark.text.replace("-", "\N{MINUS SIGN}"),
                (1, place),
                (4, 0),
                xycoords=axes.get_yaxis_transform(),
                textcoords="offset points",
                va="center",
            )


def _scale(axes: Axes, along: str, scale: Scale) -> None:
    """Fractions are drawn as they are, and their ticks read as percentages or points."""
    axis, factor = getattr(axes, f"{along}axis"), 100 if scale.unit is Unit.FRACTION else 1

    def tick(value: float, _: int) -> str:
        value = round(value * factor, 9) + 0
        text = f"{value:,.9f}".rstrip("0").rstrip(".") if value else "0"
        if scale.unit is Unit.TOKENS and abs(value) >= 1000:
            text = f"{value / 1e6:g}M" if abs(value) >= 1e6 else f"{value / 1e3:g}k"
        return text.replace("-", "\N{MINUS SIGN}")

    axis.set_major_locator(
        MaxNLocator(5 if scale.unit is Unit.FRACTION else 4, steps=[1, 2, 2.5, 5, 10])
    )
    axis.set_major_formatter(FuncFormatter(tick))
    axis.set_label_text(scale.title)
    if scale.limits:
        axes.set(**{f"{along}lim": scale.limits})


def _wrapped(label: str, width: int = _LABEL_WIDTH) -> str:
    text = _shortened(drawable(label), width * _LABEL_LINES)
    # A Chinese or Japanese character is as wide as two Latin ones.
    width = max(1, width * len(text) // max(cell_len(text), 1))
    # A line may also break after a slash. Tabs mark those places, since no label has any.
    lines = textwrap.wrap(
        text.replace("/", "/\t"), width, expand_tabs=False, replace_whitespace=False
    )
    return "\n".join(lines).replace("\t", "")


def _shortened(text: str, width: int) -> str:
    """Names that are alike tend to differ at one of their ends, so the middle goes."""
    if cell_len(text) <= width:
        return text
    kept = width * len(text) // cell_len(text) - 1
    return f"{text[: kept // 2]}\N{HORIZONTAL ELLIPSIS}{text[kept // 2 - kept :]}"
