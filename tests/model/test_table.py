"""What the table does beyond lavaan's rows: programs, notes, refusals and markers."""

import numpy as np
import pytest

from propersem.errors import ModelError
from propersem.model.build import TableSpec, build_table, movable_markers
from propersem.model.markers import choose_markers
from propersem.model.table import DERIVED, FIXED
from propersem.syntax.expressions import constant_value
from propersem.syntax.parser import parse


def build(model, **options):
    return build_table(parse(model), TableSpec(**options))


def value(program, theta):
    return constant_value([("number", theta[x]) if s == "slot" else (s, x) for s, x in program])


def test_definitions_are_inlined_in_any_order():
    table = build("f =~ k*x1 + a*x2 + x3; total := 2 * part + k; part := a^2 - .p3.")
    assert [(d.name, d.text) for d in table.definitions] == [
        ("total", "2*part+k"),
        ("part", "a^2-.p3."),
    ]
    assert [value(d.program, [3, 4]) for d in table.definitions] == [11, 5]


def test_constraints_and_bounds_are_zero_or_positive_when_met():
    table = build("y ~ a*x1 + b*lower(1)*upper(9)*x2 + c*x3\na == c; a < b; b > 2\nb == 2*c")
    assert [row.slot for row in table.rows[:3]] == [0, 1, 0]
    assert [(c.text, c.equality, value(c.program, [3, 7]), c.line) for c in table.constraints] == [
        ("a < b", False, 4, 2),
        ("b > 2", False, 5, 2),
        ("b == 2*c", True, 1, 3),
        ("y ~ x2 > 1", False, 6, 1),
        ("y ~ x2 < 9", False, 2, 1),
    ]


def test_equal_ties_to_a_row_that_has_its_own_label():
    rows = build("y ~ a*x1 + equal('y ~ x1')*x2").rows
    assert rows[0].slot == rows[1].slot


def test_starts_priors_and_lines_reach_the_rows():
    rows = build("f =~ x1 +\n 0.5?x2 + prior('normal(0, 1)')*x3").rows
    assert (rows[1].value, rows[1].line, rows[2].prior, rows[3].line) == (0.5, 2, "normal(0, 1)", 0)


@pytest.mark.parametrize(("parameterization", "derived"), [("delta", "~~"), ("theta", "~*~")])
def test_one_of_variance_and_scale_is_derived(parameterization, derived):
    table = build("f =~ u + x", categories={"u": 2}, parameterization=parameterization)
    assert [(row.lhs, row.op) for row in table.rows if row.slot == DERIVED] == [("u", derived)]
    assert table.meanstructure


def test_notes():
    assert "equal across groups: a." in build("y ~ a*x + c(b, b)*z", n_groups=2).notes[0]
    assert "x1" in build("y ~ x1 + x2; x1 ~~ x1").notes[0]
    assert "'x ~ 1'" in build("i =~ y1 + y2; i ~ x", kind="growth", fixed_x=False).notes[0]
    assert not build("y ~ a*x").notes


TWO = {"n_groups": 2}
ORDINAL = {"categories": {"u": 3}}
DOUBLING = "y ~ d0*x\n" + "\n".join(f"d{i + 1} := d{i} + d{i}" for i in range(60))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("f =~ a + b\nb ~ f", {}, "line 2.*same path"),
        ("y ~ 1*l*a + 2*l*b", {}, "fixed to 1 and .* to 2"),
        ("y ~ c(1, 2)*a", {**TWO, "group_equal": ["regressions"]}, "fixed to 1 and .* to 2"),
        ("y ~ c(1, 2, 3)*a", TWO, "3 modifiers in c.., but 2 groups"),
        ("y ~ c(a, b)*x", {}, "but one group"),
        ("y ~ beta*x; d := 2*bta", {}, "Did you mean 'beta'"),
        ("y ~ a*x; d := e; e := d + a", {}, "depend on itself"),
        ("y ~ a*x; a := 1", {}, "already names"),
        ("f =~ a*x + z; a == 2", {}, "cannot hold"),
        ("y ~ lower(2)*upper(1)*x", {}, "above"),
        ("y ~ x1 + equal('y~x11')*z", {}, "Did you mean 'y~x1'"),
        ("f =~ prior('normal(0, 1)')*a + b", {}, "cannot have a prior"),
        ("f =~ a + item", {**TWO, "group_partial": ["f=~itme"]}, "Did you mean 'f =~ item'"),
        ("f =~ a + b", {**TWO, "group_partial": ["b =~ f"]}, "not a parameter"),
        ("f =~ a + b", {**TWO, "group_equal": ["loading"]}, "Did you mean 'loadings'"),
        ("f =~ a + b; a | t1", {}, "ordered="),
        ("f =~ u + b; u | t3", ORDINAL, "t1 to t2"),
        ("f =~ u + b; u ~~ 1*u", ORDINAL, "parameterization='theta'"),
        ("f =~ u + l*b; u ~~ l*u", ORDINAL, "cannot be tied"),
        ("group: 1\ny ~ x\ngroup: 2\ny ~ x", {}, "one block for each"),
        ("group: 1\ny ~ x\ngroup: 2\ny ~ z", TWO, "different observed variables"),
        pytest.param(DOUBLING, {}, "steps in one expression", id="doubling"),
        ("y ~ x", {"n_groups": 10**6}, "parameters"),
    ],
)
def test_faults_are_named(model, options, message):
    with pytest.raises(ModelError, match=message):
        build(model, **options)


