"""The exact description of an environment."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdpgym.envs.encodings import Encoding, encoding_of
from mdpgym.errors import InputError
from mdpgym.models.mdp import MDP
from mdpgym.models.view import Model, View
from solvers.arrays import Bools, frozen


@dataclass(frozen=True, eq=False)
class Blueprint:
    """All that is needed to play an environment natively, and to score a policy on it.

    If the model has a horizon and the encoding has no clock, the agent does not see the time. Its episodes
    are then truncated at `time_limit`, as in Gymnasium's own environments, and only scoring uses the horizon.
    """

    view: View
    encoding: Encoding
    time_limit: int | None = None

    @classmethod
    def of(cls, model: Model, encoding: str = "index", time_limit: int | None = None) -> "Blueprint":
        if not isinstance(model, Model):
            raise InputError(f"A {type(model).__name__} is not a model. Give an MDP, a chain or a POMDP.")
        view = model.view()
        return cls(view, encoding_of(view, encoding), time_limit)

    @property
    def mdp(self) -> MDP:
        return self.view.mdp

    @property
    def observed_horizon(self) -> int | None:
        """The step at which episodes terminate."""
        return self.mdp.horizon if self.encoding.clocked else None

    @cached_property
    def has_mask(self) -> bool:
        return not self.mdp.mask.all()

    @cached_property
    def observation_mask(self) -> Bools:
        """(observations, A): the mask that comes with each observation."""
        mask = np.ones((self.view.n_observations, self.mdp.n_actions), dtype=bool)
        going = ~self.mdp.terminal
        mask[self.view.shown[~going]] = self.mdp.mask[~going]
        mask[self.view.shown[going]] = self.mdp.mask[going]
        return frozen(mask)

    def fingerprint(self) -> str:
        """A hash of the model, the time limit and what is observed."""
        digest = hashlib.sha256(f"{self.mdp.fingerprint()} {self.time_limit}".encode())
        digest.update(self.view.shown.data)
        if self.encoding.tabulable:
            some = np.unique(np.linspace(0, self.view.n_observations - 1, 16, dtype=np.int64))
            digest.update(self.encoding(some, np.zeros_like(some)).tobytes())
        return digest.hexdigest()


def default_time_limit(mdp: MDP) -> int | None:
    """Long enough for the discount to fade or the states to be crossed, yet no agent is trapped for ever."""
    if mdp.horizon:
        return None
    if mdp.objective.kind == "discounted":
        return min(max(100, math.ceil(round(10 / (1 - mdp.objective.discount), 6))), 100_000)
    return min(max(1_000, 10 * mdp.n_states), 100_000)
