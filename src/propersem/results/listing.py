"""The parts of a summary that every kind of result shares: the sample, and the parameters."""

from collections.abc import Iterator, Mapping, Sequence
from functools import singledispatch

from propersem.errors import listing
from propersem.estimation.problem import Problem
from propersem.inference.rows import row_keys
from propersem.results.report import Block, Grid, Heading, Paragraph, number

_SECTIONS = {
    "=~": "Loadings",
    "~": "Regressions",
    "~~": "Covariances",
    "~1": "Intercepts",
    "|": "Thresholds",
    "variance": "Variances",
    "~*~": "Scales",
    ":=": "Defined parameters",
}


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@singledispatch
def sample_sentence(problem: Problem) -> str:
    """Say what was fitted."""
    sample, table = problem.sample, problem.table
    text = f"{counted(len(table.observed), 'observed variable')}, {counted(sample.n, 'row')}"
    if table.n_groups > 1:
        sizes = listing(
            f"{label}: {size:,}" for label, size in zip(sample.labels, sample.sizes, strict=True)
        )
        text += f" in {table.n_groups} groups ({sizes})"
    if not sample.complete:
        text += f", {counted(len(sample.blocks.share), 'missing-data pattern')}"
    return f"{text}."


def sample_blocks(problem: Problem) -> Iterator[Block]:
    """Say what was fitted, which rows were dropped, and what else the reader should know."""
    sample, table, text = problem.sample, problem.table, sample_sentence(problem)
    if sample.dropped:
        reasons = "; ".join(f"{count:,} {why}" for count, why in sample.dropped)
        text += f" Dropped {counted(sum(count for count, _ in sample.dropped), 'row')}: {reasons}."
    yield Paragraph(text)
    yield from (Paragraph(warning, alert=True) for warning in sample.warnings)
    yield from (Paragraph(f"Note: {note}") for note in (*table.notes, *sample.notes))


def interval_text(lower: float, upper: float) -> str:
    """Write an interval, or nothing if it is a point or unknown."""
    return f"[{number(lower)}, {number(upper)}]" if lower < upper else ""


@singledispatch
def parameter_blocks(problem: Problem, columns: Mapping[str, Sequence[str]]) -> Iterator[Block]:
    """Yield a table for each group and kind of parameter. `columns` holds a cell for every row."""
    keys = row_keys(problem.table)
    order = list(_SECTIONS)
    sections: dict[tuple[int, int], list[list[str]]] = {}
    last = problem.table.n_groups + 1
    for r, (lhs, op, rhs, group, label, _) in enumerate(zip(*keys.values(), strict=True)):
        kind = "variance" if op == "~~" and lhs == rhs else op
        name = f"{lhs} {op} {rhs}".rstrip() + (f" ({label})" if label and op != ":=" else "")
        row = [name, *(cells[r] for cells in columns.values())]
        sections.setdefault((group or last, order.index(kind)), []).append(row)
    for (group, kind), rows in sorted(sections.items()):
        title = _SECTIONS[order[kind]]
        if 2 < last != group:
            title += f", group {group} ({problem.sample.labels[group - 1]})"
        yield Heading(title)
        yield Grid(rows, ["", *columns])
