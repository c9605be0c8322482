"""Forest management."""

import numpy as np

from mdpgym.models.inputs import chance, check_size, number, whole_number
from mdpgym.models.mdp import MDP
from mdpgym.problems.parts import described


def forest(size: int = 3, fire: float = 0.1, wait_reward: float = 4.0, cut_reward: float = 2.0) -> MDP:
    """Let a forest grow through `size` ages at the risk of fire, or cut it. Probes waiting for a larger reward.

    At the oldest age waiting pays `wait_reward` and cutting `cut_reward`. Cutting pays 0 at the youngest and
    1 in between. From the examples of the MDP Toolbox (Chades and others, 2014).
    """
    size, fire = whole_number("size", size, least=2), chance("fire", fire)
    check_size(size, 2)
    age = np.arange(size)
    next_age, reward = np.zeros((size, 3), dtype=np.int32), np.zeros((size, 3))
    next_age[:, 0] = np.minimum(age + 1, size - 1)
    reward[1:, 2] = 1.0
    reward[-1, :2], reward[-1, 2] = number("wait_reward", wait_reward), number("cut_reward", cut_reward)
    outcomes = (age[:, None], [0, 0, 1], next_age, [1 - fire, fire, 1.0], reward)
    mdp = MDP.from_transitions(*outcomes, n_states=size, n_actions=2, discount=0.9, initial=0, actions=("wait", "cut"))
    return described(mdp, age=age)
