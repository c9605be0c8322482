"""The gain and relative values of a policy, from round trips."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import EPS, Bools, Floats, Ints
from ..csr import keep_entries
from ..residuals import Precise, residuals
from ..rows import reduce_rows
from ..transient.evaluation import SAFE_STEPS, Factorizer
from .components import Components, Gains

_LONG_WAY_ROUND = 1e3  # times the number of states


class Cycles:
    """A policy's chain, cut at one recurrent state of each component, its anchor.

    The gain is the reward of a round trip from the anchor, divided by its length. `shortcut` is each state's
    chance of jumping straight to the anchor.
    """

    def __init__(
        self, parts: Components, factorizer: Factorizer, policy: Ints, shortcut: Floats, anchors: Ints
    ) -> None:
        self.parts, self.anchors, self.shortcut = parts, anchors, shortcut
        self.chain = chain = parts.model.select(policy)
        arrives = chain.indices == anchors[parts.label][chain.indices]
        leak = reduce_rows(np.add, chain.data * arrives, chain.indptr)
        self.system = factorizer(keep_entries(chain.moves, ~arrives), leak + shortcut)
        self.steps = self.system.solve(np.ones(chain.n_states))

    @classmethod
    def anchored_well(
        cls,
        parts: Components,
        factorizer: Factorizer,
        policy: Ints,
        recurrent: Bools,
        preference: Floats,
        shortcut: float,
    ) -> "Cycles":
        """Long round trips lose the relative values to cancellation, so anchor where the chain often is."""
        anchored_at = partial(cls, parts, factorizer, policy, np.where(recurrent, 0.0, shortcut))
        cycles = anchored_at(parts.best_state(np.where(recurrent, preference, -np.inf)))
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
            cycles = anchored_at(np.where(moved, busiest, cycles.anchors))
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
            more_gain, more = self.solve(found.advantage - precise_gain.low[label] - self.shortcut * precise.high)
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
