"""Multifrontal elimination: a sparse matrix as a tree of dense blocks.

A front with p pivots and q other members stores its p rows of p + q numbers, and then, pivot by pivot, the q
moves from the others into that pivot. A move into another class counts as a leak while its own class is
eliminated, and is applied during substitution.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints
from ..blas import one_blas_thread
from ..csr import parts
from ..jit import kernel, reordering_kernel
from .front import blas_arguments, eliminate
from .symbolic import Fronts
from .system import Elimination


class Entries:
    """A matrix's moves, renumbered by a plan. Within a class, each is filed under the first of its two ends."""

    def __init__(self, moves: csr_array, leak: Floats, fronts: Fronts) -> None:
        size = len(leak)
        class_start = fronts.first_pivot[fronts.first_front]
        self.leak = leak[fronts.order].astype(np.float64, copy=False)
        # Slot k lists the moves filed under pivot k; slot size + k the moves from k into other classes.
        starts = np.zeros(2 * size + 2, dtype=np.int64)
        self.sources, self.targets = np.empty((2, len(moves.indices)), dtype=np.int32)
        self.values = np.empty(len(moves.indices))
        first_of_class = np.repeat(class_start[:-1], np.diff(class_start))
        _file_entries(*parts(moves), fronts.place, first_of_class, self.leak, starts, *self.listed)
        self.starts = starts[:-1]

    @property
    def listed(self) -> tuple[Ints, Ints, Floats]:
        return self.sources, self.targets, self.values


class SparseElimination(Elimination):
    def __init__(self, moves: csr_array, leak: Floats, fronts: Fronts) -> None:
        super().__init__(leak, fronts.roundings + 2 * len(moves.indices))
        self._fronts, self._entries = fronts, Entries(moves, leak, fronts)
        self._layout = fronts.first_pivot, fronts.first_member, fronts.members, fronts.first_number
        self._factors = np.empty(fronts.first_number[-1])
        self._widest = widest = int(np.diff(fronts.first_member).max())
        local, child_local, waiting = np.zeros((3, len(leak) + 1), dtype=np.uint32)
        with one_blas_thread(widest):
            fits = _factorize(
                *self._layout,
                fronts.n_children,
                self._entries.starts,
                *self._entries.listed,
                self._entries.leak,
                self._factors,
                np.empty(widest * (widest + 1)),
                np.empty(fronts.stack_size),
                local,
                child_local,
                waiting,
                *blas_arguments(),
            )
        if not fits:
            raise ValueError("The matrix has an entry outside the pattern of its plan.")

    def solve(self, b: Floats) -> Floats:
        return self._substitute(b, transposed=False)

    def solve_transposed(self, b: Floats) -> Floats:
        return self._substitute(b, transposed=True)

    def _substitute(self, b: Floats, transposed: bool) -> Floats:
        x = np.ascontiguousarray(b[self._fronts.order].T, dtype=np.float64)
        crossings = self._entries.starts[len(b) :], *self._entries.listed
        fixed = (*self._layout, self._fronts.first_front, self._factors, *crossings)
        for column in np.atleast_2d(x):
            _solve(*fixed, column, np.empty(self._widest), transposed)
        return x.T[self._fronts.place]


@kernel
def _file_entries(
    row_starts: Ints,
    columns: Ints,
    probabilities: Floats,
    place: Ints,
    first_of_class: Ints,
    leak: Floats,
    starts: Ints,
    sources: Ints,
    targets: Ints,
    values: Floats,
) -> None:
    """A counting sort: one pass to count, one to file."""
    size = len(place)
    for filing in range(2):
        for state in range(size):
            source = place[state]
            for entry in range(row_starts[state], row_starts[state + 1]):
                target = place[columns[entry]]
                if target == source or probabilities[entry] == 0.0:
                    continue
                crosses = target < first_of_class[source]
                slot = size + source if crosses else source if source < target else target
                if filing:
                    at = starts[slot + 1]
                    sources[at], targets[at], values[at] = source, target, probabilities[entry]
                    if crosses:
                        leak[source] += probabilities[entry]
                starts[slot + 2 - filing] += 1
        if not filing:
            for slot in range(1, len(starts)):
                starts[slot] += starts[slot - 1]


