"""Bakker's T-maze (2001)."""

import numpy as np

from mdpgym.models.inputs import check_size, whole_number
from mdpgym.models.mdp import MDP
from mdpgym.models.pomdp import POMDP
from mdpgym.models.product import MAX_NAMED
from mdpgym.models.view import View

OBSERVATIONS = ("cue-north", "cue-south", "corridor", "junction")
ACTIONS = ("north", "south", "east", "west")
_GOAL, _MISTAKE = 4.0, -0.1


def t_maze(size: int = 3, discount: float = 0.95) -> POMDP:
    """The first cell shows which arm holds the goal; the junction is `size` steps east, and all between look alike.

    The right arm pays 4. The wrong one, and walking into a wall, pay -0.1. A state is (goal, position), and
    the cue is in view at the junction with a window of `size + 1`. Probes holding one bit for a long time.
    """
    size = whole_number("size", size)
    check_size(count := 2 * (size + 1), len(ACTIONS))
    state, action = np.arange(count)[:, None], np.arange(len(ACTIONS))
    goal, position = np.divmod(state, size + 1)
    move = np.clip(position + np.array([0, 0, 1, -1]), 0, size) - position
    leaves = (position == size) & (action < 2)
    reward = np.where(leaves & (action == goal), _GOAL, np.where(move == 0, _MISTAKE, 0.0))
    mdp = MDP.from_transitions(
        *(state, action, state + move, 1.0, reward, leaves),
        n_states=count,
        n_actions=len(ACTIONS),
        initial=0.5 * (position.ravel() == 0),
        discount=discount,
        states=[(arm, place) for arm in ACTIONS[:2] for place in range(size + 1)] if count <= MAX_NAMED else None,
        actions=ACTIONS,
    )
    shown = np.where(position == 0, goal, np.where(position == size, 3, 2)).ravel()
    return POMDP.from_view(View(mdp, shown, len(OBSERVATIONS)), OBSERVATIONS)
