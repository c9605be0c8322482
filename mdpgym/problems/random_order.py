"""Random processes of any order, of which only the newest state is shown. `seed` fixes the table."""

from typing import Any

import numpy as np

from mdpgym.models.higher_order import HigherOrderChain, HigherOrderMDP
from mdpgym.models.higher_order_base import check_order
from mdpgym.models.inputs import number, random_stream, whole_number
from solvers.arrays import Floats


def random_order_chain(
    size: int = 3, order: int = 2, sharpness: float = 3.0, seed: int = 0, **objective: Any
) -> HigherOrderMDP:
    """Guess the next of `size` states. Probes how much of the past an agent can use."""
    size = whole_number("size", size)
    order = check_order(order, size, size)
    return HigherOrderChain(_rows(random_stream(seed), (size**order, size), sharpness), order).to_predict(**objective)


def random_order_mdp(
    size: int = 3, order: int = 2, actions: int = 3, sharpness: float = 3.0, seed: int = 0, discount: float = 0.9
) -> HigherOrderMDP:
    """Moves and rewards, from 0 to 1, both depend on the last `order` states. Probes control with memory.

    It starts after a history of zeros, so the observations always fix the history and the optimum is exact.
    """
    size, n_actions = whole_number("size", size), whole_number("actions", actions)
    order = check_order(order, size, n_actions)
    stream, shape = random_stream(seed), (size**order, n_actions, size)
    moves, rewards = _rows(stream, shape, sharpness), stream.random(shape[:2])
    return HigherOrderMDP(moves, rewards, order, initial=0, discount=discount)


def _rows(stream: np.random.Generator, shape: tuple[int, ...], sharpness: float) -> Floats:
    """Uniform weights to the power `sharpness`: 0 gives even rows, and more gives rows that are easier to guess."""
    weights = (1 - stream.random(shape)) ** number("sharpness", sharpness, 0, 15)
    return weights / weights.sum(axis=-1, keepdims=True)
