"""Two queues in series."""

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.inputs import chance, check_size, number, whole_number
from mdpgym.models.mdp import MDP
from mdpgym.problems.parts import described


def tandem_queues(
    capacity: int = 9, arrival: float = 0.28, slow: float = 0.2, fast: float = 0.35, fast_cost: float = 0.3
) -> MDP:
    """Run each of two servers in series slowly or, at a cost, fast. Probes small advantages in a slow process.

    A step holds at most one event: an arrival, or the end of one service. A job costs `1 / capacity` a step in the
    first queue and 1.5 times that in the second. A full first queue loses arrivals, and a full second one blocks
    the first server. After Rosberg, Varaiya and Walrand, "Optimal control of service in tandem queues" (1982).
    """
    side, arrival = whole_number("capacity", capacity) + 1, chance("arrival", arrival)
    rates = np.array([chance("slow", slow), chance("fast", fast)])
    if arrival + 2 * rates.max() > 1 + 1e-12:
        raise InputError(f"arrival and two services have chance {arrival + 2 * rates.max():g}. Keep it within 1.")
    check_size(side**2, 4)
    state = np.arange(side**2)
    first, second = np.divmod(state, side)
    events = [side * (first < side - 1), (1 - side) * ((first > 0) & (second < side - 1)), -np.sign(second), 0 * state]
    is_fast = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    chances = np.column_stack([np.full(4, arrival), rates[is_fast]])
    chances = np.column_stack([chances, np.maximum(1 - chances.sum(axis=1), 0)])
    cost = (first + 1.5 * second)[:, None] / (side - 1) + number("fast_cost", fast_cost) * is_fast.sum(axis=1)
    after = state[:, None] + np.column_stack(events)
    mdp = MDP.from_transitions(
        *(state[:, None, None], np.arange(4)[:, None], after[:, None], chances, 0.0 - cost[..., None]),
        n_states=side**2,
        n_actions=4,
        discount=0.99,
        initial=0,
        actions=("slow-slow", "slow-fast", "fast-slow", "fast-fast"),
    )
    return described(mdp, first_queue=first, second_queue=second)
