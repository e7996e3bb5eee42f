"""Shapes and lines in points. A position is the complex number x + iy, with y running down."""

from dataclasses import dataclass

import numpy as np

LEFT, RIGHT, UP, DOWN = -1 + 0j, 1 + 0j, -1j, 1j


def extent(half: complex, direction: complex) -> float:
    """Return how far a box reaches from its centre along a unit direction."""
    return half.real * abs(direction.real) + half.imag * abs(direction.imag)


def along(position: complex, direction: complex) -> float:
    """Return a position's component along a unit direction."""
    return (position / direction).real


@dataclass
class Node:
    """A variable's box or ellipse."""

    half: complex  # half the width and half the height
    oval: bool
    centre: complex = 0j
    outward: complex = 0j  # for an indicator, the side that faces away from its factor
    spare: complex = UP  # the best side for its variance

    def radius(self, offset: np.ndarray | complex) -> np.ndarray:
        """Measure offsets from the centre on a scale where the outline is at 1."""
        x, y = np.abs(offset.real) / self.half.real, np.abs(offset.imag) / self.half.imag
        return np.hypot(x, y) if self.oval else np.maximum(x, y)

    def rim(self, direction: complex) -> complex:
        """Return where a ray from the centre leaves the shape."""
        return self.centre + direction / float(self.radius(direction))

    def port(self, side: complex, shift: complex = 0j) -> complex:
        """Return a point on one side, moved along it by `shift`, a share of its half-length."""
        aim = side + shift
        return self.rim(complex(aim.real * self.half.real, aim.imag * self.half.imag))


def corners(centres: np.ndarray, halves: np.ndarray, pad: float) -> np.ndarray:
    """Return the (boxes, 4) corners of boxes that are grown by `pad`."""
    grown = halves + pad * (1 + 1j)
    return centres[:, None] + np.stack([grown, -grown.conj(), -grown, grown.conj()], axis=1)


def crossings(
    starts: np.ndarray, ends: np.ndarray, centres: np.ndarray, halves: np.ndarray
) -> np.ndarray:
    """Return (..., boxes): whether each segment meets each box, by separating axes."""
    step = ((ends - starts) / 2)[..., None]
    offset = ((ends + starts) / 2)[..., None] - centres
    dx, dy = np.abs(step.real), np.abs(step.imag)
    return (
        (np.abs(offset.real) < halves.real + dx)
        & (np.abs(offset.imag) < halves.imag + dy)
        & (np.abs((offset * step.conj()).imag) <= halves.real * dy + halves.imag * dx)
    )


_T = np.linspace(0, 1, 33)
_BERNSTEIN = np.array([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])


def bezier(controls: list) -> np.ndarray:
    """Turn (..., 4) control points of cubic curves into (..., 33) points on them."""
    return np.asarray(controls) @ _BERNSTEIN


def length(line: np.ndarray) -> float:
    """Return the length of a line of points."""
    return float(np.abs(np.diff(line)).sum())


def points_at(line: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Return the points that lie at given distances along a line."""
    return np.interp(distances, _travelled(line), line)


def shortened(line: np.ndarray, cut: float) -> np.ndarray:
    """Return a line without the last `cut` of its length."""
    travelled = _travelled(line)
    end = travelled[-1] - cut
    return np.append(line[travelled < end], np.interp(end, travelled, line))


def _travelled(line: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.abs(np.diff(line)).cumsum()])


def pack(wanted: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Return positions near `wanted`, in the same order, with neighbours at least `gaps` apart."""
    least = np.concatenate([[0], np.cumsum(gaps)])
    slack = wanted - least
    # Pushing forwards and pushing backwards both fit, so their mean does, and it favours no end.
    return least + (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
