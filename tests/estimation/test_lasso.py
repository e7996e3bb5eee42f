"""The lasso: optimality, selection, invariance, and the syntax of the chosen model."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from cross_loadings import CROSS, MODEL, cross_loaded
from numpy.testing import assert_allclose
from panel_data import long_data
from scipy.optimize import minimize

import propersem as ps
from propersem.cli import main
from propersem.kernels.lasso_step import proximal_point

DATA = cross_loaded(500, 0)
TRUE = {f"f{factor} =~ x{item}" for factor, item in CROSS}
BOTH = ["cross_loadings", "residual_covariances"]


def values(fit):
    table = fit.estimates()
    return table.set_index(table.lhs + " " + table.op + " " + table.rhs)


@pytest.mark.parametrize("seed", range(20))
def test_a_step_solves_its_quadratic_programme(seed):
    rng = np.random.default_rng(seed)
    root, gradient = rng.normal(size=(9, 8)), 3 * rng.normal(size=8)
    H, theta = root.T @ root, rng.normal(size=8)
    weight = rng.uniform(0, 4, 8) * (np.arange(8) > 1)
    point = proximal_point(theta, gradient, H, H, weight, np.zeros(8), np.ones(8))

    def split(parts):  # with x as its positive part less its negative part, it is smooth
        d = parts[:8] - parts[8:] - theta
        slope = gradient + H @ d
        value = (gradient + slope) @ d / 2 + weight @ (parts[:8] + parts[8:])
        return value, np.append(weight + slope, weight - slope)

    bounds, exact = [(0, None)] * 16, {"ftol": 0, "gtol": 1e-10}
    parts = minimize(split, np.zeros(16), jac=True, bounds=bounds, options=exact).x
    assert_allclose(point, parts[:8] - parts[8:], atol=1e-4)


def guarded_slopes(data, row, names, guard):
    """Differentiate F/2 plus the guard, written out from their formulas, in each named value."""
    S, n = np.cov(data.T, ddof=0), len(data)
    place = {name: i for i, name in enumerate([*data.columns, "f1", "f2", "f3"])}
    scale = np.append(np.diag(S), np.diag(S)[[0, 4, 8]])

    def objective(numbers):
        L, omega = np.zeros((12, 15), complex), np.zeros((15, 15), complex)
        L[range(12), range(12)] = L[[0, 4, 8], [12, 13, 14]] = 1
        for (lhs, op, rhs), value in zip(map(str.split, names), numbers, strict=True):
            if op == "=~":
                L[place[rhs], place[lhs]] = value
            else:
                omega[place[lhs], place[rhs]] = omega[place[rhs], place[lhs]] = value
        sigma, variances = L @ omega @ L.T, np.diag(omega)
        F = np.log(np.linalg.det(sigma)) + np.trace(np.linalg.solve(sigma, S))
        log_r = np.log(np.linalg.det(omega)) - np.log(variances).sum()
        return (
            F / 2 + ((n * guard * scale / variances + 2 * np.log(variances)).sum() - log_r / 2) / n
        )

    at = row[names].to_numpy(float)
    return np.array([objective(at + 1e-20j * e).imag / 1e-20 for e in np.eye(len(at))])


@pytest.mark.parametrize("kind", ["lasso", "mcp"])
@pytest.mark.parametrize(("n", "on"), [(500, "cross_loadings"), (40, BOTH)])
def test_the_path_meets_the_optimality_conditions(kind, n, on):
    data = cross_loaded(n, 3) * np.arange(1, 13)
    path = ps.cfa(MODEL, data, penalty=ps.Lasso(on, kind, points=12)).penalty.path
    names = [name for name in path if "~" in name]
    candidate = np.isin(names, list(path.attrs["units"]))
    unit = np.array([path.attrs["units"].get(name, 1.0) for name in names])
    assert path.converged.all() and path.proper.all() and path.chosen.sum() == 1
    counts = (path[names].loc[:, candidate] != 0).sum(axis=1)
    assert counts.iloc[-1] == 0 < counts.iloc[-2] and counts.iloc[0] > 8
    for _, row in path.iterrows():
        slope = guarded_slopes(data, row, names, row.guard) * unit
        size = row[names].to_numpy(float) / unit
        pull = candidate * np.maximum(row.lam - (kind == "mcp") * np.abs(size) / 3, 0)
        assert_allclose((slope + pull * np.sign(size))[size != 0], 0, atol=1e-6)
        assert (np.abs(slope[size == 0]) <= row.lam + 1e-6).all()


def test_the_adaptive_lasso_weights_by_a_liberal_lasso():
    first = values(ps.cfa(MODEL, DATA, penalty=ps.Lasso(kind="lasso", criterion="aic"))).est
    path = ps.cfa(MODEL, DATA, penalty=ps.Lasso(kind="adaptive")).penalty.path
    names, row = [name for name in path if "~" in name], path.iloc[20]
    slopes = dict(zip(names, guarded_slopes(DATA, row, names, row.guard), strict=True))
    assert all(row[name] != 0 for name in TRUE)
    for name, unit in path.attrs["units"].items():
        if name not in first:
            assert row[name] == 0
        elif row[name] == 0:
            assert abs(slopes[name]) <= row.lam / abs(first[name])
        else:
            pull = row.lam / abs(first[name]) * np.sign(row[name])
            assert (slopes[name] + pull) * unit == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("samples", [20, pytest.param(500, marks=pytest.mark.slow)])
def test_the_default_selects_exactly_the_true_cross_loadings(samples):
    fits = (ps.cfa(MODEL, cross_loaded(500, seed), penalty="lasso") for seed in range(samples))
    assert sum(set(fit.penalty.selected) == TRUE for fit in fits) >= 0.8 * samples


def test_units_and_directions_do_not_matter():
    one = ps.cfa(MODEL, DATA, penalty=ps.Lasso(BOTH))
    two = ps.cfa(
        MODEL, DATA * np.geomspace(-1e-3, -1e4, 12) * ([1, -1] * 6) + 7, penalty=ps.Lasso(BOTH)
    )
    assert set(one.penalty.selected) == set(two.penalty.selected) == TRUE
    assert_allclose(two.estimates().std_all.abs(), one.estimates().std_all.abs(), 1e-5)


def test_a_given_strength_gives_that_point_of_the_path():
    record = ps.cfa(MODEL, DATA, penalty=ps.Lasso(kind="lasso")).penalty
    row = record.path.iloc[25]
    got = values(ps.cfa(MODEL, DATA, penalty=ps.Lasso(kind="lasso", lam=row.lam)))
    free = got.index[got.free]
    assert_allclose(got.est[free], row[free].astype(float), 1e-6)
    assert ps.cfa(MODEL, DATA, penalty=ps.Lasso(lam=9)).penalty.selected == []


def test_the_criterion_is_that_of_the_refitted_model():
    fit = ps.cfa(MODEL, DATA, penalty=ps.Lasso(criterion="bic"))
    refit = ps.cfa(fit.penalty.model, DATA, penalty=ps.PMLE(fit.penalty.hyper["guard"]))
    assert fit.penalty.path.criterion.min() == pytest.approx(refit.fit_measures()["bic"], abs=1e-4)


MIMIC = "f1 =~ x1 + x2 + x3\nf1 ~ NA*a*x4 + NA*b*x9 + c*x12\nsum := a + b"
CASES = [
    (MODEL, BOTH, {}),
    (MODEL, "cross_loadings", {"std_lv": True, "missing": "ml"}),
    (MODEL, "cross_loadings", {"estimator": "GLS"}),
    (MODEL, "cross_loadings", {"group": "half"}),
    (MODEL, "cross_loadings", {"group": "half", "group_equal": ["loadings"]}),
    (MIMIC, "regressions", {}),
    (MIMIC, ["b", "c", "x1 ~ x4 + x9"], {}),
    ("x1 ~ x9\nx2 ~ x9\nx3 ~ x9\nx1 ~~ 0*x2", "x1 ~ x2", {}),
]


@pytest.mark.parametrize(("model", "on", "options"), CASES)
def test_the_syntax_is_the_chosen_model(model, on, options):
    data = DATA.assign(half=np.arange(500) % 2)
    fit = pickle.loads(pickle.dumps(ps.sem(model, data, penalty=ps.Lasso(on), **options)))
    again = ps.sem(fit.penalty.model, data, **options)

    def free(table):
        return {(*sorted([r.lhs, r.rhs]), r.op, r.group) for r in table[table.free].itertuples()}

    assert fit.proper and free(fit.estimates()) == free(again.estimates())
    assert fit.fit_measures()["df"] == again.fit_measures()["df"]
    assert "The lasso kept" in fit.summary()


def test_written_candidates_become_exact_zeros():
    got = values(ps.sem(MIMIC, DATA, penalty=ps.Lasso("regressions")))
    assert got.est["f1 ~ x9"] == 0 and not got.free["f1 ~ x9"]
    assert got.est["sum := a+b"] == got.est["f1 ~ x4"] > 0.3


def test_labelled_candidates_may_leave_the_written_model_unidentified():
    pairs = [(f, i) for f in (1, 2, 3) for i in range(1, 13) if (i + 3) // 4 != f]
    model = MODEL + "".join(f"\nf{f} =~ c{f}_{i}*x{i}" for f, i in pairs)
    fit = ps.cfa(model, DATA, penalty=ps.Lasso([f"c{f}_{i}" for f, i in pairs]))
    assert set(fit.penalty.selected) == TRUE
    with pytest.raises(ps.ModelError, match="not identified"):
        ps.cfa(model, DATA, penalty=ps.Lasso("c1_6"))


@pytest.mark.slow
@pytest.mark.parametrize("parameterization", ["delta", "theta"])
def test_ordinal_items(parameterization):
    data = cross_loaded(1000, 1).apply(np.digitize, bins=[-1, 0, 1])
    options = {"ordered": list(data), "parameterization": parameterization}
    fit = ps.cfa(MODEL, data, penalty=ps.Lasso(BOTH), **options)
    assert set(fit.penalty.selected) == TRUE and fit.penalty.path.proper.all()
    # MCP leaves a large loading unshrunken, so a low enough strength gives the refit itself.
    exact = ps.cfa(MODEL, data, penalty=ps.Lasso(sorted(TRUE), lam=0.01), **options)
    refit = ps.cfa(
        fit.penalty.model, data, penalty=ps.PMLE(exact.penalty.hyper["guard"]), **options
    )
    columns = ["est", "se", "std_all"]
    assert_allclose(
        values(exact)[columns].sort_index(), values(refit)[columns].sort_index(), 1e-4, 1e-8
    )


@pytest.mark.parametrize("seed", range(10))
def test_tiny_samples_give_proper_paths(seed):
    fit = ps.cfa(MODEL, cross_loaded(20, seed, main=0.55), penalty=ps.Lasso(BOTH, points=15))
    path = fit.penalty.path.query("converged")
    variances = [name for name in path if "~~" in name and name.split()[0] == name.split()[2]]
    assert fit.proper and len(path) > 3 and (path[variances] > 0).all(axis=None)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (MODEL, {"on": "crossloadings"}, "Did you mean 'cross_loadings'"),
        (MODEL, {"on": "regressions"}, "no candidates"),
        (MODEL, {"on": "f1 =~ x13"}, "not in the model"),
        (MODEL, {"on": "f1 =~ x1"}, "fixes"),
        (MODEL, {"on": "x1 =~ x2"}, "not a factor"),
        (MODEL, {"on": "f1 =~ 2*x5"}, "no modifiers"),
        (MODEL + "\nx1 ~~ v*x1", {"on": "v"}, "paths and covariances"),
        (MODEL + "\nx1 ~~ v*x1\nv > 0.1", {}, "constraint"),
        (MIMIC, {"on": "x4 ~ x1"}, "covariates as given"),
        ("f =~ x1 + x2\nf ~ x3", {"on": "regressions"}, "candidates at 0. The model is not"),
        (MODEL, {"on": []}, "list of strings"),
        (MODEL, {"kind": "scad"}, "Choose from"),
        (MODEL, {"kind": "lasso", "gamma": 2}, "goes with"),
        (MODEL, {"lam": 0}, "positive"),
        (MODEL, {"points": 2.5}, "points"),
    ],
)
def test_bad_input_is_named(model, arguments, message):
    with pytest.raises(ps.ModelError, match=message):
        ps.sem(model, DATA, penalty=ps.Lasso(**arguments))


def test_panels_and_draws_are_refused():
    with pytest.raises(ps.ModelError, match="panels"):
        ps.panel(long_data(20, 0), y="y", x="x", penalty="lasso")
    with pytest.raises(ps.ModelError, match="each draw"):
        ps.posterior(MODEL, DATA, sampler="gibbs", penalty="lasso")


def test_the_command_takes_its_arguments(tmp_path, capsys):
    (tmp_path / "model.lav").write_text(MODEL)
    DATA.to_csv(tmp_path / "data.csv", index=False)
    files = [str(tmp_path / name) for name in ("model.lav", "data.csv")]
    hyper = ["on=" + ",".join(BOTH), "kind=adaptive", "points=20"]
    assert main(["fit", *files, "--penalty", "lasso", "--hyper", *hyper]) == 0
    assert "kept 3 of 90" in capsys.readouterr().out


def test_screening_many_candidates_takes_no_matrix_over_them():
    random = np.random.default_rng(0)
    items = random.normal(size=(500, 1)) + random.normal(size=(500, 60))
    data = pd.DataFrame(items).add_prefix("x")
    model, lasso = "f =~ " + " + ".join(data), ps.Lasso("residual_covariances")
    ps.cfa(model, data, penalty=lasso)
    tracemalloc.start()
    ps.cfa(model, data, penalty=lasso)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * (60 * 59 // 2) ** 2
