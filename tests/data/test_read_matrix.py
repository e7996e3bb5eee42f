"""Printed matrices give the covariances they stand for, and raw data are never taken for one."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from propersem.data.read import read
from propersem.errors import DataError

NAMES = ["a", "b", "c"]
R = np.array([[1, 0.45, -0.2], [0.45, 1, 0.3], [-0.2, 0.3, 1]])
SD = np.array([2, 0.5, 1.5])
S = R * np.outer(SD, SD)
MEAN = {"a": 3.1, "b": -1.0, "c": 12.0}

CORRELATIONS = {
    "full": ",a,b,c\na,1,.45,-.2\nb,.45,1,.3\nc,-.2,.3,1",
    "header only": "a,b,c\n1,.45,-.2\n.45,1,.3\n-.2,.3,1",
    "first column only": "a,1,.45,-.2\nb,.45,1,.3\nc,-.2,.3,1",
    "corner": "Variable,a,b,c\na,1,,\nb,.45,1,\nc,-.2,.3,1",
    "ragged lower": "a,b,c\n1\n.45,1\n-.2,.3,1",
    "upper": ",a,b,c\na,1,.45,-.2\nb,,1,.3\nc,,,1",
    "lower, no diagonal": ",a,b,c\na,,,\nb,.45,,\nc,-.2,.3,",
    "upper, no diagonal": ",a,b,c\na,,.45,-.2\nb,,,.3\nc,,,",
    "no first row": ",a,b\nb,.45,\nc,-.2,.3",
    "no first row, all columns": ",a,b,c\nb,.45,,\nc,-.2,.3,",
    "no last row": ",b,c\na,.45,-.2\nb,,.3",
    "no diagonal, no header": "a\nb,.45\nc,-.2,.3",
    "no diagonal, no labels": "a,b,c\n.45\n-.2,.3",
    "dashes": ",a,b,c\na,-,.45,-.2\nb,.45,-,.3\nc,-.2,.3,-",
    "reliabilities": ",1,2,3\n1. a,(.81),,\n2. b,.45**,(.9),\n3. c,−.20*,.30***,(.77)",
    "numbers apart": ",,1,2,3\n1,a,1,,\n2,b,.45,1,\n3,c,-.2,.3,1",
    "brackets": "Item,(1),(2),(3)\n(1) a,1.000,,\n(2) b,0.450*,1.000,\n(3) c,-0.200,0.300,1.000",
    "spaces": "   a    b    c\na  1\nb  .45  1\nc  -.2  .3  1",
    "spaces, corner": "Variable a b c\na 1\nb .45 1\nc -.2 .3 1",
    "spaces, upper": "a b c\na 1 .45 -.2\nb 1 .3\nc 1",
    "spaces, no diagonal": "1 2\n1. a\n2. b .45 **\n3. c -.2 .3",
    "spaces, title": "Table 2\nCorrelations of the scales\na 1\nb .45 1\nc -.2 .3 1\n* p < .05",
    "write.table": '"a"\t"b"\t"c"\n"a"\t1\t.45\t-.2\n"b"\t.45\t1\t.3\n"c"\t-.2\t.3\t1',
    "decimal commas": ";a;b;c\na;1,000;;\nb;0,450;1,000;\nc;-,200;0,300;1,000",
}
WITH_MOMENTS = {
    "rows": ",a,b,c\na,1\nb,.45,1\nc,-.2,.3,1\n\nM,3.1,-1,12\nSD,2,.5,1.5\nN,200",
    "rows above": ",a,b,c\nMean,3.1,-1,12\nStd. Dev.,2,.5,1.5\nN,200,200,200\na,1\nb,.45,1\n"
    "c,-.2,.3,1",
    "APA": "Table 1\nMeans and correlations\n\nVariable,M,SD,α,1,2,3\n1. a,3.10,2.00,.8,—,,\n"
    "2. b,−1.00,0.50,,.45**,—,\n3. c,12.00,1.50,.7,−.20*,.30**,—\nNote. N = 200.\n"
    "*p < .05, **p < .01",
    "APA, spaces": "Table 1 (N = 200)\nVariable M SD 1 2\n1. a 3.10 2.00\n2. b −1.00 0.50 .45**\n"
    "3. c 12.00 1.50 −.20* .30**",
    "columns last, spaces": "a b c M SD n\na 1 3.1 2 200\nb .45 1 -1 .5 200\nc -.2 .3 1 12 1.5 200",
    "bare reliabilities": ",M,SD,N,a,b,c\na,3.1,2,200,.8,,\nb,-1,.5,200,.45,.9,\n"
    "c,12,1.5,200,-.2,.3,.7",
    "covariances": ",a,b,c\na,4\nb,.45,.25\nc,-.6,.225,2.25\nM,3.1,-1,12\nSD,2,.5,1.5\nN = 200",
}


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(text, **options):
        path = tmp_path / "matrix.txt"
        path.write_text(text, encoding="utf-8")
        return read(path, **options)

    return write_and_read


def assert_matrix(frame, expected, names=NAMES):
    assert frame.attrs["matrix"]
    assert list(frame.index) == list(frame.columns) == names
    np.testing.assert_allclose(frame, expected)


@pytest.mark.parametrize("layout", CORRELATIONS)
def test_correlations(read_text, layout):
    assert_matrix(read_text(CORRELATIONS[layout]), R)


@pytest.mark.parametrize("layout", WITH_MOMENTS)
def test_means_sds_and_sample_size(read_text, layout):
    frame = read_text(WITH_MOMENTS[layout])
    assert_matrix(frame, S)
    assert frame.attrs == {"matrix": True, "mean": MEAN, "nobs": 200}


def test_workbook(tmp_path):
    rows = [
        ["Table 1"],
        [None, "Variable", "M", "SD", 1, 2, 3],
        [None, "1. a", 3.1, 2, 1],
        [None, "2. b", -1, 0.5, ".45**", 1],
        [None, "3. c", 12, 1.5, -0.2, 0.3, 1],
        ["Note. N = 1,200."],
    ]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "m.xlsx")
    frame = read(tmp_path / "m.xlsx")
    assert_matrix(frame, S)
    assert frame.attrs["nobs"] == 1200


@pytest.mark.parametrize(
    "text",
    [
        ",X,M,Y\nX,1\nM,.45,1\nY,-.2,.3,1\nM,3.1,-1,12\nSD,2,.5,1.5",
        "X,1\nM,.45,1\nY,-.2,.3,1\nM,3.1,-1,12\nSD,2,.5,1.5",
        ",M,SD,1,2\n1. X,3.1,2\n2. M,-1,.5,.45\n3. Y,12,1.5,-.2,.3",
    ],
)
def test_a_mediator_called_m_is_not_the_means(read_text, text):
    frame = read_text(text)
    assert_matrix(frame, S, ["X", "M", "Y"])
    assert list(frame.attrs["mean"].values()) == list(MEAN.values())


def test_a_triangle_longer_than_the_rows_first_looked_at(read_text):
    names = [f"v{i}" for i in range(140)]
    text = "\n".join(",".join([name] + ["0.1"] * i + ["2"]) for i, name in enumerate(names))
    assert_matrix(read_text(text), 0.1 + 1.9 * np.eye(140), names)


def test_the_choice_can_be_forced(read_text):
    assert "matrix" not in read_text(CORRELATIONS["header only"], matrix=False).attrs
    assert "matrix" not in read_text("a,b\n2,1\n1,3").attrs
    assert_matrix(read_text("a,b\n2,1\n1,3", matrix=True), [[2, 1], [1, 3]], ["a", "b"])
    assert_matrix(read_text("1\n.45 1\n-.2 .3 1", names=NAMES), R)
    with pytest.raises(DataError, match="neither a full matrix nor a triangle"):
        read_text("a,b,c\n1,3,2\n3,4,1", matrix=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b,c\na,1,.5,.2\nb,.4,1,.3\nc,.2,.3,1", "a with b is 0.5 above the diagonal and 0.4"),
        (",a,b,c\na,1\nb,4.5,1\nc,.2,.3,1", "a with b is beyond 1"),
        (",a,b,c\na,1\nb,.4,1\nc,.2,1", "hold 1, 2, 2 numbers"),
        (",a,b,c\na,1\nb,ns,1\nc,.2,.3,1", "line 3 has 'ns'"),
        (",a,b,c\na,1\nb,.4,1\nc,.2,ns,1", "line 4 has 'ns'"),
        (",b,a,c\na,1\nb,.4,1\nc,.2,.3,1", "different orders"),
        (",a,b,c\na,1\nb,.4,1\nc,.2,.3,1\nSD,1,2", "one SD for each"),
        (",1,2,3\n1. a,1\n2. b,.4,1\n3. c,.2,1", "hold 1, 2, 2 numbers"),
    ],
)
def test_a_faulty_matrix_is_refused(read_text, text, message):
    with pytest.raises(DataError, match=message):
        read_text(text)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    n=st.integers(2, 9),
    names=st.lists(st.sampled_from(["a", "b", "c", "M", "SD", "N"]), min_size=2, unique=True),
    labelled=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_raw_data_stay_raw(tmp_path_factory, n, names, labelled, seed):
    values = np.random.default_rng(seed).uniform(-1, 1, (n, len(names))).round(4)
    raw = pd.DataFrame(values, columns=names)
    if labelled:
        raw.insert(0, "who", [f"p{i}" for i in range(n)])
    path = tmp_path_factory.getbasetemp() / "raw.csv"
    raw.to_csv(path, index=False)
    pd.testing.assert_frame_equal(read(path), raw)
