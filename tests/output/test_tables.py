import csv
import html
import re
import shutil
import subprocess

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from propersem.errors import SemError
from propersem.output.tables import paper_table, table_text, write_table
from propersem.output.wording import apa_number

NAMES = ["<script>", "=1+1", "a_b & c", "$x$", "[1]|*2*", r"\input{x}%#~^", "@a", "χ -- λ", "満足"]
NOTE = "The variance of =x_1 was negative."


@pytest.fixture
def estimates():
    rows = [
        ("ab", ":=", "a*b", 0, "ab", False, 0.25, 0.1, 0.012),
        ("x", "~~", "x", 1, "", True, -0.123456, 0.2, 0.54),
        ("f", "=~", "x", 1, "", False, 1.0, 0.0, np.nan),
        ("f", "=~", "y", 1, ".p2.", True, 0.8, 0.1, 1e-9),
        ("f", "~", "z", 1, "a", True, 0.5, 0.1, 0.0004),
        ("x", "~~", "y", 1, "", True, 0.0, 0.1, 1.0),
        ("y", "|", "t1", 1, "", True, 0.3, 0.1, 0.003),
        ("x", "~1", "", 1, "", True, 4.9, 0.1, 0.0),
    ]
    columns = ["lhs", "op", "rhs", "group", "label", "free", "est", "se", "pvalue"]
    frame = pd.DataFrame(rows, columns=columns)
    return frame.eval("ci_lower = est - 2 * se\nci_upper = est + 2 * se\nstd_all = est / 2")


def markdown_cells(text):
    rows = [
        re.findall(r"((?:\\.|[^|\\])+)\|", line) for line in text.split("\n") if line[:1] == "|"
    ]
    return [[html.unescape(re.sub(r"\\(.)", r"\1", cell.strip())) for cell in row] for row in rows]


def test_a_paper_table_has_apa_sections_and_numbers(estimates):
    text = table_text(paper_table(estimates, flagged=[("x", "~~", "x")]), "markdown")
    rows = markdown_cells(text)
    assert rows[0] == ["Parameter", "Label", "Estimate", "*SE*", "95% LL", "95% UL", "*p*", "Std."]
    assert [row[0].strip("*") for row in rows[2:] if not row[2]] == [
        *("Loadings", "Regressions", "Covariances", "Intercepts", "Thresholds", "Variances"),
        "Defined parameters",
    ]
    assert ["f → x", "", "1.00", "", "", "", "", ".50"] in rows
    assert ["f → y", "", "0.80", "0.10", "0.60", "1.00", "< .001", ".40"] in rows
    assert ["z → f", "a", "0.50", "0.10", "0.30", "0.70", "< .001", ".25"] in rows
    assert ["x†", "", "−0.12", "0.20", "−0.52", "0.28", ".540", "−.06"] in rows
    assert ["ab := a*b", "", "0.25", "0.10", "0.05", "0.45", ".012", ".12"] in rows
    assert "† Improper in the plain fit." in text


def test_groups_are_named_and_flagged_apart(estimates):
    both = pd.concat([estimates, estimates[1:].assign(group=2)])
    table = paper_table(both, group_labels=["A", "B"], flagged=[("x", "~~", "x", 2)])
    assert list(table.Section[[0, 7, 14]]) == ["Loadings (A)", "Loadings (B)", "Defined parameters"]
    assert list(table.Section[table.Parameter == "x†"]) == ["Variances (B)"]


def test_a_posterior_has_its_own_columns(estimates):
    draws = estimates.drop(columns=["pvalue", "std_all"]).assign(
        median=1, rhat=1.0012, ess_bulk=812.3
    )
    rows = markdown_cells(table_text(paper_table(draws, level=0.9), "md"))
    assert rows[0][2:] == ["Mean", "Median", "*SD*", "90% LL", "90% UL", "R-hat", "ESS"]
    assert rows[-1][-2:] == ["1.001", "812"]


@pytest.mark.parametrize(
    ("value", "text"),
    [(-1e-14, "0.00"), (0.00042, "4.2e−04"), (-2.5e9, "−2.50e+09"), (12, "12.00")],
)
def test_no_scale_of_number_is_lost(value, text):
    assert apa_number(value, 2) == text


@pytest.fixture
def awkward():
    return pd.DataFrame({"=name": [*NAMES, "a\x00\nb"], "value": -1 / 3, "count": 7})


def test_excel_keeps_text_and_numbers(awkward, tmp_path):
    write_table(awkward, tmp_path / "t.xlsx", title="=T", notes=[NOTE])
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [cell.value for cell in sheet["A"]] == [
        *("=name", *NAMES, "a\ufffd b", None, "Table. =T", f"Note. {NOTE}")
    ]
    assert "f" not in {cell.data_type for cell in sheet["A"]}
    assert (sheet["B2"].value, sheet["C2"].value) == (-1 / 3, 7)


def test_csv_defuses_formulas_but_not_negative_numbers(awkward, tmp_path):
    write_table(awkward, tmp_path / "t.csv", notes=NOTE)
    rows = list(csv.reader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()))
    assert (rows[0][0], rows[2], rows[7][0]) == ("'=name", ["'=1+1", repr(-1 / 3), "7"], "'@a")
    assert rows[-1] == [f"Note. {NOTE}"]


def test_word_keeps_text(awkward, tmp_path):
    write_table(awkward, tmp_path / "t.docx", title="<T>", notes=[NOTE])
    document = docx.Document(tmp_path / "t.docx")
    assert [cell.text for cell in document.tables[0].columns[0].cells][1:-1] == NAMES
    assert [paragraph.text for paragraph in document.paragraphs] == ["<T>", f"Note. {NOTE}"]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=1))
def test_any_text_comes_back_from_markdown(name):
    text = table_text(pd.DataFrame({"a": [name], "b": [1]}), "markdown")
    assert markdown_cells(text)[2] == [name, "1"]
    assert "<" not in text


def test_latex_escapes_text(awkward):
    text = table_text(awkward, "latex", title="50%", notes=[NOTE])
    for piece in (r"a\_b \& c", r"\$x\$", r"\textbackslash{}input\{x\}\%\#", r"{50\%}", r"=x\_1"):
        assert piece in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(awkward, estimates, tmp_path):
    long = paper_table(pd.concat([estimates] * 9), flagged=[("x", "~~", "x")])
    write_table(long, tmp_path / "long.tex", title="Long")
    write_table(awkward.drop(index=NAMES.index("満足")), tmp_path / "short.tex", notes=[NOTE])
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,longtable}"
        r"\begin{document}\input{short}\input{long}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


def test_a_meaningful_index_is_kept():
    measures = pd.Series({"cfi": 0.931, "rmsea": np.nan})
    assert markdown_cells(table_text(measures, "md", digits=3))[2:] == [
        ["cfi", "0.931"],
        ["rmsea", ""],
    ]


@pytest.mark.parametrize("suffix", ["tex", "docx", "md", "xlsx", "csv"])
def test_every_format_takes_sections_and_a_table_without_rows(estimates, suffix, tmp_path):
    for rows in (estimates, estimates[:0]):
        path = tmp_path / f"{len(rows)}.{suffix}"
        write_table(paper_table(rows), path)
        assert path.stat().st_size


def test_an_unknown_format_lists_the_known_ones(estimates, tmp_path):
    with pytest.raises(SemError, match=r"\.tex, \.docx"):
        write_table(estimates, tmp_path / "t.doc")
    with pytest.raises(SemError, match="latex"):
        table_text(estimates, "word")
