"""The Markov decision process."""

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import InputError, suggestion
from mdpgym.models.entries import Entries, entries_of_lists, entries_of_matrices
from mdpgym.models.immutable import Immutable
from mdpgym.models.inputs import start_distribution
from mdpgym.models.labels import Labels
from mdpgym.models.layout import Layout
from mdpgym.models.objective import CHOICES, OBJECTIVE, Objective
from mdpgym.models.policy import policy_weights
from mdpgym.models.validation import REMEDIES, Validated, validate
from mdpgym.models.view import View
from solvers.arrays import Bools, Floats, frozen
from solvers.dynamics import Dynamics
from solvers.graphs import Graph
from solvers.rows import Rows, reduce_rows, row_of_entries
from solvers.sampling import Sampler

if TYPE_CHECKING:
    from mdpgym.models.chain import MarkovChain

_REPLACEABLE = (*OBJECTIVE, "initial", "states", "actions", "layout")


class MDP(Immutable):
    """A finite Markov decision process and its objective. Immutable, and sparse inside.

    Args:
        transitions: (S, A, S), or SciPy sparse (S * A, S) with row `s * A + a`.
        rewards: (S,), (S, A) or shaped like `transitions`. Earned on leaving the state, and maximised.
        discount, horizon, average: the objective. With none of them it is the total reward, provided that
            the process can stop or rest at zero reward.
        initial: a state or a distribution. By default uniform over the states that are not terminal.
        mask: (S, A), true where the action is allowed. The rows of other actions are ignored.
        terminal: states at which the process ends. So does any state whose rows are all zero.
        terminal_reward: whether a terminal state's own reward is paid, on one last step, or ignored.
        may_stop: a row's missing mass is the probability of stopping.
        normalize: rescale each row to sum to 1.
        action_first: the arrays are (A, S, S), or a list of A sparse (S, S) matrices.
        states, actions: names, which may be any hashable values.
    """

    rows: Rows
    objective: Objective
    initial: Floats
    terminal: Bools
    state_labels: Labels
    action_labels: Labels
    layout: Layout | None
    _doubtful_row: str | None

    def __init__(
        self,
        transitions: Any,
        rewards: Any,
        *,
        discount: float | None = None,
        horizon: int | None = None,
        average: bool = False,
        initial: Any = None,
        mask: Any = None,
        terminal: Any = None,
        terminal_reward: Literal["pay", "ignore"] | None = None,
        may_stop: bool = False,
        normalize: bool = False,
        action_first: bool = False,
        states: Iterable[Hashable] | None = None,
        actions: Iterable[Hashable] | None = None,
    ) -> None:
        given = isinstance(transitions, Entries)
        entries = transitions if given else entries_of_matrices(transitions, rewards, action_first)
        labels = Labels("state", entries.n_states, states), Labels("action", entries.n_actions, actions)
        validated = validate(
            entries,
            *labels,
            mask=mask,
            terminal=terminal,
            terminal_reward=terminal_reward,
            may_stop=may_stop,
            normalize=normalize,
        )
        self._assemble(validated, *labels, initial, discount, horizon, average)

    @classmethod
    def from_transitions(
        cls,
        state: Any,
        action: Any,
        next_state: Any,
        probability: Any = 1.0,
        reward: Any = 0.0,
        terminated: Any = False,
        *,
        n_states: int,
        n_actions: int,
        **options: Any,
    ) -> "MDP":
        """From a list of outcomes, as arrays that broadcast together, with states and actions by number.

        Outcomes may repeat a next state. `options` are those of `MDP`.
        """
        columns = (state, action, next_state, probability, reward, terminated)
        return cls(entries_of_lists(columns, n_states, n_actions), None, **options)

    def _assemble(
        self,
        validated: Validated,
        states: Labels,
        actions: Labels,
        initial: Any,
        discount: float | None,
        horizon: int | None,
        average: bool,
        layout: Layout | None = None,
    ) -> None:
        rows, terminal = validated.rows, _terminal_states(validated.rows)
        if layout is not None and len(layout.features) != rows.n_states:
            raise InputError(f"The layout describes {len(layout.features)} states, not {rows.n_states}.")
        self._set(
            rows=rows,
            objective=Objective.of(discount, horizon, average),
            initial=start_distribution(initial, states, terminal),
            terminal=terminal,
            state_labels=states,
            action_labels=actions,
            layout=layout,
            _doubtful_row=validated.doubtful_row,
        )
        if self.objective.kind == "total" and not rows.stops.any():
            if self._doubtful_row:
                raise InputError(f"{self._doubtful_row} Nothing else stops this process. {REMEDIES}")
            if discount is None and not Graph(self.dynamics).end_components(self.dynamics.reward == 0)[1].any():
                raise InputError(f"This process never stops or rests, so it needs an objective: {CHOICES}.")

    def replace(self, **changes: Any) -> "MDP":
        """A copy with another `discount`, `horizon`, `average`, `initial`, `states`, `actions` or `layout`.

        `average=True` clears the discount and the horizon, and either of those clears `average`.
        """
        if unknown := [name for name in changes if name not in _REPLACEABLE]:
            raise InputError(f"replace cannot change {unknown[0]!r}. {suggestion(unknown[0], _REPLACEABLE)}")
        leaves_average = self.average and any(changes.get(name) is not None for name in ("discount", "horizon"))
        kept = {} if changes.get("average") or leaves_average else self.objective.keywords()
        fields: dict[str, Any] = {"discount": None, "horizon": None, "average": False, "layout": self.layout} | kept
        fields |= {"initial": self.initial} | changes
        for name, old in (("states", self.state_labels), ("actions", self.action_labels)):
            fields[name] = Labels(old.kind, len(old), changes[name]) if name in changes else old
        other = object.__new__(MDP)
        other._assemble(Validated(self.rows, self._doubtful_row), **fields)
        if (self.objective.kind == "total") == (other.objective.kind == "total"):
            other._set(**{name: vars(self)[name] for name in ("dynamics", "reward_spread") if name in vars(self)})
        return other

    @property
    def n_states(self) -> int:
        return self.rows.n_states

    @property
    def n_actions(self) -> int:
        return self.rows.n_actions

    @property
    def states(self) -> Sequence[Hashable]:
        return self.state_labels.names

    @property
    def actions(self) -> Sequence[Hashable]:
        return self.action_labels.names

    @property
    def discount(self) -> float | None:
        return None if self.average else self.objective.discount

    @property
    def horizon(self) -> int | None:
        return self.objective.horizon

    @property
    def average(self) -> bool:
        return self.objective.kind == "average"

    @cached_property
    def mask(self) -> Bools:
        """(S, A): true where the action is allowed."""
        return frozen(self.rows.mask)

    @cached_property
    def rewards(self) -> Floats:
        """(S, A): expected rewards, and 0 for forbidden actions."""
        return frozen(self.by_pair(self.dynamics.reward, 0.0))

    @cached_property
    def idle(self) -> Bools:
        """(S,): the terminal states that pay nothing, in which there is nothing to decide."""
        return frozen(self.terminal & ~self.rewards.any(axis=1))

    @property
    def transitions(self) -> sp.csr_array:
        """A sparse (S * A, S) copy of P. Terminal states have zero rows; missing mass is stopping."""
        rows = self.rows
        row = row_of_entries(rows.indptr)
        kept = self._arrives()
        shape = (self.n_states * self.n_actions, self.n_states)
        return sp.csr_array((rows.probability[kept], (row[kept], rows.target[kept])), shape=shape)

    def _arrives(self) -> Bools:
        """The entries that go on, or that end by entering a terminal state which pays nothing."""
        rows = self.rows
        from_terminal = np.repeat(self.terminal, np.diff(rows.indptr[:: self.n_actions]))
        return ~rows.stops | (self.idle[rows.target] & ~from_terminal)

    @cached_property
    def dynamics(self) -> Dynamics:
        return Dynamics.of(self.rows, zero_if_fair=self.objective.kind == "total")

    @cached_property
    def reward_spread(self) -> float:
        """The most by which the rewards of one row differ, which sets the rounding of their expectation."""
        reward, indptr = self.rows.reward, self.rows.indptr
        return float((reduce_rows(np.maximum, reward, indptr) - reduce_rows(np.minimum, reward, indptr)).max())

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler.of(self.rows, self.initial)

    def by_pair(self, row_values: np.ndarray, forbidden: Any) -> np.ndarray:
        """One value for each row of `dynamics`, laid out as (S, A)."""
        if len(row_values) == self.n_states * self.n_actions:
            return row_values.reshape(self.n_states, self.n_actions)
        table = np.full((self.n_states, self.n_actions), forbidden, dtype=row_values.dtype)
        table[self.mask] = row_values
        return table

    def view(self) -> View:
        return View(self, np.arange(self.n_states), self.n_states)

    def chain(self, policy: Any) -> "MarkovChain":
        """The Markov chain of a stationary policy: (S,) actions or (S, A) probabilities."""
        from mdpgym.models.chain import MarkovChain

        weights = policy_weights(self, policy)
        if len(weights) > 1:
            raise InputError("A policy that changes with time has no single chain. Give one time step of it.")
        table = self.by_pair(weights[0], 0.0).ravel()
        mixing = sp.csr_array((table, np.arange(len(table)), np.arange(0, len(table) + 1, self.n_actions)))
        leak = reduce_rows(np.add, self.rows.probability * ~self._arrives(), self.rows.indptr)
        return MarkovChain.from_moves(mixing @ self.transitions, mixing @ leak, self.initial, self.state_labels)

    def fingerprint(self) -> str:
        """A hash of the outcomes, the start and the objective, but not of the names."""
        return self._fingerprint

    @cached_property
    def _fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.n_states, self.n_actions, self.objective)).encode())
        for array in (*self.rows[2:], self.initial):
            digest.update(array.data)
        return digest.hexdigest()

    def __repr__(self) -> str:
        counts = {
            "states": self.n_states,
            "actions": self.n_actions,
            "transitions": len(self.rows.target),
            "terminal": self.terminal.sum(),
            "forbidden": (~self.mask).sum(),
        }
        sizes = ", ".join(f"{name}={count:,}" for name, count in counts.items() if count)
        return f"<MDP {sizes}; {self.objective}>"


def _terminal_states(rows: Rows) -> Bools:
    """The states in which every outcome stops on the spot."""
    if not rows.stops.any():
        return np.zeros(rows.n_states, dtype=bool)
    by_state = rows.indptr[:: rows.n_actions]
    return reduce_rows(np.logical_and, rows.stops & (rows.target == row_of_entries(by_state)), by_state)
