"""The moments that a solution implies, and their derivatives in rank-two form.

Each free cell moves the moments by w(z_u z_v' + z_v z_u'), see kernels/ram.py. So any sum of the
derivatives against a matrix M is a look-up in Z'MZ, and needs no Jacobian.
"""

from typing import NamedTuple

import numpy as np

from propersem.estimation.solve import Estimate
from propersem.inference.memo import remembered
from propersem.kernels import probes
from propersem.kernels.arrays import Array, Ram


class Structure(NamedTuple):
    """A model at given parameter values."""

    ram: Ram
    effects: Array  # (G, q + 1, q + 1): B', whose last row holds the means
    total: Array  # (G, q + 1, q + 1): the covariances of all variables
    cov: Array  # (G, p, p)
    mean: Array  # (G, p)

    @classmethod
    def at(cls, ram: Ram, theta: Array) -> "Structure":
        """Work out what theta implies."""
        (effects, total), p = probes.structure(ram, theta), ram.n_observed
        return cls(ram, effects, total, total[:, :p, :p].copy(), effects[:, -1, :p].copy())

    def basis(self, g: int) -> Array:
        """Return group g's Z' (z, p + 1), whose last column belongs to the constant."""
        ram, p, q = self.ram, self.ram.n_observed, self.ram.n_variables
        out = np.zeros((q + len(ram.sources), p + 1))
        out[:q, :p], out[q:, :p] = self.effects[g, :q, :p], self.total[g, ram.sources, :p]
        out[q:, p] = self.effects[g, q, ram.sources]
        return out

    def cells(self, g: int) -> Array:
        """Return group g's free cells."""
        return self.ram.cells[self.ram.bounds[g, 0] : self.ram.bounds[g, 1]]

    def slots(self, g: int) -> Array:
        """Return the parameters of group g. The methods below give values for these alone."""
        return np.flatnonzero(np.bincount(self.cells(g)["slot"]))

    def by_slot(self, g: int, values: Array) -> Array:
        """Weigh values (cells, ...) of group g's free cells, and add them up by slot."""
        cells, own = self.cells(g), self.slots(g)
        places, out = np.searchsorted(own, cells["slot"]), np.zeros((len(own), *values.shape[1:]))
        values = (values.T * cells["weight"]).T
        if len(own) < len(cells):
            np.add.at(out, places, values)
        else:
            out[places] = values
        return out

    def traces(self, g: int, matrix: Array) -> Array:
        """Return ½ tr(M dΣ) for each parameter, where M and Σ are bordered by the means."""
        basis, cells = self.basis(g), self.cells(g)
        return self.by_slot(g, (basis @ matrix @ basis.T)[cells["row"], cells["v"]])

    def products(self, g: int, matrix: Array) -> Array:
        """Return ½ tr(M dΣ M dΣ) for each pair of parameters."""
        basis, cells = self.basis(g), self.cells(g)
        projected, u, v = basis @ matrix @ basis.T, cells["row"], cells["v"]
        at_u, at_v = projected[u], projected[v]
        return self.by_slot(g, self.by_slot(g, at_u[:, u] * at_v[:, v] + at_u[:, v] * at_v[:, u]).T)


@remembered
def structure_of(estimate: Estimate) -> Structure:
    """Return what a solution implies."""
    return Structure.at(estimate.problem.ram, estimate.theta)
