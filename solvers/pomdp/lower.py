"""The lower bound: vectors that each hold what some policy earns, at least, from every state."""

from collections import deque

import numpy as np
import scipy.sparse as sp

from ..arrays import Floats, Ints
from ..csr import parts
from ..jit import kernel
from ..rows import indptr_of, row_of_entries
from .points import Points


class LowerBound:
    """The first vectors are those of repeating one action. After them, each point keeps the best found for it."""

    def __init__(self, points: Points, budget: float) -> None:
        self._points, model = points, points.model
        moves, count = model.moves, model.n_actions
        signal, target = model.column_signal[moves.indices], model.column_state[moves.indices]
        action = model.signal_action[signal]
        indptr = indptr_of(np.bincount(row_of_entries(moves.indptr) * count + action, minlength=model.reward.size))
        self._outcomes: tuple = (indptr, signal, target, points.discount * moves.data, model.reward.flatten())
        repeating = sp.csr_array((self._outcomes[3], target * count + action, indptr), (model.reward.size,) * 2)
        worst = 0.0 if points.horizon else min(model.reward.min(), 0.0) * points.steps
        layers = deque([np.full(model.reward.size, worst)], points.n_layers)
        for _ in range(points.horizon or 5 * points.sweeps(moves.nnz, budget)):
            layers.appendleft(model.reward.ravel() + repeating @ layers[0])
        blind = np.array(layers).reshape(points.n_layers, -1, count)
        self.vectors = blind.transpose(0, 2, 1).reshape(-1, model.n_states).copy()
        self.layer, self.action = (part.copy() for part in np.divmod(np.arange(len(self.vectors)), count))
        self._n_blind = len(self.vectors)
        self.useful = np.arange(self._n_blind)
        # The vector to follow after each signal. Where a point cannot meet a signal, it borrows another's choice.
        next_layer = np.arange(points.n_layers) + points.layer_step
        self._choice = np.repeat(next_layer[:, None] * count, len(model.signal_action), axis=1)
        self.at_points = self.at_successors = np.zeros(0)
        self.start = -np.inf

    def improve(self, budget: float) -> float:
        """One round of policy iteration. Returns the work done."""
        points = self._points
        known = len(self.vectors) - self._n_blind
        fresh = self._best(points.beliefs[known:], points.layer[known:], self.useful)[0]
        self.vectors = np.concatenate([self.vectors, self.vectors[fresh]])
        self.layer, self.action = np.append(self.layer, self.layer[fresh]), np.append(self.action, self.action[fresh])
        chosen, values = self._best(points.after, points.after_layer, self.useful)
        actions = points.by_action(points.reward + points.gather @ values).argmax(axis=1)
        pairs = 1 + np.arange(len(points)) * points.model.n_actions + actions
        ranges = points.gather.indptr[pairs].astype(np.int64), points.gather.indptr[pairs + 1].astype(np.int64)
        plans: tuple = (actions, *ranges, points.after_signal, chosen)
        order = np.lexsort((-np.arange(len(points)), -points.layer))
        followed = order[np.isin(order + self._n_blind, chosen)]
        cost = points.model.moves.nnz / points.model.n_actions + points.model.n_states
        sweeps = 0 if points.horizon else points.sweeps(cost * len(followed), budget)
        order = np.concatenate([np.tile(followed, sweeps), order])
        own: tuple = (
            self._n_blind,
            self.vectors,
            self.layer,
            self.action,
            self._choice,
            np.empty(points.model.n_states),
        )
        _back_up(order, (points.horizon or 0) - 1, *parts(points.beliefs), *plans, *self._outcomes, *own)
        best, self.at_points = self._best(points.beliefs, points.layer, np.arange(len(self.vectors)))
        self.useful = np.union1d(best, np.arange(self._n_blind))
        self.at_successors = self._best(points.after, points.after_layer, self.useful)[1]
        self.start = max(self.start, float((points.gather @ self.at_successors)[0]))
        comparisons = 2 * points.after.nnz * len(self.useful) + points.beliefs.nnz * len(self.vectors)
        return 0.4 * comparisons / points.n_layers + 2 * cost * len(order)

    def at_corners(self) -> Floats:
        """(layers * S,): the bound at each belief that is certain."""
        ordered, first = self._by_layer(self.useful)
        return np.maximum.reduceat(self.vectors[ordered], first[:-1]).ravel()

    def _by_layer(self, among: Ints) -> tuple[Ints, Ints]:
        ordered = among[np.argsort(self.layer[among], kind="stable")]
        return ordered, np.searchsorted(self.layer[ordered], np.arange(self._points.n_layers + 1))

    def _best(self, beliefs: sp.csr_array, layer: Ints, among: Ints) -> tuple[Ints, Floats]:
        """For each belief, the best of these vectors in its layer, and its value."""
        ordered, first = self._by_layer(among)
        best, values = np.empty(len(layer), dtype=np.int64), np.empty(len(layer))
        by_state = np.ascontiguousarray(self.vectors[ordered].T)
        _find_best(*parts(beliefs), layer, first, by_state, np.empty(len(ordered)), best, values)
        return ordered[best], values


@kernel
def _find_best(
    indptr: Ints,
    states: Ints,
    mass: Floats,
    layer: Ints,
    first: Ints,
    by_state: Floats,
    sums: Floats,
    best: Ints,
    values: Floats,
) -> None:
    for belief in range(len(layer)):
        low, count = first[layer[belief]], first[layer[belief] + 1] - first[layer[belief]]
        for vector in range(count):
            sums[vector] = 0.0
        for entry in range(indptr[belief], indptr[belief + 1]):
            column, weight = by_state[states[entry], low:], mass[entry]
            for vector in range(count):
                sums[vector] += weight * column[vector]
        top = 0
        for vector in range(count):
            if sums[vector] > sums[top]:
                top = vector
        best[belief], values[belief] = low + top, sums[top]


@kernel
def _back_up(
    order: Ints,
    last_layer: int,
    indptr: Ints,
    states: Ints,
    mass: Floats,
    actions: Ints,
    first_successor: Ints,
    end_successor: Ints,
    successor_signal: Ints,
    chosen: Ints,
    rows: Ints,
    signal: Ints,
    target: Ints,
    weight: Floats,
    reward: Floats,
    n_blind: int,
    vectors: Floats,
    layer: Ints,
    vector_action: Ints,
    choice: Ints,
    trial: Floats,
) -> None:
    """Give each point in `order` the vector of its plan, an action and then a vector for each signal, if better."""
    n_actions = len(reward) // len(trial)
    for point in order:
        own, action = n_blind + point, actions[point]
        follow = choice[layer[own]]
        for successor in range(first_successor[point], end_successor[point]):
            follow[successor_signal[successor]] = chosen[successor]
        for state in range(len(trial)):
            row = state * n_actions + action
            total = reward[row]
            if layer[own] != last_layer:
                for entry in range(rows[row], rows[row + 1]):
                    total += weight[entry] * vectors[follow[signal[entry]], target[entry]]
            trial[state] = total
        gain = 0.0
        for entry in range(indptr[point], indptr[point + 1]):
            gain += mass[entry] * (trial[states[entry]] - vectors[own, states[entry]])
        if gain >= 0:
            vector_action[own] = action
            for state in range(len(trial)):
                vectors[own, state] = trial[state]
