"""Processes whose next state depends on the last few.

A history is written newest first, and numbered with the newest state as the most significant digit.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import InputError
from mdpgym.models.chain import MarkovChain
from mdpgym.models.context_tree import ContextTree, Lumping
from mdpgym.models.higher_order_base import HigherOrder, check_order
from mdpgym.models.higher_order_fit import best_order, fit_table
from mdpgym.models.inputs import flags, floats
from mdpgym.models.mdp import MDP
from mdpgym.models.objective import Objective, names_objective
from mdpgym.models.product import grown_from
from mdpgym.models.sequences import read_sequences
from solvers.arrays import Floats, sums_by
from solvers.lumping import needed_lengths, rounded, row_classes
from solvers.product import copied_states
from solvers.rows import row_of_entries


class HigherOrderChain(HigherOrder):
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
        if not names_objective(options):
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


class HigherOrderMDP(HigherOrder):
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
