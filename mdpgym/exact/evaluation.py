"""The value of a policy table."""

from typing import Any

import numpy as np

from mdpgym.exact.objectives import (
    LOOSEST,
    input_rounding,
    least_scale,
    row_rounding,
    solve_stationary,
    tolerance_of,
    widened,
)
from mdpgym.exact.results import Basis, Evaluation
from mdpgym.models.mdp import MDP
from mdpgym.models.policy import policy_weights
from solvers.answer import Answer, Request, largest
from solvers.arrays import Floats, frozen
from solvers.classes import reachable
from solvers.dynamics import Dynamics
from solvers.errors import ConvergenceError
from solvers.horizon import evaluate_horizon


def evaluate_table(mdp: MDP, policy: Any) -> Evaluation:
    """`policy` is anything that `policy_weights` accepts."""
    return evaluate_weights(mdp, policy_weights(mdp, policy))


def evaluate_weights(mdp: MDP, weights: Floats, start_only: bool = False) -> Evaluation:
    """`weights` is (1 or H, rows of `mdp.dynamics`), as `played_weights` gives.

    With `start_only`, states that the policy never visits earn nothing, so they cannot spoil the start's value.
    """
    model, objective = mdp.dynamics, mdp.objective
    if objective.horizon:
        values, next_values, bound = evaluate_horizon(model, objective.discount, objective.horizon, weights)
        basis = Basis(solved=model, errors=np.full(mdp.n_states, bound), next_values=next_values)
        return Evaluation(mdp, frozen(values), bound + input_rounding(mdp, 0.0, objective.horizon), basis)
    chain, played = model.mix(weights[0]), weights[0]
    if start_only and not mdp.initial.all():
        visited = reachable(chain.moves, mdp.initial)
        chain, model = chain.with_reward(chain.reward * visited), model.with_reward(model.reward * visited[model.owner])
    request = Request(least_scale=least_scale(chain))
    answer, bias = solve_stationary(mdp, chain, request)
    tolerance = tolerance_of(answer, chain, request)
    if not answer.bound <= LOOSEST * tolerance:
        raise ConvergenceError(
            "This policy's value cannot be computed reliably: it takes too long to finish or to mix. Use a discount."
        )
    bound = _bound(mdp, model, played, answer, tolerance)
    return Evaluation(mdp, frozen(answer.values), bound, Basis(solved=chain, errors=answer.errors, bias=bias))


def _bound(mdp: MDP, model: Dynamics, weights: Floats, answer: Answer, tolerance: float) -> float:
    """Adds the effect of rounding when the policy's rows were averaged into one chain."""
    mixed = np.count_nonzero(weights) > mdp.n_states
    rewards = largest(model.reward[weights > 0]) if mixed else 0.0
    by_time = input_rounding(mdp, largest(answer.values) + rewards, answer.steps)
    if not mixed:
        return widened(answer.bound, by_time, tolerance)
    if by_time <= tolerance:
        return answer.bound + by_time
    # However long the chain runs, a relative change in each row moves the total of |r| relatively as little.
    sizes = solve_stationary(mdp, model.with_reward(np.abs(model.reward)).mix(weights), Request())[0].values
    size = sizes[np.isfinite(answer.values)].max(initial=0.0)
    by_size = 2 * mdp.n_states * row_rounding(mdp) * size
    return answer.bound + min(by_time, float(by_size))
