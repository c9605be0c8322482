"""The values of one policy after another, from their linear equations."""

import math
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from ..arrays import EPS, Floats, Ints
from ..dynamics import Dynamics
from ..linear import Plan, TransientSystem, factorize, plan_elimination
from ..residuals import Precise, residuals

# So small a leak is not felt within SAFE_STEPS, yet it keeps the values of the worst policies finite.
GUARD = 1e-150
SAFE_STEPS = 1e130
_REFINABLE_STEPS = 1e17  # past this, rounding the residual does more harm than the correction does good


class Factorizer:
    """Factorises the chains of a model's policies, ordering the states only once where that pays."""

    def __init__(self, model: Dynamics) -> None:
        self.model = model

    @cached_property
    def shared_plan(self) -> Plan | None:
        """A plan that fits every policy, unless each policy uses little of the whole graph."""
        model = self.model
        if model.n_rows == model.n_states or len(model.data) > 16 * model.n_states * model.longest_row:
            return None
        plan = plan_elimination(model.state_graph)
        return plan if math.isfinite(plan.work) and (plan.fronts is None or model.longest_row > 1) else None

    def __call__(self, moves: sp.csr_array, leak: Floats) -> TransientSystem:
        return factorize(moves, leak + GUARD, self.shared_plan)


class PolicyValues:
    """Solves v = r + discount * P v for a policy that stops, or is discounted."""

    def __init__(self, factorizer: Factorizer, discount: float, policy: Ints) -> None:
        self.chain = chain = factorizer.model.select(policy)
        self.discount = discount
        moves = sp.csr_array((discount * chain.data, chain.indices, chain.indptr), shape=(chain.n_states,) * 2)
        self.system = factorizer(moves, (1 - discount) + discount * chain.leak)

    @cached_property
    def values(self) -> Floats:
        return self.system.solve(self.chain.reward)

    @cached_property
    def steps(self) -> Floats:
        """The expected discounted number of steps."""
        return self.system.solve(np.ones(self.chain.n_states))

    @cached_property
    def precise_values(self) -> Precise:
        return self.refine(self.values, self.chain.reward)

    def refine(self, values: Floats, reward: Floats) -> Precise:
        precise = Precise.of(values)
        longest = 1 / (1 - self.discount) if self.discount < 1 - 1e-6 else self.steps.max()
        for _ in range(0 if longest > _REFINABLE_STEPS else 1 if longest < 1e6 else 2):
            precise = precise.plus(self.system.solve(residuals(self.chain, self.discount, precise, reward).advantage))
        return precise

    def errors_of_elimination(self) -> Floats:
        """Bounds the errors of `values` without a residual, so it holds however long the process runs."""
        relative = self.system.relative_error + 8 * self.chain.n_states * EPS
        if math.isinf(relative) or not self.steps.max() < SAFE_STEPS:
            return np.full(self.chain.n_states, np.inf)
        return relative * self.system.solve(np.abs(self.chain.reward))
