"""Gain and bias of any model: periodic, with many classes, or able to stop."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..answer import RELATIVE_TOLERANCE, Answer, Progress, Request, largest
from ..arrays import Bools, Floats, Ints
from ..chains.stationary import stationary_by_class
from ..classes import recurrent_labels
from ..dynamics import Dynamics
from ..graphs import Graph
from ..quotient import solve_quotient
from ..residuals import Precise, residuals
from ..rows import reduce_rows
from .components import Components, Gains
from .gains import best_gains
from .rest import ROUNDING, Loops, mean_sizes, solve_resting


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
        inherited = np.full(model.n_states, gains.errors.max())
        if (inherited > RELATIVE_TOLERANCE * np.abs(chosen.values)).any() and inherited[0] > request.tolerance(0.0):
            # A state inherits only the errors of the components that it can reach.
            worst = choose(gains.errors)
            inherited = np.minimum(inherited, worst.values + worst.errors)
        progress = gains.progress.convert(lambda gain: choose(gain).values)
        answer = Answer(chosen.values, chosen.policy, chosen.errors + inherited, model.n_states, progress)
        return cls(model, parts, gains, answer)

    def conserving(self) -> Bools:
        """The rows that give up no gain."""
        model, answer = self.model, self.answer
        found = residuals(model, 1.0, Precise.of(answer.values), np.zeros(model.n_rows))
        # Errors count only on moves between different gains, or a slow drain would pass for rounding.
        sources = np.repeat(answer.values, np.diff(model.indptr[model.first_row]))
        differing = reduce_rows(np.add, model.data * (answer.values[model.indices] != sources), model.indptr)
        noise = (2 * answer.errors + ROUNDING * np.abs(answer.values))[model.owner] * (differing + model.leak)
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
    answer, parts, gains = analysis.answer, analysis.parts, analysis.gains
    if parts is not None and gains is not None and parts.model.n_rows == model.n_rows and len(gains.gain) == 1:
        chain = model.select(answer.policy)
        if (labels := recurrent_labels(chain.moves, chain.leak)).max() == 0:
            return AverageAnswer(answer, partial(_centred, chain, labels, gains.relative.high))
    if model.n_rows == model.n_states:
        return AverageAnswer(answer, partial(_own_bias, analysis))
    if not answer.progress.stopped_early:
        bias = analysis.best_bias(Request())
        if np.array_equal(bias.policy, answer.policy):
            return AverageAnswer(answer, bias.values.copy)
        # Rows that were taken to conserve the gain may lose it slowly, so check what this policy earns.
        earned = GainAnalysis.of(model.select(bias.policy), request.for_stage(0.01)).answer
        errors = np.maximum(answer.errors, np.abs(earned.values - answer.values) + earned.errors)
        allowed = request.tol or np.maximum(RELATIVE_TOLERANCE * np.abs(answer.values), request.tolerance(0.0))
        if (errors <= np.maximum(allowed, 2 * answer.errors)).all():
            return AverageAnswer(replace(answer, policy=bias.policy, errors=errors), bias.values.copy)
    return AverageAnswer(answer, partial(_own_bias, GainAnalysis.of(model.select(answer.policy), Request())))


def _own_bias(analysis: GainAnalysis) -> Floats:
    return analysis.best_bias(Request()).values


def _centred(chain: Dynamics, labels: Ints, relative: Floats) -> Floats:
    """Relative values, shifted to have long-run mean 0."""
    return relative - stationary_by_class(chain.moves, labels) @ relative


def _without_rounding(parts: Components, gains: Gains) -> Gains:
    """Set to 0 each gain that is only rounding."""
    size = np.abs(gains.gain)
    if not ((size > 0) & (size <= ROUNDING * largest(parts.model.reward))).any():
        return gains
    is_zero = size <= gains.errors + ROUNDING * mean_sizes(parts, gains.policy)
    return replace(gains, gain=np.where(is_zero, 0.0, gains.gain), errors=gains.errors + size * is_zero)
