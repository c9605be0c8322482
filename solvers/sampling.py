"""The one sampler. `draw` and `allowed_row` run as plain Python for a single step, and inside kernels."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from .arrays import Bools, Floats, Ints, frozen
from .jit import kernel
from .rows import Rows


class Sampler(NamedTuple):
    """`Rows` and a start distribution, with running sums in place of probabilities."""

    n_actions: int
    indptr: Ints
    cumulative: Floats
    target: Ints
    reward: Floats
    stops: Bools
    starts: Ints
    start_cumulative: Floats

    @classmethod
    def of(cls, rows: Rows, initial: Floats) -> "Sampler":
        cumulative = np.empty(len(rows.probability))
        _accumulate_rows(rows.indptr, rows.probability, cumulative)
        starts = np.flatnonzero(initial).astype(np.int32)
        outcomes = (frozen(cumulative), rows.target, rows.reward, rows.stops)
        return cls(rows.n_actions, rows.indptr, *outcomes, frozen(starts), frozen(np.cumsum(initial[starts])))


@kernel
def _accumulate_rows(indptr: Ints, probability: Floats, cumulative: Floats) -> None:
    for row in range(len(indptr) - 1):
        total = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            total += probability[entry]
            cumulative[entry] = total


@register_jitable
def draw(cumulative: Any, first: Any, end: Any, uniform: float) -> int:
    """The entry in `first:end` on which a uniform number falls. The last one takes any rounding."""
    count = end - first
    while count > 4:
        half = count >> 1
        first += half * (cumulative[first + half - 1] <= uniform)
        count -= half
    # Counting the last few leaves the processor no branch to mispredict.
    entry = first
    while count > 1:
        count -= 1
        entry += cumulative[first + count - 1] <= uniform
    return entry


@register_jitable
def allowed_row(indptr: Any, state: int, n_actions: int, uniform: float) -> int:
    """The row of a uniformly random allowed action: what a forbidden action is played as."""
    first = state * n_actions
    count = 0
    for row in range(first, first + n_actions):
        count += indptr[row] < indptr[row + 1]
    skip = int(uniform * count)
    for row in range(first, first + n_actions):
        skip -= indptr[row] < indptr[row + 1]
        if skip < 0:
            break
    return row
