"""The pieces from which Python builds scores and robust statistics."""

import numpy as np

from .arrays import Array, NormalData, Ram
from .jit import kernel
from .linalg import copy
from .normal import BLOCK_K, BLOCK_KSK, INVERSE, add_block
from .ram import add_jacobian


@kernel
def jacobian_on(ram: Ram, g: int, basis: Array, pairs: Array) -> Array:
    """Return the derivatives (m, k) of group g's moments `pairs`, given Z'."""
    out = np.zeros((len(pairs), ram.n_free))
    add_jacobian(ram, g, basis, pairs, out)
    return out


@kernel
def block_matrices(
    data: NormalData, blocks: Array, mean: Array, inverse: Array
) -> tuple[Array, Array]:
    """Return K and KSK (blocks, p + 1, p + 1) for these patterns, about `mean`, given Σ⁻¹."""
    size = len(mean) + 1
    small = np.zeros((7, size, size))
    K, KSK = np.zeros((len(blocks), size, size)), np.zeros((len(blocks), size, size))
    copy(inverse, small[INVERSE], size - 1, size - 1)
    for i in range(len(blocks)):
        add_block(data, blocks[i], 1, mean, 1, small)
        copy(small[BLOCK_K], K[i], size, size)
        copy(small[BLOCK_KSK], KSK[i], size, size)
    return K, KSK
