"""Tables as Word documents in APA style. Importing this module loads python-docx."""

from pathlib import Path

from docx import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Emu, Inches, Pt
from docx.table import _Cell, _Row

from propersem.output.tables.content import SYMBOLS, Table

_TEXT_WIDTH = Inches(6.5)


def write_word(table: Table, path: Path) -> None:
    """Write the title, a table with horizontal rules alone, and the notes."""
    document = Document()
    document.core_properties.author = document.core_properties.comments = ""
    page = document.sections[0]
    page.left_margin = page.right_margin = Inches(1)
    style = document.styles["Normal"]
    style.font.name, style.font.size = "Times New Roman", Pt(10)
    style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(1.5)
    if table.title:
        title = document.add_paragraph()
        title.add_run(table.title).italic = True
        title.paragraph_format.keep_with_next = True

    header, numeric, body = table.printed_header, table.numeric, list(table.printed_rows())
    grid = document.add_table(0, len(header))
    columns = zip(header, *(row for row in body if not isinstance(row, str)), strict=True)
    sizes = [3 + min(40, max(map(len, column))) for column in columns]
    for column, size in zip(grid.columns, sizes, strict=True):
        column.width = Emu(_TEXT_WIDTH * size // sum(sizes))
    top = last = grid.add_row()
    top._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeats on every page
    for cell, heading, right in zip(top.cells, header, numeric, strict=True):
        _fill(cell, heading, right=right, italic=heading in SYMBOLS)
    for row in body:
        last = grid.add_row()
        cells = last.cells
        if isinstance(row, str):
            _fill(cells[0].merge(cells[-1]), row, right=False, italic=True)
            cells[0].paragraphs[0].paragraph_format.keep_with_next = True
        else:
            for cell, text, right in zip(cells, row, numeric, strict=True):
                _fill(cell, text, right=right, italic=False)
    _rule(top, "top", "bottom")
    if body:
        _rule(last, "bottom")

    if table.notes:
        note = document.add_paragraph()
        note.add_run("Note. ").italic = True
        note.add_run(" ".join(table.notes))
    document.save(str(path))


def _fill(cell: _Cell, text: str, *, right: bool, italic: bool) -> None:
    paragraph = cell.paragraphs[0]
    paragraph.add_run(text).italic = italic or None
    if right:
        paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT


def _rule(row: _Row, *edges: str) -> None:
    """Draw lines along a row's edges, for which python-docx has no call of its own."""
    for cell in row.cells:
        borders = OxmlElement("w:tcBorders")
        for edge in edges:
            borders.append(OxmlElement(f"w:{edge}", {qn("w:val"): "single", qn("w:sz"): "6"}))
        cell._tc.get_or_add_tcPr().append(borders)
