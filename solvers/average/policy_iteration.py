"""Policy iteration for the gain of end components, among policies with one recurrent class in each."""

import numpy as np

from ..answer import Progress
from ..arrays import EPS, Bools, Floats, Ints
from ..backup import row_values
from ..chains.stationary import stationary_by_class
from ..classes import recurrent_labels
from ..graphs import Graph
from ..improvement import SMALL_MODEL, History, improve_plainly, improve_precisely
from ..residuals import residuals
from ..transient.evaluation import Factorizer
from .components import Components, Gains
from .cycles import Cycles

# Any h bounds the gain. Where the way to the recurrent class is hopelessly long, this chance of skipping it gives an h
# that still fits in two floats.
_SHORTCUT = 1e-17


def policy_iteration(parts: Components, progress: Progress, start: Floats | None) -> Gains:
    """For any h, the gain lies between the least r + P h - h on the policy's recurrent class and the most anywhere."""
    model = parts.model
    graph, factorizer, history = Graph(model), Factorizer(model), History()
    has_choice, may_settle = model.n_rows > model.n_states, model.n_states > SMALL_MODEL
    preference = np.zeros(model.n_states) if start is None else start
    previous, shortcut = np.zeros(len(parts.first_state)), 0.0

    def with_one_class(policy: Ints, incumbent: Bools) -> tuple[Ints, Bools]:
        """The policy and its best recurrent classes. With a shortcut, the other classes may stay."""
        kept, is_alone = _best_classes(parts, policy, incumbent)
        return policy if is_alone or shortcut else graph.reroute(policy, kept), kept

    greedy = model.greedy(model.reward if start is None else row_values(model, 1.0, start))
    policy, recurrent = with_one_class(greedy, np.zeros(model.n_states, dtype=bool))
    history.is_new(policy)
    while True:
        cycles = Cycles.anchored_well(parts, factorizer, policy, recurrent, preference, shortcut)
        preference = np.zeros(model.n_states)
        preference[cycles.anchors] = 1.0
        if has_choice and not shortcut and cycles.steps[~recurrent].max(initial=0.0) > 1 / _SHORTCUT:
            shortcut = _SHORTCUT
            continue
        gain, relative = cycles.solve(cycles.chain.reward)
        must_stop = progress.record(gain, float(np.abs(gain - previous).max()))
        history.note(relative, afresh=bool((gain - previous > 1e-12 * np.abs(gain)).any()))
        previous, tolerance = gain, parts.tolerances(gain, progress.request)
        if has_choice and not must_stop and history.trusts_plain_precision:
            better, lead = improve_plainly(model, 1.0, policy, relative)
            if lead > (tolerance.min() if may_settle else 0) and not np.array_equal(better, policy):
                better, better_recurrent = with_one_class(better, recurrent)
                if history.is_new(better):
                    policy, recurrent = better, better_recurrent
                    continue
        precise_gain, precise = cycles.refine(gain, relative)
        found = residuals(model, 1.0, precise, charge=precise_gain.high[parts.label])
        found.advantage[:] -= precise_gain.low[parts.label][model.owner]
        found.slack[:] += EPS * np.abs(found.advantage)
        own, steps = (np.abs(found.advantage) + found.slack)[policy], float(cycles.steps.max())
        errors = parts.highest(np.maximum(own * recurrent, model.best_by_state(found.advantage + found.slack)))
        errors += np.abs(precise_gain.low)
        routed = graph.reroute(policy, recurrent) if shortcut else policy
        gains = Gains(precise_gain.high, errors, precise, 4 * own.max() * steps, routed, progress, steps)
        if not has_choice:
            return gains if (errors <= 1e-3 * tolerance).all() else cycles.tightened(gains, gain)
        better = improve_precisely(model, policy, relative, found, 2 * steps)
        if must_stop or np.array_equal(better, policy) or (may_settle and (errors <= tolerance).all()):
            return gains
        policy, recurrent = with_one_class(better, recurrent)
        if not history.is_new(policy):
            return gains


def _best_classes(parts: Components, policy: Ints, incumbent: Bools) -> tuple[Bools, bool]:
    """The states of each component's best recurrent class, and whether there are no other classes."""
    chain = parts.model.select(policy)
    labels = recurrent_labels(chain.moves, chain.leak)
    if labels.max() + 1 == len(parts.first_state):
        return labels >= 0, True
    earned = stationary_by_class(chain.moves, labels) * chain.reward
    gains = np.bincount(labels + 1, earned).astype(np.float64)
    # Changing class undoes the work on the way there, so it must gain more than rounding.
    gains += 16 * EPS * np.bincount(labels + 1, np.abs(earned) * incumbent)
    gains[0] = -np.inf
    is_best = gains[labels + 1] == parts.highest(gains[labels + 1])[parts.label]
    return labels == labels[parts.best_state(is_best * (1.0 + incumbent))][parts.label], False
