"""Every ordinary spelling of a table gives the clean frame, or an error that names the cause."""

import csv
import io
import subprocess
import sys
import unicodedata

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import propersem as ps
from propersem import datasets
from propersem.data.read import read, read_model
from propersem.errors import DataError, ModelError

CLEAN = pd.DataFrame(
    {
        "school": ["École", "Grant White", "École", "Grant White"],
        "x1": [3.25, -0.5, 1234.5, 4.125],
        "x2": [1, 2, 7750, 4],
        "x3": [0.375, np.nan, 2.0, 1.125],
    }
)
CSV = "school,x1,x2,x3\nÉcole,3.25,1,0.375\nGrant White,-0.5,2,\nÉcole,1234.5,7750,2\n"
CSV += "Grant White,4.125,4,1.125\n"
EUROPEAN = CSV.replace(",", ";").replace(".", ",")
HEADER, BODY = CSV.split("\n", 1)
R_TABLE = (
    '"school" "x1" "x2" "x3"\n"1" "École" 3.25 1 0.375\n"2" "Grant White" -0.5 2 NA\n'
    '"3" "École" 1234.5 7750 2\n"4" "Grant White" 4.125 4 1.125\n'
)
SPELLINGS = {
    "plain": CSV,
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "tabs": CSV.replace(",", "\t"),
    "semicolons": CSV.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234").replace("7750", "7.750"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "thousands commas": CSV.replace("1234.5", '"1,234.5"').replace("7750", '"7,750"'),
    "sep line": "sep=;\n" + EUROPEAN,
    "title": "Wave 2, cleaned\n\n" + CSV,
    "padded title": "Wave 2,,,\nExported,2015,,\n,,,\n" + CSV,
    "group headings": "Who,Test,Test,Test\n" + CSV,
    "units": f"{HEADER}\n,cm,kg,s\n{BODY}",
    "no units": f"{HEADER}\n,-,-,-\n{BODY}",
    "question texts": f"{HEADER}\nSchool?,First?,Second?,Third?\nid 1,id 2,id 3,id 4\n{BODY}",
    "note": CSV + "\nNote: scores, as published\n",
    "padded note": CSV + ",,,\nSource: the archive,,,\n",
    "blank lines": CSV.replace("\n", "\n\n  \n"),
    "empty columns": CSV.replace("\n", ",,\n"),
    "separator after the names": f"{HEADER},\n{BODY}",
    "separator after the data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "padding": CSV.replace(",", " , "),
    "decomposed accents": unicodedata.normalize("NFD", CSV),
    "minus sign": CSV.replace("-", "−"),
    "row numbers": CLEAN.to_csv(),
    "quotes": CLEAN.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "write.table": R_TABLE,
} | {
    f"missing as {word}": CSV.replace(",2,\n", f",2,{word}\n")
    for word in ["NA", "n/a", "NaN", ".", "-", "NULL", "#N/A", "#NULL!", " ", "Missing"]
}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="data.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def assert_clean(frame, expected=CLEAN):
    pd.testing.assert_frame_equal(frame, expected, check_dtype=False)
    assert [kind.kind in "if" for kind in frame.dtypes] == [k.kind in "if" for k in expected.dtypes]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings(saved, spelling):
    assert_clean(read(saved(SPELLINGS[spelling])))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(saved, encoding):
    assert_clean(read(saved(CSV, "DATA.CSV", encoding)))
    model = saved("größe =~ a\r\nb ~ c\r\n", "model.txt", encoding)
    assert read_model(model) == "größe =~ a\nb ~ c\n"


def test_a_named_encoding(saved):
    path = saved("身長,体重\n1,2\n3,5\n", encoding="cp932")
    assert list(read(path, encoding="cp932")) == ["身長", "体重"]
    with pytest.raises(DataError, match="name its encoding"):
        read(path, encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["é", "São João", "€", "größe", "“a”"])
def test_one_accent_late_in_a_file_of_numbers(saved, encoding, word):
    path = saved("x,who\n" + "1.5,a\n" * 50_000 + f"2,{word}\n", encoding=encoding)
    assert read(path)["who"].iloc[-1] == word


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows of data"),
        ("1,2.5\n3,4\n5,6\n", "line 1 holds numbers"),
        ("girl,2.5,1\nboy,4,1\nboy,6,2\n", "line 1 holds numbers"),
        ("a,b,c\n1,2,3\n\n4,5\n6,7,8\n", "line 4 has 2 cells"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "line 4 has 2 cells"),
        ("a,b,c\n1,2,3\n4,5,6,5\n7,8,9\n", "line 3 has 4 cells"),
        ("a,b,c\n1,2,3,5\n2,5,6,5\n3,8,9,5\n", "line 2 has 4 cells"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", "line 3 has 2 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3 opens a quote"),
        ("who,a\nAnn,1\nBo,2\nTotal,3\n", "row 3 starts with 'Total'"),
    ],
)
def test_faults_are_named(saved, text, message):
    with pytest.raises(DataError, match=f"data.csv: .*{message}"):
        read(saved(text))


