"""The one door to the solvers of the objectives that have no horizon."""

from collections.abc import Callable

import numpy as np

from mdpgym.errors import UndefinedValueError
from mdpgym.models.mdp import MDP
from solvers.answer import Answer, Request, largest
from solvers.arrays import EPS, Floats
from solvers.dynamics import Dynamics
from solvers.errors import NoLimitError
from solvers.transient.solving import solve_transient

# How far the default tolerance gives where no other method exists: for a horizon whose rounding adds up over
# millions of steps, or a poor policy that takes 1e40 steps to finish. Six digits are worth more than a refusal.
LOOSEST = 1e3


def solve_stationary(mdp: MDP, model: Dynamics, request: Request) -> tuple[Answer, Callable[[], Floats] | None]:
    """Solve `model`, which is `mdp`'s own or a policy's chain, under `mdp`'s objective. Also gives the bias."""
    if mdp.objective.kind == "discounted":
        return solve_transient(model, mdp.objective.discount, request), None
    from solvers.average.solving import solve_average
    from solvers.total import solve_total

    if mdp.average:
        average = solve_average(model, request)
        return average.gain, average.bias
    try:
        return solve_total(model, request), None
    except NoLimitError as error:
        raise UndefinedValueError(
            f"The total reward has no limit from {mdp.state_labels.describe_all(error.args[0])}: its partial sums "
            "swing for ever around a cycle. Use a discount, a horizon or average=True."
        ) from None


def smallest_reward(model: Dynamics) -> float:
    """The size of the smallest nonzero reward, or 1 if there is none."""
    sizes = np.abs(model.reward)
    return float(sizes.min(where=sizes > 0, initial=largest(sizes) or 1.0))


def least_scale(model: Dynamics) -> float:
    """Values of 0 set no scale for the default tolerance, so the smallest reward sets a floor."""
    return 1e-6 * smallest_reward(model)


def tolerance_of(answer: Answer, model: Dynamics, request: Request) -> float:
    """A gain can be far smaller than the rewards that it averages, and is then only as exact as they are."""
    return request.tolerance(max(largest(answer.values), 1e-4 * largest(model.reward[answer.policy])))


def row_rounding(mdp: MDP) -> float:
    """The relative rounding of a sum over one row, averaged over a state's actions."""
    return (mdp.dynamics.longest_row + mdp.n_actions + 4) * EPS


def input_rounding(mdp: MDP, size: float, steps: float) -> float:
    """How far values of this size could move if each number of the model changed in its last bits."""
    return float(np.nan_to_num(row_rounding(mdp) * (3 * size + mdp.reward_spread) * steps, nan=0.0, posinf=np.inf))


def widened(bound: float, rounding: float, tolerance: float) -> float:
    """The bound is for the numbers as stored. Where there is room, it covers the decimals that were meant too."""
    return max(bound, min(bound + rounding, tolerance))