@kernel
def _factorize(
    first_pivot: Ints,
    first_member: Ints,
    members: Ints,
    first_number: Ints,
    n_children: Ints,
    starts: Ints,
    sources: Ints,
    targets: Ints,
    values: Floats,
    leak: Floats,
    factors: Floats,
    block: Floats,
    stack: Floats,
    local: np.ndarray,  # unsigned, as are the next two, which spares the check for negative indices
    child_local: np.ndarray,
    waiting: np.ndarray,
    sizes: Ints,
    one: Floats,
) -> bool:
    top = n_waiting = 0
    for front in range(len(n_children)):
        pivot, head = first_pivot[front], first_member[front]
        pivots, size = first_pivot[front + 1] - pivot, first_member[front + 1] - head
        width, others = size + 1, size - pivots
        for i in range(size * width):
            block[i] = 0.0
        for i in range(size):
            local[members[head + i]] = i
        for i in range(pivots):
            block[i * width + size] = leak[pivot + i]
        for entry in range(starts[pivot], starts[pivot + pivots]):
            i, j = local[sources[entry]], local[targets[entry]]
            if i >= size or j >= size or members[head + i] != sources[entry] or members[head + j] != targets[entry]:
                return False
            block[i * width + j] += values[entry]

        for _ in range(n_children[front]):
            n_waiting -= 1
            child = waiting[n_waiting]
            shared = first_member[child] + first_pivot[child + 1] - first_pivot[child]
            count = first_member[child + 1] - shared
            for i in range(count):
                child_local[i] = local[members[shared + i]]
            child_local[count] = size
            top -= count * (count + 1)
            for i in range(count):
                row, source = np.uint64(child_local[i] * width), np.uint64(top + i * (count + 1))
                for column in range(np.uint64(count + 1)):
                    block[row + child_local[column]] += stack[source + column]

        eliminate(block, size, pivots, sizes, one)

        for i in range(pivots):
            source, target = np.uint64(i * width), np.uint64(first_number[front] + i * size)
            for column in range(np.uint64(size)):
                factors[target + column] = block[source + column]
            source, target = (
                np.uint64(pivots * width + i),
                np.uint64(first_number[front] + pivots * size + i * others),
            )
            for other in range(np.uint64(others)):
                factors[target + other] = block[source + other * np.uint64(width)]
        if others:
            waiting[n_waiting] = front
            n_waiting += 1
            for i in range(pivots, size):
                source, target = np.uint64(i * width + pivots), np.uint64(top)
                for column in range(np.uint64(others + 1)):
                    stack[target + column] = block[source + column]
                top += others + 1
    return True


@reordering_kernel
def _dot(factors: Floats, start: int, x: Floats, first: int, count: int) -> float:
    """Skips the zeros, so that an infinite answer reaches only the states that depend on it."""
    total = 0.0
    for j in range(np.uint64(count)):
        factor, value = factors[np.uint64(start) + j], x[np.uint64(first) + j]
        total += factor * (value if factor != 0.0 else 0.0)
    return total


@reordering_kernel
def _add_multiple(factors: Floats, start: int, x: Floats, first: int, count: int, value: float) -> None:
    for j in range(np.uint64(count)):
        factor = factors[np.uint64(start) + j]
        x[np.uint64(first) + j] += factor * (value if factor != 0.0 else 0.0)


@kernel
def _solve(
    first_pivot: Ints,
    first_member: Ints,
    members: Ints,
    first_number: Ints,
    first_front: Ints,
    factors: Floats,
    starts: Ints,
    sources: Ints,
    targets: Ints,
    values: Floats,
    x: Floats,
    local: Floats,
    transposed: bool,
) -> None:
    """Class by class: a pass through its fronts, and a pass back."""
    zero: Any = np.int64(0)  # a literal would compile the helpers a second time
    for turn in range(len(first_front) - 1):
        group = len(first_front) - 2 - turn if transposed else turn
        low, high = first_front[group], first_front[group + 1]
        first_crossing, end_crossing = starts[first_pivot[low]], starts[first_pivot[high]]
        if not transposed:
            for entry in range(first_crossing, end_crossing):
                x[sources[entry]] += values[entry] * x[targets[entry]]
        for step in range(2 * (high - low)):
            forward = step < high - low
            front = low + step if forward else 2 * high - low - 1 - step
            head, at = first_member[front], first_number[front]
            pivots, size = first_pivot[front + 1] - first_pivot[front], first_member[front + 1] - head
            others = size - pivots
            for i in range(size):
                local[i] = x[members[head + i]]
            for index in range(pivots):
                k = index if forward else pivots - 1 - index
                row, column = at + k * size, at + pivots * size + k * others
                if forward and not transposed:
                    local[k] = (local[k] + _dot(factors, row, local, zero, k)) / factors[row + k]
                    _add_multiple(factors, column, local, pivots, others, local[k])
                elif not transposed:
                    local[k] += _dot(factors, row + k + 1, local, k + 1, size - k - 1)
                elif forward:
                    _add_multiple(factors, row + k + 1, local, k + 1, size - k - 1, local[k])
                else:
                    local[k] = (local[k] + _dot(factors, column, local, pivots, others)) / factors[row + k]
                    _add_multiple(factors, row, local, zero, k, local[k])
            for i in range(size if forward else pivots):
                x[members[head + i]] = local[i]
        if transposed:
            for entry in range(first_crossing, end_crossing):
                x[targets[entry]] += values[entry] * x[sources[entry]]
