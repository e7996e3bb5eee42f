"""The default call is proper in small samples of designs where the plain fit often is not."""

import numpy as np
import pytest
from small_samples import cross_lagged_panel, incomplete_cfa, ordinal_cfa, two_group_growth

import propersem as ps


def is_proper(table):
    """Judge from the estimates themselves."""
    errors = table[table.op == "~~"]
    for _, rows in errors.groupby("group"):
        rows = list(zip(rows.lhs, rows.rhs, rows.est, rows.free, strict=True))
        names = [lhs for lhs, rhs, est, free in rows if lhs == rhs and (free or est != 0)]
        omega = np.zeros((len(names), len(names)))
        for lhs, rhs, est, _ in rows:
            if lhs in names and rhs in names:
                i, j = names.index(lhs), names.index(rhs)
                omega[i, j] = omega[j, i] = est
        if np.linalg.eigvalsh(omega)[0] <= 0:
            return False
    return bool((table.se[table.free] > 0).all())


@pytest.mark.parametrize("samples", [15, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "design", [two_group_growth, incomplete_cfa, cross_lagged_panel, ordinal_cfa]
)
def test_every_default_fit_is_proper(design, samples):
    failed, penalised = [], 0
    for seed in range(samples):
        call, model, data, options = design(np.random.default_rng(seed))
        fit = getattr(ps, call)(model, data, **options)
        penalised += fit.penalty is not None
        if not (fit.converged and fit.proper and is_proper(fit.estimates())):
            failed.append(seed)
    assert not failed
    assert penalised > samples / 10
