"""A trap for learners that maximise over noisy estimates."""

import numpy as np

from mdpgym.models.inputs import check_size, number, whole_number
from mdpgym.models.mdp import MDP


def maximisation_bias(size: int = 10, mean: float = -0.1, noise: float = 1.0) -> MDP:
    """Leave at once for 0, or enter a casino of `size` losing bets. Probes overestimation, as in Q-learning.

    At the door, action 0 enters and action 1 leaves. A bet pays `mean + noise` or `mean - noise`, in place of the
    normal rewards of Sutton and Barto, "Reinforcement Learning: An Introduction", second edition, example 6.7.
    """
    size = whole_number("size", size, least=2)
    check_size(3, size)
    door, casino, outside = range(3)
    payouts = number("mean", mean) + number("noise", noise) * np.array([1, -1])
    mask = np.ones((3, size), dtype=bool)
    mask[door, 2:] = False
    return MDP.from_transitions(
        np.repeat([door, casino], [2, 2 * size]),
        np.concatenate([[0, 1], np.arange(2 * size) // 2]),
        np.repeat([casino, outside], [1, 2 * size + 1]),
        np.repeat([1.0, 0.5], [2, 2 * size]),
        np.concatenate([[0, 0], np.tile(payouts, size)]),
        n_states=3,
        n_actions=size,
        mask=mask,
        discount=1,
        initial=door,
        states=("door", "casino", "outside"),
    )
