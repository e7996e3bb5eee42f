import math
import pickle

import pytest

from propersem.errors import ModelError
from propersem.syntax import limits
from propersem.syntax.parser import parse


def meaning(text):
    return [statement[:4] for statement in parse(text).statements]


@pytest.mark.parametrize(
    "text",
    [
        "\ufefff =~ x1 + -2*x2\r\nf ~ z\r\n",
        "f=~x1+(-2)*x2;f~z;",
        "f =\u02dc x1 + \u22122*x2\nf\u00a0\u223c z",
        "# it's a model\nf =~ x1 + ! and `more\n\n  -2e0*x2\nf\n ~ z",
        "f = ~ x1\n + -4/2*x2\n`f` ~ `z`",
        "f =~ x1 + x2 + -sqrt(4)*x2\nf ~ z + z",
    ],
)
def test_spellings_mean_the_same(text):
    assert meaning(text) == meaning("f =~ x1 + -2*x2\nf ~ z")


def test_accessors_and_pickling():
    syntax = parse("y ~ f + x\n\nf =~ a +\n b\ng =~ f + y\np =~ 0\nu | t1")
    assert syntax.variables() == {"y": 1, "x": 1, "a": 3, "b": 4, "u": 7}
    assert syntax.latent == ("f", "g", "p")
    assert syntax.indicators() == {"f": ["a", "b"], "g": ["f", "y"], "p": []}
    assert [(s.line, s.column) for s in syntax.statements[2:4]] == [(3, 6), (4, 2)]
    assert not syntax.has_intercepts
    assert parse("y ~ 1 + x").has_intercepts
    assert pickle.loads(pickle.dumps(syntax)) == syntax


@pytest.mark.parametrize(
    "name", ["<script>", "=1+1", "a_b & c", "my var", "a#b;c", "1", "NA", "x\u2013y", "it's"]
)
def test_backticks_hold_any_name(name):
    assert list(parse(f"f =~ `{name}` + 2*`b`").variables()) == [name, "b"]


@pytest.mark.parametrize("name", ["größe", "年齢", "हिंदी", ".x", "x.1_a", "c", "start", "group"])
def test_bare_names(name):
    assert list(parse(f"{name} ~ a*z").variables()) == [name, "z"]


def test_a_factor_name_may_have_spaces():
    assert meaning("y ~ my factor\nmy  factor =~ a") == meaning("y ~ `my factor`\n`my factor` =~ a")


def test_repeated_terms_merge_their_modifiers():
    (statement,) = parse(
        "a ~~ NA*b + start(.5)*b; b ~~ \u201cl 1\u201d*lower(-1)*upper(Inf)*a\n"
        'a ~~ prior("normal(0, 1)")*NA*b'
    ).statements
    found = statement.modifiers
    assert math.isnan(found.value[0])
    assert found[1:] == (("l 1",), (), (0.5,), (-1,), (None,), ("normal(0, 1)",))


@pytest.mark.parametrize(
    ("arithmetic", "value"),
    [("-2^2", -4), ("2^3^2", 512), ("8/4/2", 1), ("1-2-3", -4), ("2**-1", 0.5), ("pnorm(0)", 0.5)],
)
def test_arithmetic_has_rs_precedence(arithmetic, value):
    assert parse(f"y ~ ({arithmetic})*x").statements[0].modifiers.value == (value,)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no parameters"),
        ("a := 1", "no parameters"),
        (None, "must be text"),
        ("f <~ a + b", "column 3: composites .* not supported"),
        ('efa("e")*f =~ a', "efa.*not supported"),
        ('y ~ rv("s")*x', "rv.*not supported"),
        ("level: 1\nf =~ a", "'level:' blocks are not supported"),
        ("y ~ a:b", "column 6: interactions"),
        ("y ~ my var", "column 8: .*`my var`"),
        ("y ~ a\nb", "line 2, column 1: .*needs an operator"),
        ("f =~ a +\ng =~ b", "line 1, column 9: the statement ends"),
        ("f =~ a g =~ b", "second operator"),
        ("f = a + b", "column 3: .*needs an operator"),
        ("y ~ a - b", "joined by \\+"),
        ("y ~ 2x", "write 2\\*x"),
        ("y ~ 2", "2\\*1 for an intercept"),
        ("y ~ `a", "never closed"),
        ("y ~ c(1, 2*a", "never closed"),
        ("y ~ (1/0)*a", "finite number"),
        ("y ~ (2*b)*a", "write a constraint"),
        ("y ~ strat(1)*a", "strat.*not supported"),
        ("a*y ~ x", "belongs on the right"),
        ("x ~ x", "cannot predict itself"),
        ("y ~ 1*a + 2*a", "value 1 and also 2"),
        ("a ~~ l*b; b ~~ m*a", "label 'l' and also 'm'"),
        ("f =~ a; f =~ 0", "has indicators"),
        ("y ~ a*x; a + b := 1", "one name"),
        ("y ~ x\ngroup: 2\ny ~ x", "must come before"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(ModelError, match=message):
        parse(text)


def test_the_caret_points_at_the_fault_in_a_long_line():
    with pytest.raises(ModelError) as caught:
        parse("f =~ a\ny ~ " + "x + " * 100 + "$ + z")
    head, source, caret = str(caught.value).split("\n")
    assert head.startswith("line 2, column 405:")
    assert source[caret.index("^")] == "$"


def names(count, stem="x"):
    return " + ".join(f"{stem}{i}" for i in range(count))


@pytest.mark.parametrize(
    "text",
    [
        " " * (limits.TEXT_LENGTH + 1),
        "y ~ " + "x" * (limits.NAME_LENGTH + 1),
        f"f =~ {names(limits.VARIABLES + 1)}",
        f"{names(900)} ~~ {names(900)}",
        "y ~ a*x; b := " + "(" * 5000 + "a" + ")" * 5000,
        "y ~ a*x; b := " + "-" * 5000 + "a",
        "y ~ a*x; b := " + "a^" * 5000 + "a",
        "y ~ a*x; b := " + "a+" * limits.PROGRAM_STEPS + "a",
    ],
    ids=len,
)
def test_limits(text):
    with pytest.raises(ModelError, match="more than"):
        parse(text)
