"""Processes whose next state depends on the last few.

A history is written newest first, and numbered with the newest state as the most significant digit.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import InputError
from mdpgym.models.chain import MarkovChain
from mdpgym.models.context_tree import ContextTree, Lumping, split_states
from mdpgym.models.higher_order_fit import best_order, fit_table
from mdpgym.models.immutable import Immutable
from mdpgym.models.inputs import flags, floats
from mdpgym.models.labels import Labels
from mdpgym.models.mdp import MDP
from mdpgym.models.objective import Objective
from mdpgym.models.pomdp import POMDP
from mdpgym.models.product import MAX_NAMED, check_growth, grown_from, memory_length
from mdpgym.models.sequences import read_sequences
from mdpgym.models.view import View
from solvers.arrays import Bools, Floats, Ints
from solvers.classes import distances
from solvers.lumping import needed_lengths, rounded, row_classes, sums_by
from solvers.product import copied_states
from solvers.rows import row_of_entries


def check_order(order: Any, count: int, n_actions: int = 1) -> int:
    """The order, if its lift is within the size limits."""
    order = memory_length("The order", order, 0)
    size = count ** max(order, 1)
    remedy = "Use a smaller order, or a ContextTree."
    check_growth(f"The lift of order {order} on {count:,} states", size, size * n_actions * count, remedy)
    return order


class _HigherOrder(Immutable, ABC):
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
        matrix = sp.csr_array(table.reshape(-1, self.n_states))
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
        steps = distances(self._lifted(self._follows().astype(np.float64)), np.flatnonzero(self._played().initial))
        return np.flatnonzero(steps >= 0)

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


class HigherOrderChain(_HigherOrder):
    """A chain whose next state depends on the last `order` states. As an environment it shows only the newest.

    Args:
        table: (N**order, N). Row `sum_k s[t-k] * N**(order-k-1)` is the distribution after that history.
        initial: a history as a tuple, newest first, or a distribution over the rows. By default uniform; for
            order 0, one more independent draw.
        may_stop, normalize, states: as for `MarkovChain`.
    """

    _full: MarkovChain

    def __init__(
        self,
        table: Any,
        order: int,
        *,
        initial: Any = None,
        may_stop: bool = False,
        normalize: bool = False,
        states: Iterable[Hashable] | None = None,
    ) -> None:
        table = self._read(table, order, states, "(N**order, N)")
        moves, names = self._lifted(table), self._history_names()
        if initial is None and not self.order and table.min() >= 0 and 0 < table.sum() < np.inf:
            initial = table[0] / table[0].sum()
        self._set(_full=MarkovChain(moves, self._start(initial), may_stop, normalize, names))

    @classmethod
    def fit(
        cls, sequences: Any, order: int | None = None, *, states: Iterable[Hashable] | None = None
    ) -> "HigherOrderChain":
        """Estimate the table by counting. With no `order`, take the one with the lowest BIC.

        A history that is never followed by anything takes the row of its longest context that is.
        """
        labels, codes, lengths = read_sequences(sequences, states)
        order = check_order(best_order(codes, lengths, len(labels)) if order is None else order, len(labels))
        if lengths.max() <= order:
            raise InputError(f"Order {order} needs a sequence of {order + 1} states; the longest has {lengths.max()}.")
        table, initial = fit_table(codes, lengths, len(labels), order)
        return cls(table, order, initial=initial, states=labels.names)

    @property
    def table(self) -> Floats:
        return self._laws[: self.n_states**self.order]

    @property
    def _laws(self) -> Floats:
        return self._folded(self._full.moves)

    def _played(self) -> MDP:
        return self._full.view().mdp

    def lift(self, reachable: bool = False) -> MarkovChain:
        """The first-order chain on all histories, in the table's order, or on those that can occur."""
        return self._full if self.order and not reachable else self._smaller_lift().of_chain(self._full)

    def split(self) -> MarkovChain:
        """The smallest first-order chain with the same law: the states, and then copies named by their context."""
        return self._split().of_chain(self._full)

    def context_tree(self) -> ContextTree:
        """The same table, with each history cut to the states that its row depends on."""
        laws = self._laws
        histories = self._digits(np.arange(len(laws)))
        lengths = needed_lengths(histories, row_classes(rounded(laws)))
        first = np.flatnonzero(np.arange(len(laws)) % self.n_states ** (self._depth - lengths) == 0)
        contexts = {tuple(self.states[s] for s in histories[row, : lengths[row]]): laws[row] for row in first}
        return ContextTree(contexts, self.states)

    def sample(self, steps: int, *, start: Any = None, seed: Any = None) -> list[Hashable]:
        """The newest state at the start and the next `steps` states, or fewer if the chain stops."""
        path = self._full.sample(steps, start=self._start(start), seed=seed)
        newest = dict(zip(self._full.states, self.view().shown.tolist(), strict=True))
        return [self.states[newest[history]] for history in path]

    def stationary_distribution(self) -> Floats:
        """(N,): the long-run share of each state. Raises unless the histories that can occur have exactly one."""
        shares = self._reachable_only().of_chain(self._full).stationary_distribution()
        return sums_by(self.view().shown[self._reachable], shares, self.n_states)

    def to_predict(self, **options: Any) -> "HigherOrderMDP":
        """The task of guessing the next state, which earns 1 if right. By default its objective is the chain's own."""
        count, watched = self.n_states, self._played()
        check_order(self.order, count, count)
        if options.get("discount") is None and options.get("horizon") is None and not options.get("average"):
            options |= watched.objective.keywords()
        shape = (len(self.table), count, count)
        defaults: dict[str, Any] = {
            "initial": watched.initial,
            "may_stop": bool(self._full.leak.any()),
            "actions": self.states,
        }
        table, right = np.broadcast_to(self.table[:, None], shape), np.broadcast_to(np.eye(count), shape)
        return HigherOrderMDP(table, right, self.order, **{"states": self.states} | defaults | options)

    def __repr__(self) -> str:
        return f"<HigherOrderChain states={self.n_states:,}, order={self.order}>"


