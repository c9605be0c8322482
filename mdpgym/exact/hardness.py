"""How hard an MDP is to learn."""

import math
from dataclasses import dataclass

import numpy as np

from mdpgym.errors import ConvergenceError, UndefinedValueError
from mdpgym.exact.evaluation import evaluate_weights
from mdpgym.exact.solving import solve
from mdpgym.models.mdp import MDP
from mdpgym.models.policy import uniform_weights
from mdpgym.wording import aligned
from solvers.classes import reachable
from solvers.diameter import diameter


@dataclass(frozen=True)
class Hardness:
    """Every figure is over the states that can be visited from the start. NaN means undefined.

    `diameter` is the longest of the least expected times from one state to another, if the process starts again
    whenever it stops. An action gap is what a state's best wrong action loses, V* - Q*, at time 0 with a horizon.
    `value_span` is the highest finite optimal value less the lowest; for the average reward, the span of the bias.
    """

    objective: str
    n_states: int
    n_actions: int
    n_reachable: int
    optimum: float
    uniform: float
    diameter: float
    diameter_kind: str  # "exact", or "lower_bound" for a large model
    smallest_gap: float
    median_gap: float
    value_span: float

    def __str__(self) -> str:
        at_least = "" if self.diameter_kind == "exact" else "at least "
        gaps = f"smallest {self.smallest_gap:.4g}, median {self.median_gap:.4g}"
        lines = {
            "objective": self.objective,
            "optimum": f"{self.optimum:.9g}",
            "uniform policy": "undefined" if math.isnan(self.uniform) else f"{self.uniform:.9g}",
            "diameter": f"{at_least}{self.diameter:,.6g} steps"
            if math.isfinite(self.diameter)
            else "infinite: some state cannot be reached from another",
            "action gaps": "none: every action is optimal" if math.isnan(self.smallest_gap) else gaps,
            "value span": "undefined" if math.isnan(self.value_span) else f"{self.value_span:.6g}",
        }
        title = f"MDP of {self.n_states:,} states ({self.n_reachable:,} can be visited) and {self.n_actions:,} actions"
        return "\n".join([title, *aligned(lines.items(), "  ")])


def hardness(mdp: MDP) -> Hardness:
    """The diameter, action gaps and value span, with the optimum and the uniform policy's value."""
    solution = solve(mdp)
    visited = reachable(mdp.dynamics.state_graph, mdp.initial)
    wrong = np.where(mdp.mask & ~solution.optimal_actions, solution.q, np.nan)[visited]
    has_wrong = ~np.isnan(wrong).all(axis=1)
    gaps = solution.q.max(axis=1)[visited][has_wrong] - np.nanmax(wrong[has_wrong], axis=1)
    values = (solution.values if solution.bias is None else solution.bias)[visited]
    values = values[np.isfinite(values)]
    try:
        uniform = evaluate_weights(mdp, uniform_weights(mdp)).start_value
    except (UndefinedValueError, ConvergenceError):
        uniform = math.nan
    longest, is_exact = diameter(mdp.dynamics, mdp.initial)
    return Hardness(
        objective=str(mdp.objective),
        n_states=mdp.n_states,
        n_actions=mdp.n_actions,
        n_reachable=int(visited.sum()),
        optimum=solution.start_value,
        uniform=uniform,
        diameter=longest,
        diameter_kind="exact" if is_exact else "lower_bound",
        smallest_gap=float(gaps.min()) if len(gaps) else math.nan,
        median_gap=float(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else math.nan,
        value_span=float(np.ptp(values)) if len(values) else math.nan,
    )
