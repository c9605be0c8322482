"""A model as the solvers see it: expected rewards, and the moves that go on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from .arrays import Bools, Floats, Ints, frozen
from .rows import Rows, entries_of_rows, indptr_of, is_rounding, reduce_rows, row_of_entries


@dataclass(frozen=True, eq=False)
class Dynamics:
    """State s chooses among the rows `first_row[s]:first_row[s + 1]`, of which there is at least one.

    A row earns `reward`, stops with probability `leak`, and otherwise moves as in the CSR arrays. A row
    is taken to sum to exactly 1: its rounding belongs to the chance of staying put. A policy is one row
    for each state. `origin` numbers each row in the model that this one was made from.
    """

    first_row: Ints
    indptr: Ints
    indices: Ints
    data: Floats
    leak: Floats
    reward: Floats
    origin: Ints

    def __post_init__(self) -> None:
        # One dtype and one flag for each array, so that each kernel is compiled once.
        for name in ("first_row", "indptr", "indices", "origin", "data", "leak", "reward"):
            dtype = np.float64 if name in ("data", "leak", "reward") else np.int32
            object.__setattr__(self, name, frozen(np.ascontiguousarray(getattr(self, name), dtype).view()))

    @classmethod
    def of(cls, rows: Rows, zero_if_fair: bool = False) -> "Dynamics":
        """The allowed rows. `origin` is `s * n_actions + a`."""
        mask = rows.mask
        allowed = np.flatnonzero(mask)
        lengths, indices, data = np.diff(rows.indptr), rows.target, rows.probability
        leak = np.zeros(len(lengths))
        if rows.stops.any():
            leak = reduce_rows(np.add, data * rows.stops, rows.indptr)
            lengths = lengths - reduce_rows(np.add, rows.stops.astype(np.int32), rows.indptr)
            indices, data = indices[~rows.stops], data[~rows.stops]
        first_row, indptr = indptr_of(mask.sum(axis=1)), indptr_of(lengths[allowed])
        return cls(
            first_row, indptr, indices, data, leak[allowed], rows.expected_rewards(zero_if_fair)[allowed], allowed
        )

    @property
    def n_states(self) -> int:
        return len(self.first_row) - 1

    @property
    def n_rows(self) -> int:
        return len(self.reward)

    @property
    def arrays(self) -> tuple[Ints, Ints, Ints, Floats, Floats]:
        """As the kernels take them."""
        return self.first_row, self.indptr, self.indices, self.data, self.reward

    @cached_property
    def owner(self) -> Ints:
        """The state of each row."""
        return frozen(row_of_entries(self.first_row))

    @cached_property
    def longest_row(self) -> int:
        return int(np.diff(self.indptr).max(initial=0))

    @cached_property
    def leak_range(self) -> tuple[float, float]:
        return float(self.leak.min()), min(float(self.leak.max()), 1.0)

    @cached_property
    def moves(self) -> sp.csr_array:
        """(rows, states). It shares this model's read-only arrays."""
        return sp.csr_array((self.data, self.indices, self.indptr), shape=(self.n_rows, self.n_states))

    @cached_property
    def state_graph(self) -> sp.csr_array:
        """(states, states): the moves of all of a state's rows together."""
        indptr = self.indptr[self.first_row]
        return sp.csr_array((self.data, self.indices, indptr), shape=(self.n_states, self.n_states))

    def with_reward(self, reward: Floats) -> "Dynamics":
        return replace(self, reward=reward)

    def best_by_state(self, row_values: Floats) -> Floats:
        return np.maximum.reduceat(row_values, self.first_row[:-1])

    def first_flagged_row(self, flagged: Bools) -> Ints:
        """Each state's first flagged row, or `n_rows` if it has none."""
        rows = np.where(flagged, np.arange(self.n_rows, dtype=np.int32), self.n_rows)
        return np.minimum.reduceat(rows, self.first_row[:-1])

    def greedy(self, row_values: Floats) -> Ints:
        return self.first_flagged_row(row_values == self.best_by_state(row_values)[self.owner])

    def select(self, rows: Ints) -> "Dynamics":
        """The same states with these rows alone, in ascending order: a policy's chain, for one."""
        if len(rows) == self.n_rows:
            return replace(self, origin=rows)
        indptr, entries = entries_of_rows(self.indptr, rows)
        first_row = indptr_of(np.bincount(self.owner[rows], minlength=self.n_states))
        outcomes = self.indices[entries], self.data[entries], self.leak[rows], self.reward[rows]
        return Dynamics(first_row, indptr, *outcomes, rows)

    def restrict(self, states: Bools, rows: Bools | None = None) -> "Dynamics":
        """The flagged states and their flagged rows. A move to any other state becomes a leak."""
        kept = states[self.owner] if rows is None else states[self.owner] & rows
        if states.all():
            return self.select(np.flatnonzero(kept))
        return self.regroup(np.flatnonzero(kept), np.where(states, np.cumsum(states, dtype=np.int32) - 1, -1))

    def regroup(self, rows: Ints, new_state: Ints) -> "Dynamics":
        """These rows, sorted by new state, with the states renumbered. Moves to state -1 become leaks."""
        indptr, entries = entries_of_rows(self.indptr, rows)
        indices, data, leak = new_state[self.indices[entries]], self.data[entries], self.leak[rows]
        lost = indices < 0
        if lost.any():
            leak = leak + reduce_rows(np.add, data * lost, indptr)
            indptr = indptr_of(~lost)[indptr]
            indices, data = indices[~lost], data[~lost]
        counts = np.bincount(new_state[self.owner[rows]], minlength=new_state.max(initial=-1) + 1)
        return Dynamics(indptr_of(counts), indptr, indices, data, leak, self.reward[rows], rows)

    def mix(self, weights: Floats) -> "Dynamics":
        """The chain, of one row a state, that plays each row with its weight."""
        used = np.flatnonzero(weights)
        if len(used) == self.n_states:
            return self.select(used)
        mixing = sp.csr_array((weights[used], (self.owner[used], used)), shape=(self.n_states, self.n_rows))
        states = np.arange(self.n_states + 1)
        return self.mixtures(mixing, states, states[:-1])

    def mixtures(self, mixing: sp.csr_array, first_row: Ints, origin: Ints) -> "Dynamics":
        """The same states, whose new row k plays the old rows with the weights `mixing[k]`."""
        moves, reward = mixing @ self.moves, mixing @ self.reward
        reward[is_rounding(reward, mixing.data * self.reward[mixing.indices], mixing.indptr)] = 0.0
        return Dynamics(first_row, moves.indptr, moves.indices, moves.data, mixing @ self.leak, reward, origin)
