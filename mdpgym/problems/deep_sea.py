"""Deep sea."""

import numpy as np

from mdpgym.models.inputs import check_size, number, random_stream, whole_number
from mdpgym.models.layout import FLOOR, GOAL, START, WALL, tile_rows
from mdpgym.models.mdp import MDP
from mdpgym.problems.parts import described


def deep_sea(size: int = 10, cost: float = 0.01, seed: int = 0) -> MDP:
    """Sink `size` rows, and find the treasure only by going right every time. Probes deep exploration.

    Each move to the right costs `cost / size`, and `seed` decides in each cell which action is right, so dithering
    needs about 2**size episodes. From Osband and others, "Behaviour Suite for Reinforcement Learning" (2020).
    """
    size = whole_number("size", size)
    n_states = (size + 1) * (size + 2) // 2
    check_size(n_states, 2)
    row, column = np.tril_indices(size + 1)
    goes_right = (random_stream(seed).random((n_states, 1)) < 0.5) == [True, False]
    state = np.flatnonzero(row < size)[:, None]
    right = goes_right[: len(state)]
    after = state + row[state] + 1 + np.where(right, 1, -np.sign(column[state]))
    reward = (after == n_states - 1) - right * number("cost", cost) / size
    mdp = MDP.from_transitions(state, [0, 1], after, 1.0, reward, n_states=n_states, n_actions=2, discount=1, initial=0)
    tiles = np.where(np.tri(size + 1, dtype=bool), FLOOR, WALL)
    tiles[0, 0], tiles[-1, -1] = START, GOAL
    return described(mdp, tile_rows(tiles), np.where(goes_right[..., None], (1, 1), (1, -1)), row=row, column=column)
