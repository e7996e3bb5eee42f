"""Groups, missing data and options, on the inputs that trip other programs."""

import numpy as np
import pandas as pd
import pytest

import propersem as ps

HS, MODEL = ps.datasets.holzinger_swineford(), ps.datasets.HOLZINGER_SWINEFORD_MODEL


def text(fit):
    return " ".join(fit.summary().split())


@pytest.mark.parametrize("missing", ["listwise", "ml"])
def test_empty_rows_are_dropped_and_counted(missing):
    fit = ps.cfa(MODEL, HS.reindex(range(901)), missing=missing)
    assert fit.nobs == 301
    assert fit.fit_measures()[["chisq", "df"]].tolist() == pytest.approx([85.306, 24], abs=1e-3)
    assert "Dropped 600 rows: 600 empty" in text(fit)


def test_fiml_says_which_rows_a_missing_covariate_costs():
    data = HS.assign(x5=HS.x5.mask(HS.index < 10))
    fit = ps.sem("x1 ~ x4 + x5", data, missing="fiml")
    assert fit.nobs == 291
    assert "10 with a missing covariate (fixed_x=False keeps them)" in text(fit)
    assert ps.sem("x1 ~ x4 + x5", data, missing="fiml", fixed_x=False).nobs == 301


@pytest.mark.parametrize("std_lv", [False, True])
def test_equal_loadings_fit_alike_by_marker_and_by_unit_variance(std_lv):
    fit = ps.cfa(MODEL, HS, group="school", group_equal=["loadings"], std_lv=std_lv)
    assert fit.fit_measures()[["chisq", "df"]].tolist() == pytest.approx([124.044, 54], abs=1e-3)


def test_a_plain_label_ties_the_groups_and_the_summary_says_so():
    fit = ps.cfa(MODEL.replace("x2", "a*x2"), HS, group="school")
    rows = fit.estimates().query("label == 'a'")
    assert len(rows) == 2 and rows.est.nunique() == 1
    assert "A single label makes its parameter equal across groups: a" in text(fit)


def test_a_misspelt_exception_names_the_nearest_parameter():
    with pytest.raises(ps.ModelError, match="group_partial.*x33.*Did you mean 'x3 ~1'"):
        ps.cfa(MODEL, HS, group="school", group_equal="intercepts", group_partial="x33 ~ 1")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("estimator", ["ML", "MLR", "MLMV", "GLS", "ULS"])
def test_a_saturated_model_divides_by_no_zero(estimator):
    fit = ps.sem("x2 ~ a*x1\nx3 ~ b*x2 + x1\nab := a*b", HS, estimator=estimator)
    found = fit.fit_measures()[["df", "chisq", "cfi", "tli", "rmsea", "srmr"]]
    assert found.tolist() == pytest.approx([0, 0, 1, 1, 0, 0], abs=1e-7)
    assert "nan" not in fit.summary()
    assert fit.modification_indices().empty or fit.modification_indices().mi.max() < 1e-8


@pytest.mark.parametrize("estimator", ["ML", "MLR", "MLMV"])
def test_measures_and_indices_do_not_depend_on_the_covariates_units(estimator):
    model = "f =~ x1 + x2 + x3\nf ~ x4 + x5"
    one, two = (
        ps.sem(model, data, estimator=estimator, meanstructure=True)
        for data in (HS, HS.assign(x4=HS.x4 * 1e5, x5=HS.x5 / 1e3 + 0.1, x2=-HS.x2))
    )
    names = one.fit_measures().filter(regex="chisq|cfi|tli|rmsea|^srmr$").index
    np.testing.assert_allclose(one.fit_measures()[names], two.fit_measures()[names], 1e-6, 1e-9)
    for fit in (one, two):
        assert fit.penalty is None
    np.testing.assert_allclose(
        *(fit.modification_indices().query("op != '~'").mi[:3] for fit in (one, two)), 1e-5, 1e-8
    )


def test_group_label_chooses_and_orders_the_groups():
    fit = ps.cfa(MODEL, HS, group="ageyr", group_label=[13, 12])
    assert fit.group_labels == ["13", "12"]
    assert f"{(~HS.ageyr.isin([12, 13])).sum()} in other groups" in text(fit)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"se": "bootstrap"}, "ps.bootstrap"),
        ({"bounds": "standard"}, "default penalty"),
        ({"missing": "pairwise"}, "for ordinal items"),
        ({"missing": "ml", "estimator": "MLM"}, "use estimator='MLR'"),
        ({"missing": "ml", "estimator": "GLS"}, "needs a likelihood"),
        ({"se": "robust.cluster"}, "needs cluster="),
        ({"cluster": "ageyr", "se": "standard"}, "ignore the clusters"),
        ({"parameterization": "theta"}, "applies to ordinal items"),
        ({"conditional_x": True}, "fixed_x=True already"),
        ({"group_label": ["a"]}, "needs group="),
        ({"group": "school", "group_label": ["Pastor"]}, "Did you mean 'Pasteur'"),
        ({"group": "school", "cluster": "school"}, "at least two clusters"),
    ],
)
def test_senseless_options_are_refused_with_the_mend(options, message):
    with pytest.raises(ps.SemError, match=message):
        ps.cfa(MODEL, HS, **options).estimates()


_GAPS = HS.head(60).assign(x2=lambda d: d.x2.mask(d.index % 7 == 0), w=1 + HS.index[:60] % 3)


@pytest.mark.filterwarnings("ignore::propersem.SemWarning")
@pytest.mark.parametrize("penalty", ["pmle", "pmle1", "pmle2", ps.PMD(a=5.0), "shrink"])
@pytest.mark.parametrize(
    "options",
    [
        {"missing": "ml", "estimator": "MLR"},
        {"estimator": "MLMV", "group": "sex", "group_equal": ["loadings", "intercepts"]},
        {"estimator": "GLS"},
        {"estimator": "ULS"},
        {"estimator": "WLSMV"},
        {"sampling_weights": "w", "cluster": "agemo"},
    ],
    ids=str,
)
def test_every_penalty_has_errors_a_test_and_indices(penalty, options):
    model = "visual =~ x1 + x2 + x3\ntextual =~ x4 + x5 + x6"
    fit = ps.cfa(model, _GAPS, penalty=penalty, **options)
    table, measures = fit.estimates(), fit.fit_measures()
    assert fit.converged and (table.se[table.free] > 0).all()
    assert measures["fmin"] >= fit.plain.fit_measures().get("fmin", 0) - 1e-9
    assert np.isfinite(measures.filter(regex="^(chisq|cfi|rmsea|srmr)(.scaled)?$")).all()
    assert len(fit.modification_indices()) > 10
    assert pd.notna(fit.standardized().se).all()
