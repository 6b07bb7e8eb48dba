"""Turn a Word, PowerPoint, Excel or PDF file into text that keeps its structure, and pictures.

This runs as a program of its own, since an agent's file can hang or crash the libraries:
``python -m juror.grading.documents SUFFIX`` reads the file as its input, and prints JSON.
"""

import base64
import io
import json
import re
import sys
import zipfile
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

#: Describes structure or format. All else is the document's own text.
MARK = re.compile("⟦[^⟦⟧]*⟧")
_MOST_UNPACKED = 200 * 2**20
_MOST_CELLS = 20_000
_MOST_PAGES = 200
_MOST_PICTURES = 6
_PAGE_PIXELS = 1400


def _mark(*facts: object) -> str:
    said = ", ".join(str(each) for each in facts if each)
    return f"⟦{said}⟧" if said else ""


def _table(rows: Iterable[Iterable[str]]) -> Iterator[str]:
    yield _mark("table")
    yield from (f"| {' | '.join(cells)} |" for cells in rows)
    yield _mark("end of table")


def _word(file: io.BytesIO) -> Iterator[str]:
    import docx

    document = docx.Document(file)
    default = "./w:docDefaults//w:rPr | ./w:style[@w:default='1'][@w:type='paragraph']/w:rPr"
    if fonts := [each for run in document.styles.element.xpath(default) for each in _font(run)]:
        yield _mark("default font", *fonts)
    for section in document.sections:
        if section.page_width and section.page_height:
            yield _mark(
                f"page of {section.page_width.inches:g} x {section.page_height.inches:g} in"
            )
        for name, part in (("header", section.header), ("footer", section.footer)):
            if not part.is_linked_to_previous:
                yield _mark(name) + " ".join(_word_blocks(part))
    yield from _word_blocks(document)
    for comment in document.comments:
        yield _mark(f"comment by {comment.author}") + comment.text


def _word_blocks(container: Any) -> Iterator[str]:
    from docx.table import Table

    for block in container.iter_inner_content():
        if isinstance(block, Table):
            yield from _table((" ".join(_word_blocks(c)) for c in row.cells) for row in block.rows)
        elif text := _word_runs(block._p.xpath(".//w:r")):
            style = block.style.name if block.style else "Normal"
            aligned = (f"aligned {each}" for each in block._p.xpath("./w:pPr/w:jc/@w:val"))
            listed = bool(block._p.xpath("./w:pPr/w:numPr")) and "list item"
            yield _mark(style != "Normal" and style, listed, *aligned) + text


def _word_runs(runs: list[Any]) -> str:
    """Word splits text into runs at any point, so those that look alike are joined."""
    text, was_plain = "", True
    for looks, alike in groupby(runs, key=_formatting):
        if words := "".join(map(_run_text, alike)):
            text += _mark(*looks) if looks else "" if was_plain else _mark("plain")
            text, was_plain = text + words, not looks
    return text


def _run_text(run: Any) -> str:
    marks = [f"tracked deletion of: {each}" for each in run.xpath("./w:delText/text()")]
    marks += [f"field {each.strip()}" for each in run.xpath("./w:instrText/text()")]
    return str(run.text) + _mark(*marks, bool(run.xpath("./w:drawing")) and "picture")


def _formatting(run: Any) -> list[str]:
    inserted = ["tracked insertion"] if run.xpath("parent::w:ins") else []
    return [*inserted, *(() if run.rPr is None else _font(run.rPr))]


def _font(properties: Any) -> Iterator[str]:
    """What a ``w:rPr`` element sets."""
    for tag, name in (("b", "bold"), ("i", "italic"), ("u", "underlined")):
        if properties.xpath(f"./w:{tag}[not(@w:val='0' or @w:val='false' or @w:val='none')]"):
            yield name
    yield from properties.xpath("./w:rFonts/@w:ascii")
    if properties.sz_val:
        yield f"{properties.sz_val.pt:g} pt"
    yield from (f"colour #{each}" for each in properties.xpath("./w:color/@w:val"))


