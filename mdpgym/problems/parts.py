"""What the families share: checks of their parameters, and states described by features."""

import math
from numbers import Real
from typing import Any

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.inputs import floats, whole_number
from mdpgym.models.layout import Layout
from mdpgym.models.mdp import MDP
from solvers.arrays import Floats


def number(what: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most or math.isinf(value):
        limits = f" from {least:g} to {most:g}" if math.isfinite(least) else ""
        raise InputError(f"{what} is {value!r}. Give a finite number{limits}.")
    return float(value)


def chance(what: str, value: Any) -> float:
    return number(what, value, 0, 1)


def numbers(what: str, value: Any, count: int | None = None, most: float = math.inf) -> Floats:
    """A list of numbers from 0 to `most`."""
    array = floats(what, value)
    if array.ndim != 1 or not array.size or count not in (None, len(array)):
        raise InputError(f"{what} is {value!r}. Give a list of {count or 'one or more'} numbers.")
    return np.array([number(f"One of {what}", item, 0, most) for item in array.tolist()])


def random_stream(seed: Any) -> np.random.Generator:
    """Draw only with `.random`: it is the bit generator's own stream, which NumPy keeps from version to version."""
    return np.random.Generator(np.random.PCG64(whole_number("seed", seed, least=0)))


def described(mdp: MDP, tiles: tuple[str, ...] | None = None, moves: Any = None, **features: Any) -> MDP:
    """`mdp` with a layout of these (S,) features. If there are several, their tuples name the states."""
    columns = [np.asarray(column) for column in features.values()]
    layout = Layout(np.column_stack(columns), tuple(features), tiles, moves)
    names = {"states": zip(*(column.tolist() for column in columns), strict=True)} if len(columns) > 1 else {}
    return mdp.replace(layout=layout, **names)
