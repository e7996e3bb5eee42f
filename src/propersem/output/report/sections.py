"""What the report of each kind of result holds."""

from collections.abc import Callable, Iterator
from typing import Any

from matplotlib.figure import Figure

from propersem.errors import SemError
from propersem.output import plot
from propersem.output.report.methods import methods, software
from propersem.output.report.page import Code, Image, Piece
from propersem.output.report.references import cited
from propersem.output.subject import Subject, subject_of
from propersem.results.fit import Fit
from propersem.results.listing import _SECTIONS
from propersem.results.report import Block, Heading, Paragraph, Report

Sections = dict[str, list[Piece]]


def sections(result: Any) -> tuple[str, Sections]:
    """Return the usual title of a result's report, and its sections in order."""
    subject = subject_of(result, "A report")
    verdict, estimates, fit = _parts(result.summary())
    content: Sections = {
        "Verdict": [*verdict],
        "Diagram": [*_image(plot.diagram, result, "Path diagram")],
        "Estimates": [*estimates],
        "Fit": [*fit],
        "Plots": [*_plots(result, subject)],
    }
    return "Structural equation model", content | _methods(methods(result, subject), subject)


def _parts(summary: Report) -> tuple[list[Block], list[Block], list[Block]]:
    """Sort a summary's blocks into its opening, its tables of parameters, and the rest."""
    opening, estimates, rest = parts = ([], [], [])
    current: list[Block] = opening
    for block in summary.blocks[1:]:
        if isinstance(block, Heading):
            current = estimates if block.text.startswith(tuple(_SECTIONS.values())) else rest
        if block != Heading("Fit"):
            current.append(block)
    return parts


def _image(draw: Callable[[Any], Figure], result: Any, caption: str) -> Iterator[Piece]:
    """Yield a figure, or the reason why it cannot be drawn."""
    try:
        yield Image(draw(result), caption)
    except SemError as reason:
        yield Paragraph(f"{caption}: not drawn. {reason}")


def _plots(result: Any, subject: Subject) -> Iterator[Piece]:
    fit = subject.fit
    if fit is not None and fit.penalty is not None:
        yield from _image(plot.penalty_effect, fit, "Plain and penalised estimates")
        if fit.penalty.gbic == fit.penalty.gbic:
            yield from _image(plot.gbic, fit, "GBIC against the strength of the penalty")
        yield from _image(plot.penalty_path, fit, "Estimates against the strength of the penalty")


def _methods(paragraph: str, subject: Subject) -> Sections:
    fit: Fit | None = subject.fit
    model = "\n".join(fit.setup.syntax.lines).strip("\n") if fit else ""
    return {
        "Methods": [Paragraph(paragraph), Heading("Model"), Code(model), Paragraph(software())],
        "References": [Paragraph(reference) for reference in cited(paragraph)],
    }
