"""The MDP of the beliefs that can be reached, with the state revealed wherever that search is cut short."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ..arrays import Bools, Floats, Ints, sums_by
from ..csr import one_hot
from ..lumping import KEPT_BITS
from ..rows import Rows, entries_of_rows, indptr_of, reduce_rows, row_of_entries
from .beliefs import Hidden, keys_of

_FAINTEST = 1e-13  # a belief with a smaller entry is heading for certainty, and would never get there
_WORK_PER_STEP, _WORK_PER_BELIEF = 2000, 20


class Unfolded(NamedTuple):
    """If `complete`, its optimum is the best return. Otherwise it is an upper bound: information never hurts.

    State s < S is the belief that is certain of s, and has empty rows if it cannot be reached. Each of its
    probabilities and rewards is right within `relative_error`.
    """

    rows: Rows
    initial: Floats
    complete: bool
    relative_error: float


def unfold(model: Hidden, most_work: float) -> Unfolded:
    """`most_work` counts the entries of the beliefs, roughly. The search is breadth first."""
    search = _Search(model, most_work)
    _, first, chance = search.place(model.start_beliefs, model.start_probability)
    outcomes = []
    while (batch := search.take()) is not None:
        outcomes += _outcomes(model, search, *batch)
    row, target, probability, reward, stops = (np.concatenate(column) for column in zip(*outcomes, strict=True))
    order, size = np.argsort(row, kind="stable"), search.size
    indptr = indptr_of(np.bincount(row, minlength=size * model.n_actions))
    columns = (target[order].astype(np.int32), probability[order], reward[order], stops[order])
    rows = Rows(size, model.n_actions, indptr, *columns)
    return Unfolded(rows, sums_by(first, chance, size), search.complete, 2.0 ** (3 - KEPT_BITS))


def _outcomes(model: Hidden, search: "_Search", nodes: Ints, beliefs: sp.csr_array) -> list[tuple[np.ndarray, ...]]:
    """(row, next node, probability, reward, stops) of the outcomes that go on, and of those that stop."""
    allowed = (beliefs @ ~model.mask == 0).ravel()
    reward = (beliefs @ model.reward).ravel()
    # Repeated for ever, the rounding left by a fair gamble would be worth infinity.
    reward[np.abs(reward) <= 2.0 ** (3 - KEPT_BITS) * (beliefs @ np.abs(model.reward)).ravel()] = 0.0
    row = (nodes[:, None] * model.n_actions + range(model.n_actions)).ravel()
    after = model.successors(beliefs)
    kept = np.flatnonzero(allowed[after.pair])
    which, target, probability = search.place(after.beliefs[kept], after.probability[kept])
    pair, leak = after.pair[kept][which], (beliefs @ model.leak).ravel()
    ends = np.flatnonzero(allowed & (leak > 0))
    return [
        (row[pair], target, probability, reward[pair], np.zeros(len(pair), dtype=bool)),
        (row[ends], nodes[ends // model.n_actions], leak[ends], reward[ends], np.ones(len(ends), dtype=bool)),
    ]


class _Search:
    def __init__(self, model: Hidden, budget: float) -> None:
        self.size, self.complete = model.n_states, True
        self._n_states, self._budget = model.n_states, budget
        self._outcomes = np.diff(model.moves.indptr)
        self._numbers: dict[bytes, int] = {}
        self._wanted: Bools = np.zeros(model.n_states, dtype=bool)
        self._taken: Bools = np.zeros(model.n_states, dtype=bool)
        self._waiting: list[tuple[Ints, sp.csr_array]] = []

    def take(self) -> tuple[Ints, sp.csr_array] | None:
        """The nodes that are yet to be expanded, with their beliefs."""
        self._budget -= _WORK_PER_STEP
        if not self._waiting and not (self._wanted & ~self._taken).any():
            return None
        states = np.flatnonzero((self._wanted | (self._budget < 0)) & ~self._taken)
        self._taken[states] = True
        nodes, beliefs = zip((states, one_hot(states, self._n_states)), *self._waiting, strict=True)
        self._waiting = []
        return np.concatenate(nodes), sp.vstack(beliefs, format="csr")

    def place(self, beliefs: sp.csr_array, probability: Floats) -> tuple[Ints, Ints, Floats]:
        """The outcomes that stand for these beliefs: which belief each is for, its node and its probability."""
        node = np.full(len(probability), -1)
        mixed = np.diff(beliefs.indptr) > 1
        doubtful = np.flatnonzero(mixed & (reduce_rows(np.minimum, beliefs.data, beliefs.indptr) > _FAINTEST))
        costs = reduce_rows(np.add, self._outcomes[beliefs.indices].astype(np.int64), beliefs.indptr)
        fresh = []
        for place, key in zip(doubtful.tolist(), keys_of(beliefs[doubtful]), strict=True):
            self._budget -= _WORK_PER_BELIEF
            if key not in self._numbers and costs[place] <= self._budget:
                self._budget -= costs[place]
                self._numbers[key] = self.size
                self.size += 1
                fresh.append(place)
            node[place] = self._numbers.get(key, -1)
        if fresh:
            self._waiting.append((node[fresh], beliefs[fresh]))
        known, revealed = np.flatnonzero(node >= 0), np.flatnonzero(node < 0)
        self.complete &= not mixed[revealed].any()
        indptr, entries = entries_of_rows(beliefs.indptr, revealed)
        self._wanted[beliefs.indices[entries]] = True
        which = np.concatenate([known, revealed[row_of_entries(indptr)]])
        share = np.concatenate([np.ones(len(known)), beliefs.data[entries]])
        return which, np.concatenate([node[known], beliefs.indices[entries]]), probability[which] * share
