"""Total reward: the limit of expected partial sums, best over all policies.

A state is worth +infinity or -infinity according to the sign of its best gain. The graph settles that sign
exactly, except where rewards of both signs share a loop, or where one choice risks both infinities.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from .answer import Answer, Progress, Request, largest
from .arrays import Bools, Floats, Ints
from .average.components import Components
from .average.gains import best_gains
from .average.rest import EXACTLY, ROUNDING, Loops, mean_sizes, oscillating, solve_resting
from .average.solving import GainAnalysis, solve_average
from .classes import can_reach
from .dynamics import Dynamics
from .errors import ConvergenceError, NoLimitError
from .graphs import Graph


def solve_total(model: Dynamics, request: Request) -> Answer:
    """Raises NoLimitError where the best policy's partial sums oscillate."""
    graph = Graph(model)
    every_row, can_stop = np.ones(model.n_rows, dtype=bool), model.leak > 0
    survey = _survey(graph)
    resting = graph.end_components(survey.loops.free)[0] >= 0
    safe, safe_rows = graph.almost_surely(survey.paying | resting, can_stop)
    policy = model.first_row[:-1].copy()
    infinite = np.where(safe, 0.0, -np.inf)
    if survey.paying.any():
        rich, towards, _ = graph.attract(survey.paying, safe_rows)
        if (graph.attract(rich, every_row)[0] & ~rich).any():
            return _settled(model, _by_gain(graph, request))
        # The rest of the way may pass through finite states, whose own policy stops or rests.
        policy[rich] = np.where(survey.paying, survey.policy, towards)[rich]
        infinite[rich] = np.inf
    finite = infinite == 0
    part = model.restrict(finite, safe_rows)
    loops = Loops(survey.loops.free[part.origin], survey.loops.potential[finite], survey.loops.error)
    answer = solve_resting(part, loops, request.starting_from(lambda start: start[finite]))

    def widen(values: Floats, elsewhere: Floats = infinite) -> Floats:
        whole = elsewhere.copy()
        whole[finite] = values
        return whole

    policy[finite] = part.origin[answer.policy]
    errors = widen(answer.errors, np.zeros(model.n_states))
    answer = Answer(widen(answer.values), policy, errors, answer.steps, answer.progress.convert(widen))
    return _settled(model, answer) if loops.potential.any() else answer


def expected_total(distributions: sp.csr_array, values: Floats, model: Dynamics) -> Floats:
    """`distributions @ values`, for the totals of `model`. Where both infinities are possible, the gains decide.

    NaN means that they cancel, and what is left may have no limit.
    """
    expected = distributions @ values
    if (both := np.flatnonzero(np.isnan(expected))).size:
        average, mixed = solve_average(model, EXACTLY), distributions[both]
        gain = mixed @ average.gain.values
        is_level = np.abs(gain) <= mixed @ (average.gain.errors + ROUNDING * np.abs(average.gain.values))
        expected[both] = np.copysign(np.inf, gain)
        if is_level.any():
            swings = mixed @ _reach_a_swing(model, average.gain.policy).astype(np.float64) > 0
            expected[both[is_level]] = np.where(swings, np.nan, mixed @ average.bias())[is_level]
    return expected


@dataclass(frozen=True)
class _Survey:
    paying: Bools  # states where `policy` stays for ever and has a positive gain
    policy: Ints
    loops: Loops  # of gain 0


def _survey(graph: Graph) -> _Survey:
    model = graph.model
    pays, free = model.reward > 0, model.reward == 0
    loops = Loops(free, np.zeros(model.n_states))
    paying, policy = np.zeros(model.n_states, dtype=bool), model.first_row[:-1]
    if not (pays & (model.leak == 0)).any():
        return _Survey(paying, policy, loops)
    component, inside = graph.end_components(pays | free)
    if (payers := inside & pays).any():
        paying = _members(component, model.owner[payers])
        collects = np.logical_or.reduceat(payers, model.first_row[:-1])
        policy = np.where(collects, model.first_flagged_row(payers), graph.attract(collects, inside)[1])
    if (pays | free).all():
        return _Survey(paying, policy, loops)
    component, inside = graph.end_components(np.ones(model.n_rows, dtype=bool))
    mixed = _members(component, model.owner[inside & pays]) & ~_members(component, np.flatnonzero(paying))
    if not mixed.any():
        return _Survey(paying, policy, loops)
    parts = Components.of(model, np.where(mixed, component, -1), inside)
    gains = best_gains(parts, Request(share=1e6))  # the sign is all that matters
    if (np.abs(gains.gain) <= gains.errors + ROUNDING * largest(parts.model.reward)).any():
        gains = best_gains(parts, EXACTLY)
        sizes = mean_sizes(parts, gains.policy)
        is_zero = np.abs(gains.gain) <= gains.errors + ROUNDING * sizes
        if (gains.errors[is_zero] > ROUNDING * largest(parts.model.reward)).any():
            raise ConvergenceError("Cannot tell whether a loop gains or loses in the long run. Use a discount.")
        even = Loops.of(model, parts, replace(gains, errors=gains.errors + ROUNDING * sizes), is_zero)
        loops = replace(even, free=np.where(mixed[model.owner], even.free, free))
        gains = replace(gains, gain=np.where(is_zero, 0.0, gains.gain))
    gaining = parts.spread(gains.gain[parts.label] > 0, model.n_states, False)
    policy = np.where(gaining, parts.spread(parts.model.origin[gains.policy], model.n_states, 0), policy)
    return _Survey(paying | gaining, policy, loops)


def _members(component: Ints, states: Ints) -> Bools:
    """All the states of the components that hold any of `states`."""
    return np.isin(component, component[states]) & (component >= 0)


def _by_gain(graph: Graph, request: Request) -> Answer:
    """Some choice risks both infinities, so their rates are weighed. Where the gain is 0, the total is the bias."""
    model = graph.model
    analysis = GainAnalysis.of(model, EXACTLY)
    gain = analysis.answer
    # What the gain would be if losses counted as gains: the scale of its rounding.
    sizes = GainAnalysis.of(model.select(gain.policy).with_reward(np.abs(model.reward[gain.policy])), Request())
    finite = np.abs(gain.values) <= np.minimum(gain.errors, sizes.answer.values) + ROUNDING * sizes.answer.values
    if (gain.errors[finite] > 4 * ROUNDING * largest(model.reward)).any():
        raise ConvergenceError("Cannot tell whether endless gains outweigh endless losses. Use a discount.")
    infinite = np.where(gain.values > 0, np.inf, -np.inf)
    if not finite.any():
        return Answer(infinite, gain.policy, np.zeros(model.n_states), 0.0, Progress(request))
    levelled = replace(analysis, answer=replace(gain, values=np.where(finite, 0.0, gain.values)))
    bias = levelled.best_bias(replace(request, share=0.0) if request.method == "auto" else request)
    progress = bias.progress.convert(lambda values: np.where(finite, values, infinite))
    errors = np.where(finite, bias.errors, 0.0)
    return Answer(np.where(finite, bias.values, infinite), bias.policy, errors, bias.steps, progress)


def _reach_a_swing(model: Dynamics, policy: Ints) -> Bools:
    chain = model.select(policy)
    return can_reach(chain.moves, oscillating(chain))


def _settled(model: Dynamics, answer: Answer) -> Answer:
    unsettled = _reach_a_swing(model, answer.policy) & np.isfinite(answer.values)
    if unsettled.any():
        raise NoLimitError(np.flatnonzero(unsettled))
    return answer
