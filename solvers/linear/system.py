"""What every way of solving a transient system offers."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from ..arrays import EPS, Floats

# Underflow moves a probability by 1e-308 at most, which is felt once for each step that the chain runs.
LONGEST_SAFE_TIME = 1e270


class TransientSystem(ABC):
    """The equations `(D - offdiag(moves)) x = b`, where D is the leak plus the off-diagonal row sums.

    The inverse of that matrix counts expected visits, so `solve(b)` is the expected sum of `b` until the
    chain leaks. Right-hand sides are `(n,)` or `(n, k)`. Answers too large for a float are infinite.
    """

    @abstractmethod
    def solve(self, b: Floats) -> Floats: ...

    @abstractmethod
    def solve_transposed(self, b: Floats) -> Floats: ...

    @property
    @abstractmethod
    def relative_error(self) -> float:
        """A proven `e` with `|solve(b) - exact| <= e * solve(|b|)` in each component, or inf if none is known.

        The same holds for `solve_transposed`. Components that underflow are right only in absolute terms.
        """


class Elimination(TransientSystem):
    """Gaussian elimination without subtraction (Grassmann, Taksar and Heyman, 1985), in float64."""

    def __init__(self, leak: Floats, roundings: float) -> None:
        self._size = len(leak)
        self._leaks_everywhere = leak.min(initial=1.0) * LONGEST_SAFE_TIME > 1
        self._roundings = roundings

    @cached_property
    def relative_error(self) -> float:
        in_range = self._leaks_everywhere or self.solve(np.ones(self._size)).max() < LONGEST_SAFE_TIME
        return error_of(self._roundings) if in_range else math.inf


def count_roundings(later: np.ndarray, earlier: np.ndarray) -> float:
    """How many EPS of relative error the pivots can add, given each one's later and earlier neighbours.

    Each entry of the inverse is a ratio of polynomials with positive coefficients and degree at most one
    in each row (the matrix-tree theorem), so a relative change of d in one row moves it by at most 2 d
    (O'Cinneide, 1993). A pivot changes its own row and `later` others, by the rounding of sums of `earlier`
    and of `later` terms; the constants cover its products, its division and the two substitutions.
    """
    return float(((later + 2.0) * (later + earlier + 4.0)).sum())


def error_of(roundings: float) -> float:
    """The compound effect of that many roundings, relative to the computed answer."""
    return math.expm1(1.01 * EPS * roundings) if EPS * roundings < 0.01 else math.inf
