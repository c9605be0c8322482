"""Subtraction-free elimination within one dense block, which the dense and the sparse solver share."""

from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

from ..arrays import Floats, Ints
from ..jit import reordering_kernel

# Calling BLAS by a symbol's name updates part of a matrix in place and leaves the kernels cacheable.
add_symbol("mdpgym_dgemm", get_cython_function_address("scipy.linalg.cython_blas", "dgemm"))
_dgemm: Any = types.ExternalFunction("mdpgym_dgemm", types.void(*[types.uintp] * 13))

_PANEL = 4
_SMALLEST_FOR_BLAS = 16
_SMALLEST_FLOAT = 5e-324


def blas_arguments() -> tuple[Ints, Floats]:
    """Scratch for the arguments that Fortran takes by address: 'N' and four sizes; the number 1."""
    return np.array([ord("N") * 0x01010101, 0, 0, 0, 0], dtype=np.int32), np.ones(1)


@reordering_kernel
def eliminate(front: Floats, size: int, pivots: int, sizes: Ints, one: Floats) -> None:
    """Eliminate the first `pivots` states of a row-major `size` x `size + 1` block, whose last column leaks.

    Row k then holds, from left to right: the moves into the pivots before it, its probability d of moving
    on, and where it moves on to, divided by d. The rest of the block is the chain watched on the other
    states. Nothing on the diagonal is read.
    """
    width = size + 1
    panel = _PANEL if size >= _SMALLEST_FOR_BLAS else size
    start = 0
    while start < pivots:
        stop = start + panel if start + panel < pivots else pivots
        last_row = stop if size >= _SMALLEST_FOR_BLAS else size
        for k in range(start, stop):
            # Unsigned offsets spare the check for negative indices, so that the loops vectorise.
            onward = np.uint64(k * width + k + 1)
            count = np.uint64(size - k)
            total = 0.0
            for j in range(count):
                total += front[onward + j]
            if total == 0.0:  # the way out has underflowed
                total = front[k * width + size] = _SMALLEST_FLOAT
            front[k * width + k] = total
            for j in range(count):
                front[onward + j] /= total
            for i in range(k + 1, last_row):
                into = front[i * width + k]
                row = np.uint64(i * width + k + 1)
                if into != 0.0:
                    for j in range(count):
                        front[row + j] += into * front[onward + j]
            for later in range(k + 1, stop):
                share = front[k * width + later]
                for i in range(last_row, size):
                    front[np.uint64(i * width + later)] += front[np.uint64(i * width + k)] * share
        if last_row < size:
            # The schedule of a recursive factorisation: the 2^j pivots just finished update the next 2^j
            # rows and columns, and all pivots update the rest at the end. So most products are large.
            span = stop & -stop if stop < pivots else pivots
            reach = size if stop == pivots else stop + span if stop + span < pivots else pivots
            for below in range(1 if stop == pivots else 2):
                top = reach if below else stop
                sizes[1] = reach - stop if below else width - stop
                sizes[2] = size - reach if below else reach - stop
                sizes[3] = span
                sizes[4] = width
                at, base, unit = sizes.ctypes.data, front.ctypes.data, one.ctypes.data
                moves_on = base + np.uint64(8 * ((stop - span) * width + stop))
                moves_in = base + np.uint64(8 * (top * width + stop - span))
                target = base + np.uint64(8 * (top * width + stop))
                m, n, depth, stride = (
                    at + np.uint64(4),
                    at + np.uint64(8),
                    at + np.uint64(12),
                    at + np.uint64(16),
                )
                _dgemm(at, at, m, n, depth, unit, moves_on, stride, moves_in, stride, unit, target, stride)
        start = stop
