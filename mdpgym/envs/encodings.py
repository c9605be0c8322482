"""How observation numbers are shown to an agent. Every encoding is a fixed function, so scoring stays exact."""

from abc import ABC, abstractmethod

import numpy as np
from gymnasium import spaces

from mdpgym.errors import InputError, suggestion
from mdpgym.models.view import View
from solvers.arrays import Ints


class Encoding(ABC):
    """`clocked` says whether observations include the time step."""

    space: spaces.Space
    clocked: bool = False

    @abstractmethod
    def __call__(self, numbers: Ints, clock: Ints) -> np.ndarray:
        """A fresh batch of observations, from (n,) observation numbers and (n,) time steps."""


class Index(Encoding):
    """The number itself, or (number, steps taken) with a horizon."""

    def __init__(self, count: int, horizon: int | None = None) -> None:
        self.clocked = horizon is not None
        self.space = spaces.Discrete(count) if horizon is None else spaces.MultiDiscrete([count, horizon + 1])

    def __call__(self, numbers: Ints, clock: Ints) -> np.ndarray:
        return (
            np.stack([numbers, clock], axis=1, dtype=np.int64) if self.clocked else numbers.astype(np.int64)
        )


def encoding_of(view: View, name: str) -> Encoding:
    if name != "index":
        raise InputError(f"There is no encoding {name!r}. {suggestion(name, ['index'])}")
    return Index(view.n_observations, view.mdp.horizon)
