"""Bad input gets an error that names its cause."""

import numpy as np
import pytest

import propersem as ps

HS, MODEL = ps.datasets.holzinger_swineford(), ps.datasets.HOLZINGER_SWINEFORD_MODEL


@pytest.mark.parametrize("penalty", [None, "auto", "pmle", "pmle1", "pmle2", "pmd", "shrink"])
@pytest.mark.parametrize(
    ("model", "named"),
    [(MODEL.replace("x1", "NA*x1"), "visual =~ x1.*visual ~~ visual"), ("f =~ x1 + x2", "f =~ x2")],
)
def test_an_unidentified_model_is_an_error_under_every_penalty(model, named, penalty):
    with pytest.raises(ps.ModelError, match=f"not identified.*{named}") as caught:
        ps.cfa(model, HS, penalty=penalty)
    assert "x5" not in str(caught.value)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (HS.assign(x4=3.0), "'x4' does not vary"),
        (HS.assign(x9=HS.x1 + HS.x2), "x1, x2, x9 are linearly dependent"),
        (HS.head(8), "8 rows for 9 variables"),
        (HS.head(0), "0 rows"),
        (HS.assign(x2=HS.x2.astype(object).mask(HS.index == 6, "high")), "'x2', row 7: 'high'"),
        (HS.assign(x2=HS.x2.mask(HS.index == 6, np.inf)), "'x2', row 7: inf"),
        (HS.assign(x3=np.nan), "'x3' has no values"),
        (HS.to_numpy(), "pandas or Polars frame"),
    ],
)
def test_bad_data(data, message):
    with pytest.raises(ps.DataError, match=message):
        ps.cfa(MODEL, data)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (MODEL.replace("x9", "x10"), {}, "line 3: 'x10' is not in the data. Did you mean 'x1'"),
        (MODEL, {"std.lv": True}, "Did you mean 'std_lv'"),
        (MODEL, {"estimator": "OLS"}, "Choose from 'ML'"),
        (MODEL, {"penalty": "ridge"}, "Choose from 'auto'"),
        (MODEL, {"std_lv": "yes"}, "True or False"),
        ("", {}, "no parameters"),
    ],
)
def test_bad_models_and_options(model, options, message):
    with pytest.raises(ps.ModelError, match=message):
        ps.cfa(model, HS, **options)
