"""An agent's own value estimates, against the true values of what they are meant to estimate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mdpgym.envs.blueprint import Blueprint
from mdpgym.exact.action_values import action_values, optimal_action_values
from mdpgym.exact.occupancy import occupancy
from mdpgym.exact.results import Solution
from mdpgym.models.mdp import MDP
from mdpgym.scoring.policies import sb3_network
from solvers.arrays import Floats

_ENDLESS_EPISODE = 1_000  # steps, for weighing states that are visited for ever where no time limit says


@dataclass(frozen=True)
class CriticError:
    """Estimates minus true values, at the agent's own discount, weighted by where the exploring policy goes.

    Where states look alike, the truth for an observation is their weighted mean, which a critic can attain.
    """

    target: str  # in words
    error: float  # root mean square
    bias: float  # mean: positive where the critic overestimates
    scale: float  # root mean square of the true values


class NoCriticError(Exception):
    """Says why there is nothing to compare."""


def experience(blueprint: Blueprint, own: MDP, weights: Floats) -> Floats:
    """(1 or H, S): the weight of each state in what a policy meets, by time if the agent's `own` problem has one."""
    where = occupancy(blueprint.mdp, weights)
    visits = where.visits + where.long_run * (blueprint.time_limit or _ENDLESS_EPISODE)
    return visits if own.horizon else visits.sum(axis=0, keepdims=True)


def critic_of(agent: Any) -> Callable[[np.ndarray], Floats]:
    """From observations to (n, A) action values or (n,) state values."""
    if (network := sb3_network(agent)) is not None:
        from mdpgym.agents.sb3_policy import critic_values

        if getattr(getattr(network, "_vec_normalize_env", None), "norm_reward", False):
            raise NoCriticError("Its critic learns rewards that VecNormalize has rescaled and clipped.")
        return partial(critic_values, network)
    if callable(getattr(agent, "action_values", None)):
        return agent.action_values
    raise NoCriticError("It offers no value estimates: it has no action_values method.")


def critic_error(blueprint: Blueprint, goal: Solution, agent: Any, greedy: Floats, exploring: Floats) -> CriticError:
    """`goal` solves the agent's own objective. The two policies are (1 or H, rows) weights."""
    own, dynamics, view = goal.mdp, goal.mdp.dynamics, blueprint.view
    plays = experience(blueprint, own, exploring)[:, dynamics.owner] * exploring
    time, row = np.nonzero(plays)
    cases, case = np.unique(time * view.n_observations + view.shown[dynamics.owner[row]], return_inverse=True)
    clock, numbers = np.divmod(cases, view.n_observations)
    estimates = np.asarray(critic_of(agent)(blueprint.encoding(numbers, clock)), dtype=np.float64)
    if estimates.shape not in ((len(cases),), (len(cases), own.n_actions)):
        raise NoCriticError(f"Its value estimates have shape {estimates.shape}, not (observations, actions).")
    if estimates.ndim == 1 or getattr(agent, "on_policy", False):
        target, truth = f"{'VQ'[estimates.ndim - 1]} of the exploring policy", action_values(own, exploring)
    elif view.hides_state:
        target, truth = "Q of the greedy policy", action_values(own, greedy)
    else:
        target, truth = "optimal Q", optimal_action_values(goal)
    cell = case if estimates.ndim == 1 else case * own.n_actions + dynamics.origin[row] % own.n_actions
    weight, truth = plays[time, row], truth[time, row]
    if not (np.isfinite(truth).all() and np.isfinite(weight.sum()) and np.isfinite(estimates.ravel()[cell]).all()):
        raise NoCriticError("The true values or its estimates are not finite where it plays.")
    # V is the policy's mean of Q, so one weighted mean serves for V and for states that look alike.
    truth = np.bincount(cell, weight * truth)[cell] / np.bincount(cell, weight)[cell]
    errors = estimates.ravel()[cell] - truth
    mean = partial(np.average, weights=weight)
    return CriticError(target, float(np.sqrt(mean(errors**2))), float(mean(errors)), float(np.sqrt(mean(truth**2))))
