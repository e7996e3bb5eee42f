"""Tables of awkward models against lavaan 0.7-2's, which tables/make.R records."""

import json
from pathlib import Path

import pytest

from propersem.model.build import TableSpec, build_table
from propersem.model.table import DERIVED, FROM_SAMPLE
from propersem.syntax.parser import parse

LINES = (Path(__file__).parent / "tables" / "tables.jsonl").read_text("utf-8").splitlines()
CATEGORIES = {"u1": 3, "u2": 3, "u3": 3, "u4": 2}


def table_of(case):
    options = dict(case["options"])
    for name in ("group_equal", "group_partial"):
        if isinstance(options.get(name), str):
            options[name] = [options[name]]
    means = options.pop("meanstructure", "n_groups" in options)
    spec = TableSpec(categories=CATEGORIES, meanstructure=means, **options)
    return build_table(parse(case["model"]), spec)


def describe(row):
    # lavaan lists a derived row as fixed to 1.
    states = {FROM_SAMPLE: "sample", DERIVED: "1"}
    state = f"#{row.slot + 1}" if row.slot >= 0 else states.get(row.slot, f"{row.value:g}")
    return f"{row.name},{row.group},{row.label},{state}"


@pytest.mark.parametrize(
    "case", [json.loads(line) for line in LINES], ids=lambda case: case["model"]
)
def test_table_is_lavaans(case):
    table = table_of(case)
    assert [describe(row) for row in table.rows] == case["rows"].split(";")
    assert list(table.observed) == case["observed"].split()
