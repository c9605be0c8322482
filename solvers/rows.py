"""The one form of every model: sparse rows of outcomes, indexed by (state, action)."""

from typing import NamedTuple

import numpy as np

from .arrays import EPS, Bools, Floats, Ints
from .compensated import dot_rows


class Rows(NamedTuple):
    """Row `s * n_actions + a` holds the entries `indptr[row]:indptr[row + 1]`.

    A forbidden action has an empty row. Any other row has positive probabilities that sum to 1 within
    rounding. A row may name one next state several times, with different rewards or flags.
    """

    n_states: int
    n_actions: int
    indptr: Ints  # int32
    target: Ints  # int32
    probability: Floats
    reward: Floats
    stops: Bools  # the process ends with this outcome

    @property
    def mask(self) -> Bools:
        """(S, A): true where the action is allowed."""
        return (np.diff(self.indptr) > 0).reshape(self.n_states, self.n_actions)

    def expected_rewards(self, zero_if_fair: bool) -> Floats:
        """(S * A,). With `zero_if_fair`, a gamble that is fair within rounding is worth exactly 0."""
        expected = reduce_rows(np.maximum, self.reward, self.indptr)
        varies = expected != reduce_rows(np.minimum, self.reward, self.indptr)
        if varies.any():
            dot_rows(self.indptr, self.probability, self.reward, np.flatnonzero(varies), expected)
            if zero_if_fair:
                expected[is_rounding(expected, self.probability * self.reward, self.indptr)] = 0.0
        return expected


def row_of_entries(indptr: Ints) -> Ints:
    """The row that each entry belongs to."""
    return np.repeat(np.arange(len(indptr) - 1, dtype=np.int32), np.diff(indptr))


def indptr_of(lengths: Ints | Bools) -> Ints:
    indptr = np.zeros(len(lengths) + 1, dtype=np.int32)
    np.cumsum(lengths, out=indptr[1:])
    return indptr


def entries_of_rows(indptr: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The `indptr` of the chosen rows alone, and the positions of their entries."""
    first = indptr[rows]
    lengths = indptr[rows + 1] - first
    chosen = indptr_of(lengths)
    return chosen, np.repeat(first - chosen[:-1], lengths) + np.arange(chosen[-1], dtype=np.int32)


def reduce_rows(operation: np.ufunc, values: np.ndarray, indptr: Ints) -> np.ndarray:
    """`operation` over each row's values, and 0 for an empty row."""
    filled = indptr[1:] > indptr[:-1]
    if filled.all():
        return operation.reduceat(values, indptr[:-1], dtype=values.dtype)
    result = np.zeros(len(filled), dtype=values.dtype)
    result[filled] = operation.reduceat(values, indptr[:-1][filled], dtype=values.dtype)
    return result


def is_rounding(sums: Floats, terms: Floats, indptr: Ints) -> Bools:
    """Which row sums are only the rounding of their terms. Repeated for ever, 1e-17 would be infinite."""
    return np.abs(sums) <= 4 * EPS * reduce_rows(np.add, np.abs(terms), indptr)


def shortfall(probability: Floats, indptr: Ints) -> Floats:
    """1 minus each row's sum, accurate even when it is as small as the rounding of a plain sum."""
    coarse = probability + 2.0**20
    coarse -= 2.0**20  # multiples of 2**-32, which add up exactly
    missing = 1.0 - reduce_rows(np.add, coarse, indptr)
    return missing - reduce_rows(np.add, np.subtract(probability, coarse, out=coarse), indptr)