class HigherOrderMDP(_HigherOrder):
    """An MDP whose step depends on the last `order` states. As an environment it shows only the newest.

    Args:
        transitions: (N**order, A, N), with rows numbered as for `HigherOrderChain`.
        rewards: (N**order,), (N**order, A) or shaped like `transitions`.
        initial: a history as a tuple, newest first, or a distribution over the rows. By default uniform.
        mask: (N, A), by the newest state.
        options: the objective, `actions`, `may_stop`, `normalize` and `terminal_reward`, as for `MDP`.
    """

    _full: MDP

    def __init__(
        self,
        transitions: Any,
        rewards: Any,
        order: int,
        *,
        initial: Any = None,
        mask: Any = None,
        states: Iterable[Hashable] | None = None,
        **options: Any,
    ) -> None:
        table = self._read(transitions, order, states, "(N**order, A, N)")
        shape, rewards = (self.n_states**self.order, *table.shape[1:]), floats("rewards", rewards)
        if not rewards.ndim or rewards.shape != shape[: rewards.ndim]:
            raise InputError(f"The rewards have shape {rewards.shape}. Give {shape[:1]}, {shape[:2]} or {shape}.")
        if refused := options.keys() & {"terminal", "action_first"}:
            raise InputError(f"HigherOrderMDP takes no {min(refused)}=. Give (N**order, A, N), with zero rows to end.")
        if mask is not None:
            if (mask := flags("The mask", mask)).shape != table.shape[:0:-1]:
                raise InputError(f"The mask has shape {mask.shape}. Give {table.shape[:0:-1]}: states by actions.")
            mask = np.repeat(mask, len(table) // self.n_states, axis=0)
        rewards = self._by_history(rewards)
        options |= {"initial": self._start(initial), "mask": mask, "states": self._history_names()}
        self._set(_full=MDP(self._lifted(table), self._lifted(rewards) if rewards.ndim == 3 else rewards, **options))

    @property
    def n_actions(self) -> int:
        return self._full.n_actions

    @property
    def actions(self) -> Sequence[Hashable]:
        return self._full.actions

    @property
    def objective(self) -> Objective:
        return self._full.objective

    def replace(self, **changes: Any) -> "HigherOrderMDP":
        """A copy with another `discount`, `horizon`, `average`, `initial` or `actions`, as in `MDP.replace`."""
        if "states" in changes:
            raise InputError("replace cannot rename the states of a HigherOrderMDP. Build another one.")
        changes |= {"initial": self._start(changes["initial"])} if "initial" in changes else {}
        other = object.__new__(HigherOrderMDP)
        other._set(order=self.order, state_labels=self.state_labels, _full=self._full.replace(**changes))
        return other

    @property
    def _laws(self) -> Floats:
        mdp, rows = self._full, self._full.rows
        moves = mdp.transitions
        row = row_of_entries(rows.indptr)
        paid = sp.csr_array((rows.probability * rows.reward, (row, rows.target)), shape=moves.shape) * (moves > 0)
        parts = (self._folded(moves), self._folded(paid), mdp.rewards, mdp.mask)
        return np.hstack([part.reshape(mdp.n_states, -1) for part in parts])

    def _played(self) -> MDP:
        return self._full

    def lift(self, reachable: bool = False) -> MDP:
        """The MDP on all histories, in the table's order, or on those that can occur."""
        return self._full if not reachable and self.order else self._lumped(self._smaller_lift())

    def split(self) -> MDP:
        """The smallest MDP with the same law: the states, and then copies named by their context."""
        return self._lumped(self._split())

    def _lumped(self, lumping: Lumping) -> MDP:
        full, examples = self._full, lumping.examples
        if len(examples) == 1 and (full.mask[self._reachable] != full.mask[examples]).any():
            raise InputError("The mask depends on the newest state, so this process has order 1. Give order=1.")
        small = copied_states(full.rows, examples, lumping.state[full.rows.target])
        return grown_from(full, small, lumping.start(full.initial), full.mask[examples], lumping.names)

    def __repr__(self) -> str:
        sizes = f"states={self.n_states:,}, actions={self.n_actions:,}, order={self.order}"
        return f"<HigherOrderMDP {sizes}; {self.objective}>"
