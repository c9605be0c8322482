"""From experience to a believed model (the likeliest, a posterior draw, or the most hopeful), and on to a plan."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..jit import kernel
from .experience import COUNT, END_OF_LIST, NEXT, TARGET, Experience

_PRIOR_ATOMS = 2
_TOLERANCE = 1e-3  # of the largest reward: a belief is not worth solving more exactly than it is known


class Belief(NamedTuple):
    """Sparse rows over cells and, last, stopping. A plan may move `slack` of a row's mass wherever it likes."""

    indptr: Ints
    target: Ints
    weight: Floats  # in proportion to the probability
    reward: Floats
    slack: Floats


def likeliest(experience: Experience, untried_reward: float) -> Belief:
    """The observed frequencies and mean rewards. An untried action stays put, and earns `untried_reward`."""
    untried = experience.visits == 0
    belief = _counts(experience, 1)
    spare = belief.indptr[1:] - 1
    belief.target[spare] = np.arange(len(spare)) // (len(spare) // experience.n_cells)
    belief.weight[spare] = untried
    belief.reward[untried] = untried_reward
    return belief


def posterior_draw(experience: Experience, reward_scale: float, prior: float, generator: np.random.Generator) -> Belief:
    """A draw from a Dirichlet posterior over next cells and a normal-gamma posterior over mean rewards.

    The prior's `prior` pseudo-counts are shared by a few random cells, which keeps the rows sparse.
    """
    belief = _counts(experience, _PRIOR_ATOMS)
    spare = belief.indptr[1:, None] - 1 - np.arange(_PRIOR_ATOMS)
    belief.target[spare] = generator.integers(experience.n_cells + 1, size=spare.shape)
    belief.weight[spare] = prior / _PRIOR_ATOMS
    belief.weight[:] = generator.standard_gamma(belief.weight) + 1e-300  # a small shape can give exactly 0
    visits, mean = experience.visits, experience.mean_reward
    shrunk = mean * visits / (visits + 1)
    spread = reward_scale**2 + (experience.squared_deviations + shrunk * mean) / 2
    variance = spread / generator.standard_gamma(1 + visits / 2)
    belief.reward[:] = shrunk + np.sqrt(variance / (visits + 1)) * generator.standard_normal(len(visits))
    return belief


def most_hopeful(experience: Experience, lowest: float, highest: float, delta: float, scale: float) -> Belief:
    """UCRL2's confidence sets (Jaksch, Ortner and Auer, 2010), for rewards in a range, with radii times `scale`."""
    belief = likeliest(experience, highest)
    n_rows, n_cells = len(experience.visits), experience.n_cells
    time, visits = max(1, experience.visits.sum()), np.maximum(1, experience.visits)
    bonus = scale * (highest - lowest) * np.sqrt(3.5 * math.log(2 * n_rows * time / delta) / visits)
    distance = scale * np.sqrt(14 * n_cells * math.log(2 * (n_rows // n_cells) * time / delta) / visits)
    np.minimum(belief.reward + bonus, highest, out=belief.reward)
    belief.slack[:] = np.where(experience.visits, np.minimum(1.0, distance / 2), 1.0)
    return belief


def _counts(experience: Experience, spare: int) -> Belief:
    """Each row ends with `spare` entries for the caller to fill."""
    n_rows = len(experience.visits)
    size = experience.used + spare * n_rows
    rows = np.zeros(n_rows + 1, np.int64), np.empty(size, np.int64), np.empty(size)
    _flatten(experience.first, experience.entries, spare, *rows)
    return Belief(*rows, experience.mean_reward.copy(), np.zeros(n_rows))


@kernel
def _flatten(first: Ints, entries: Ints, spare: int, indptr: Ints, target: Ints, weight: Floats) -> None:
    for row in range(len(first)):
        entry, position = first[row], indptr[row]
        while entry != END_OF_LIST:
            target[position], weight[position] = entries[entry, TARGET], entries[entry, COUNT]
            entry, position = entries[entry, NEXT], position + 1
        indptr[row + 1] = position + spare


def plan(belief: Belief, mask: Bools, discount: float, q: Floats) -> None:
    """Fill `q` with the belief's optimal action values. `mask` is (cells, A).

    `q` is (H + 1, cells, A) with a horizon. Otherwise it is (1, cells, A), value iteration starts from it, and
    the discount must be below 1.
    """
    values = np.zeros((2, len(mask) + 1))
    if len(q) == 1:
        values[0, :-1] = np.where(mask, q[0], -np.inf).max(axis=1)
    sweeps = len(q) - 1 or math.ceil(20 / (1 - discount))
    _iterate(belief, mask, discount, sweeps, _TOLERANCE * np.abs(belief.reward).max(), values[0], values[1], q)


@kernel
def _iterate(
    belief: Belief, mask: Bools, discount: float, sweeps: int, tolerance: float, old: Floats, new: Floats, q: Floats
) -> None:
    indptr, target, weight, reward, slack = belief
    n_cells, n_actions = mask.shape
    for row in range(len(reward)):
        total = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            total += weight[entry]
        for entry in range(indptr[row], indptr[row + 1]):
            weight[entry] /= total
    for sweep in range(sweeps):
        time = max(0, len(q) - 2 - sweep)
        highest, rise, fall = 0.0, -math.inf, math.inf
        for cell in range(n_cells):
            highest = max(highest, old[cell])
        for cell in range(n_cells):
            best = -math.inf
            for action in range(n_actions):
                row = cell * n_actions + action
                if slack[row] > 0:
                    _sort_by_value(target, weight, indptr[row], indptr[row + 1], old)
                # The slack goes to the best cell, and is taken from the worst ones.
                owed, ahead = slack[row], slack[row] * highest
                for entry in range(indptr[row], indptr[row + 1]):
                    given = min(owed, weight[entry])
                    owed -= given
                    ahead += (weight[entry] - given) * old[target[entry]]
                q[time, cell, action] = reward[row] + discount * ahead
                if mask[cell, action]:
                    best = max(best, q[time, cell, action])
            new[cell] = best
            rise, fall = max(rise, best - old[cell]), min(fall, best - old[cell])
        if len(q) == 1 and max(rise, -fall) <= tolerance:
            break
        old, new = new, old


@kernel
def _sort_by_value(target: Ints, weight: Floats, first: int, end: int, values: Floats) -> None:
    """Insertion sort, as the order hardly changes from one sweep to the next."""
    for entry in range(first + 1, end):
        while entry > first and values[target[entry]] < values[target[entry - 1]]:
            target[entry], target[entry - 1] = target[entry - 1], target[entry]
            weight[entry], weight[entry - 1] = weight[entry - 1], weight[entry]
            entry -= 1
