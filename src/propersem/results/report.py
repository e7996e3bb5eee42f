"""A printable report: headings, paragraphs and tables that render as text or as HTML."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple
from unicodedata import combining, east_asian_width

WIDTH = 100


class Heading(NamedTuple):
    """The name of what follows."""

    text: str


class Paragraph(NamedTuple):
    """Sentences. An alert is something that the reader must not miss."""

    text: str
    alert: bool = False


class Grid(NamedTuple):
    """A table of text. With a header, all columns but the first are set flush right."""

    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()


Block = Heading | Paragraph | Grid


class Report(str):
    """The text of a report, which keeps its blocks for notebooks and web pages."""

    blocks: tuple[Block, ...]

    def __new__(cls, blocks: Iterable[Block]) -> "Report":
        kept = tuple(blocks)
        text = "".join(
            _text(block) + ("\n" if isinstance(block, Heading) else "\n\n") for block in kept
        )
        report = super().__new__(cls, text.rstrip("\n"))
        report.blocks = kept
        return report

    def __getnewargs__(self) -> tuple[tuple[Block, ...]]:  # type: ignore[override]
        return (self.blocks,)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f'<div class="propersem">{"".join(map(block_html, self.blocks))}</div>'


def number(value: float, digits: int = 3) -> str:
    """Write a number: nothing for NaN, and an exponent where decimals would hide it."""
    if math.isnan(value):
        return ""
    if abs(value) >= 1e7 or 1e-10 < abs(value) < 0.5 * 10.0**-digits:
        return f"{value:.2e}"
    return f"{value:z.{digits}f}"


def p_value(value: float) -> str:
    """Write a p-value to three decimals."""
    return "<0.001" if value < 0.001 else number(value)


def wrapped(text: str, width: int, first: str = "", later: str = "") -> list[str]:
    """Break sentences into lines with these indents, but never inside a name like "x1 ~~ x1"."""
    for op in ("~~", "=~", "~"):
        text = text.replace(f" {op} ", f"\0{op}\0")
    lines = textwrap.wrap(
        text, width, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
    )
    return [line.replace("\0", " ") for line in lines]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def _text(block: Block) -> str:
    if isinstance(block, Heading):
        return block.text
    if isinstance(block, Paragraph):
        first, later = ("! ", "  ") if block.alert else ("", "")
        return "\n".join(wrapped(block.text, WIDTH, first, later))
    rows = [block.header, *block.rows] if block.header else block.rows
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        pads = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            pads[i] + cell if i and block.header else cell + pads[i] for i, cell in enumerate(row)
        ]
        lines.append(("  " + "  ".join(cells)).rstrip())
    return "\n".join(lines)


def block_html(block: Block) -> str:
    """Return a block as HTML, with all of its text escaped."""
    if isinstance(block, Heading):
        return f"<h3>{escape(block.text)}</h3>"
    if isinstance(block, Paragraph):
        text = escape(block.text)
        return f'<p class="alert"><strong>{text}</strong></p>' if block.alert else f"<p>{text}</p>"

    def line(tag: str, row: Sequence[str]) -> str:
        sides = ("right" if i and block.header else "left" for i in range(len(row)))
        cells = (
            f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>'
            for side, cell in zip(sides, row, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    head = f"<thead>{line('th', block.header)}</thead>" if block.header else ""
    return f"<table>{head}<tbody>{''.join(line('td', row) for row in block.rows)}</tbody></table>"
