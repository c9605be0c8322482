"""Users' numbers and arrays, checked and converted."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import InputError
from mdpgym.models.labels import Labels
from solvers.arrays import Bools, Floats, Ints

SUM_TOLERANCE = 1e-5
MAX_PAIRS = 50_000_000
MAX_ENTRIES = 300_000_000
MAX_CELLS = 500_000_000


def check_size(n_states: int, n_actions: int, n_entries: int = 0, what: str = "The model") -> None:
    """Refuse a model past the size limits. Call this before allocating it."""
    if n_states < 1 or n_actions < 1:
        raise InputError(f"{what} has {n_states} states and {n_actions} actions. It needs one of each.")
    if int(n_states) * int(n_actions) > MAX_PAIRS:
        raise InputError(
            f"{what} would have {n_states:,} states x {n_actions:,} actions; "
            f"the limit is {MAX_PAIRS:,} state-action pairs."
        )
    if n_entries > MAX_ENTRIES:
        raise InputError(f"{what} would have {n_entries:,} transitions; the limit is {MAX_ENTRIES:,}.")


def check_cells(what: str, rows: float, columns: int) -> None:
    """Refuse a dense table past the size limit. Call this before allocating it."""
    if rows * columns > MAX_CELLS:
        raise InputError(f"{what} would take {rows:,.0f} x {columns:,} numbers; the limit is {MAX_CELLS:,}.")


def is_finite_number(value: Any) -> bool:
    try:
        return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    except OverflowError:  # an integer that no float can hold
        return False


def number(what: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    if not is_finite_number(value) or not least <= float(value) <= most:
        limits = f" from {least:g} to {most:g}" if most < math.inf else f", {least:g} or more" * (least > -math.inf)
        raise InputError(f"{what} is {value!r}. Give a finite number{limits}.")
    return float(value)


def chance(what: str, value: Any) -> float:
    return number(what, value, 0, 1)


def whole_number(what: str, value: Any, least: int = 1) -> int:
    if not is_finite_number(value) or not least <= value < 2**62 or value % 1:
        raise InputError(f"{what} is {value!r}. Give a whole number, {least} or more.")
    return int(value)


def positive_number(what: str, value: Any) -> float:
    if not is_finite_number(value) or value <= 0:
        raise InputError(f"{what} is {value!r}. Give a positive number.")
    return float(value)


def generator_of(seed: Any) -> np.random.Generator:
    """`seed` is a whole number, None for a fresh stream, or anything else that `default_rng` takes."""
    return np.random.default_rng(whole_number("seed", seed, least=0) if np.isscalar(seed) else seed)


def random_stream(seed: Any) -> np.random.Generator:
    """Draw only with `.random`: it is the bit generator's own stream, which NumPy keeps from version to version."""
    return np.random.Generator(np.random.PCG64(whole_number("seed", seed, least=0)))


def floats(what: str, value: Any) -> Floats:
    """`value` as a float64 array, which may share its memory."""
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biufO":
            return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{what} must be a rectangular array of real numbers.")


def flags(what: str, value: Any) -> Bools:
    array = value if isinstance(value, np.ndarray) and value.dtype == bool else floats(what, value)
    if array.dtype != bool and not np.isin(array, (0, 1)).all():
        raise InputError(f"{what} must hold only True and False, or 1 and 0.")
    return array.astype(bool)


def numbers_below(what: str, value: Any, count: int) -> Ints:
    """`value` as an array of integers from 0 to `count` - 1."""
    array = np.asarray(value)
    if array.size and array.dtype.kind not in "iu":
        raise InputError(f"{what} must be integers, not {array.dtype}.")
    if array.size and (array.min() < 0 or array.max() >= count):
        position = np.flatnonzero((array < 0) | (array >= count))[0]
        raise InputError(
            f"{what} holds {array.flat[position]} at position {position}. Give integers from 0 to {count - 1}."
        )
    return array if array.dtype.kind == "i" and array.itemsize >= 4 else array.astype(np.int64)


def improper_rows(table: Floats) -> Ints:
    """The index of each row, along the last axis, that is not a distribution within `SUM_TOLERANCE`."""
    is_near_one = np.abs(table.sum(axis=-1) - 1) <= SUM_TOLERANCE
    return np.argwhere(~(is_near_one if table.min() >= 0 else is_near_one & (table >= 0).all(axis=-1)))


def distribution_rows(what: str, table: Floats, *axes: Labels) -> sp.csr_array:
    """A table of distributions along its last axis, checked and rescaled, with the other axes as its rows."""
    if (bad := improper_rows(table)).size:
        place = ", ".join(labels.describe(index) for labels, index in zip(axes, bad[0], strict=True))
        row = table[tuple(bad[0])]
        fault = f"holds {row.min()}" if row.min() < 0 else f"sums to {row.sum():.10g}"
        raise InputError(f"{what} for {place} {fault}. Give probabilities that sum to 1.")
    return sp.csr_array((table / table.sum(axis=-1, keepdims=True)).reshape(-1, table.shape[-1]))


def state_set(what: str, value: Any, states: Labels) -> Bools:
    """One state, a collection of states, or a flag for each state, as (S,) flags."""
    chosen = np.zeros(len(states), dtype=bool)
    if value is None:
        return chosen
    one = states.is_name(value) or isinstance(value, str) or not np.iterable(value)
    items = [value] if one else value if isinstance(value, np.ndarray) else list(value)
    if len(items) and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(states):
            raise InputError(f"{what} has {len(items)} flags for {len(states)} states. Give one for each.")
        return np.array(items, dtype=bool)
    chosen[[states.number(item) for item in items]] = True
    return chosen


def start_distribution(initial: Any, states: Labels, terminal: Bools) -> Floats:
    """A state, a mapping from states to probabilities, (S,) probabilities, or None for uniform."""
    weights = np.zeros(len(states))
    if initial is None:
        weights[~terminal | terminal.all()] = 1.0
        return weights / weights.sum()
    if isinstance(initial, Mapping):
        numbers = [states.number(state) for state in initial]
        np.add.at(weights, numbers, floats("initial", list(initial.values())))
    elif states.is_name(initial) or isinstance(initial, str) or not np.iterable(initial):
        weights[states.number(initial)] = 1.0
    else:
        weights = floats("initial", initial).copy()
    if weights.shape != (len(states),):
        raise InputError(f"initial has shape {weights.shape}. Give a state, or {len(states)} probabilities.")
    if (bad := np.flatnonzero(~((weights >= 0) & (weights <= 1 + SUM_TOLERANCE)))).size:
        raise InputError(
            f"initial gives {states.describe(bad[0])} probability {weights[bad[0]]}. Give one from 0 to 1."
        )
    total = weights.sum()
    if abs(total - 1) > SUM_TOLERANCE:
        raise InputError(f"initial sums to {total:.10g}, not 1. Divide it by its sum.")
    return weights if abs(total - 1) < 1e-14 else weights / total
