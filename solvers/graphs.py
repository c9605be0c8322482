"""What can and must happen in a model, whatever the sizes of its probabilities."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from .arrays import Bools, Floats, Ints
from .classes import can_reach, communicating_classes
from .dynamics import Dynamics
from .jit import kernel
from .rows import entries_of_rows, reduce_rows


class Graph:
    """A model with its moves reversed, for searches that run backwards. Sets of rows are boolean."""

    def __init__(self, model: Dynamics) -> None:
        self.model = model

    @cached_property
    def _arrivals(self) -> tuple[Ints, Ints, Floats]:
        arrivals = self.model.moves.tocsc()
        return arrivals.indptr, arrivals.indices, arrivals.data

    def attract(self, goal: Bools, usable: Bools, finishing: Bools | None = None) -> tuple[Bools, Ints, Ints]:
        """The states that can, by `usable` rows, reach `goal` or play a `finishing` row.

        Also returns a policy that takes each of them a step nearer with positive probability (-1 in the
        goal and elsewhere), and those states, nearest first.
        """
        model = self.model
        policy = np.full(model.n_states, -1, dtype=np.int32)
        reached = goal.copy()
        if finishing is not None:
            exits = usable & finishing
            leaves = np.logical_or.reduceat(exits, model.first_row[:-1]) & ~goal
            policy[leaves] = model.greedy(np.where(exits, model.leak, -1.0))[leaves]
            reached |= leaves
        order = np.empty(model.n_states, dtype=np.int32)
        seeds = np.flatnonzero(reached)
        order[: len(seeds)] = seeds
        count = _search_back(*self._arrivals, model.owner, usable.copy(), reached, policy, order, len(seeds))
        return reached, policy, order[:count]

    def reroute(self, policy: Ints, goal: Bools, finishing: Bools | None = None) -> Ints:
        """`policy`, changed only in the states from which it could never reach `goal` or a `finishing` row."""
        ends = goal if finishing is None else goal | finishing[policy]
        sound = can_reach(self.model.select(policy).moves, ends)
        if sound.all():
            return policy
        return np.where(sound, policy, self.attract(sound, np.ones(self.model.n_rows, dtype=bool), finishing)[1])

    def almost_surely(self, goal: Bools, finishing: Bools | None = None) -> tuple[Bools, Bools]:
        """The states from which some policy is certain to reach `goal` or to stop in a `finishing` row, and
        the rows that stay among those states."""
        model = self.model
        usable = (model.leak == 0) if finishing is None else (model.leak == 0) | finishing
        alive = np.ones(model.n_states, dtype=bool)
        while True:
            reached = self.attract(goal, usable, finishing)[0]
            if np.array_equal(reached, alive):
                return alive, usable & alive[model.owner]
            usable &= reached[model.owner]
            alive = self._prune(usable, goal)

    def end_components(self, usable: Bools) -> tuple[Ints, Bools]:
        """The maximal sets in which `usable` rows can keep the process for ever, visiting every state.

        Returns each state's component (-1 for none), and the rows that stay inside their component.
        """
        model = self.model
        inside = usable & (model.leak == 0)
        nothing = np.zeros(model.n_states, dtype=bool)
        while True:
            alive = self._prune(inside, nothing)
            rows = np.flatnonzero(inside)
            component = np.full(model.n_states, -1, dtype=np.int32)
            if not len(rows):
                return component, inside
            indptr, entries = entries_of_rows(model.indptr, rows)
            targets = model.indices[entries]
            by_state = indptr[np.searchsorted(rows, model.first_row)]
            shape = (model.n_states, model.n_states)
            labels = communicating_classes(sp.csr_array((model.data[entries], targets, by_state), shape=shape))
            crossing = labels[targets] != np.repeat(labels, np.diff(by_state))
            if not crossing.any():
                component[alive] = np.unique(labels[alive], return_inverse=True)[1]
                return component, inside
            inside[rows[reduce_rows(np.logical_or, crossing, indptr)]] = False

    def _prune(self, usable: Bools, protected: Bools) -> Bools:
        """Drop from `usable` the rows that risk a dead end, and return the states that are left."""
        model = self.model
        remaining = np.add.reduceat(usable, model.first_row[:-1], dtype=np.int32) + protected
        dead = np.flatnonzero(remaining == 0)
        if len(dead) and usable.any():
            stack = np.empty(model.n_states, dtype=np.int32)
            stack[: len(dead)] = dead
            _drop_dead_ends(*self._arrivals[:2], model.owner, usable, remaining, stack, len(dead))
        return remaining > 0


def always_stops(chain: Dynamics) -> bool:
    """Whether a model of one row a state is certain to stop."""
    return bool(can_reach(chain.moves, chain.leak > 0).all())


@kernel
def _search_back(
    indptr: Ints,
    rows: Ints,
    probability: Floats,
    owner: Ints,
    usable: Bools,
    reached: Bools,
    policy: Ints,
    order: Ints,
    count: int,
) -> int:
    # Level by level, so that each state can take the row most likely to land on an earlier level.
    progress = np.zeros(len(usable))
    start = 0
    while start < count:
        end = count
        for position in range(start, end):
            arrived = order[position]
            for entry in range(indptr[arrived], indptr[arrived + 1]):
                row = rows[entry]
                state = owner[row]
                if usable[row] and not reached[state]:
                    progress[row] += probability[entry]
                    if policy[state] < 0:
                        order[count] = state
                        count += 1
                        policy[state] = row
                    elif progress[row] > progress[policy[state]]:
                        policy[state] = row
        for position in range(end, count):
            reached[order[position]] = True
        start = end
    return count


@kernel
def _drop_dead_ends(
    indptr: Ints, rows: Ints, owner: Ints, usable: Bools, remaining: Ints, stack: Ints, count: int
) -> None:
    while count:
        count -= 1
        dead = stack[count]
        for entry in range(indptr[dead], indptr[dead + 1]):
            row = rows[entry]
            if usable[row]:
                usable[row] = False
                remaining[owner[row]] -= 1
                if remaining[owner[row]] == 0:
                    stack[count] = owner[row]
                    count += 1