def _slides(file: io.BytesIO) -> Iterator[str]:
    import pptx

    slides = pptx.Presentation(file).slides
    for number, slide in enumerate(slides, 1):
        yield _mark(f"slide {number} of {len(slides)}", f"layout {slide.slide_layout.name}")
        yield from _shapes(slide.shapes)
        notes = slide.has_notes_slide and slide.notes_slide.notes_text_frame
        yield _mark("speaker notes") + notes.text if notes and notes.text else _mark("no notes")


def _shapes(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield from _table((cell.text for cell in row.cells) for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            series = (f"{each.name}: {list(each.values)}" for each in shape.chart.series)
            yield _mark("chart", shape.chart.chart_type.name.lower()) + "; ".join(series)
        else:
            kind = shape.placeholder_format.type if shape.is_placeholder else shape.shape_type
            text = shape.text_frame.text if shape.has_text_frame else ""
            yield _mark(kind.name.lower().replace("_", " ") if kind else "shape") + text


def _workbook(file: io.BytesIO) -> Iterator[str]:
    import openpyxl

    formulas, values = (openpyxl.load_workbook(file, data_only=only) for only in (False, True))
    for number, sheet in enumerate(formulas.worksheets, 1):
        charts = len(getattr(sheet, "_charts", ()))
        yield (
            _mark(
                f"sheet {number} of {len(formulas.worksheets)}",
                sheet.dimensions,
                sheet.freeze_panes and f"frozen at {sheet.freeze_panes}",
                charts and f"{charts} charts",
            )
            + sheet.title
        )
        most_rows = max(1, _MOST_CELLS // sheet.max_column)
        for row in sheet.iter_rows(max_row=min(sheet.max_row, most_rows)):
            if cells := [cell for cell in row if cell.value is not None]:
                yield " ".join(_cell(c, values[sheet.title][c.coordinate].value) for c in cells)
        if sheet.max_row > most_rows:
            yield _mark(f"{sheet.max_row - most_rows} more rows are left out")


def _cell(cell: Any, computed: object) -> str:
    text = str(getattr(cell.value, "text", cell.value))
    if cell.data_type == "f":
        text += _mark("never computed") if computed is None else f"{_mark('gives')} {computed}"
    looks = [cell.font.b and "bold", cell.number_format != "General" and cell.number_format]
    for name, colour in (("font", cell.font.color), ("fill", cell.fill.fgColor)):
        if colour is not None and colour.type == "rgb" and colour.rgb != "00000000":
            looks.append(f"{name} #{colour.rgb[-6:]}")
    return _mark(cell.coordinate, *looks) + text


def _pdf(file: io.BytesIO) -> tuple[list[str], list[bytes]]:
    import pypdfium2

    document = pypdfium2.PdfDocument(file)
    document.init_forms()
    lines, pictures = [], []
    for number in range(min(len(document), _MOST_PAGES)):
        page = document[number]
        lines += [
            _mark(f"page {number + 1} of {len(document)}"),
            page.get_textpage().get_text_bounded(),
        ]
        if number < _MOST_PICTURES:
            image = page.render(scale=_PAGE_PIXELS / max(page.get_size())).to_pil()
            image.save(buffer := io.BytesIO(), "PNG")
            pictures.append(buffer.getvalue())
    return lines, pictures


_OFFICE = {".docx": _word, ".pptx": _slides, ".xlsx": _workbook, ".xlsm": _workbook}
SUFFIXES = (*_OFFICE, ".pdf")


def _convert(suffix: str, file: io.BytesIO) -> tuple[list[str], list[bytes]]:
    if suffix == ".pdf":
        return _pdf(file)
    if sum(each.file_size for each in zipfile.ZipFile(file).infolist()) > _MOST_UNPACKED:
        raise ValueError("it is too large when unpacked")
    return list(_OFFICE[suffix](file)), []


if __name__ == "__main__":
    text, images = _convert(sys.argv[1], io.BytesIO(sys.stdin.buffer.read()))
    encoded = [base64.b64encode(each).decode() for each in images]
    json.dump({"text": "\n".join(text), "pictures": encoded}, sys.stdout)