def test_a_long_chain_of_definitions_needs_no_recursion():
    chain = "\n".join(f"d{i + 1} := d{i}" for i in reversed(range(3000)))
    assert build(f"y ~ d0*x\n{chain}").definitions[0].program == (("slot", 0),)


@pytest.mark.parametrize(
    ("model", "movable"),
    [
        ("f =~ a + b + c", True),
        ("f =~ a + l*b + c; f ~~ 0*z; d := 2*l", True),
        ("f =~ a + b + c + g; g =~ d", True),
        ("f =~ g + a + b + c; g =~ d", False),
        ("f =~ a + b", False),
        ("f =~ 1*a + b + c", False),
        ("f =~ NA*a + b + c", False),
        ("f =~ a + b + c + 0*d", False),
        ("f =~ a + l*b + l*c", False),
        ("f =~ a + l*b + c; l > 1", False),
        ("f =~ a + b + c; .p2. > 1", False),
        ("f =~ a + b + c; f ~~ 1*f", False),
    ],
)
def test_a_marker_moves_only_if_the_model_stays_the_same(model, movable):
    assert movable_markers(parse(model), TableSpec()) == ({"f": list("abc")} if movable else {})
    assert not movable_markers(parse(model), TableSpec(std_lv=True))


@pytest.mark.parametrize(
    ("model", "options", "movable"),
    [
        ("f =~ a + b + c", {"group_equal": ["loadings", "lv.variances"]}, True),
        ("f =~ a + b + c", {"group_equal": ["lv.variances"]}, False),
        ("f =~ a + b + c", {"group_equal": ["loadings"], "group_partial": ["f=~c"]}, False),
        ("f =~ a + l*b + c", {}, False),
    ],
)
def test_a_marker_stays_if_groups_rely_on_it(model, options, movable):
    assert bool(movable_markers(parse(model), TableSpec(n_groups=2, **options))) == movable


def test_a_moved_marker_is_the_one_fixed_loading():
    rows = build("f =~ a + start(2)*b + c", markers={"f": "b"}).rows[:3]
    assert [(row.slot, row.value) for row in rows if row.slot == FIXED] == [(FIXED, 1)]
    assert rows[1].slot == FIXED


def covariance(correlations, sd=(1, 1, 1, 1)):
    matrix = np.zeros((4, 4))
    matrix[np.triu_indices(4, 1)] = correlations
    return (matrix + matrix.T + np.eye(4)) * np.outer(sd, sd)


WEAK = (0.02, 0.02, 0.02, 0.3, 0.4, 0.5)


@pytest.mark.parametrize(
    ("groups", "lavaans"),
    [
        ([covariance(WEAK)], "d"),
        ([covariance(WEAK, (1, 1, 1, 10))], "c"),
        ([covariance((0.2, -0.1, -0.1, 0.3, 0.4, 0.5), (1, 10, 1, 1))], None),
        ([covariance((0.02, 0.02, 0.02, -0.5, -0.4, 0.3))], "b"),
        ([covariance((0.05, 0.05, 0.05, 0.06, 0.06, 0.07))], None),
        ([covariance((r, r, r, 0.3, 0.4, 0.5)) for r in (-0.1, 0.2)], "d"),
    ],
)
def test_the_marker_is_the_one_lavaan_picks(groups, lavaans):
    assert choose_markers({"f": list("abcd")}, groups, "abcd", 0.1).get("f") == lavaans
    assert not choose_markers({"f": list("abcd")}, groups, "abcd", 0)
