"""Reading large files, and writing a diagram, a table and a report."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Result, in_turns, seconds

import propersem as ps

_ROWS = 1_000_000


def _reading(folder: Path) -> Iterator[Result]:
    random = np.random.default_rng(1)
    scores = pd.DataFrame(random.normal(size=(_ROWS, 9)).round(4)).add_prefix("x")
    survey = pd.DataFrame(random.integers(1, 6, (_ROWS, 20))).add_prefix("q")
    survey = survey.astype("Int64").mask(random.random(survey.shape) < 0.02)
    survey["school"] = random.choice(["École", "Grant White"], _ROWS)
    files = {
        "9 scores": (scores, {}),
        "9 scores with decimal commas": (scores, {"sep": ";", "decimal": ","}),
        "20 items with gaps, and text": (survey, {}),
    }
    for name, (frame, style) in files.items():
        path = folder / "data.csv"
        frame.to_csv(path, index=False, **style)
        readers = partial(ps.read, path), partial(pd.read_csv, path, **style)
        ours, theirs = in_turns(*readers)
        yield Result(f"Read a million rows, {name}", ours, "pandas", theirs, 1 / 1.5)


def measure() -> Iterator[Result]:
    """Time the reader against pandas, and each export of the democracy model."""
    with tempfile.TemporaryDirectory() as folder:
        yield from _reading(Path(folder))
        model, data = ps.datasets.POLITICAL_DEMOCRACY_MODEL, ps.datasets.political_democracy()
        fit = ps.sem(model, data, penalty="pmle")
        exports = {"diagram.svg": ps.plot.diagram, "table.docx": ps.table, "report.html": ps.report}
        for name, export in exports.items():
            yield Result(f"Write {name}", seconds(partial(export, fit, Path(folder, name))))
