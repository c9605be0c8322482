"""Decoding a sequence, as an ordinary MDP."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.inputs import check_size
from mdpgym.models.mdp import MDP


def decoding_mdp(
    length: int,
    labels: Sequence[Hashable],
    rewards: Callable[[int, tuple[Any, ...]], Mapping[Any, float]],
    order: int = 1,
) -> MDP:
    """States are (position, *the last `order` labels), with None before the start, and then "end".

    An action is the next label. `rewards(position, previous labels)` gives the allowed ones, at least one,
    with their log-probabilities. The objective is the total reward: the log-probability of the whole path.
    """
    if length == 0:
        raise InputError("The sentence is empty. Give at least one word.")
    actions = {label: number for number, label in enumerate(labels)}
    states: list[Any] = [(0, *[None] * order)]
    numbers = {states[0]: 0}
    outcomes = []
    for number, (position, *previous) in enumerate(states):  # grows as new states are reached
        check_size(len(states), len(labels), what="The decoding MDP")
        for label, reward in rewards(position, tuple(previous)).items():
            reached = (position + 1, *previous[1:], label)
            if position + 1 < length and reached not in numbers:
                numbers[reached] = len(states)
                states.append(reached)
            outcomes.append((number, actions[label], numbers.get(reached, -1), reward))
    state, action, target, reward_paid = map(np.array, zip(*outcomes, strict=True))
    mask = np.zeros((len(states) + 1, len(labels)), bool)
    mask[state, action] = True
    return MDP.from_transitions(
        state,
        action,
        np.where(target < 0, len(states), target),
        reward=reward_paid,
        n_states=len(states) + 1,
        n_actions=len(labels),
        discount=1,
        initial=0,
        mask=mask,
        states=[*states, "end"],
        actions=labels,
    )
