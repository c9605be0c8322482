"""Stock control."""

from collections.abc import Sequence

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.inputs import SUM_TOLERANCE, check_size, number, whole_number
from mdpgym.models.mdp import MDP
from mdpgym.problems.parts import described, numbers


def inventory(
    capacity: int = 3,
    demand: Sequence[float] = (0.25, 0.5, 0.25),
    price: float = 8.0,
    order_cost: float = 4.0,
    unit_cost: float = 2.0,
    holding_cost: float = 1.0,
) -> MDP:
    """Order stock, pay to hold it, and sell what is asked for. Probes paying now for later sales, under masks.

    `demand[k]` is the chance that k units are asked for, and demand that finds no stock is lost. The store starts
    empty. From Puterman, "Markov Decision Processes", section 3.2.
    """
    levels, weights = whole_number("capacity", capacity) + 1, numbers("demand", demand)
    if abs(weights.sum() - 1) > SUM_TOLERANCE:
        raise InputError(f"demand sums to {weights.sum():.10g}, not 1. Give the chances of 0, 1, 2, ... units.")
    check_size(levels, levels, levels * (levels + 1) // 2 * len(weights))
    level = np.arange(levels)
    allowed = level[:, None] + level < levels
    stock, order = (index[:, None] for index in np.nonzero(allowed))
    held = stock + order
    sold = np.minimum(held, np.arange(len(weights)))
    cost = number("order_cost", order_cost) * (order > 0) + number("unit_cost", unit_cost) * order
    reward = number("price", price) * sold - cost - number("holding_cost", holding_cost) * held
    mdp = MDP.from_transitions(
        *(stock, order, held - sold, weights, reward),
        n_states=levels,
        n_actions=levels,
        mask=allowed,
        discount=0.9,
        initial=0,
        actions=[f"order {units}" for units in level],
    )
    return described(mdp, stock=level)
