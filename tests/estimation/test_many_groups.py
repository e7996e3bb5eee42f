"""With many groups the information is inverted block by block, which must change nothing."""

import numpy as np
import pytest
from small_samples import TWO_FACTORS, two_factors

import propersem as ps
from propersem.estimation.inverse import is_positive, positive_inverse

DATA = two_factors(np.random.default_rng(0), 4000).assign(site=np.arange(4000) % 10)


def test_groups_that_share_nothing_are_their_own_fits():
    table = ps.cfa(TWO_FACTORS, DATA, group="site", estimator="MLR").estimates()
    for site, rows in DATA.groupby("site"):
        alone = ps.cfa(TWO_FACTORS, rows, meanstructure=True, estimator="MLR").estimates()
        ours = table[table.group == site + 1]
        np.testing.assert_allclose(ours[["est", "se"]], alone[["est", "se"]], atol=1e-7)


@pytest.mark.parametrize("equal", [[], ["loadings"], ["loadings", "intercepts", "residuals"]])
def test_elimination_gives_the_dense_inverse(equal):
    estimate = ps.cfa(TWO_FACTORS, DATA, group="site", group_equal=equal).estimate
    hessian, apart = estimate.problem.evaluate(estimate.theta).hessian, estimate.problem.own_slots
    assert len(apart) == 10
    np.testing.assert_allclose(positive_inverse(hessian, apart), np.linalg.inv(hessian), atol=1e-8)
    least = np.linalg.eigvalsh(hessian)[0] * np.eye(len(hessian))
    assert is_positive(hessian - 0.99 * least, apart)
    assert not is_positive(hessian - 1.01 * least, apart)


def test_a_model_that_is_not_identified_is_still_refused():
    with pytest.raises(ps.ModelError, match="not identified"):
        ps.cfa("f =~ NA*x1 + x2 + x3 + x4", DATA, group="site", group_equal=["loadings"])
