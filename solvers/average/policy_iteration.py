"""Policy iteration for the gain of end components, among policies with one recurrent class in each."""

import math
from dataclasses import replace

import numpy as np

from ..answer import Progress
from ..arrays import EPS, Bools, Floats, Ints
from ..backup import row_values
from ..chains.stationary import stationary_by_class
from ..classes import recurrent_labels
from ..csr import keep_entries
from ..graphs import Graph
from ..improvement import SMALL_MODEL, History, improve_plainly, improve_precisely
from ..residuals import Precise, residuals
from ..rows import reduce_rows
from ..transient.evaluation import SAFE_STEPS, Factorizer
from .components import Components, Gains

_LONG_WAY_ROUND = 1e3  # times the number of states


def policy_iteration(parts: Components, progress: Progress, start: Floats | None) -> Gains:
    """For any h, the gain lies between the least of r + P h - h under the policy and the most under any row."""
    model = parts.model
    graph, factorizer, history = Graph(model), Factorizer(model), History()
    has_choice = model.n_rows > model.n_states
    policy = model.greedy(model.reward if start is None else row_values(model, 1.0, start))
    policy, recurrent = _with_one_class(parts, graph, policy)
    history.is_new(policy)
    preference = np.zeros(model.n_states) if start is None else start
    previous = np.zeros(len(parts.first_state))
    while True:
        cycles = _Cycles.anchored_well(parts, factorizer, policy, recurrent, preference)
        gain, relative = cycles.solve(cycles.chain.reward)
        preference = np.zeros(model.n_states)
        preference[cycles.anchors] = 1.0
        must_stop = progress.record(gain, float(np.abs(gain - previous).max()))
        previous = gain
        tolerance = parts.tolerances(gain, progress.request)
        may_settle = model.n_states > SMALL_MODEL
        if has_choice and not must_stop:
            better, lead = improve_plainly(model, 1.0, policy, relative)
            if lead > (tolerance.min() if may_settle else 0) and not np.array_equal(better, policy):
                better, better_recurrent = _with_one_class(parts, graph, better)
                if history.is_new(better):
                    policy, recurrent = better, better_recurrent
                    continue
        precise_gain, precise = cycles.refine(gain, relative)
        found = residuals(model, 1.0, precise, charge=precise_gain.high[parts.label])
        found.advantage[:] -= precise_gain.low[parts.label][model.owner]
        found.slack[:] += EPS * np.abs(found.advantage)
        own = parts.highest((np.abs(found.advantage) + found.slack)[policy])
        errors = np.maximum(own, parts.highest(model.best_by_state(found.advantage + found.slack)))
        errors += np.abs(precise_gain.low)
        steps = float(cycles.steps.max())
        gains = Gains(precise_gain.high, errors, precise, 4 * own.max() * steps, policy, progress)
        if not has_choice:
            return gains if (errors <= 1e-3 * tolerance).all() else cycles.tightened(gains, gain)
        better = improve_precisely(model, policy, relative, found, 2 * steps)
        if must_stop or np.array_equal(better, policy) or (may_settle and (errors <= tolerance).all()):
            return gains
        policy, recurrent = _with_one_class(parts, graph, better)
        if not history.is_new(policy):
            return gains


def _with_one_class(parts: Components, graph: Graph, policy: Ints) -> tuple[Ints, Bools]:
    """Keep each component's best recurrent class, and lead all its states there. Also returns those classes."""
    chain = parts.model.select(policy)
    labels = recurrent_labels(chain.moves, chain.leak)
    if labels.max() + 1 == len(parts.first_state):
        return policy, labels >= 0
    gains = np.bincount(labels + 1, stationary_by_class(chain.moves, labels) * chain.reward)
    gains[0] = -np.inf
    kept = labels == labels[parts.best_state(gains[labels + 1])][parts.label]
    return graph.reroute(policy, kept), kept


class _Cycles:
    """A policy's chain, cut at one recurrent state of each component, its anchor.

    The gain is the reward of a round trip from the anchor, divided by its length.
    """

    def __init__(self, parts: Components, factorizer: Factorizer, policy: Ints, anchors: Ints) -> None:
        self.parts, self.anchors = parts, anchors
        self.chain = chain = parts.model.select(policy)
        arrives = chain.indices == anchors[parts.label][chain.indices]
        leak = reduce_rows(np.add, chain.data * arrives, chain.indptr)
        self.system = factorizer(keep_entries(chain.moves, ~arrives), leak)
        self.steps = self.system.solve(np.ones(chain.n_states))

    @classmethod
    def anchored_well(
        cls, parts: Components, factorizer: Factorizer, policy: Ints, recurrent: Bools, preference: Floats
    ) -> "_Cycles":
        """Long round trips lose the relative values to cancellation, so anchor where the chain often is."""
        cycles = cls(parts, factorizer, policy, parts.best_state(np.where(recurrent, preference, -np.inf)))
        for _ in range(3):
            if (parts.highest(np.where(recurrent, cycles.steps, 0)) <= _LONG_WAY_ROUND * len(recurrent)).all():
                break
            visits = cycles.system.solve_transposed(recurrent.astype(np.float64))
            busiest = parts.best_state(np.where(recurrent, visits, -np.inf))
            # The anchor's visits are cut short, so its round trip says how often it really comes.
            totals = np.add.reduceat(visits, parts.first_state)
            moved = visits[busiest] / totals * cycles.steps[cycles.anchors] > 16
            if not moved.any():
                break
            cycles = cls(parts, factorizer, policy, np.where(moved, busiest, cycles.anchors))
        return cycles

    def solve(self, reward: Floats) -> tuple[Floats, Floats]:
        """The gains, and the values relative to the anchors."""
        earned = self.system.solve(reward)
        gain = earned[self.anchors] / self.steps[self.anchors]
        relative = earned - gain[self.parts.label] * self.steps
        relative[self.anchors] = 0.0
        return gain, relative

    def refine(self, gain: Floats, relative: Floats) -> tuple[Precise, Precise]:
        label, longest = self.parts.label, self.steps.max()
        precise_gain, precise = Precise.of(gain), Precise.of(relative)
        for _ in range(0 if longest > 1e30 else 1 if longest < 1e6 else 3):
            found = residuals(self.chain, 1.0, precise, charge=precise_gain.high[label])
            more_gain, more = self.solve(found.advantage - precise_gain.low[label])
            precise_gain, precise = precise_gain.plus(more_gain), precise.plus(more)
        return precise_gain, precise

    def tightened(self, gains: Gains, plain: Floats) -> Gains:
        """Where there is nothing to choose, elimination has a bound of its own, however slowly the chain mixes."""
        relative = 3 * (self.system.relative_error + 8 * self.chain.n_states * EPS)
        if math.isinf(relative) or not self.steps.max() < SAFE_STEPS:
            return gains
        errors = relative * self.solve(np.abs(self.chain.reward))[0]
        gain = np.where(errors < gains.errors, plain, gains.gain)
        return replace(gains, gain=gain, errors=np.fmin(errors, gains.errors))
