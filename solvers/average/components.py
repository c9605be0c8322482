"""End components side by side, as one model in which each can be solved on its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..answer import RELATIVE_TOLERANCE, Progress, Request
from ..arrays import Bools, Floats, Ints
from ..dynamics import Dynamics
from ..residuals import Precise
from ..rows import indptr_of


@dataclass(frozen=True, eq=False)
class Components:
    """`model` has only the members, sorted by component, and only the rows that stay inside."""

    model: Dynamics
    label: Ints  # the component of each of its states
    members: Ints  # their numbers in the whole model

    @classmethod
    def of(cls, whole: Dynamics, component: Ints, inside: Bools) -> "Components":
        """Components may be numbered with gaps, which are closed up."""
        if component.min() == component.max() >= 0:
            return cls(whole.select(np.flatnonzero(inside)), np.zeros_like(component), np.arange(whole.n_states))
        members = np.flatnonzero(component >= 0)
        members = members[np.argsort(component[members], kind="stable")]
        new_state = np.full(whole.n_states, -1, dtype=np.int32)
        new_state[members] = np.arange(len(members))
        rows = np.flatnonzero(inside & (component[whole.owner] >= 0))
        rows = rows[np.argsort(new_state[whole.owner[rows]], kind="stable")]
        return cls(whole.regroup(rows, new_state), np.unique(component[members], return_inverse=True)[1], members)

    @cached_property
    def first_state(self) -> Ints:
        return indptr_of(np.bincount(self.label))[:-1]

    def tolerances(self, gain: Floats, request: Request) -> Floats:
        """Each component is solved on its own scale, so that a huge gain does not blur a small one."""
        if request.tol is not None:
            return np.full(len(gain), request.tolerance(0.0))
        return np.maximum(request.share * RELATIVE_TOLERANCE * np.abs(gain), request.tolerance(0.0))

    def highest(self, by_state: Floats) -> Floats:
        return np.maximum.reduceat(by_state, self.first_state)

    def lowest(self, by_state: Floats) -> Floats:
        return np.minimum.reduceat(by_state, self.first_state)

    def best_state(self, by_state: Floats) -> Ints:
        is_best = by_state == self.highest(by_state)[self.label]
        return np.minimum.reduceat(np.where(is_best, np.arange(len(is_best)), len(is_best) - 1), self.first_state)

    def spread(self, by_state: np.ndarray, n_states: int, elsewhere: float) -> np.ndarray:
        """Values of the members, laid out over the whole model."""
        whole = np.full(n_states, elsewhere, dtype=by_state.dtype)
        whole[self.members] = by_state
        return whole


@dataclass(frozen=True)
class Gains:
    """In each component, the best gain and the policy's own lie within `errors` of `gain`."""

    gain: Floats
    errors: Floats
    relative: Precise  # h, with gain + h = max r + P h, up to a constant in each component
    relative_error: float  # of `relative`, as the values of `policy`
    policy: Ints
    progress: Progress  # its iterates are gains
    steps: float = np.inf  # the longest expected way to the state against which `relative` is measured
