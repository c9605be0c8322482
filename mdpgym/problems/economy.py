"""A central bank steers an economy between inflation and deflation."""

from typing import Any

import numpy as np

from mdpgym.models.mdp import MDP

STATES = ("inflation", "stable", "deflation")
ACTIONS = ("tighten", "hold", "stimulate")
REWARDS = (-5.0, 10.0, -20.0)
TWENTY_SEVENTHS = (
    ((19, 5, 3), (24, 0, 3), (20, 0, 7)),
    ((2, 13, 12), (13, 11, 3), (23, 3, 1)),
    ((0, 2, 25), (6, 4, 17), (16, 2, 9)),
)


def economy(rewards: Any = REWARDS, transitions: Any = None, discount: float = 0.9) -> MDP:
    """Three states, three actions and noisy returns. Probes telling apart actions of close value.

    The states, rewards and discount are from Yuzhou Wang's "Markov Chains and Markov Decision Processes".
    The actions and transitions are ours, chosen to reproduce its first sweep of value iteration.
    """
    if transitions is None:
        transitions = np.array(TWENTY_SEVENTHS) / 27
    return MDP(transitions, rewards, discount=discount, states=STATES, actions=ACTIONS)
