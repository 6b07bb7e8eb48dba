"""Turn a Word, PowerPoint, Excel or PDF file into text that keeps its structure, and pictures.

This runs as a program of its own, since an agent's file can hang or crash the libraries:
``python -m juror.grading.documents SUFFIX`` reads the file as its input, and prints JSON.
"""

import base64
import io
import json
import sys
import zipfile
from collections.abc import Iterator
from typing import Any

_MOST_UNPACKED = 200 * 2**20
_MOST_CELLS = 20_000
_MOST_PAGES = 200
_MOST_PICTURES = 6
_PAGE_PIXELS = 1400


def _word(file: io.BytesIO) -> Iterator[str]:
    import docx

    document = docx.Document(file)
    default = "./w:docDefaults//w:rPr | ./w:style[@w:default='1'][@w:type='paragraph']/w:rPr"
    if fonts := [each for run in document.styles.element.xpath(default) for each in _font(run)]:
        yield f"[default font: {', '.join(fonts)}]"
    for section in document.sections:
        if section.page_width and section.page_height:
            yield f"[page: {section.page_width.inches:g} x {section.page_height.inches:g} inches]"
        for name, part in (("header", section.header), ("footer", section.footer)):
            if not part.is_linked_to_previous:
                yield f"[{name}] " + " ".join(_word_blocks(part))
    yield from _word_blocks(document)
    for comment in document.comments:
        yield f"[comment by {comment.author}] {comment.text}"


def _word_blocks(container: Any) -> Iterator[str]:
    from docx.table import Table

    for block in container.iter_inner_content():
        if isinstance(block, Table):
            yield "[table]"
            for row in block.rows:
                yield _row(" ".join(_word_blocks(cell)) for cell in row.cells)
        elif text := "".join(map(_word_run, block._p.xpath(".//w:r"))):
            style = block.style.name if block.style else "Normal"
            marks = [style] * (style != "Normal") + ["list item"] * bool(
                block._p.xpath(".//w:numPr")
            )
            marks += [f"aligned {each}" for each in block._p.xpath("./w:pPr/w:jc/@w:val")]
            marks += dict.fromkeys(
                each for run in block._p.xpath(".//w:r/w:rPr") for each in _font(run)
            )
            yield f"[{', '.join(marks)}] {text}" if marks else text


def _font(properties: Any) -> Iterator[str]:
    """What a ``w:rPr`` element sets."""
    yield from properties.xpath("./w:rFonts/@w:ascii")
    if properties.sz_val:
        yield f"{properties.sz_val.pt:g} pt"
    yield from (f"colour #{each}" for each in properties.xpath("./w:color/@w:val"))


def _word_run(run: Any) -> str:
    text: str = run.text + "".join(run.xpath("./w:delText/text()"))
    text += "".join(f"[field: {code.strip()}]" for code in run.xpath("./w:instrText/text()"))
    text += "[picture]" * len(run.xpath("./w:drawing"))
    for tag, mark in (("b", "**"), ("i", "_")):
        if text.strip() and run.xpath(f"./w:rPr/w:{tag}[not(@w:val='0' or @w:val='false')]"):
            text = f"{mark}{text}{mark}"
    for tag, change in (("ins", "insertion"), ("del", "deletion")):
        if run.xpath(f"parent::w:{tag}"):
            text = f"[tracked {change}: {text}]"
    return text


def _slides(file: io.BytesIO) -> Iterator[str]:
    import pptx

    for number, slide in enumerate(pptx.Presentation(file).slides, 1):
        yield f"[slide {number}, layout {slide.slide_layout.name}]"
        yield from _shapes(slide.shapes)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
            yield f"[speaker notes] {notes.text}"


def _shapes(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield "[table]"
            yield from (_row(cell.text for cell in row.cells) for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            series = (f"{each.name}: {list(each.values)}" for each in shape.chart.series)
            yield f"[chart, {shape.chart.chart_type}] {'; '.join(series)}"
        else:
            yield f"[{shape.name}] {shape.text_frame.text if shape.has_text_frame else ''}"


def _workbook(file: io.BytesIO) -> Iterator[str]:
    import openpyxl

    formulas, values = (openpyxl.load_workbook(file, data_only=only) for only in (False, True))
    for sheet in formulas.worksheets:
        facts = [f"sheet {sheet.title}", sheet.dimensions]
        facts += [f"frozen at {sheet.freeze_panes}"] if sheet.freeze_panes else []
        facts += [f"{len(charts)} charts"] if (charts := getattr(sheet, "_charts", ())) else []
        yield f"[{', '.join(facts)}]"
        most_rows = max(1, _MOST_CELLS // sheet.max_column)
        for row in sheet.iter_rows(max_row=min(sheet.max_row, most_rows)):
            cells = [cell for cell in row if cell.value is not None]
            if cells:
                yield _row(
                    _cell(each, values[sheet.title][each.coordinate].value) for each in cells
                )
        if sheet.max_row > most_rows:
            yield f"[{sheet.max_row - most_rows} more rows are left out]"


def _cell(cell: Any, computed: object) -> str:
    text = f"{cell.coordinate}: {getattr(cell.value, 'text', cell.value)}"
    if cell.data_type == "f":
        text += " (never computed)" if computed is None else f" (gives {computed})"
    looks = ["bold"] * bool(cell.font.b) + [cell.number_format] * (cell.number_format != "General")
    for name, colour in (("font", cell.font.color), ("fill", cell.fill.fgColor)):
        if colour is not None and colour.type == "rgb" and colour.rgb != "00000000":
            looks.append(f"{name} #{colour.rgb[-6:]}")
    return f"{text} [{', '.join(looks)}]" if looks else text


def _row(cells: Iterator[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _pdf(file: io.BytesIO) -> tuple[list[str], list[bytes]]:
    import pypdfium2

    document = pypdfium2.PdfDocument(file)
    document.init_forms()
    lines, pictures = [f"[{len(document)} pages]"], []
    for number in range(min(len(document), _MOST_PAGES)):
        page = document[number]
        lines += [f"[page {number + 1}]", page.get_textpage().get_text_bounded()]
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
