"""Random MDPs."""

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.inputs import check_size, random_stream, whole_number
from mdpgym.models.mdp import MDP


def garnet(size: int = 50, actions: int = 4, branching: int = 3, seed: int = 0) -> MDP:
    """A random model of `size` states, with nothing to generalise from. Probes sample efficiency and scale.

    Each action leads to `branching` different states, with probabilities uniform on the simplex, and pays a fixed
    reward drawn from [0, 1). From Archibald, McKinnon and Thomas, "On the generation of Markov decision
    processes" (1995).
    """
    size, actions = whole_number("size", size), whole_number("actions", actions)
    if (branching := whole_number("branching", branching)) > size:
        raise InputError(f"branching is {branching}, but there are only {size} states. Give {size} or less.")
    check_size(size, actions, size * actions * branching)
    stream = random_stream(seed)
    successors = np.empty((branching, size, actions), dtype=np.int32)
    for drawn, last in enumerate(range(size - branching, size)):  # Floyd's sampling, for all rows at once
        choice = (stream.random((size, actions)) * (last + 1)).astype(np.int32)
        successors[drawn] = np.where((successors[:drawn] == choice).any(axis=0), last, choice)
    cuts = np.sort(stream.random((size, actions, branching - 1)))
    return MDP.from_transitions(
        np.arange(size)[:, None, None],
        np.arange(actions)[:, None],
        np.sort(successors.transpose(1, 2, 0)),
        np.diff(cuts, prepend=0.0, append=1.0),
        stream.random((size, actions, 1)),
        n_states=size,
        n_actions=actions,
        discount=0.95,
    )
