"""Array types, the unit of float64 rounding, and small operations that NumPy lacks."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]

EPS = 2.0**-52

_Array = TypeVar("_Array", bound=np.ndarray)


def frozen(array: _Array) -> _Array:
    """The same array, made read-only."""
    array.flags.writeable = False
    return array


def distinct(values: np.ndarray) -> np.ndarray:
    """Like `np.unique`, which hashes integers and so is many times slower on millions of them."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def sums_by(group: Ints, weights: Floats, count: int = 0) -> Floats:
    return np.bincount(group, weights, count).astype(np.float64, copy=False)


def maxima_by(group: Ints, values: Floats) -> Floats:
    highest = np.full(group.max() + 1, -np.inf)
    np.maximum.at(highest, group, values)
    return highest
