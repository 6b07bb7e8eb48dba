"""Text, tables and figures as LaTeX. It needs only the packages that ``preamble`` loads."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from juror.report.numbers import MISSING
from juror.report.table import Table
from juror.report.text import one_line

_COMMANDS = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    # At the start of a row, these would be read as an argument of the \\ before it.
    "[": "{[}",
    "*": "{*}",
}
#: Two of each of these would be set as one other sign, such as a dash.
_LIGATURE = re.compile(r"([-',])(?=\1)")
#: A longer word may be broken across lines.
_LONGEST_WORD = 20
_PIECE = re.compile(r".{1,11}?[-_/.:@]+|.{1,12}")
_MINUS = re.compile(r"(?:^|(?<= to ))-(?=\\\$|\d)")
#: The last letter of Latin Extended-A. pdfLaTeX can set few characters after it.
_LAST_LATIN = "\u017f"
#: Dashes, quotation marks and the ellipsis.
_PUNCTUATION = "\u2013\u2014\u2018\u2019\u201c\u201d\u2026"

# These are in characters or lines of the tables' type.
_LONGEST_HEADING = 14
_LONGEST_CELL = 36
_ONE_COLUMN = 56
_ONE_PAGE = 48


def escape(text: str) -> str:
    def plain(piece: str) -> str:
        return "".join(_COMMANDS.get(character, character) for character in piece)

    def breakable(word: str) -> str:
        pieces = _PIECE.findall(word) if len(word) > _LONGEST_WORD else [word]
        return r"\allowbreak{}".join(map(plain, pieces))

    words = unicodedata.normalize("NFC", one_line(text)).split(" ")
    return _LIGATURE.sub(r"\1{}", " ".join(map(breakable, words)))


def is_latin(text: str) -> bool:
    return all(each <= _LAST_LATIN or each in _PUNCTUATION for each in text)


def code_point(character: str) -> str:
    return f"[U+{ord(character):04X}]"


def preamble(documents: Iterable[str]) -> str:
    """pdfLaTeX stops at a character that it does not know, so each gets a stand-in."""
    stand_ins = [
        rf"  \ifcsname u8:\detokenize{{{each}}}\endcsname\else"
        rf"\DeclareUnicodeCharacter{{{ord(each):04X}}}{{{{{code_point(each)}}}\allowbreak}}\fi"
        for each in sorted({each for text in documents for each in text if not each.isascii()})
    ]
    packages = r"\usepackage{array,booktabs,graphicx,iftex,longtable}"
    if not stand_ins:
        return _lines(packages)
    return _lines(packages, r"\ifPDFTeX", r"  \usepackage[T1]{fontenc}", *stand_ins, r"\fi")


def preview(floats: Mapping[str, str]) -> str:
    """A document of the methods, and then of these figures and tables, by their files' names."""
    inputs = [
        # A longtable does not float, and would overtake the tables that still wait for a page.
        r"\clearpage" * (r"\begin{longtable}" in text) + rf"\input{{{name}}}"
        for name, text in floats.items()
    ]
    return _lines(
        r"\documentclass{article}",
        r"\usepackage[margin=0.75in]{geometry}",
        r"\input{preamble}",
        rf"\extrafloats{{{len(floats)}}}",
        r"\begin{document}",
        r"\section*{Methods}",
        r"\input{methods}",
        r"\clearpage",
        *inputs,
        r"\end{document}",
    )


def paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(escape(text) for text in texts) + "\n"


def figure(name: str, caption: str, *, wide: bool) -> str:
    kind = "figure*" if wide else "figure"
    return _lines(
        rf"\begin{{{kind}}}[tp]",
        r"\centering",
        _shrunk_to_fit(rf"\includegraphics{{{name}.pdf}}"),
        _caption(name, caption),
        rf"\end{{{kind}}}",
    )


def table(name: str, shown: Table) -> str:
    """A float across one column or two or, if it is longer than a page, a ``longtable``."""
    rows = [row for row in shown.rows if len(row) > 1]
    widths = [max(len(row[at]) for row in rows) for at in range(len(shown.header))]
    caption = _caption(name, f"{shown.title}. {shown.caption}")
    head = [r"\toprule", _row(map(_heading, shown.header)), r"\midrule"]
    body = _body(shown)
    opening = f"{{@{{}}{''.join(_columns(widths, shown.text_columns))}@{{}}}}"
    height = sum(1 + max(map(len, row)) // (_LONGEST_CELL + 1) for row in shown.rows)
    if height > _ONE_PAGE:
        return _lines(
            r"\begingroup\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\begin{{longtable}}{opening}",
            rf"{caption}\\",
            *head,
            r"\endfirsthead",
            *head,
            r"\endhead",
            r"\bottomrule",
            r"\endfoot",
            *body,
            r"\end{longtable}",
            r"\endgroup",
        )
    across = sum(
        2 + max(min(width, _LONGEST_CELL), min(len(heading), _LONGEST_HEADING))
        for width, heading in zip(widths, shown.header, strict=True)
    )
    kind = "table*" if across > _ONE_COLUMN else "table"
    grid = [rf"\begin{{tabular}}{opening}", *head, *body, r"\bottomrule", r"\end{tabular}"]
    return _lines(
        rf"\begin{{{kind}}}[tp]",
        r"\centering",
        caption,
        r"\smallskip\footnotesize\setlength{\tabcolsep}{4pt}",
        _shrunk_to_fit("\n".join(grid)),
        rf"\end{{{kind}}}",
    )


def _columns(widths: Sequence[int], text_columns: int) -> list[str]:
    """A column of long texts wraps."""
    wrapped = r">{\raggedright\arraybackslash\setlength{\hangindent}{2em}}p{%dem}"
    return [
        wrapped % (10 if at else 20) if width > _LONGEST_CELL else "l" if at < text_columns else "r"
        for at, width in enumerate(widths)
    ]


def _body(shown: Table) -> list[str]:
    indent = r"\quad " if any(len(row) == 1 for row in shown.rows) else ""
    lines: list[str] = []
    for first, *rest in shown.rows:
        if rest:
            words, figures = rest[: shown.text_columns - 1], rest[shown.text_columns - 1 :]
            lines.append(
                _row([indent + escape(first), *map(escape, words), *map(_figure, figures)])
            )
            continue
        lines += [r"\addlinespace"] if lines else []
        for line in textwrap.wrap(one_line(first), _ONE_COLUMN):
            span = rf"\multicolumn{{{len(shown.header)}}}{{@{{}}l}}"
            lines.append(rf"{span}{{\itshape {escape(line)}}} \\*")
    return lines


def _heading(text: str) -> str:
    lines = [escape(line) for line in textwrap.wrap(one_line(text), _LONGEST_HEADING)]
    if len(lines) < 2:
        return "".join(lines)
    return r"\begin{tabular}[b]{@{}r@{}}" + r"\\".join(lines) + r"\end{tabular}"


def _figure(cell: str) -> str:
    return "--" if cell == MISSING else _MINUS.sub("$-$", escape(cell))


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _caption(name: str, text: str) -> str:
    kind, _, rest = name.partition("-")
    return rf"\caption{{{escape(text)}}}\label{{{kind[:3]}:{rest}}}"


def _shrunk_to_fit(content: str) -> str:
    return r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%" + f"\n{content}}}"


def _lines(*lines: str) -> str:
    return "".join(f"{line}\n" for line in lines if line)