def test_a_file_without_a_header_takes_names(saved):
    assert_clean(read(saved(BODY), names=list(CLEAN)))


@pytest.mark.parametrize(
    ("text", "cell", "thousands"),
    [('a,b\n1,"1,234"\n2,5\n', "1,234", "."), ("a;b\n1;1.234\n2;5\n", "1.234", ",")],
)
def test_a_number_with_two_readings_is_not_guessed(saved, text, cell, thousands):
    frame = read(saved(text))
    assert frame["b"].tolist() == [cell, 5]
    with pytest.raises(DataError, match=f"row 1: {cell!r} in column 'b' may have"):
        ps.sem("a ~ b", frame)
    assert read(saved(text), decimal=thousands)["b"].tolist() == [1234, 5]
    assert read(saved(text), decimal=cell[1])["b"].tolist() == [1.234, 5]


def test_what_only_a_model_can_judge_is_left_in_place(saved):
    frame = read(saved("a,a,b\n1,2,3.5\n4,5,about 6\n7,8,NA\n1,1,2\n"))
    assert list(frame) == ["a", "a", "b"]
    assert frame["b"].fillna(0).tolist() == [3.5, "about 6", 0, 2]


def test_levels_that_look_missing_are_kept(saved):
    frame = read(saved("region,drug,x\nNA,None,1\nEU,Low,NA\n,None,3\n"))
    assert frame["region"].fillna("gone").tolist() == ["NA", "EU", "gone"]
    assert frame["drug"].tolist() == ["None", "Low", "None"]
    from_r = read(saved('"region","x"\nNA,1\n"EU",2\n"US",2\n'))
    assert from_r["region"].isna().tolist() == [True, False, False]


def test_a_table_of_text_alone(saved):
    frame = read(saved("q 1,q 2\nnot at all,a lot\na lot,not at all\na lot,\n"))
    assert frame.shape == (3, 2)


def test_names_survive_as_text(saved, tmp_path):
    names = ["<script>", "=1+1", "a_b & c", "身長"]
    assert list(read(saved(",".join(names) + "\n" + BODY))) == names


def test_late_rows_are_read_like_early_ones(saved):
    frame = read(saved("a;b\n" + "1;2\n" * 500 + "2,5;oops\n"))
    assert frame.iloc[-1].tolist() == [2.5, "oops"]
    assert frame.iloc[0].tolist() == [1, 2]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    rows=st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 3), min_size=4, max_size=8),
    style=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
)
def test_numbers_come_back_exactly(tmp_path_factory, rows, style):
    frame = pd.DataFrame([(0.5, 0.25, 7.0), *rows], columns=["a", "b", "c"])
    path = tmp_path_factory.getbasetemp() / "numbers.txt"
    frame.to_csv(path, index=False, sep=style[0], decimal=style[1])
    np.testing.assert_array_equal(read(path), frame)


def test_workbook_with_a_title_a_note_and_a_sheet_of_notes(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Wave 2", "Cleaned"]}).to_excel(
            book, sheet_name="Notes", index=False
        )
        typed = CLEAN.astype(object).replace({3.25: "3,25", np.nan: "n/a"})
        typed.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Wave 2"
        book.sheets["Data"]["B9"] = "Source: the archive"
    assert_clean(read(path.rename(tmp_path / "book.XLSX")))


