"""The reachable product of a model and a machine."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .arrays import Bools, Floats, Ints, distinct, sums_by
from .machines import Machine, integer_type
from .rows import Rows, entries_of_rows, indptr_of, row_of_entries


class Product(NamedTuple):
    """Each state is a `state` of the model with a `memory`. Those that only end episodes have empty rows."""

    rows: Rows
    initial: Floats
    state: Ints
    memory: np.ndarray


def with_forbidden_played(rows: Rows) -> tuple[Rows, Ints | slice]:
    """The same model with no mask, and the entry that each of its own copies.

    The row of a forbidden action becomes the even mixture of the allowed ones.
    """
    mask = rows.mask
    if mask.all():
        return rows, slice(None)
    row = np.arange(mask.size)
    state, allowed = row // rows.n_actions, mask.ravel()
    first = np.where(allowed, rows.indptr[:-1], rows.indptr[state * rows.n_actions])
    lengths = np.where(allowed, rows.indptr[1:], rows.indptr[(state + 1) * rows.n_actions]) - first
    indptr = indptr_of(lengths)
    entries = np.repeat(first - indptr[:-1], lengths) + np.arange(indptr[-1])
    probability = rows.probability[entries] / np.repeat(np.where(allowed, 1, mask.sum(axis=1)[state]), lengths)
    outcomes = (rows.target[entries], probability, rows.reward[entries], rows.stops[entries])
    return Rows(rows.n_states, rows.n_actions, indptr, *outcomes), entries


def copied_states(rows: Rows, states: Ints, target: Ints) -> Rows:
    """A model with a copy of each of `states`, in which entry e of `rows` leads to `target[e]`."""
    indptr, entries = entries_of_rows(rows.indptr, (states[:, None] * rows.n_actions + range(rows.n_actions)).ravel())
    outcomes = (target[entries].astype(np.int32), rows.probability[entries], rows.reward[entries], rows.stops[entries])
    return Rows(len(states), rows.n_actions, indptr, *outcomes)


def through_channel(channel: sp.csr_array, inputs: Ints) -> tuple[Ints, Ints, Floats]:
    """For every outcome of the rows `inputs`: its position in `inputs`, its column and its probability."""
    indptr, entries = entries_of_rows(channel.indptr, inputs)
    return row_of_entries(indptr), channel.indices[entries], channel.data[entries]


class Composition:
    """A model whose state s shows `symbol[s]`, played through a machine."""

    def __init__(self, rows: Rows, initial: Floats, symbol: np.ndarray, machine: Machine) -> None:
        self.choices = rows.mask if machine.keeps_mask else np.ones_like(rows.mask)
        self._allowed_rows, self._rows = rows, with_forbidden_played(rows)[0]
        self._initial, self._machine = initial, machine
        self._type = integer_type(machine.n_memories * rows.n_states)
        self._symbol = symbol.astype(self._type)
        outcomes = np.diff(self._rows.indptr[:: rows.n_actions]).astype(np.float64)
        noise = 1 if machine.channel is None else np.diff(machine.channel.indptr).max()
        self._most_outcomes = outcomes * len(machine.branches) * noise

    def most(self) -> tuple[float, float]:
        """Bounds on the states and the transitions of the product, found without building it."""
        rows = self._allowed_rows if self._machine.keeps_mask else self._rows
        memories = self._machine.most_memories(rows, self._initial > 0, self._symbol)
        return float(memories.sum()), float(memories @ self._most_outcomes)

    def build(self, most_transitions: float) -> Product | None:
        """None if the search passes `most_transitions`. States are sorted by memory, and then by state."""
        n_states, n_actions = self.choices.shape
        starts = np.flatnonzero(self._initial)
        which, symbol, chance = self._observe(starts)
        first = self._machine.start(symbol) * n_states + starts[which]
        if (found := self._search(first, most_transitions)) is None:
            return None
        keys, going = found
        row, entries, probability, arrived = self._step(keys[going])
        lengths = np.zeros((len(keys), n_actions), dtype=np.int64)
        lengths[going] = np.bincount(row, minlength=going.sum() * n_actions).reshape(-1, n_actions)
        target = np.searchsorted(keys, arrived).astype(np.int32)
        outcomes = (target, probability, self._rows.reward[entries], self._rows.stops[entries])
        initial = sums_by(np.searchsorted(keys, first), self._initial[starts[which]] * chance, len(keys))
        rows = Rows(len(keys), n_actions, indptr_of(lengths.ravel()), *outcomes)
        return Product(rows, initial, (keys % n_states).astype(np.int64), keys // n_states)

    def _search(self, first: np.ndarray, budget: float) -> tuple[np.ndarray, Bools] | None:
        """The sorted keys `memory * S + state` that can occur, and which of them are played from."""
        frontier = distinct(first)
        going, final = set(frontier.tolist()), set()
        while len(frontier):
            budget -= self._most_outcomes[(frontier % len(self.choices)).astype(np.int64)].sum()
            if budget < 0:
                return None
            _, entries, _, arrived = self._step(frontier)
            stops = self._rows.stops[entries]
            final.update(arrived[stops].tolist())
            fresh = set(distinct(arrived[~stops]).tolist()).difference(going)
            going |= fresh
            frontier = np.array(list(fresh), dtype=self._type)
        keys = np.array([*going, *(final - going)], dtype=self._type)
        order = np.argsort(keys)
        return keys[order], order < len(going)

    def _step(self, keys: np.ndarray) -> tuple[Ints, Ints, Floats, np.ndarray]:
        """Every outcome: its row among these keys, its entry in the model, its probability and its next key."""
        machine, rows = self._machine, self._rows
        states, branches = (keys % rows.n_states).astype(np.int64), np.array(machine.branches)
        key, action, branch = np.nonzero(self.choices[states][:, :, None] & (branches > 0))
        memory, chosen = (keys // rows.n_states)[key], action.astype(self._type)
        sent = machine.send(memory, chosen, branch)
        indptr, entries = entries_of_rows(rows.indptr, states[key] * rows.n_actions + sent.astype(np.int64))
        which, symbol, chance = self._observe(rows.target[entries])
        case, entries = row_of_entries(indptr)[which], entries[which]
        after = machine.advance(memory[case], chosen[case], sent[case], symbol)
        probability = branches[branch[case]] * rows.probability[entries] * chance
        return (key * rows.n_actions + action)[case], entries, probability, after * rows.n_states + rows.target[entries]

    def _observe(self, states: Ints) -> tuple[Ints | slice, np.ndarray, Floats | float]:
        if self._machine.channel is None:
            return slice(None), self._symbol[states], 1.0
        which, symbol, chance = through_channel(self._machine.channel, self._symbol[states])
        return which, symbol.astype(self._type), chance
