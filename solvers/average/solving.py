"""Gain and bias of any model: periodic, with many classes, or able to stop."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..answer import RELATIVE_TOLERANCE, Answer, Progress, Request, largest
from ..arrays import EPS, Bools, Floats, Ints
from ..classes import recurrent_labels
from ..dynamics import Dynamics
from ..errors import ConvergenceError
from ..graphs import Graph
from ..quotient import solve_quotient
from ..residuals import Precise, residuals
from ..rows import reduce_rows
from .components import Components, Gains
from .gains import best_gains
from .rest import EXACTLY, ROUNDING, Loops, mean_sizes, solve_resting

BIAS_TOLERANCE = 1e-6  # of the largest bias or reward
_NO_BIAS = "The gain is known, but not the bias: the process mixes so slowly that rounding decides it."


@dataclass(frozen=True)
class AverageAnswer:
    gain: Answer
    bias: Callable[[], Floats]  # often not wanted, and it can cost as much again


@dataclass(frozen=True)
class GainAnalysis:
    """First the best gain within each end component, then the best way to choose among them."""

    model: Dynamics
    parts: Components | None
    gains: Gains | None
    answer: Answer

    @classmethod
    def of(cls, model: Dynamics, request: Request) -> "GainAnalysis":
        component, inside = Graph(model).end_components(np.ones(model.n_rows, dtype=bool))
        if not inside.any():
            zeros = np.zeros(model.n_states)
            return cls(model, None, None, Answer(zeros, model.first_row[:-1], zeros, 1.0, Progress(request)))
        parts = Components.of(model, component, inside)
        gains = best_gains(parts, replace(request.starting_from(lambda h: h[parts.members]), share=request.share / 2))
        gains = _without_rounding(parts, gains)
        rest_policy = parts.spread(parts.model.origin[gains.policy], model.n_states, 0)
        unpaid, choosing = model.with_reward(np.zeros(model.n_rows)), request.for_stage(0.25)

        def choose(gain: Floats) -> Answer:
            if inside.all():
                return Answer(gain[component], rest_policy, np.zeros(model.n_states), 1.0, gains.progress)
            return solve_quotient(unpaid, component, inside, gain, rest_policy, choosing)

        chosen = choose(gains.gain)
        policy, errors = chosen.policy, chosen.errors + gains.errors.max()
        if (errors > np.maximum(RELATIVE_TOLERANCE * np.abs(chosen.values), request.tolerance(0.0))).any():
            # A state inherits only the errors of the components that it might choose.
            low, high = choose(gains.gain - gains.errors), choose(gains.gain + gains.errors)
            own = np.maximum(high.values + high.errors - chosen.values, chosen.values - low.values + low.errors)
            if own.max() <= 2 * errors.max():
                policy, errors = low.policy, own + 2 * EPS * np.abs(chosen.values)
        progress = gains.progress.convert(lambda gain: choose(gain).values)
        answer = Answer(chosen.values, policy, errors, model.n_states, progress)
        return cls(model, parts, gains, answer)

    def conserving(self) -> Bools:
        """The rows that give up no gain."""
        model, answer = self.model, self.answer
        found = residuals(model, 1.0, Precise.of(answer.values), np.zeros(model.n_rows))
        # Errors count only on moves between different gains, or a slow drain would pass for rounding.
        sources = np.repeat(answer.values, np.diff(model.indptr[model.first_row]))
        differing = reduce_rows(np.add, model.data * (answer.values[model.indices] != sources), model.indptr)
        errors = np.minimum(answer.errors, largest(model.reward))
        noise = (2 * errors + ROUNDING * np.abs(answer.values))[model.owner] * (differing + model.leak)
        conserves = found.advantage >= -noise - ROUNDING * found.size
        conserves[answer.policy] = True
        return conserves

    def best_bias(self, request: Request) -> Answer:
        """The highest bias among policies of the best gain."""
        model, gain = self.model, self.answer.values
        if self.parts is None or self.gains is None:
            loops = Loops(np.zeros(model.n_rows, dtype=bool), np.zeros(model.n_states))
        else:
            first = self.parts.members[self.parts.first_state]
            noise = 2 * self.answer.errors[first] + ROUNDING * np.abs(gain[first])
            loops = Loops.of(model, self.parts, self.gains, self.gains.gain >= gain[first] - noise)
        rows = np.flatnonzero(self.conserving() | loops.free)
        excess = model.reward - gain[model.owner]
        excess[np.abs(excess) <= ROUNDING * np.abs(model.reward)] = 0.0
        doubt = self.answer.bound + 2 * ROUNDING * largest(gain)
        answer = solve_resting(
            model.with_reward(excess).select(rows), replace(loops, free=loops.free[rows]), request, doubt
        )
        return replace(answer, policy=rows[answer.policy])


def solve_average(model: Dynamics, request: Request) -> AverageAnswer:
    """The bias is that of the returned policy, and solves the optimality equations."""
    analysis = GainAnalysis.of(model, request)
    answer = analysis.answer
    if model.n_rows > model.n_states and not answer.progress.stopped_early and not _is_one_class(analysis):
        answer = _with_best_bias(analysis, request)
    if model.n_rows == model.n_states or request.tol is not None or answer.progress.stopped_early:
        return AverageAnswer(answer, partial(_own_bias, model, answer.policy))
    return AverageAnswer(answer, partial(_optimal_bias, replace(analysis, answer=answer)))


def _is_one_class(analysis: GainAnalysis) -> bool:
    """Whether the model is one end component and the policy has one class, so that its bias is already optimal."""
    model, parts = analysis.model, analysis.parts
    if parts is None or parts.model.n_rows < model.n_rows or len(parts.first_state) > 1:
        return False
    chain = model.select(analysis.answer.policy)
    return recurrent_labels(chain.moves, chain.leak).max() == 0


def _with_best_bias(analysis: GainAnalysis, request: Request) -> Answer:
    answer, policy = analysis.answer, analysis.best_bias(Request()).policy
    if np.array_equal(policy, answer.policy):
        return answer
    # Rows that were taken to conserve the gain may lose it slowly, so check what this policy earns.
    earned = GainAnalysis.of(analysis.model.select(policy), request.for_stage(0.01)).answer
    errors = np.maximum(answer.errors, np.abs(earned.values - answer.values) + earned.errors)
    allowed = request.tol or np.maximum(RELATIVE_TOLERANCE * np.abs(answer.values), request.tolerance(0.0))
    is_as_good = (errors <= np.maximum(allowed, 2 * answer.errors)).all()
    return replace(answer, policy=policy, errors=errors) if is_as_good else answer


def _optimal_bias(analysis: GainAnalysis) -> Floats:
    """The policy's bias, once it is seen to solve the optimality equations."""
    model, answer = analysis.model, analysis.answer
    bias = _own_bias(model, answer.policy)
    lead = residuals(model, 1.0, Precise.of(bias), charge=answer.values).advantage[analysis.conserving()]
    if lead.max() > BIAS_TOLERANCE * max(largest(bias), largest(model.reward[answer.policy])) + 2 * answer.bound:
        raise ConvergenceError(_NO_BIAS)
    return bias


def _own_bias(model: Dynamics, policy: Ints) -> Floats:
    chain = model.select(policy)
    analysis = GainAnalysis.of(chain, EXACTLY)
    bias = analysis.best_bias(EXACTLY)
    # Averaging a policy's rewards rounds them, and that counts once for every step that the chain takes to mix.
    size, steps = largest(chain.reward), 0.0 if analysis.gains is None else analysis.gains.steps
    if not bias.bound + 4 * EPS * size * steps <= BIAS_TOLERANCE * max(largest(bias.values), size):
        raise ConvergenceError(_NO_BIAS)
    return bias.values


def _without_rounding(parts: Components, gains: Gains) -> Gains:
    """Set to 0 each gain that is only rounding."""
    size = np.abs(gains.gain)
    if not ((size > 0) & (size <= ROUNDING * largest(parts.model.reward))).any():
        return gains
    is_zero = size <= gains.errors + ROUNDING * mean_sizes(parts, gains.policy)
    return replace(gains, gain=np.where(is_zero, 0.0, gains.gain), errors=gains.errors + size * is_zero)