def test_several_sheets_of_data_need_a_choice(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        CLEAN[:3].to_excel(book, sheet_name="Pilot", index=False)
        CLEAN.to_excel(book, sheet_name="Main", index=False)
    with pytest.raises(DataError, match="several sheets hold data: 'Pilot', 'Main'"):
        read(path)
    with pytest.raises(DataError, match="Did you mean 'Main'"):
        read(path, sheet="main")
    assert_clean(read(path, sheet="Main"))
    assert_clean(read(path, sheet=1))


def test_spss_honours_missing_values_and_keeps_labelled_numbers(tmp_path):
    pyreadstat.write_sav(
        CLEAN.fillna(-99),
        tmp_path / "data.sav",
        missing_ranges={"x3": [-99]},
        variable_value_labels={"x2": {1: "never", 2: "often"}},
    )
    assert_clean(frame := read(tmp_path / "data.sav"))
    assert frame.attrs["value_labels"] == {"x2": {1: "never", 2: "often"}}


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_a_labelled_file_gives_the_clean_fit_with_named_groups(tmp_path, suffix):
    clean, path = datasets.holzinger_swineford(), tmp_path / f"scores.{suffix}"
    coded = clean.assign(school=clean["school"].map({"Pasteur": 1, "Grant-White": 2}))
    labels = {"school": {1: "Pasteur", 2: "Grant-White"}, "x2": {4: "middling"}}
    if suffix == "sav":
        coded.loc[:4, "x1"], coded.loc[5:6, "school"] = [97, 98, 99, 99, -1], 9
        missing = {"x1": [{"lo": 97, "hi": 99}, -1], "school": [9]}
        pyreadstat.write_sav(coded, path, variable_value_labels=labels, missing_ranges=missing)
    else:
        coded = coded.astype({"x1": object})
        coded.loc[:6, "x1"] = "a"
        missing = {"x1": ["a"]}
        pyreadstat.write_dta(coded, path, variable_value_labels=labels, missing_user_values=missing)
    fit, expected = (
        ps.cfa(datasets.HOLZINGER_SWINEFORD_MODEL, data, group="school")
        for data in (path, clean[7:])
    )
    assert fit.group_labels == ["Pasteur", "Grant-White"]
    pd.testing.assert_frame_equal(fit.estimates(), expected.estimates())


def test_a_polars_frame_with_nulls_and_categories():
    polars = pytest.importorskip("polars")
    clean = datasets.holzinger_swineford().assign(x1=lambda rows: rows["x1"].mask(rows.index < 5))
    frame = polars.from_pandas(clean).with_columns(polars.col("school").cast(polars.Categorical))
    fit, expected = (ps.sem("x1 ~ x2", data, group="school") for data in (frame, clean))
    pd.testing.assert_frame_equal(fit.estimates(), expected.estimates())


@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        ("dta", pyreadstat.write_dta),
        ("xpt", pyreadstat.write_xport),
        ("parquet", pd.DataFrame.to_parquet),
    ],
)
def test_other_programs(tmp_path, suffix, write):
    write(CLEAN, tmp_path / f"data.{suffix}")
    assert_clean(read(tmp_path / f"data.{suffix}"))


@pytest.mark.parametrize(
    "suffix", ["xlsx", "xls", "ods", "sav", "dta", "sas7bdat", "parquet", "rds"]
)
def test_a_file_that_is_not_what_its_suffix_says(saved, suffix):
    with pytest.raises(DataError, match=f"data.{suffix}: "):
        read(saved(CSV, f"data.{suffix}"))


def test_a_workbook_named_as_text(tmp_path):
    CLEAN.to_excel(stream := io.BytesIO())
    (tmp_path / "data.csv").write_bytes(stream.getvalue())
    with pytest.raises(DataError, match="not a text file"):
        read(tmp_path / "data.csv")


@pytest.mark.parametrize(("reader", "error"), [(read, DataError), (read_model, ModelError)])
def test_missing_files_and_folders(saved, tmp_path, reader, error):
    saved(CSV)
    with pytest.raises(error, match="no such file. Did you mean 'data.csv'"):
        reader(tmp_path / "dta.csv")
    with pytest.raises(error, match="is a folder"):
        reader(tmp_path)


def test_an_option_that_cannot_apply_is_refused(saved):
    with pytest.raises(DataError, match="sheet= does not apply"):
        read(saved(CSV), sheet="Data")


def test_a_csv_loads_no_other_reader(saved):
    code = (
        "import sys; from propersem.data.read import read; read(sys.argv[1]);"
        "sys.exit(any(name in sys.modules for name in ['pyreadstat', 'python_calamine']))"
    )
    assert subprocess.run([sys.executable, "-c", code, saved(CSV)]).returncode == 0


def test_bundled_data():
    scores, democracy = datasets.holzinger_swineford(), datasets.political_democracy()
    assert scores["school"].value_counts().to_dict() == {"Pasteur": 156, "Grant-White": 145}
    assert democracy.shape == (75, 11)


@pytest.mark.parametrize("title", ["", "Wave 2\r\n\r\n", '"Two\r\nlines",,\r\n', "sep=,\r\n"])
def test_a_long_file_loses_no_row_to_what_stands_above_it(tmp_path, title):
    rows = "".join(f"{i},{i % 7}.25,école\r\n" for i in range(300_000))
    path = tmp_path / "long.csv"
    path.write_bytes(f"{title}id,score,place\r\n{rows}".encode("utf-8-sig"))
    frame = read(path)
    assert frame["id"].tolist() == list(range(300_000)) and set(frame["place"]) == {"école"}


@pytest.mark.parametrize("place, read_as", [("Kobe", "Kobe"), ('"Kobe, JP"', "Kobe, JP")])
def test_padding_that_starts_far_down_a_file(tmp_path, place, read_as):
    path = tmp_path / "long.csv"
    path.write_text("id,score,place\n" + "1,2.5,Oslo\n" * 60_000 + f" 2, NA, {place}\n3, , \n")
    last = read(path).tail(2)
    assert last["id"].tolist() == [2, 3] and last["score"].isna().all()
    assert last["place"].iloc[0] == read_as and pd.isna(last["place"].iloc[1])
