"""Problems whose states lie on a line."""

import numpy as np

from mdpgym.models.inputs import chance, check_size, number, whole_number
from mdpgym.models.mdp import MDP
from mdpgym.problems.parts import described


def slippery_chain(size: int = 5, slip: float = 0.2, small: float = 2.0, large: float = 10.0) -> MDP:
    """Going back to the start pays `small`; going on pays `large`, but only at the end. Probes resisting a lure.

    With chance `slip` the other action is played. From Dearden, Friedman and Russell, "Bayesian Q-learning" (1998).
    """
    size, slip = whole_number("size", size, least=2), chance("slip", slip)
    check_size(size, 2)
    position = np.arange(size)
    onward = np.array([True, False])
    here = position[:, None, None]
    after = np.minimum(here + 1, size - 1) * onward
    reward = np.where(onward, number("large", large) * (here == size - 1), number("small", small))
    outcomes = (here, [[0], [1]], after, [[1 - slip, slip], [slip, 1 - slip]], reward)
    mdp = MDP.from_transitions(*outcomes, n_states=size, n_actions=2, average=True, initial=0, actions=("on", "back"))
    return described(mdp, position=position)


def river_swim(size: int = 6, small: float = 0.005, large: float = 1.0) -> MDP:
    """Drift down to a `small` reward, or swim against the current to a `large` one. Probes persistent exploration.

    From Strehl and Littman, "An analysis of model-based interval estimation" (2008), with the probabilities of
    Osband, Russo and Van Roy, "(More) efficient reinforcement learning via posterior sampling" (2013).
    """
    size = whole_number("size", size, least=2)
    check_size(size, 2)
    position = np.arange(size)
    probability, reward = np.tile([1.0, 0.05, 0.6, 0.35], (size, 1)), np.zeros((size, 4))
    probability[0, 1:], probability[-1, 1:] = (0.0, 0.4, 0.6), (0.4, 0.6, 0.0)
    reward[0, 0], reward[-1, 1:] = number("small", small), number("large", large)
    after = np.clip(position[:, None] + [-1, -1, 0, 1], 0, size - 1)
    mdp = MDP.from_transitions(
        *(position[:, None], [0, 1, 1, 1], after, probability, reward),
        n_states=size,
        n_actions=2,
        average=True,
        initial=0,
        actions=("downstream", "upstream"),
    )
    return described(mdp, position=position)


def random_walk(size: int = 5, left_reward: float = 0.0) -> MDP:
    """Walk from the middle of `size` states to either end; the right one pays 1. Probes learning a policy's values.

    The uniform policy is the classical walk, under which state k is worth k / (size + 1). From Sutton and Barto,
    "Reinforcement Learning: An Introduction", second edition, example 6.2.
    """
    end = whole_number("size", size) + 1
    check_size(end + 1, 2)
    inside = np.arange(1, end)[:, None]
    after = inside + np.array([-1, 1])
    mdp = MDP.from_transitions(
        *(inside, [0, 1], after, 1.0, (after == end) + number("left_reward", left_reward) * (after == 0)),
        n_states=end + 1,
        n_actions=2,
        discount=1,
        initial=end // 2,
        actions=("left", "right"),
    )
    return described(mdp, position=np.arange(end + 1))
