import json

import pytest

import propersem as ps
from propersem.cli import main

HS, MODEL = ps.datasets.holzinger_swineford(), ps.datasets.HOLZINGER_SWINEFORD_MODEL
WIDER = MODEL + "\nvisual =~ x9"


def test_the_ladder_has_lavaans_numbers():
    table = ps.invariance(MODEL, HS, group="school")
    assert table.index.tolist() == ["configural", "metric", "scalar", "strict"]
    assert table.df.tolist() == [48, 54, 60, 69]
    assert table.chisq.tolist() == pytest.approx([115.851, 124.044, 164.103, 181.511], abs=1e-3)
    assert table.pvalue["metric"] == pytest.approx(0.2244, abs=1e-4)


def test_fits_are_sorted_and_tested_by_their_likelihoods():
    narrow, wide = ps.cfa(MODEL, HS), ps.cfa(WIDER, HS)
    table = ps.compare(narrow, wide, names=["narrow", "wide"])
    gain = 2 * (wide.fit_measures()["logl"] - narrow.fit_measures()["logl"])
    assert table.index.tolist() == ["wide", "narrow"]
    assert table.loc["narrow", ["chisq_diff", "df_diff"]].tolist() == pytest.approx([gain, 1])


def test_the_order_of_the_variables_does_not_matter():
    wide = ps.cfa(WIDER, HS, estimator="MLMV")
    shuffled = "\n".join(reversed(MODEL.strip().splitlines()))
    one, two = (ps.compare(wide, ps.cfa(m, HS, estimator="MLMV")) for m in (MODEL, shuffled))
    assert one.chisq_diff.iloc[1] == pytest.approx(two.chisq_diff.iloc[1])


def test_penalised_fits_are_compared_by_their_plain_fits_and_never_in_silence():
    with pytest.warns(ps.SemWarning, match="Penalised: model 1"):
        table = ps.compare(ps.cfa(MODEL, HS, penalty="pmle"), ps.cfa(WIDER, HS))
    assert table.chisq["model 1"] == pytest.approx(85.306, abs=1e-3)
    assert "plain fit" in table.attrs["notes"][0]


def test_a_model_that_is_plainly_not_nested_gets_no_p_value():
    worse = "f =~ x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8 + x9\nx1 ~~ x5 + x6 + x7 + x8"
    with pytest.warns(ps.SemWarning, match="not nested"):
        assert ps.compare(ps.cfa(MODEL, HS), ps.cfa(worse, HS)).pvalue.isna().all()


@pytest.mark.parametrize(
    ("model", "data", "options", "message"),
    [
        (WIDER, HS.head(200), {}, "same rows"),
        (WIDER, HS.assign(x1=HS.x1 * 2), {}, "same rows"),
        (MODEL.replace(" + x9", ""), HS, {}, "only one has x9"),
        (WIDER, HS, {"estimator": "MLR"}, "test differs"),
        (WIDER, HS, {"meanstructure": True}, "mean structure"),
    ],
)
def test_fits_without_a_common_footing_are_refused(model, data, options, message):
    with pytest.raises(ps.ModelError, match=message):
        ps.compare(ps.cfa(MODEL, HS), ps.cfa(model, data, **options))


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    HS.to_csv("d.csv", index=False)
    for name, model in (("a.lav", MODEL), ("b.lav", WIDER)):
        (tmp_path / name).write_text(model)

    def rows(line):
        assert main([*line.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)["rows"]

    assert [row["name"] for row in rows("compare a.lav b.lav d.csv")] == ["b.lav", "a.lav"]
    assert rows("invariance a.lav d.csv --group school --table t.csv")[1]["df"] == 54
    assert "metric" in (tmp_path / "t.csv").read_text()
    assert rows("inspect modification-indices a.lav d.csv")[0]["rhs"] == "x9"
    assert rows("inspect r2 a.lav d.csv --group school")[0]["group"] == "Pasteur"
    assert main(["inspect", "residuals", "a.lav", "d.csv"]) == 0
    assert "x9" in capsys.readouterr().out
    assert main(["invariance", "a.lav", "d.csv"]) == 2
