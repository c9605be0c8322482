"""What an agent sees of a model."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np

from mdpgym.models.inputs import numbers_below
from solvers.arrays import Ints, distinct, frozen

if TYPE_CHECKING:
    from mdpgym.models.mdp import MDP
    from mdpgym.models.pomdp import POMDP


@dataclass(frozen=True, eq=False)
class View:
    """An MDP in which state s shows observation number `shown[s]`.

    A noisy channel fits this form once the observation is made part of the state. States that show the
    same observation must allow the same actions, as the mask is shown too.

    `origin`, if there is one, is a smaller problem with the same best return for a policy with any memory.
    """

    mdp: "MDP"
    shown: Ints
    n_observations: int
    origin: "View | POMDP | None" = None

    def __post_init__(self) -> None:
        shown = numbers_below("The observations", self.shown, self.n_observations)
        object.__setattr__(self, "shown", frozen(shown.astype(np.int64).reshape(self.mdp.n_states)))

    @cached_property
    def shows_state(self) -> bool:
        """Whether each observation is the state's own number."""
        n_states = self.mdp.n_states
        return self.n_observations == n_states and np.array_equal(self.shown, np.arange(n_states))

    @cached_property
    def hides_state(self) -> bool:
        """Whether two states look alike."""
        return not self.shows_state and len(distinct(self.shown)) < self.mdp.n_states

    def with_objective(self, **objective: Any) -> "View":
        """The same view under another `discount`, `horizon` or `average`, as in `MDP.replace`."""
        origin = self.origin
        if origin is not None:
            origin = origin.with_objective(**objective) if isinstance(origin, View) else origin.replace(**objective)
        return View(self.mdp.replace(**objective), self.shown, self.n_observations, origin)


@runtime_checkable
class Model(Protocol):
    """Anything that can be played as an environment: an `Immutable` with a view."""

    def _set(self, **fields: Any) -> None: ...

    def view(self) -> View: ...
