"""Admission to a bank of servers."""

from collections.abc import Sequence

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.inputs import chance, check_size, whole_number
from mdpgym.models.mdp import MDP
from mdpgym.problems.parts import described, numbers


def access_control(servers: int = 10, priorities: Sequence[float] = (1, 2, 4, 8), release: float = 0.06) -> MDP:
    """Accept or reject customers who pay their priority. Probes the average reward, and keeping capacity in reserve.

    Priorities are equally likely. After each decision, every busy server is freed with chance `release`. From
    Sutton and Barto, "Reinforcement Learning: An Introduction", second edition, example 10.2.
    """
    levels, pay = whole_number("servers", servers) + 1, numbers("priorities", priorities)
    if len(set(pay)) < len(pay):
        raise InputError(f"priorities is {priorities!r}. Give each priority once.")
    release, n_states = chance("release", release), levels * len(pay)
    check_size(n_states, 2, 2 * n_states**2)
    free, kind = np.divmod(np.arange(n_states), len(pay))
    allowed = np.column_stack([free >= 0, free > 0])
    state, accept = (index[:, None] for index in np.nonzero(allowed))
    freeing = np.zeros((levels, levels))  # by free servers before and after: Pascal's triangle
    freeing[-1, -1] = 1.0
    for before in reversed(range(levels - 1)):
        freeing[before] = release * freeing[before + 1] + (1 - release) * np.roll(freeing[before + 1], -1)
    mdp = MDP.from_transitions(
        *(
            state,
            accept,
            np.arange(n_states),
            freeing[free[state] - accept, free] / len(pay),
            accept * pay[kind[state]],
        ),
        n_states=n_states,
        n_actions=2,
        mask=allowed,
        average=True,
        initial=(free == levels - 1) / len(pay),
        actions=("reject", "accept"),
    )
    return described(mdp, free_servers=free, priority=pay[kind] if (pay % 1).any() else pay[kind].astype(int))
