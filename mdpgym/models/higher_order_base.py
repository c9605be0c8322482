"""What higher-order chains and MDPs share: the numbering of histories, and the ways to lift them."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import InputError
from mdpgym.models.context_tree import Lumping, split_states
from mdpgym.models.entries import sparse_rows
from mdpgym.models.immutable import Immutable
from mdpgym.models.inputs import floats
from mdpgym.models.labels import Labels
from mdpgym.models.mdp import MDP
from mdpgym.models.pomdp import POMDP
from mdpgym.models.product import MAX_NAMED, check_growth, memory_length
from mdpgym.models.view import View
from solvers.arrays import Bools, Floats, Ints
from solvers.classes import reachable
from solvers.lumping import needed_lengths, rounded, row_classes
from solvers.rows import row_of_entries


def check_order(order: Any, count: int, n_actions: int = 1) -> int:
    """The order, if its lift is within the size limits."""
    order = memory_length("The order", order, 0)
    size = count ** max(order, 1)
    remedy = "Use a smaller order, or a ContextTree."
    check_growth(f"The lift of order {order} on {count:,} states", size, size * n_actions * count, remedy)
    return order


class HigherOrder(Immutable, ABC):
    """The full lift keeps at least one state of history, as even a process of order 0 shows its newest."""

    order: int
    state_labels: Labels

    @property
    def n_states(self) -> int:
        return len(self.state_labels)

    @property
    def states(self) -> Sequence[Hashable]:
        return self.state_labels.names

    def true_order(self) -> int:
        """The fewest states of history that fix what happens next, among the histories that can occur."""
        histories, laws = self._digits(self._reachable), self._laws[self._reachable]
        return int(needed_lengths(histories, row_classes(rounded(laws))).max())

    def view(self) -> View:
        """The lift to all histories, of which only the newest state is shown."""
        mdp = self._played()
        return View(mdp, np.arange(mdp.n_states) // (mdp.n_states // self.n_states), self.n_states)

    def to_pomdp(self) -> POMDP:
        """The same process as a POMDP, whose hidden state is the history."""
        return POMDP.from_view(self.view(), self.states)

    @abstractmethod
    def _played(self) -> MDP: ...

    @property
    @abstractmethod
    def _laws(self) -> Floats:
        """(histories, ...): everything about the step that follows each."""

    @property
    def _depth(self) -> int:
        return max(self.order, 1)

    def _read(self, table: Any, order: int, states: Iterable[Hashable] | None, layout: str) -> Floats:
        """Set the order and the labels. Returns the table with a row for each history of the full lift."""
        table = floats("The table", table)
        if table.ndim != layout.count(",") + 1 or not table.size:
            raise InputError(f"The table has shape {table.shape}. Give {layout}.")
        count = table.shape[-1]
        order = check_order(order, count, table.size // len(table) // count)
        if len(table) != count**order:
            raise InputError(
                f"The table has {len(table):,} rows, but order {order} on {count} states needs {count**order:,}: "
                f"one for each history. Give {layout}."
            )
        self._set(order=order, state_labels=Labels("state", count, states))
        return self._by_history(table)

    def _by_history(self, array: np.ndarray) -> np.ndarray:
        return array if self.order else np.repeat(array, self.n_states, axis=0)

    def _successors(self, histories: Ints, symbols: Ints) -> Ints:
        return symbols * self.n_states ** (self._depth - 1) + histories // self.n_states

    def _lifted(self, table: Floats) -> sp.csr_array:
        """(histories * A, histories), from a table that is (histories, A, N) or (histories, N)."""
        matrix = sparse_rows(table)
        targets = self._successors(row_of_entries(matrix.indptr) // (matrix.shape[0] // len(table)), matrix.indices)
        return sp.csr_array((matrix.data, targets, matrix.indptr), shape=(matrix.shape[0], len(table)))

    def _folded(self, lifted: sp.csr_array) -> Floats:
        """The reverse of `_lifted`, as (histories * A, N)."""
        newest = lifted.indices // self.n_states ** (self._depth - 1)
        return sp.csr_array((lifted.data, newest, lifted.indptr), shape=(lifted.shape[0], self.n_states)).toarray()

    def _digits(self, histories: Ints) -> Ints:
        return histories[:, None] // self.n_states ** np.arange(self._depth)[::-1] % self.n_states

    def _history_names(self) -> Sequence[Hashable] | None:
        if self._depth == 1:
            return self.states
        many = self.n_states**self.order > MAX_NAMED
        return None if many else list(itertools.product(self.states, repeat=self.order))

    def _start(self, initial: Any) -> Any:
        """A tuple is a history, and anything else is left to the lift."""
        if not isinstance(initial, tuple) or self.state_labels.is_name(initial):
            return initial
        if len(initial) != self._depth:
            raise InputError(f"initial is {initial!r}. A tuple is a history: give {self._depth} states, newest first.")
        start = np.zeros((self.n_states,) * self._depth)
        start[tuple(map(self.state_labels.number, initial))] = 1.0
        return start.ravel()

    def _follows(self) -> Bools:
        """(histories, N): whether the state can come next."""
        mdp = self._played()
        return self._folded(mdp.transitions).reshape(mdp.n_states, -1, self.n_states).sum(axis=1) > 0

    @cached_property
    def _reachable(self) -> Ints:
        return np.flatnonzero(reachable(self._lifted(self._follows().astype(np.float64)), self._played().initial))

    def _reachable_only(self) -> Lumping:
        kept, names = self._reachable, self._played().states
        place = np.zeros(len(names), dtype=np.int64)
        place[kept] = np.arange(len(kept))
        return Lumping(kept, [names[history] for history in kept], place)

    def _smaller_lift(self) -> Lumping:
        """The histories that can occur, which for order 0 is the empty one."""
        if self.order:
            return self._reachable_only()
        return Lumping(np.zeros(1, dtype=np.int64), [()], np.zeros(self.n_states, dtype=np.int64))

    def _split(self) -> Lumping:
        kept, _, place = self._reachable_only()
        following = self._successors(kept[:, None], np.arange(self.n_states))
        successors = np.where(self._follows()[kept], place[following], -1)
        small = split_states(self._digits(kept), self._laws[kept], successors, np.ones(len(kept)), self.states)
        return Lumping(kept[small.examples], small.names, small.state[place])
