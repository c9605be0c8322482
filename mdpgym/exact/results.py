"""What `solve` and `evaluate` return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import UndefinedValueError
from mdpgym.models.mdp import MDP
from solvers.arrays import Bools, Floats, Ints, frozen
from solvers.backup import row_values
from solvers.dynamics import Dynamics

_TIE = 2.0**-44  # Q values this close, beside the terms that they sum, differ only by the rounding of the inputs


@dataclass(frozen=True, eq=False, kw_only=True)
class Basis:
    """What the tables that are computed on demand are computed from."""

    solved: Dynamics  # the model itself, or a policy's chain
    errors: Floats  # in each state, for telling ties
    next_values: Floats | None = None  # at time 1, with a horizon
    bias: Callable[[], Floats] | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The exact value of a policy.

    `values` is (S,): at time 0 with a horizon, and each state's gain for the average reward. No finite value
    is further than `error_bound` from the truth, and infinite ones are exact.
    """

    mdp: MDP
    values: Floats
    error_bound: float
    _basis: Basis
    kind: str = field(default="exact", init=False)

    @cached_property
    def start_value(self) -> float:
        """The value under the model's start distribution."""
        starts = np.flatnonzero(self.mdp.initial)
        if np.isfinite(self.values[starts]).all():
            return float(self.mdp.initial[starts] @ self.values[starts])
        value = float(self._expected(sp.csr_array(self.mdp.initial[None, :]))[0])
        if np.isnan(value):
            raise UndefinedValueError(
                f"The total reward has no limit from the start, over {self.mdp.state_labels.describe_all(starts)}: "
                "endless gains and losses cancel, and leave a swing. Use a discount, a horizon or average=True."
            )
        return value

    @cached_property
    def bias(self) -> Floats | None:
        """(S,), for the average reward: the total by which rewards exceed the gain. Otherwise None.

        It is proved to 1e-6 of the largest bias or reward, or this raises ConvergenceError.
        """
        return None if self._basis.bias is None else frozen(self._basis.bias())

    @cached_property
    def q(self) -> Floats:
        """(S, A): the value of one action and then the policy; -inf where the action is forbidden.

        For the average reward it is r - gain + P bias.
        """
        return frozen(self.mdp.by_pair(self._row_q(), -np.inf))

    def _row_q(self) -> Floats:
        model, objective = self.mdp.dynamics, self.mdp.objective
        if objective.kind == "total":
            return model.reward + self._expected(model.moves)
        q = row_values(model, objective.discount, self._later_values)
        return q - self.values[model.owner] if self.mdp.average else q

    @property
    def _later_values(self) -> Floats:
        later = self.bias if self.mdp.average else self._basis.next_values
        return self.values if later is None else later

    def _expected(self, distributions: sp.csr_array) -> Floats:
        from solvers.total import expected_total

        return expected_total(distributions, self.values, self._basis.solved)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._summary()}; {self.mdp.objective}>"

    def _summary(self) -> str:
        try:
            start = f"{self.start_value:.10g}"
        except UndefinedValueError:
            start = "undefined"
        return f"start_value={start}, error_bound={self.error_bound:.2g}"


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Evaluation):
    """The optimum. `policy`, which is (S,) actions or (H, S) with a horizon, earns `values` within the bound.

    `converged` is false only after an early stop that was asked for. `iterates`, if kept, is (iterations + 1, S)
    and begins with the start vector. `values_by_time` is (H + 1, S), with a horizon.
    """

    policy: Ints
    iterations: int
    converged: bool
    iterates: Floats | None = None
    values_by_time: Floats | None = None

    def _row_q(self) -> Floats:
        q = super()._row_q()
        if self.mdp.average and self.converged:
            # No bias makes up for a loss of gain.
            model, errors = self.mdp.dynamics, self._basis.errors
            noise = errors + _TIE * np.abs(self.values)
            q[model.moves @ (self.values + noise) < (self.values - noise)[model.owner]] = -np.inf
        return q

    @cached_property
    def optimal_actions(self) -> Bools:
        """(S, A): the actions whose Q ties with the best, as far as the error of the values lets one tell."""
        mdp, model = self.mdp, self.mdp.dynamics
        q, errors = self.q[mdp.mask], self._basis.errors if self.converged else np.zeros(mdp.n_states)
        sizes = np.abs(np.nan_to_num(self._later_values, posinf=0.0, neginf=0.0))
        noise = _TIE * np.abs(model.reward) + model.moves @ (errors + _TIE * sizes)
        ties = mdp.by_pair(q + noise >= np.fmax.reduceat(q - noise, model.first_row[:-1])[model.owner], False)
        ties[np.arange(mdp.n_states), self.policy[0] if mdp.horizon else self.policy] = True
        return frozen(ties)

    def shortfalls(self) -> Floats:
        """(1 or H, S, A): V* - Q*, which is what each action loses; 0 for the optimal and the forbidden ones."""
        mdp, by_time = self.mdp, self.values_by_time
        if by_time is not None:
            q = (row_values(mdp.dynamics, mdp.objective.discount, later) for later in by_time[1:])
            lost = (now[mdp.dynamics.owner] - row_q for now, row_q in zip(by_time, q, strict=False))
            return np.array([mdp.by_pair(np.maximum(rows, 0.0), 0.0) for rows in lost])
        losing = mdp.mask & ~self.optimal_actions
        return np.subtract(self.q.max(axis=1, keepdims=True), self.q, out=np.zeros(losing.shape), where=losing)[None]

    def _summary(self) -> str:
        return f"{super()._summary()}, iterations={self.iterations}" + ("" if self.converged else ", not converged")
