"""What the families share: lists among their parameters, and states described by features."""

import math
from typing import Any

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.inputs import floats, number
from mdpgym.models.layout import Layout
from mdpgym.models.mdp import MDP
from solvers.arrays import Floats


def numbers(what: str, value: Any, count: int | None = None, most: float = math.inf) -> Floats:
    """A list of numbers from 0 to `most`."""
    array = floats(what, value)
    if array.ndim != 1 or not array.size or count not in (None, len(array)):
        raise InputError(f"{what} is {value!r}. Give a list of {count or 'one or more'} numbers.")
    return np.array([number(f"One of {what}", item, 0, most) for item in array.tolist()])


def described(mdp: MDP, tiles: tuple[str, ...] | None = None, moves: Any = None, **features: Any) -> MDP:
    """`mdp` with a layout of these (S,) features. If there are several, their tuples name the states."""
    columns = [np.asarray(column) for column in features.values()]
    layout = Layout(np.column_stack(columns), tuple(features), tiles, moves)
    names = {"states": zip(*(column.tolist() for column in columns), strict=True)} if len(columns) > 1 else {}
    return mdp.replace(layout=layout, **names)
