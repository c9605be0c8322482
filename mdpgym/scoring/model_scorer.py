"""The scorer of any environment that has an exact model."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from mdpgym.envs.blueprint import Blueprint
from mdpgym.errors import UndefinedValueError
from mdpgym.exact.evaluation import evaluate_weights
from mdpgym.exact.objectives import smallest_reward
from mdpgym.exact.results import Solution
from mdpgym.exact.solving import solve
from mdpgym.models.policy import uniform_weights
from mdpgym.scoring.scorer import Scorer, Value
from mdpgym.scoring.tables import is_tabulable, table_of, weights_of
from solvers.answer import largest
from solvers.arrays import Floats, Ints
from solvers.errors import ConvergenceError


class ModelScorer(Scorer):
    """`solution` is that of the model with its state in full view."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        mdp = blueprint.mdp
        self.objective = str(mdp.objective)
        self.solution: Solution = solve(mdp)
        if blueprint.view.hides_state:
            from mdpgym.exact.pomdp import best_return

            self.optimum, self.optimum_error, self.optimum_kind = best_return(blueprint.view)
        else:
            self.optimum, self.optimum_error = self.solution.start_value, self.solution.error_bound
            self.optimum_kind = "exact"
        self.uniform = self.value_of_weights(uniform_weights(mdp)).value

    def table(self, policy: Any, greedy: bool = True) -> Floats:
        return table_of(self.blueprint, policy, greedy)

    def weights(self, policy: Any, greedy: bool = True) -> Floats:
        return weights_of(self.blueprint, policy, greedy)

    def value(self, policy: Any, *, greedy: bool = True) -> Value:
        if not is_tabulable(self.blueprint, policy):
            from mdpgym.scoring.estimate import estimate

            return estimate(self.blueprint, policy, greedy=greedy)
        return self.value_of_weights(self.weights(policy, greedy))

    def value_of_weights(self, weights: Floats) -> Value:
        try:
            evaluation = evaluate_weights(self.blueprint.mdp, weights, start_only=True)
            return Value(evaluation.start_value, evaluation.error_bound)
        except (UndefinedValueError, ConvergenceError) as error:
            return Value(math.nan, math.nan, note=str(error))

    @cached_property
    def _noise(self) -> float:
        # The bound covers every state, so a huge value far from the start can make it huge.
        scale = largest(np.array([self.optimum, smallest_reward(self.blueprint.mdp.dynamics)]))
        return min(super()._noise, 1e-6 * scale)

    def fingerprint(self) -> str:
        return self.blueprint.fingerprint()

    def new_tally(self) -> Ints | None:
        mdp, values = self.blueprint.mdp, self.solution.values
        if self.blueprint.view.hides_state:
            return None
        if mdp.average:
            gains = np.append(values, 0.0) if mdp.rows.stops.any() else values
            if np.ptp(gains) > 2 * self.solution.error_bound:
                return None
            try:
                self.solution.bias  # noqa: B018
            except ConvergenceError:
                return None
        return np.zeros((mdp.horizon or 1, *mdp.mask.shape), dtype=np.int64)

    @cached_property
    def _shortfalls(self) -> Floats:
        return self.solution.shortfalls()

    def regret(self, tally: Ints | None) -> float:
        if tally is None:
            return math.nan
        played = np.flatnonzero(tally != 0)  # several times quicker on flags than on integers
        return float((tally.ravel()[played] * self._shortfalls.ravel()[played]).sum())
