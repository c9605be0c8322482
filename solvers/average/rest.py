"""Total reward in a model whose best gain is 0 everywhere. Applied to r - gain, that is the optimal bias.

Loops of gain 0 make Bellman's equation ambiguous. With h the relative values on such loops, the reward
r + P h - h is 0 around them, so they are free and can be shrunk to a point. A path earns h(start) more under
the true rewards, less the h at which it ends up; so resting on a loop pays the best long-run average of -h.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..answer import Answer, Request, largest
from ..arrays import EPS, Bools, Floats, Ints
from ..chains.stationary import stationary_by_class
from ..classes import periods_and_phases, recurrent_labels
from ..dynamics import Dynamics
from ..graphs import Graph
from ..quotient import solve_quotient
from ..residuals import Precise, residuals
from .components import Components, Gains
from .gains import best_gains

ROUNDING = 16 * EPS  # a sum this small beside its terms is taken to be 0, as the inputs are rounded too
EXACTLY = Request(method="policy_iteration", share=0.0)


@dataclass(frozen=True)
class Loops:
    """The rows that lose nothing against the best gain, and the relative values h that show it."""

    free: Bools
    potential: Floats
    error: float = 0.0  # of `potential`

    @classmethod
    def of(cls, whole: Dynamics, parts: Components, gains: Gains, chosen: Bools) -> "Loops":
        """Within the `chosen` components."""
        model, label = parts.model, parts.label
        found = residuals(model, 1.0, gains.relative, charge=gains.gain[label])
        noise = 4 * gains.errors[label][model.owner] + ROUNDING * found.size
        if np.isfinite(gains.relative_error):
            noise += np.minimum(2 * gains.relative_error, 1e-9 * found.size)
        is_free = found.advantage >= -noise
        is_free[gains.policy] = True
        free = np.zeros(whole.n_rows, dtype=bool)
        free[model.origin] = is_free & chosen[label][model.owner]
        potential = np.where(chosen[label], gains.relative.high, 0.0)
        error = gains.relative_error + EPS * largest(potential)
        return cls(free, parts.spread(potential, whole.n_states, 0.0), error)


def solve_resting(model: Dynamics, loops: Loops, request: Request, doubt: float = 0.0) -> Answer:
    """Where partial sums oscillate, the values are their long-run means."""
    component, inside = Graph(model).end_components(loops.free)
    rest_value, rest_policy = np.zeros(component.max(initial=-1) + 1), model.first_flagged_row(inside)
    potential = np.where(component >= 0, loops.potential, 0.0)
    potential[~np.isin(component, component[model.owner[inside & (model.reward != 0)]])] = 0.0
    if not potential.any():
        return solve_quotient(model, component, inside, rest_value, rest_policy, request, doubt)
    parts = Components.of(model.with_reward(-potential[model.owner]), component, inside)
    rests = best_gains(parts, EXACTLY if np.isfinite(loops.error) else Request())
    rest_policy[parts.members] = parts.model.origin[rests.policy]
    # On a tie, leaving is better than a rest whose sums never settle.
    swings = oscillating(Components.of(model, component, inside).model.select(rests.policy))
    handicap = 1e-12 * largest(potential) * np.logical_or.reduceat(swings, parts.first_state)
    shaped = residuals(model, 1.0, Precise.of(potential))
    doubt += (2 * loops.error if np.isfinite(loops.error) else 0.0) + shaped.slack.max()
    answer = solve_quotient(
        model.with_reward(shaped.advantage),
        component,
        inside,
        rests.gain - handicap,
        rest_policy,
        replace(request.starting_from(lambda start: start - potential), share=request.share / 4),
        doubt,
    )
    values = answer.values + potential
    errors = answer.errors + (rests.errors + handicap).max() + doubt + EPS * np.abs(values)
    progress = answer.progress.convert(lambda iterate: iterate + potential)
    return replace(answer, values=values, errors=errors, progress=progress)


def oscillating(chain: Dynamics) -> Bools:
    """The recurrent states of a one-row model at which the expected reward a step has no limit."""
    labels = recurrent_labels(chain.moves, chain.leak)
    paying = np.isin(labels, labels[chain.reward != 0]) & (labels >= 0)
    if not paying.any():
        return paying
    periods, phases = periods_and_phases(chain.moves, labels)
    periodic = paying & (periods[labels] > 1)
    if not periodic.any():
        return periodic
    first_phase = np.cumsum(periods) - periods
    phase: Ints = (first_phase[labels] + phases)[periodic]
    earned = (stationary_by_class(chain.moves, labels) * chain.reward)[periodic]
    by_phase, sizes = (np.bincount(phase, terms, periods.sum()) for terms in (earned, np.abs(earned)))
    swing = np.maximum.reduceat(by_phase, first_phase) - np.minimum.reduceat(by_phase, first_phase)
    return periodic & (swing > 4 * ROUNDING * np.maximum.reduceat(sizes, first_phase))[labels]


def mean_sizes(parts: Components, policy: Ints) -> Floats:
    """The long-run average of |r| in each component, against which a gain may be only rounding."""
    chain = parts.model.select(policy)
    weights = stationary_by_class(chain.moves, recurrent_labels(chain.moves, chain.leak))
    return np.add.reduceat(weights * np.abs(chain.reward), parts.first_state)
