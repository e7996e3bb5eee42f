import zipfile

import example_results as examples
import pandas as pd
import pytest
from example_results import AWKWARD

import propersem as ps


def text_of(path):
    if not zipfile.is_zipfile(path):
        return path.read_text("utf-8").replace(r"\textasciitilde{}", "~").replace("\\", "")
    with zipfile.ZipFile(path) as archive:
        return "".join(archive.read(n).decode() for n in archive.namelist() if n.endswith(".xml"))


@pytest.mark.parametrize("suffix", ["md", "tex", "csv", "docx", "xlsx"])
def test_every_table_of_an_improper_fit_names_the_parameter(tmp_path, suffix):
    fit, path = examples.improper(), tmp_path / f"table.{suffix}"
    for source in (fit, fit.estimates(), fit.estimates().query("op == '=~'"), examples.cured()):
        ps.table(source, path)
        if source is examples.cured():
            assert "The plain fit is improper" in text_of(path)
        assert "x1 ~~ x1 is negative" in text_of(path)


def test_a_workbook_holds_the_estimates_and_the_names(tmp_path):
    fit = examples.awkward()
    ps.table(fit, tmp_path / "table.xlsx", level=0.9)
    sheet = pd.read_excel(tmp_path / "table.xlsx", engine="openpyxl")
    sheet = sheet.query("Section == 'Loadings ($学校$)'")
    expected = fit.estimates(0.9).query("op == '=~' and group == 2")
    assert list(sheet["Parameter"]) == [f"f → {name}" for name in AWKWARD]
    assert list(sheet["90% LL"][1:]) == pytest.approx(list(expected.ci_lower[1:]))


@pytest.mark.slow
def test_a_bootstrap_keeps_its_level_and_its_counts():
    text = ps.table(examples.bootstrap())
    assert "90% LL" in text and "300 bootstrap draws" in text


def test_a_frame_of_estimates_claims_no_level():
    assert "%" not in ps.table(examples.cured().estimates(0.8))


def test_the_standardised_solution_is_a_paper_table_that_says_so():
    text = ps.table(examples.cured().standardized())
    assert "**Loadings**" in text and "All estimates are standardised." in text


@pytest.mark.slow
def test_a_study_has_a_row_for_each_cell():
    rows = [line.split("|") for line in ps.table(examples.study()).splitlines() if "|" in line]
    shares = [float(row[[cell.strip() for cell in rows[0]].index("Proper")]) for row in rows[2:]]
    assert shares == pytest.approx(list(examples.study().summary().proper))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path": "t.md", "format": "latex"}, "suffix gives its format"),
        ({"format": "word"}, "Choose from"),
        ({"path": 3}, "file's name"),
        ({"digits": 2.5}, "whole number"),
        ({"level": 95}, "between 0 and 1"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(ps.SemError, match=message):
        ps.table(examples.cured(), **options)
