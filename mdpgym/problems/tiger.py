"""The tiger problem of Cassandra, Kaelbling and Littman (1994)."""

import numpy as np

from mdpgym.models.inputs import chance, number
from mdpgym.models.mdp import MDP
from mdpgym.models.pomdp import POMDP


def tiger(
    accuracy: float = 0.85, listening: float = -1.0, escape: float = 10.0, eaten: float = -100.0, discount: float = 0.95
) -> POMDP:
    """A tiger waits behind one of two doors, and moves at random once either is opened.

    Listening tells its side with probability `accuracy`. Probes paying for information, and adding it up.
    """
    right, even = chance("accuracy", accuracy), np.full((2, 2), 0.5)
    listening, escape, eaten = number("listening", listening), number("escape", escape), number("eaten", eaten)
    mdp = MDP(
        np.stack([np.eye(2), even, even], axis=1),
        [[listening, eaten, escape], [listening, escape, eaten]],
        discount=discount,
        states=("tiger-left", "tiger-right"),
        actions=("listen", "open-left", "open-right"),
    )
    return POMDP(mdp, [[[right, 1 - right], [1 - right, right]], even, even], observations=("hear-left", "hear-right"))
