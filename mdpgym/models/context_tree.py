"""Processes whose memory is only as long as each situation needs."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import InputError
from mdpgym.models.chain import MarkovChain
from mdpgym.models.immutable import Immutable
from mdpgym.models.inputs import distribution_rows, floats
from mdpgym.models.labels import Labels
from mdpgym.models.product import check_growth, memory_length
from mdpgym.models.view import View
from solvers.arrays import Floats, Ints, sums_by
from solvers.lumping import needed_lengths, refine, rounded, row_classes


class Lumping(NamedTuple):
    """A smaller model's states: one history that stands for each, its name, and the state of every history."""

    examples: Ints
    names: Sequence[Hashable] | None
    state: Ints

    def of_chain(self, chain: MarkovChain) -> MarkovChain:
        size, moves = len(self.examples), chain.moves[self.examples]
        merged = sp.csr_array((moves.data, self.state[moves.indices], moves.indptr), shape=(size, size))
        labels = Labels("state", size, self.names)
        return MarkovChain.from_moves(merged, chain.leak[self.examples], self.start(chain.initial), labels)

    def start(self, initial: Floats) -> Floats:
        return sums_by(self.state, initial, len(self.examples))


def split_states(
    histories: Ints, laws: Floats, successors: Ints, shares: Floats, symbols: Sequence[Hashable]
) -> Lumping:
    """The fewest states that each show one symbol and make the process first order.

    `histories` is (n, k), newest first and padded with -1, and `laws` says what follows each. A symbol's name
    goes to its state with the largest share. The others follow, each named by a context that leads to it.
    """
    blocks = refine(row_classes(np.column_stack([histories[:, 0], rounded(laws)])), successors)
    lengths = np.maximum(needed_lengths(histories, blocks), 1)
    by_length = np.lexsort((*histories.T[::-1], lengths))
    examples = by_length[np.sort(np.unique(blocks[by_length], return_index=True)[1])]
    by_share = np.argsort(-rounded(sums_by(blocks, shares))[blocks[examples]], kind="stable")
    plain = by_share[np.unique(histories[examples[by_share], 0], return_index=True)[1]]
    split = np.delete(examples, plain)
    names = [symbols[symbol] for symbol in histories[examples[plain], 0]]
    names += [tuple(symbols[symbol] for symbol in histories[one, : lengths[one]]) for one in split]
    examples = np.concatenate([examples[plain], split])
    return Lumping(examples, names, np.argsort(blocks[examples])[blocks])


class ContextTree(Immutable):
    """A chain whose next state is drawn from the row of the longest context that matches its history.

    It starts as if after a uniformly random history, and as an environment it shows only the newest state.

    Args:
        contexts: maps each context to (N,) probabilities. A context is a tuple of states, newest first, or one
            state. The empty tuple matches every history.
        states: names for the N states.
    """

    state_labels: Labels
    _rows: dict[tuple[int, ...], Floats]

    def __init__(self, contexts: Mapping[Any, Any], states: Iterable[Hashable] | None = None) -> None:
        if not isinstance(contexts, Mapping) or not contexts:
            raise InputError("Give the contexts as a mapping, such as {0: [0.5, 0.5], 1: [1, 0], (1, 0): [0, 1]}.")
        table = floats("The rows of the contexts", list(contexts.values()))
        if table.ndim != 2 or not table.size:
            raise InputError("Each context needs a row with one probability for each state.")
        table = distribution_rows("The row", table, Labels("context", len(table), contexts)).toarray()
        labels = Labels("state", table.shape[1], states)
        keys = [key if isinstance(key, tuple) and not labels.is_name(key) else (key,) for key in contexts]
        rows = dict(zip((tuple(map(labels.number, key)) for key in keys), table, strict=True))
        if len(rows) < len(table):
            raise InputError("Two of the contexts name the same states. Give each context once.")
        memory_length("The length of the longest context", max(map(len, rows)), 0)
        self._set(state_labels=labels, _rows=rows)
        self._split  # noqa: B018  (a tree that leaves some history without a row is refused now)

    @property
    def states(self) -> Sequence[Hashable]:
        return self.state_labels.names

    @property
    def order(self) -> int:
        return max(map(len, self._rows))

    @property
    def contexts(self) -> dict[tuple[Hashable, ...], Floats]:
        return {self._named(context): row.copy() for context, row in self._rows.items()}

    def split(self) -> MarkovChain:
        """The smallest first-order chain with the same law. It never builds the N^order table."""
        return self._split[0]

    def view(self) -> View:
        chain, newest = self._split
        return View(chain.view().mdp, newest, len(self.states))

    @cached_property
    def _split(self) -> tuple[MarkovChain, Ints]:
        # The matching automaton of Aho and Corasick: a node for each stretch of a context.
        count = len(self.states)
        most = sum(len(context) ** 2 for context in self._rows) + count
        check_growth("This tree's chain", most, most * count, "Use fewer or shorter contexts.")
        stretches = {c[first:end] for c in self._rows for end in range(len(c) + 1) for first in range(end)}
        stretches |= {(symbol,) for symbol in range(count)}
        unmatched = {node: [s for s in range(count) if (*node, s) not in stretches] for node in stretches}
        nodes = sorted(node for node in stretches if unmatched[node])
        number = {node: place for place, node in enumerate(nodes)}
        laws = np.array([self._row_of(node, unmatched[node][0]) for node in nodes])
        successors = np.array([[_longest(number, (s, *node)) for s in range(count)] for node in nodes])
        shares = np.array([len(unmatched[node]) / count ** (len(node) + 1) for node in nodes])
        depth = max(self.order, 1)
        histories = np.array([(*node, unmatched[node][0], *[-1] * depth)[:depth] for node in nodes])
        lumping = split_states(histories, laws, np.where(laws > 0, successors, -1), shares, self.states)
        moves = sp.csr_array((laws.ravel(), successors.ravel(), np.arange(0, laws.size + 1, count)), (len(nodes),) * 2)
        chain = MarkovChain.from_moves(moves, np.zeros(len(nodes)), shares, Labels("state", len(nodes)))
        return lumping.of_chain(chain), histories[lumping.examples, 0]

    def _row_of(self, node: tuple[int, ...], older: int) -> Floats:
        if (row := _longest(self._rows, node)) is None:
            history = self._named((*node, older)[: self.order])
            raise InputError(f"No context matches the history {history!r}. Add it, or the empty context ().")
        return row

    def _named(self, context: tuple[int, ...]) -> tuple[Hashable, ...]:
        return tuple(self.states[symbol] for symbol in context)

    def __repr__(self) -> str:
        return f"<ContextTree states={len(self.states):,}, contexts={len(self._rows):,}, order={self.order}>"


def _longest(known: Mapping[tuple[int, ...], Any], history: tuple[int, ...]) -> Any:
    """What is known of the longest context that `history` begins with."""
    return next((known[history[:end]] for end in range(len(history), -1, -1) if history[:end] in known), None)
