"""Elimination with an unlimited exponent, for chains whose probabilities or times leave the range of floats.

A *wide* number m * 2^(512 e) is held as the complex number m + e j, with m between 2^-256 and 2^256. All are
nonnegative, and 0 has the exponent -inf. This is many times slower than plain elimination, and as accurate.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ..arrays import Floats, Ints
from ..csr import off_diagonal, structure
from ..errors import ConvergenceError
from ..jit import kernel
from .plan import plan_fronts
from .symbolic import Fronts

Wides = NDArray[np.complex128]

_UNIT, _HIGH, _LOW = 2.0**512, 2.0**256, 2.0**-256
_ZERO = complex(0.0, -math.inf)
_WORK_LIMIT = 3e10


def widen(values: Floats) -> Wides:
    exponents = (np.frexp(values)[1] + 255) // 512
    return np.where(values > 0, np.ldexp(values, -512 * exponents) + 1j * exponents, _ZERO)


@np.errstate(over="ignore")
def narrow(wides: Wides) -> Floats:
    """The nearest floats, which may be 0 or inf."""
    return np.ldexp(wides.real, 512 * np.clip(wides.imag, -4, 4).astype(np.int32))


class WideElimination:
    """The system of `factorize`, for one nonnegative right-hand side at a time."""

    def __init__(self, moves: csr_array, leak: Floats) -> None:
        moves = off_diagonal(moves)
        fronts = plan_fronts(moves + moves.T, _WORK_LIMIT).fronts
        if fronts is None:
            raise ConvergenceError(
                "Some expected times in this chain exceed 1e270 steps, and it is too large to eliminate with "
                "wider numbers. Try a smaller model, or analyse its nearly closed parts one at a time."
            )
        self._fronts = fronts
        self._upper = _later_neighbours(fronts)
        self._lower = self._upper.T.tocsr()
        self._pivots = np.empty(len(leak), dtype=np.complex128)
        moves = moves[fronts.order][:, fronts.order]
        _factorize(
            *structure(moves),
            widen(moves.data),
            widen(leak[fronts.order]),
            *structure(self._lower),
            self._lower.data,
            *structure(self._upper),
            self._upper.data,
            self._pivots,
            np.full(len(leak), _ZERO),
        )

    def solve(self, b: Floats) -> Wides:
        return self._substitute(b, (self._lower, True), (self._upper, False))

    def solve_transposed(self, b: Floats) -> Wides:
        return self._substitute(b, (self._upper.T.tocsr(), False), (self._lower.T.tocsr(), True))

    def _substitute(self, b: Floats, *triangles: tuple[csr_array, bool]) -> Wides:
        x = widen(b[self._fronts.order])
        for backward, (triangle, divides) in enumerate(triangles):
            _sweep(*structure(triangle), triangle.data, self._pivots, x, bool(backward), divides)
        return x[self._fronts.place]


def _later_neighbours(fronts: Fronts) -> csr_array:
    """The pattern of U: each pivot's row lists the members of its front that follow it."""
    size, pivots = len(fronts.order), np.diff(fronts.first_pivot)
    begin = np.repeat(fronts.first_member[:-1] - fronts.first_pivot[:-1], pivots) + np.arange(size) + 1
    counts = np.repeat(fronts.first_member[1:], pivots) - begin
    starts = np.append(0, np.cumsum(counts)).astype(np.int32)
    columns = fronts.members[np.repeat(begin - starts[:-1], counts) + np.arange(starts[-1])]
    return csr_array((np.full(len(columns), _ZERO), columns, starts), shape=(size, size))


@kernel
def _normal(mantissa: float, exponent: float) -> complex:
    if mantissa >= _HIGH:
        return complex(mantissa / _UNIT, exponent + 1)
    if mantissa < _LOW:
        return complex(mantissa * _UNIT, exponent - 1)
    return complex(mantissa, exponent)


@kernel
def _add(a: complex, b: complex) -> complex:
    if a.imag == b.imag:
        return _normal(a.real + b.real, a.imag)
    if a.imag < b.imag:
        a, b = b, a
    return _normal(a.real + b.real / _UNIT, a.imag) if a.imag == b.imag + 1 else a


@kernel
def _multiply(a: complex, b: complex) -> complex:
    return _normal(a.real * b.real, a.imag + b.imag)


@kernel
def _divide(a: complex, b: complex) -> complex:
    return _normal(a.real / b.real, a.imag - b.imag)


@kernel
def _factorize(
    starts: Ints,
    columns: Ints,
    values: Wides,
    leak: Wides,
    lower_starts: Ints,
    lower_columns: Ints,
    lower: Wides,
    upper_starts: Ints,
    upper_columns: Ints,
    upper: Wides,
    pivots: Wides,
    row: Wides,
) -> None:
    """Row by row: each move to an earlier state is passed on along that state's finished row."""
    for state in range(len(leak)):
        for entry in range(starts[state], starts[state + 1]):
            row[columns[entry]] = _add(row[columns[entry]], values[entry])
        for entry in range(lower_starts[state], lower_starts[state + 1]):
            earlier = lower_columns[entry]
            into = lower[entry] = row[earlier]
            row[earlier] = _ZERO
            leak[state] = _add(leak[state], _multiply(into, leak[earlier]))
            for onward in range(upper_starts[earlier], upper_starts[earlier + 1]):
                target = upper_columns[onward]
                row[target] = _add(row[target], _multiply(into, upper[onward]))
        total = leak[state]
        for entry in range(upper_starts[state], upper_starts[state + 1]):
            total = _add(total, row[upper_columns[entry]])
        for entry in range(upper_starts[state], upper_starts[state + 1]):
            upper[entry] = _divide(row[upper_columns[entry]], total)
            row[upper_columns[entry]] = _ZERO
        pivots[state], leak[state], row[state] = total, _divide(leak[state], total), _ZERO


@kernel
def _sweep(starts: Ints, columns: Ints, values: Wides, pivots: Wides, x: Wides, backward: bool, divides: bool) -> None:
    for step in range(len(x)):
        state = len(x) - 1 - step if backward else step
        total = x[state]
        for entry in range(starts[state], starts[state + 1]):
            total = _add(total, _multiply(values[entry], x[columns[entry]]))
        x[state] = _divide(total, pivots[state]) if divides else total
