"""The upper bound: values at the points, spread to other beliefs by convexity."""

from collections import deque

import numpy as np
import scipy.sparse as sp

from ..arrays import Floats, Ints
from ..csr import one_hot, parts
from ..jit import kernel
from ..rows import indptr_of
from .beliefs import gathering
from .points import Points


def informed_bound(points: Points, budget: float) -> Floats:
    """(layers, S, A): Q for an agent that learns each state one step late (Hauskrecht, 2000), from above."""
    model = points.model
    after = model.successors(one_hot(np.arange(model.n_states), model.n_states))
    gather = gathering(after.pair, points.discount * after.probability, model.reward.size)
    best = 0.0 if points.horizon else max(model.reward.max(), 0.0) * points.steps
    layers = deque([np.full(model.reward.shape, best)], points.n_layers)
    for _ in range(points.horizon or 5 * points.sweeps(model.moves.nnz * model.n_actions, budget)):
        later = (gather @ (after.beliefs @ layers[0]).max(axis=1)).reshape(model.reward.shape)
        layers.appendleft(model.reward + later)
    return np.array(layers)


class UpperBound:
    """Each successor is written as a share of one point plus certain beliefs, the corners.

    That makes a finite MDP on the nodes, which are the points and then the corners. Every sweep of it from
    above is a bound, as the optimal value is convex.
    """

    def __init__(self, points: Points, budget: float) -> None:
        self._points = points
        self._informed = informed_bound(points, budget).reshape(-1, points.model.n_actions)
        self._corners = self._informed.max(axis=1)
        self._at_points = self._ceiling = np.zeros(0)
        self.start = np.inf

    @property
    def at_nodes(self) -> Floats:
        return np.concatenate([self._at_points, self._corners])

    def improve(self, budget: float, enough: float) -> float:
        """Interpolate afresh, and sweep until no value moves by `enough`. Returns the work done."""
        points, size = self._points, len(self._points)
        beliefs = points.with_layers(points.beliefs, points.layer)
        after = points.with_layers(points.after, points.after_layer)
        self._at_points = np.append(self._at_points, (beliefs[len(self._at_points) :] @ self._informed).max(axis=1))
        self._ceiling = np.append(self._ceiling, (after[len(self._ceiling) :] @ self._informed).max(axis=1))
        self.sure = np.flatnonzero(np.diff(beliefs.indptr) == 1)
        self.sure_corner = size + beliefs.indices[beliefs.indptr[self.sure]]
        fixed, work = self._interpolate(beliefs, after)
        moves, reward = points.gather @ self.shares, points.reward + points.gather @ fixed
        values, sweep = self.at_nodes, 0
        for sweep in range(points.sweeps(moves.nnz, budget)):  # noqa: B007
            better = np.minimum(values[:size], points.by_action(reward + moves @ values).max(axis=1))
            change = (values[:size] - better).max(initial=0.0)
            values[:size] = better
            values[self.sure_corner] = better[self.sure]
            if change <= enough:
                break
        q = reward + moves @ values
        self.greedy_pairs = np.append(0, 1 + points.model.n_actions * np.arange(size) + points.by_action(q).argmax(1))
        self._at_points, self._corners = values[:size], values[size:]
        self.at_successors = fixed + self.shares @ values
        self.start = min(self.start, float(q[0]))
        return work + 100 * after.nnz + 2 * sweep * (moves.nnz + 10_000)

    def _interpolate(self, beliefs: sp.csr_array, after: sp.csr_array) -> tuple[Floats, float]:
        """Set `shares`, (successors, nodes). Returns the values of those that the informed bound serves better."""
        saving = beliefs @ self._corners - self._at_points
        helpful = np.flatnonzero(saving > 0)
        pivot = beliefs[helpful].argmax(axis=1) if len(helpful) else helpful
        by_pivot = helpful[np.lexsort((-saving[helpful], pivot))]
        buckets = indptr_of(np.bincount(pivot, minlength=len(self._corners)))
        count = after.shape[0]
        point, share = np.zeros(count, dtype=np.int64), np.zeros(count)
        work = _sawtooth(*parts(after), *parts(beliefs), saving, buckets, by_pivot, self._corners * 0, point, share)
        taken = sp.csr_array((share, point, np.arange(count + 1)), shape=(count, len(saving)))
        taken.eliminate_zeros()
        shares = sp.hstack([taken, (after - taken @ beliefs).maximum(0)], format="csr")
        capped = self._ceiling + 1e-12 * np.abs(self._ceiling) < shares @ self.at_nodes
        self.shares = sp.diags_array(1.0 - capped) @ shares
        return self._ceiling * capped, 2.0 * work


@kernel
def _sawtooth(
    indptr: Ints,
    states: Ints,
    mass: Floats,
    point_indptr: Ints,
    point_states: Ints,
    point_mass: Floats,
    saving: Floats,
    buckets: Ints,
    by_pivot: Ints,
    dense: Floats,
    point: Ints,
    share: Floats,
) -> int:
    """For each belief, the point that saves most when as much of it is taken as fits. Returns the work done."""
    work = 0
    for belief in range(len(point)):
        for entry in range(indptr[belief], indptr[belief + 1]):
            dense[states[entry]] = mass[entry]
        best = 0.0
        # A point fits only if its likeliest state is possible, and each bucket is sorted by saving.
        for entry in range(indptr[belief], indptr[belief + 1]):
            for place in range(buckets[states[entry]], buckets[states[entry] + 1]):
                other = by_pivot[place]
                fits, least = 1.0, best / saving[other]
                if least >= 1:
                    break
                for own in range(point_indptr[other], point_indptr[other + 1]):
                    work += 1
                    if dense[point_states[own]] < fits * point_mass[own]:
                        fits = dense[point_states[own]] / point_mass[own]
                        if fits <= least:
                            break
                if fits > least:
                    best, point[belief], share[belief] = fits * saving[other], other, fits
        for entry in range(indptr[belief], indptr[belief + 1]):
            dense[states[entry]] = 0.0
    return work
