import docx
import openpyxl
import pptx
import pytest
from openpyxl.styles import Font
from PIL import Image

from juror.grading.contents import contents_of
from tests.grading.work import saved


def test_a_word_file_keeps_its_headings_lists_tables_and_header():
    letter = docx.Document()
    letter.sections[0].header.add_paragraph("Confidential")
    heading = letter.add_heading("Offer", 1)
    heading.alignment, heading.runs[0].font.name = 1, "Arial"
    letter.add_paragraph("Pay ", "List Bullet").add_run("monthly").bold = True
    row = letter.add_table(1, 2).rows[0]
    row.cells[0].text, row.cells[1].text = "Tom & Ada", "5"
    found = contents_of("a.DOCX", saved(letter))
    assert found.text.split("\n") == [
        "⟦default font, 11 pt⟧",
        "⟦page of 8.5 x 11 in⟧",
        "⟦header⟧Confidential",
        "⟦Heading 1, aligned center⟧⟦Arial⟧Offer",
        "⟦List Bullet⟧Pay ⟦bold⟧monthly",
        "⟦table⟧",
        "| Tom & Ada | 5 |",
        "⟦end of table⟧",
    ]
    assert "Offer\nPay monthly" in found.plain_text and "table" not in found.plain_text


def test_a_workbook_shows_formulas_and_formats():
    book = openpyxl.Workbook()
    book.active.append(["Total", "=SUM(1,2)"])
    book.active["A1"].font, book.active["B1"].number_format = Font(b=True, color="0000FF"), "0.0%"
    assert contents_of("a.xlsx", saved(book)).text.split("\n") == [
        "⟦sheet 1 of 1, A1:B1⟧Sheet",
        "⟦A1, bold, font #0000FF⟧Total ⟦B1, 0.0%⟧=SUM(1,2)⟦never computed⟧",
    ]


def test_slides_show_their_titles_and_notes():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Plan", "Smile."
    assert contents_of("a.pptx", saved(deck)).text.split("\n") == [
        "⟦slide 1 of 1, layout Title Only⟧",
        "⟦title⟧Plan",
        "⟦speaker notes⟧Smile.",
    ]


def test_a_pdf_is_shown_as_pictures_of_its_pages():
    found = contents_of("a.pdf", saved(Image.new("RGB", (60, 80), "red"), "PDF"))
    assert found.text.startswith("⟦page 1 of 1⟧") and len(found.pictures) == 1


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx", "a.pdf", "a.png"])
def test_a_file_that_does_not_open_is_said_to_be_so(name):
    found = contents_of(name, b"Just text.")
    assert found.problem and not found.text
