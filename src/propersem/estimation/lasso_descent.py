"""The proximal Newton method: a discrepancy and its guard, plus a penalty with a kink at 0."""

from typing import NamedTuple

import numpy as np

from propersem.estimation.lasso_candidates import Candidates
from propersem.estimation.problem import Evaluation, Problem
from propersem.kernels.arrays import Array, Prior
from propersem.kernels.lasso_ordinal import fill_derived
from propersem.kernels.lasso_step import proximal_point

_ITERATIONS = 200
_DECREMENT = 1e-11  # the last step, taken unchecked, about squares the error
_RUNAWAY = 1e4  # in units


class Kink(NamedTuple):
    """A penalty whose slope in |theta| starts at `slope` and falls by `decay` until it is 0."""

    slope: Array  # (k,): 0 for a parameter that is not penalised
    decay: Array  # (k,): 0 for the lasso

    def slopes(self, theta: Array) -> Array:
        """Return the slopes at theta."""
        return np.maximum(self.slope - self.decay * np.abs(theta), 0.0)

    def value(self, theta: Array) -> float:
        """Return the penalty at theta."""
        size, slopes = np.abs(theta), self.slopes(theta)
        np.divide(self.slope, self.decay, out=size, where=(slopes == 0) & (self.decay > 0))
        return 0.5 * float((self.slope + slopes) @ size)


class Model(NamedTuple):
    """The full model restricted to some of its slots."""

    keep: Array
    problem: Problem
    prior: Prior


def moved_prior(prior: Prior, source: Array, target: Array) -> Prior:
    """Return the prior of the slots marked `source` for those marked `target`; others are flat."""
    fields = np.zeros((4, len(source)))
    fields[:, source] = prior.shape, prior.rate, prior.precision, prior.centre
    shape, rate, precision, centre = np.ascontiguousarray(fields[:, target])
    return Prior(shape, rate, precision, centre, prior.eta)


class Descent:
    """Finds modes of one problem. Hessians are only ever taken among a working set of slots."""

    def __init__(self, candidates: Candidates, prior: Prior) -> None:
        self.candidates, self.prior = candidates, prior  # the guard, over all slots
        self._last: Model | None = None

    def model(self, keep: Array) -> Model:
        """Return the model with these slots."""
        if self._last is None or (self._last.keep != keep).any():
            prior = moved_prior(self.prior, np.ones(len(keep), bool), keep)
            self._last = Model(keep, self.candidates.restricted(keep), prior)
        return self._last

    def support(self, theta: Array) -> Array:
        """Mark the slots that are not candidates at 0."""
        return (theta != 0) | ~self.candidates.penalised

    def gradient(self, theta: Array) -> Array:
        """Return the gradient of the discrepancy and the guard, in all slots."""
        return self.candidates.full.evaluate(theta, 1, self.prior).gradient

    def mode(self, start: Array, kink: Kink) -> Array | None:
        """Return a point that meets the optimality conditions, or None if none was reached."""
        theta, keep = start, self.support(start)
        while True:
            found = self._within(keep, theta, kink)
            if found is None:
                return None
            # A few at a time, since one that enters often makes others needless.
            excess = np.where(
                keep, 0.0, np.abs(self.gradient(found)) / np.where(keep, 1, kink.slope)
            )
            entering = np.argsort(-excess)[: min(int((excess > 1).sum()), 5 + int(keep.sum()) // 4)]
            if not len(entering):
                return found
            theta, keep = found, keep.copy()
            keep[entering] = True

    def refit(self, theta: Array) -> Array | None:
        """Return the mode with the guard alone, among the slots that theta uses."""
        return self._within(self.support(theta), theta, Kink(*np.zeros((2, len(theta)))))

    def _within(self, keep: Array, start: Array, kink: Kink) -> Array | None:
        model, unit = self.model(keep), self.candidates.full.unit[keep]
        found = _minimise(model, start[keep], Kink(kink.slope[keep], kink.decay[keep]), unit)
        if found is None:
            return None
        theta = np.zeros(len(keep))
        theta[keep] = found
        return theta


def _settled(model: Model, theta: Array) -> Array:
    if model.problem.table.derived:
        fill_derived(model.problem.ram, model.problem.data, theta)
    return theta


def _evaluate(model: Model, theta: Array) -> Evaluation:
    """Return the derivatives at theta itself: asked for a Hessian, an ordinal fit may retreat."""
    guarded = (theta[model.prior.shape > 0] > 0).all()
    return model.problem.evaluate(theta, 2 if guarded else 0, model.prior)


def _minimise(model: Model, theta: Array, kink: Kink, unit: Array) -> Array | None:
    """Take proximal Newton steps with a line search."""
    at, start = _evaluate(model, theta), theta
    value = at.value + kink.value(theta)
    for _ in range(_ITERATIONS if value < np.inf else 0):
        weight = kink.slopes(theta)
        bend = -kink.decay * (weight > 0)
        point = proximal_point(theta, at.gradient, at.hessian, at.fisher, weight, bend, unit)
        step = point - theta
        decrement = -(at.gradient @ step + weight @ (np.abs(point) - np.abs(theta)))
        length = np.abs(step / (unit + np.abs(theta))).max()
        if decrement < _DECREMENT and length < 1e-3:
            return _settled(model, point)
        fraction = min(1.0, 1.0 / length)
        while fraction > 1e-9:  # which NaN is not
            trial = _settled(model, point if fraction == 1 else theta + fraction * step)
            at = _evaluate(model, trial)
            reached = at.value + kink.value(trial)
            if reached <= value - 0.1 * fraction * decrement + 1e-13 * (1 + abs(value)):
                break
            fraction *= 0.4
        else:
            return None
        theta, value = trial, reached
        if np.abs((theta - start) / unit).max() > _RUNAWAY:
            return None
    return None
