"""The gambler's problem."""

import numpy as np

from mdpgym.models.inputs import chance, check_size, whole_number
from mdpgym.models.mdp import MDP
from mdpgym.problems.parts import described


def gambler(goal: int = 100, win: float = 0.4) -> MDP:
    """Stake on a coin until ruin or the goal, which pays 1. Probes many actions, masks and exact ties.

    A stake is at most the capital, and at most what is missing to the goal. From Sutton and Barto,
    "Reinforcement Learning: An Introduction", second edition, example 4.3.
    """
    goal, win = whole_number("goal", goal, least=2), chance("win", win)
    check_size(goal + 1, goal // 2)
    capital, stakes = np.arange(goal + 1), np.arange(1, goal // 2 + 1)
    allowed = stakes <= np.minimum(capital, goal - capital)[:, None]
    state, action = (index[:, None] for index in np.nonzero(allowed))
    after = state + stakes[action] * [1, -1]
    mdp = MDP.from_transitions(
        *(state, action, after, [win, 1 - win], after == goal),
        n_states=goal + 1,
        n_actions=len(stakes),
        mask=allowed,
        discount=1,
        actions=[f"stake {stake}" for stake in stakes],
    )
    return described(mdp, capital=capital)
