"""A growing set of beliefs, and their successors. Both bounds are computed on it."""

import numpy as np
import scipy.sparse as sp

from ..arrays import Floats, Ints
from ..csr import keep_entries
from .beliefs import Hidden, gathering, keys_of, normalized

_NEGLIGIBLE = 1e-12


class Points:
    """With a horizon each belief lies in the layer of its time step; without one there is a single layer.

    The first successors are the start beliefs. They follow pair 0, and point i with action a is pair 1 + i A + a.
    """

    def __init__(self, model: Hidden, discount: float, horizon: int | None) -> None:
        self.model, self.discount, self.horizon = model, discount, horizon
        self.n_layers, self.layer_step = horizon or 1, int(bool(horizon))
        self.beliefs = sp.csr_array((0, model.n_states))
        self.layer: Ints = np.zeros(0, dtype=np.int64)
        self.reward: Floats = np.zeros(1)
        self.after, self._weight = model.start_beliefs, model.start_probability
        self.after_layer, self.after_signal, self._pair = np.zeros((3, len(self._weight)), dtype=np.int64)
        self.gather = gathering(self._pair, self._weight, 1)
        self._numbers: dict[tuple[int, bytes], int] = {}

    def __len__(self) -> int:
        return len(self.layer)

    @property
    def steps(self) -> float:
        """The most that the discounted steps of an episode can add up to."""
        return min(self.horizon or np.inf, 1 / (1 - self.discount) if self.discount < 1 else np.inf)

    def add(self, beliefs: sp.csr_array, layer: Ints, most: int) -> Ints:
        """Add the first `most` of these that are new. Returns the point that each now is, or -1."""
        # Any belief may serve as a point, and faint entries would only keep it from standing in for others.
        beliefs = normalized(keep_entries(beliefs, beliefs.data > _NEGLIGIBLE))[1]
        fresh: list[int] = []
        keys = list(zip(layer.tolist(), keys_of(beliefs), strict=True))
        for place, key in enumerate(keys):
            if key not in self._numbers and len(fresh) < most:
                self._numbers[key] = len(self._numbers)
                fresh.append(place)
        beliefs, layer = beliefs[fresh], layer[fresh]
        after = self.model.successors(beliefs)
        after_layer = layer[after.pair // self.model.n_actions] + self.layer_step
        kept = np.flatnonzero(after_layer < self.n_layers)
        self._pair = np.append(self._pair, len(self.reward) + after.pair[kept])
        self._weight = np.append(self._weight, self.discount * after.probability[kept])
        self.after = sp.vstack([self.after, after.beliefs[kept]], format="csr")
        self.after_layer = np.append(self.after_layer, after_layer[kept])
        self.after_signal = np.append(self.after_signal, after.signal[kept])
        self.beliefs, self.layer = sp.vstack([self.beliefs, beliefs], format="csr"), np.append(self.layer, layer)
        self.reward = np.append(self.reward, beliefs @ self.model.reward)
        self.gather = gathering(self._pair, self._weight, len(self.reward))
        return np.array([self._numbers.get(key, -1) for key in keys], dtype=np.int64)

    def by_action(self, pair_values: Floats) -> Floats:
        return pair_values[1:].reshape(-1, self.model.n_actions)

    def with_layers(self, beliefs: sp.csr_array, layer: Ints) -> sp.csr_array:
        """The same beliefs over (layer, state), so that those of different layers have nothing in common."""
        size = self.model.n_states
        columns = beliefs.indices + size * np.repeat(layer, np.diff(beliefs.indptr))
        return sp.csr_array((beliefs.data, columns, beliefs.indptr), shape=(len(layer), self.n_layers * size))

    def sweeps(self, cost: float, budget: float) -> int:
        """How many sweeps of this cost to make: enough to carry values a long way, within the budget."""
        return int(max(2, min(self.horizon or 4 * self.steps, budget / (cost + 20_000))))
