"""The summary of a fit."""

from collections.abc import Iterator, Mapping

from propersem.estimation.solve import Estimate
from propersem.inference.offences import offending_keys
from propersem.inference.rows import row_values
from propersem.kernels.arrays import Array
from propersem.results.listing import interval_text, parameter_blocks, sample_blocks
from propersem.results.measure_summary import measure_blocks
from propersem.results.report import Block, Heading, Paragraph, Report, number, p_value
from propersem.results.verdict import poor_fit, verdict
from propersem.version import __version__


def summarise_fit(
    estimate: Estimate, columns: Mapping[str, Array], measures: Mapping[str, float], level: float
) -> Report:
    """Return the verdict, the sample, the fit measures and the estimates, in that order."""
    misfit = poor_fit(measures) if estimate.penalty is not None else ""
    return Report(
        [
            Heading(f"propersem {__version__}: {estimate.problem.options.estimator} fit"),
            *verdict(estimate),
            *([Paragraph(misfit, alert=True)] if misfit else []),
            *sample_blocks(estimate.problem),
            *measure_blocks(estimate, measures),
            *estimate_blocks(estimate, columns, level),
        ]
    )


def estimate_blocks(
    estimate: Estimate, columns: Mapping[str, Array], level: float
) -> Iterator[Block]:
    """Yield the tables of estimates, with the plain ones beside them if they were found wanting."""
    cells = {
        "Estimate": _marked(estimate, columns["est"]),
        "SE": [number(se) if se else "" for se in columns["se"]],
        "z": [number(z, 2) for z in columns["z"]],
        "p": list(map(p_value, columns["pvalue"])),
        f"{100 * level:g}% interval": list(
            map(interval_text, columns["ci_lower"], columns["ci_upper"])
        ),
        "Std.": list(map(number, columns["std_all"])),
    }
    plain = estimate.plain
    if plain is not None and plain.converged:
        values = row_values(plain.problem, plain.theta[None])[0]
        cells = {"Plain": _marked(plain, values), "Penalised": cells.pop("Estimate"), **cells}
        yield from (
            Paragraph(f"Note, for the plain fit only: {note}")
            for note in plain.problem.table.notes
            if note not in estimate.problem.table.notes
        )
    yield from parameter_blocks(estimate.problem, cells)
    if any(cell.startswith("!") for column in cells.values() for cell in column):
        yield Paragraph("! marks an improper estimate.")


def _marked(estimate: Estimate, values: Array) -> list[str]:
    cells, offending = list(map(number, values)), set(offending_keys(estimate))
    for r, row in enumerate(estimate.problem.table.rows):
        if row[:4] in offending:
            cells[r] = f"! {cells[r]}"
    return cells
