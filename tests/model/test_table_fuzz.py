"""Any text gives a sound table or a ModelError."""

import math
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from propersem.errors import ModelError
from propersem.model.build import TableSpec, build_table, movable_markers
from propersem.model.table import FIXED
from propersem.model.ties import GROUP_EQUAL
from propersem.syntax.parser import parse

NAMES = ["f", "g", "x", "y", "z", "u", "`a b`"]
MODIFIER_TEXT = """a* b* 1* 0* NA* -.5* c(a,b)* c(1,NA)* c(a,2)* start(1)* 2? equal('f=~y')*
    equal(a)* lower(0)* upper(1)* prior('p')* label(c(a,NA))*"""
OTHER_TEXT = "y~1 u~a*1 u|b*t1 u~*~u g=~0 a==b a>0 d:=a*b e:=d/.p2. d<exp(e) group:1"
MODIFIERS = [""] * 12 + MODIFIER_TEXT.split()
OTHERS = OTHER_TEXT.split()
PIECES = [*NAMES, *MODIFIERS, *OTHERS, "=~", ":=", "1e999", "c(", *"~|<=+-*/^?(),:;#'\"`. \n01"]

terms = st.builds(str.__add__, st.sampled_from(MODIFIERS), st.sampled_from(NAMES))
relations = st.builds(
    "{} {} {}".format,
    st.sampled_from(NAMES),
    st.sampled_from(["=~", "~", "~~"]),
    st.lists(terms, min_size=1, max_size=3).map(" + ".join),
)
models = st.lists(relations | st.sampled_from(OTHERS), min_size=1, max_size=5).map("\n".join)
soups = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
specs = st.builds(
    TableSpec,
    kind=st.sampled_from(["sem", "growth"]),
    n_groups=st.integers(1, 2),
    std_lv=st.booleans(),
    fixed_x=st.booleans(),
    group_equal=st.lists(st.sampled_from(GROUP_EQUAL), max_size=4),
    categories=st.sampled_from([{}, {"u": 3}]),
    parameterization=st.sampled_from(["delta", "theta"]),
)


def check(text, spec):
    with suppress(ModelError):
        syntax = parse(text)
        table = build_table(syntax, spec)
        assert set(table.observed) == set(syntax.variables())
        assert set(movable_markers(syntax, spec)) <= set(table.latent)
        assert {row.slot for row in table.rows if row.slot >= 0} == set(range(table.n_free))
        assert all(math.isfinite(row.value) for row in table.rows if row.slot == FIXED)
        cells = {(frozenset(r[:3]) if r.op == "~~" else r[:3], r.group) for r in table.rows}
        assert len(cells) == len(table.rows)
        for item in table.definitions + table.constraints:
            assert all(0 <= x < table.n_free for step, x in item.program if step == "slot")


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(models | soups | st.text(max_size=30), specs)
def test_any_text_gives_a_sound_table_or_a_model_error(text, spec):
    check(text, spec)
