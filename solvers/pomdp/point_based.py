"""Point-based bounds on the best return of a POMDP, which tighten round by round."""

import numpy as np
import scipy.sparse as sp

from ..arrays import EPS, Floats, Ints
from ..csr import one_hot
from .beliefs import Hidden
from .lower import LowerBound
from .points import Points
from .upper import UpperBound

MOST_NUMBERS = 50_000_000  # in the vectors, and in the successors
_GROWTH = 0.2
_LEAST_ADDED = 8
_LEAST_BUDGET, _ROUND_WORK = 3e6, 4e6


class PointBased:
    """`lower <= optimum <= upper` holds at all times, rounding included. The model must have no mask.

    The gap at the start is the sum, over the beliefs that the optimistic policy meets, of how often it meets
    each and how much interpolation loses there. Each round adds the beliefs with the largest terms, as in
    GapMin (Poupart, Kim and Kim, 2011). `work` is a count, which is about a nanosecond a unit.
    """

    def __init__(self, model: Hidden, discount: float, horizon: int | None) -> None:
        self.points = points = Points(model, discount, horizon)
        self.below, self._above = LowerBound(points, 1e8), UpperBound(points, 1e8)
        terms = model.n_states + int(np.diff(model.moves.indptr).max()) + 8
        self._rounding = float(4 * terms * EPS * np.abs(model.reward).max() * points.steps**2)
        self.work = self.last_work = 0.0
        self._twin: Ints = np.zeros(0, dtype=np.int64)  # the point that a successor is known to be, or -1
        likeliest = np.argsort(-model.start_probability, kind="stable")[:100]
        points.add(model.start_beliefs[likeliest], np.zeros(len(likeliest), dtype=np.int64), len(likeliest))
        self._improve()

    @property
    def lower(self) -> float:
        return self.below.start - self._rounding

    @property
    def upper(self) -> float:
        return self._above.start + self._rounding

    def tighten(self) -> bool:
        """One more round. False if nothing more can be gained, or memory is used up."""
        points, gap = self.points, self.upper - self.lower
        if max(self.below.vectors.size, points.after.nnz) > MOST_NUMBERS or gap <= 3 * self._rounding:
            return False
        before = self._node_gaps().sum()
        added = self._expand()
        self._improve()
        # A gain deep down can take several rounds to reach the start.
        return added or self.upper - self.lower < gap or self._node_gaps().sum() < before - self._rounding

    def _node_gaps(self) -> Floats:
        return self._above.at_nodes - np.concatenate([self.below.at_points, self.below.at_corners()])

    def _improve(self) -> None:
        budget = max(_LEAST_BUDGET, 0.1 * self.last_work)
        work = self.below.improve(budget)
        enough = 0.01 * min(self._above.start - self.below.start, 1e9 * self._rounding) / self.points.steps
        self.last_work = work + self._above.improve(budget, enough) + _ROUND_WORK
        self.work += self.last_work

    def _expand(self) -> bool:
        """Returns whether any belief was taken up."""
        points, above, size = self.points, self._above, len(self.points)
        self._twin = twin = np.pad(self._twin, (0, len(points.after_layer) - len(self._twin)), constant_values=-1)
        # A point whose own value is still poor is not interpolated from, yet it is where the gap must be closed.
        own = sp.csr_array((1.0 * (twin >= 0), twin.clip(0), np.arange(len(twin) + 1)), shape=above.shares.shape)
        choosing, gaps = points.gather[above.greedy_pairs], self._node_gaps()
        visits, arrivals = self._visits(choosing @ (own + sp.diags_array(1.0 * (twin < 0)) @ above.shares))
        lost = (above.at_successors - self.below.at_successors - above.shares @ gaps) * (twin < 0)
        arrivals[above.sure_corner] = 0.0
        terms = np.concatenate([(visits @ choosing) * lost, (arrivals * gaps)[size:]])
        most = max(_LEAST_ADDED, int(_GROWTH * size))
        best = np.argsort(-terms, kind="stable")[: 4 * most]
        best = best[terms[best] > max(1e-3 * terms[best[0]], 1e-3 * self._rounding)]
        is_corner = best >= len(twin)
        successors, (layer, state) = best[~is_corner], np.divmod(best[is_corner] - len(twin), points.model.n_states)
        beliefs = sp.vstack([points.after[successors], one_hot(state, points.model.n_states)], format="csr")
        order = np.argsort(np.argsort(is_corner, kind="stable"))
        numbers = points.add(beliefs[order], np.append(points.after_layer[successors], layer)[order], most)
        twin[successors] = numbers[~is_corner]
        return len(points) > size or len(successors) > 0

    def _visits(self, moves: sp.csr_array) -> tuple[Floats, Floats]:
        """Visits to the start and each point, whose rows `moves` holds, and the arrivals at each node."""
        above, size = self._above, len(self.points)
        flows, visits = moves.T.tocsr(), np.append(1.0, np.zeros(size))
        for _ in range(self.points.sweeps(flows.nnz, max(_LEAST_BUDGET, 0.05 * self.last_work))):
            arrivals = flows @ visits
            visits[1:] = arrivals[:size]
            visits[1 + above.sure] += arrivals[above.sure_corner]
        return visits, flows @ visits
