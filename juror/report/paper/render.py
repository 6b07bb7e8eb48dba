"""All the files for a paper, by name."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from juror.report.paper import charts, latex
from juror.report.paper.caveats import caption_caveats, write_caveats
from juror.report.paper.figures import LeftOut, draw_figures
from juror.report.paper.methods import write_methods
from juror.report.paper.study import Study
from juror.report.paper.tables import paper_tables
from juror.report.text import one_line

_LONGEST_NAME = 80


@dataclass(frozen=True)
class Paper:
    files: dict[str, bytes]
    tables: int
    figures: int
    #: For the user: what was left out and why, and what else to know.
    remarks: list[str]


def render_paper(study: Study, *, full: bool = False) -> Paper:
    caveats = caption_caveats(study)
    floats: dict[str, str] = {}
    captions: list[str] = []
    pictures: dict[str, bytes] = {}
    remarks = [f"Left out run {each}: it lacks the baseline." for each in study.without_baseline]
    with charts.print_style():
        for each in draw_figures(study):
            if isinstance(each, LeftOut):
                remarks.append(f"Left out {each.what}: {each.why}.")
                continue
            name = _file_name(f"figure {each.name}", floats)
            wide = each.figure.get_figwidth() > charts.COLUMN
            caption = one_line(f"{each.caption} {caveats}")
            captions.append(f"{name}: {caption}")
            floats[name] = latex.figure(name, caption, wide=wide)
            pictures |= {f"{name}.{end}": data for end, data in charts.export(each.figure).items()}
    figures = len(floats)
    for table in paper_tables(study, full=full):
        name = _file_name(f"table {table.title}", floats)
        floats[name] = latex.table(name, replace(table, caption=f"{table.caption} {caveats}"))
    methods = [one_line(text) for text in (write_methods(study), write_caveats(study)) if text]
    texts = {f"{name}.tex": text for name, text in floats.items()}
    texts["methods.tex"] = latex.paragraphs(methods)
    if not all(map(latex.is_latin, texts.values())):
        remarks.append(
            "Some names go beyond Latin letters. pdfLaTeX prints a character that it lacks as its "
            "code point, and so does a figure if no installed TrueType font has it."
        )
    texts["preamble.tex"] = latex.preamble(texts.values())
    texts["preview.tex"] = latex.preview(floats)
    texts["methods.txt"] = "\n\n".join(methods) + "\n"
    texts["captions.txt"] = "".join(f"{caption}\n" for caption in captions)
    files = {name: text.encode() for name, text in texts.items()} | pictures
    return Paper(files, len(floats) - figures, figures, list(dict.fromkeys(remarks)))


def _file_name(words: str, taken: Collection[str]) -> str:
    """Only what is safe in any file system and in a LaTeX label."""
    name = base = re.sub(r"[^a-z0-9]+", "-", words.lower())[:_LONGEST_NAME].strip("-")
    number = 1
    while name in taken:
        name = f"{base}-{(number := number + 1)}"
    return name
