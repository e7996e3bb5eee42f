"""What the report of each kind of result holds."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from matplotlib.figure import Figure

from propersem.errors import SemError
from propersem.output import plot
from propersem.output.report.methods import methods, software, study_methods
from propersem.output.report.page import Code, Image, Piece
from propersem.output.report.references import cited
from propersem.output.subject import Subject, subject_of
from propersem.results.fit import Fit
from propersem.results.posterior import Posterior
from propersem.results.report import Block, Grid, Heading, Paragraph, Report
from propersem.studies.study_result import Study

Sections = dict[str, Sequence[Piece]]


def sections(result: Any) -> tuple[str, Sections]:
    """Return the usual title of a result's report, and its sections in order."""
    if isinstance(result, Study):
        opening, _, rest = _parts(result.report())
        plots = [*_image(plot.study, result, "Results by sample size and penalty")]
        content: Sections = {"Summary": opening, "Plots": plots, "Parameters": rest}
        return "Monte Carlo study", content | _methods(study_methods(result))
    subject = subject_of(result, "A report")
    fit, title = (
        subject.fit,
        "Panel regression" if subject.is_panel else "Structural equation model",
    )
    verdict, estimates, measures = _parts(result.summary())
    if fit is not None and fit is not result:
        measures = _parts(fit.summary())[2]
    diagnosis = fit.diagnose().summary() if fit else Report([])
    content = {
        "Verdict": verdict,
        "Diagram": [] if subject.is_panel else [*_image(plot.diagram, result, "Path diagram")],
        "Diagnosis": diagnosis.blocks[1:],
        "Estimates": estimates,
        "Fit": measures,
        "Plots": [*_draw_plots(result), *_fit_plots(subject)],
    }
    title += "" if fit is result else ": posterior" if fit is None else ": bootstrap"
    return title, content | _methods(
        methods(result), fit.setup.syntax.lines if fit else (), diagnosis
    )


def _parts(summary: Report) -> tuple[list[Block], list[Block], list[Block]]:
    """Sort a summary's blocks into its opening, its tables of estimates, and the rest."""
    blocks = summary.blocks[1:]
    opening: list[Block] = []
    estimates: list[Block] = []
    rest: list[Block] = []
    current = opening
    for block, after in zip(blocks, [*blocks[1:], None], strict=True):
        if isinstance(block, Heading):
            header = after.header if isinstance(after, Grid) else ()
            current = estimates if "Std." in header else rest
        if block != Heading("Fit"):
            current.append(block)
    return opening, estimates, rest


def _image(
    draw: Callable[[Any], Figure], result: Any, caption: str, kind: str = "svg"
) -> Iterator[Piece]:
    """Yield a figure, or the reason why it cannot be drawn."""
    try:
        yield Image(draw(result), caption, kind)
    except SemError as reason:
        yield Paragraph(f"{caption}: not drawn. {reason}")


def _draw_plots(result: Any) -> Iterator[Piece]:
    if isinstance(result, Posterior):
        yield from _image(plot.densities, result, "Posterior densities")
        yield from _image(plot.traces, result, "Traces", "png")
    elif not isinstance(result, Fit):
        yield from _image(plot.densities, result, "Bootstrap distributions")


def _fit_plots(subject: Subject) -> Iterator[Piece]:
    fit = subject.fit
    if fit is None:
        return
    if not subject.is_panel and fit.converged and fit.fit_measures().get("df"):
        yield from _image(plot.residuals, fit, "Residuals")
    if fit.penalty is not None:
        yield from _image(plot.penalty_effect, fit, "Plain and penalised estimates")
        if fit.estimate.selection or not math.isnan(fit.penalty.gbic):
            yield from _image(plot.gbic, fit, "How the penalty was tuned")
        yield from _image(plot.penalty_path, fit, "How the estimates depend on the penalty")


def _methods(paragraph: str, model: Sequence[str] = (), also: str = "") -> Sections:
    syntax: list[Piece] = [Heading("Model"), Code("\n".join(model).strip("\n"))] if model else []
    return {
        "Methods": [Paragraph(paragraph), *syntax, Paragraph(software())],
        "References": [Paragraph(reference) for reference in cited(f"{paragraph} {also}")],
    }
