"""A model seen through an observation channel."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import InputError
from mdpgym.models.immutable import Immutable
from mdpgym.models.inputs import distribution_rows, floats, start_distribution
from mdpgym.models.labels import Labels
from mdpgym.models.mdp import MDP
from mdpgym.models.objective import Objective
from mdpgym.models.product import MAX_NAMED, check_growth, grown_from
from mdpgym.models.view import View
from solvers.arrays import Bools, Floats, Ints, distinct, frozen, sums_by
from solvers.csr import one_hot
from solvers.pomdp.filtering import joint_after
from solvers.product import copied_states, through_channel
from solvers.rows import Rows, indptr_of, row_of_entries

START = "(start)"


class POMDP(Immutable):
    """An MDP whose state is hidden. The agent sees observations and masks, and does not see its rewards.

    Args:
        mdp: the hidden process, with its start and its objective.
        channel: (S, O), the distribution of what a state shows, at the start too. Or (A, S, O), by the action
            taken and the state arrived in; an episode then opens with one more observation, number O.
        observations: names for the O observations.
    """

    mdp: MDP
    rows: Rows  # the outcomes of `mdp`, split by what they show
    observed: Ints  # what each entry of `rows` shows
    observation_labels: Labels
    first: sp.csr_array  # (S, O): what a state shows at the start
    _given_view: View | None = None

    def __init__(self, mdp: MDP, channel: Any, *, observations: Iterable[Hashable] | None = None) -> None:
        if not isinstance(mdp, MDP):
            raise InputError(f"The hidden process is a {type(mdp).__name__}. Give an MDP, and then the channel.")
        table = floats("The channel", channel)
        if not table.size or table.shape[:-1] not in ((mdp.n_states,), (mdp.n_actions, mdp.n_states)):
            raise InputError(
                f"The channel has shape {table.shape}. Give ({mdp.n_states}, O) by state, or "
                f"({mdp.n_actions}, {mdp.n_states}, O) by action and the state arrived in."
            )
        labels = Labels("observation", table.shape[-1], observations)
        matrix = distribution_rows("The channel", table, *(mdp.action_labels, mdp.state_labels)[3 - table.ndim :])
        rows, by_action = mdp.rows, table.ndim == 3
        row = row_of_entries(rows.indptr)
        inputs = rows.target + (row % mdp.n_actions * mdp.n_states if by_action else 0)
        n_outcomes = np.diff(matrix.indptr)[inputs].sum(dtype=np.int64)
        check_growth("This POMDP", mdp.n_states, n_outcomes, "Use a channel with more zeros.")
        entry, observed, chance = through_channel(matrix, inputs)
        indptr = indptr_of(np.bincount(row[entry], minlength=mdp.mask.size))
        outcomes = (rows.target[entry], rows.probability[entry] * chance, rows.reward[entry], rows.stops[entry])
        rows = Rows(mdp.n_states, mdp.n_actions, indptr, *outcomes)
        self._assemble(mdp, rows, observed, labels, None if by_action else matrix)
        self._check_masks()

    @classmethod
    def from_outcomes(cls, mdp: MDP, observed: Ints, labels: Labels, first: sp.csr_array | None = None) -> "POMDP":
        """From the valid observation number that each entry of `mdp.rows` shows. With no `first`, as for (A, S, O)."""
        pomdp = object.__new__(cls)
        pomdp._assemble(mdp, mdp.rows, observed, labels, first)
        pomdp._check_masks()
        return pomdp

    @classmethod
    def from_view(cls, view: View, observations: Iterable[Hashable] | None = None) -> "POMDP":
        mdp, labels = view.mdp, Labels("observation", view.n_observations, observations)
        pomdp = object.__new__(cls)
        pomdp._assemble(mdp, mdp.rows, view.shown[mdp.rows.target], labels, one_hot(view.shown, len(labels)))
        pomdp._set(_given_view=view)
        return pomdp

    def _assemble(self, mdp: MDP, rows: Rows, observed: Ints, labels: Labels, first: sp.csr_array | None) -> None:
        if first is None:
            first = one_hot(np.full(mdp.n_states, len(labels)), len(labels) + 1)
            names = None if isinstance(labels.names, range) else [*labels.names, START]
            labels = Labels("observation", len(labels) + 1, names)
        first.data.flags.writeable = False
        self._set(mdp=mdp, rows=rows, observed=observed.astype(np.int64), observation_labels=labels, first=first)

    def _check_masks(self) -> None:
        if self.mdp.mask.all():
            return
        mdp, starts = self.mdp, self.starts.tocoo()
        state = np.concatenate([starts.col, self.rows.target[~self.rows.stops]])
        seen = np.concatenate([starts.row, self.observed[~self.rows.stops]])
        example = np.zeros(self.n_observations, dtype=np.int64)
        example[seen] = state
        kind = np.unique(mdp.mask, axis=0, return_inverse=True)[1].ravel()
        if (clash := np.flatnonzero(kind[state] != kind[example[seen]])).size:
            pair = mdp.state_labels.describe_all([state[clash[0]], example[seen[clash[0]]]])
            raise InputError(
                f"The {pair} can both show {self.observation_labels.describe(seen[clash[0]])} but allow different "
                "actions, so the mask would tell them apart. Give them the same mask, or different observations."
            )

    def replace(self, **changes: Any) -> "POMDP":
        """A copy with another objective, start or names, as in `MDP.replace`."""
        if view := self._given_view:
            return POMDP.from_view(
                View(self.mdp.replace(**changes), view.shown, view.n_observations), self.observations
            )
        other = object.__new__(POMDP)
        other._assemble(self.mdp.replace(**changes), self.rows, self.observed, self.observation_labels, self.first)
        other._check_masks()
        return other

    @property
    def n_states(self) -> int:
        return self.mdp.n_states

    @property
    def n_actions(self) -> int:
        return self.mdp.n_actions

    @property
    def n_observations(self) -> int:
        return len(self.observation_labels)

    @property
    def states(self) -> Sequence[Hashable]:
        return self.mdp.states

    @property
    def actions(self) -> Sequence[Hashable]:
        return self.mdp.actions

    @property
    def observations(self) -> Sequence[Hashable]:
        return self.observation_labels.names

    @property
    def objective(self) -> Objective:
        return self.mdp.objective

    @property
    def discount(self) -> float | None:
        return self.mdp.discount

    @property
    def horizon(self) -> int | None:
        return self.mdp.horizon

    @property
    def initial(self) -> Floats:
        """(S,): the belief before anything is seen."""
        return self.mdp.initial

    @cached_property
    def starts(self) -> sp.csr_array:
        """(O, S): the joint distribution of the first observation and the first state."""
        joint = sp.csr_array((sp.diags_array(self.initial) @ self.first).T)
        joint.eliminate_zeros()
        return joint

    def start_belief(self, observation: Hashable) -> Floats:
        """(S,): the distribution of the first state, given the first observation."""
        return self.start_beliefs(np.array([self.observation_labels.number(observation)]))[0]

    def update(self, belief: Any, action: Hashable, observation: Hashable, *, terminated: bool = False) -> Floats:
        """(S,): b'(s') proportional to the sum over s of b(s) P(s', observation, terminated | s, action)."""
        before = self.belief(belief)
        numbers = self.mdp.action_labels.number(action), self.observation_labels.number(observation)
        if (forbidding := np.flatnonzero((before > 0) & ~self.mdp.mask[:, numbers[0]])).size:
            raise InputError(
                f"The belief includes {self.mdp.state_labels.describe(forbidding[0])}, which forbids "
                f"{self.mdp.action_labels.describe(numbers[0])}. Give the action that was really played."
            )
        return self.updates(before[None], np.array(numbers[:1]), np.array(numbers[1:]), np.array([terminated]))[0]

    def belief(self, given: Any) -> Floats:
        """(S,) probabilities, from those, a state or a mapping."""
        try:
            return start_distribution(given, self.mdp.state_labels, self.mdp.terminal)
        except InputError as error:
            raise InputError(str(error).replace("initial", "The belief", 1)) from None

    def start_beliefs(self, seen: Ints) -> Floats:
        """`start_belief` for a batch of valid observation numbers."""
        return self._normalized(self.starts[seen].toarray(), seen, "at the start")

    def updates(self, beliefs: Floats, actions: Ints, seen: Ints, terminated: Bools) -> Floats:
        """`update` for a batch of valid beliefs, action numbers and observation numbers."""
        joint = joint_after(self.rows, self.observed, beliefs, actions, seen, terminated)
        if self.horizon and terminated.any():  # a horizon also terminates outcomes that would go on
            joint += joint_after(self.rows, self.observed, beliefs * terminated[:, None], actions, seen, ~terminated)
        return self._normalized(joint, seen, "after this belief and action")

    def _normalized(self, joint: Floats, seen: Ints, when: str) -> Floats:
        chance = joint.sum(axis=1, keepdims=True)
        if not chance.all():
            raise InputError(f"The {self.observation_labels.describe(seen[chance.argmin()])} is impossible {when}.")
        return joint / chance

    def view(self) -> View:
        """The same process with the observation made part of the state."""
        return self._given_view or self._paired

    @cached_property
    def _paired(self) -> View:
        rows, starts, count = self.rows, self.starts.tocoo(), self.n_observations
        arrived, first = rows.target * np.int64(count) + self.observed, starts.col * np.int64(count) + starts.row
        keys = distinct(np.concatenate([arrived, first]))
        state, shown = np.divmod(keys, count)
        n_outcomes = np.diff(rows.indptr[:: self.n_actions])[state].sum(dtype=np.int64)
        check_growth("This POMDP's environment", len(keys), n_outcomes, "Use a channel with more zeros.")
        paired = copied_states(rows, state, np.searchsorted(keys, arrived))
        initial = sums_by(np.searchsorted(keys, first), starts.data, len(keys))
        names = ((self.states[s], self.observations[o]) for s, o in zip(state, shown, strict=True))
        mdp = grown_from(self.mdp, paired, initial, self.mdp.mask[state], names if len(keys) <= MAX_NAMED else None)
        return View(mdp, frozen(shown), count, self)

    def __repr__(self) -> str:
        sizes = f"states={self.n_states:,}, actions={self.n_actions:,}, observations={self.n_observations:,}"
        return f"<POMDP {sizes}; {self.objective}>"


def pomdp_of(view: View) -> POMDP:
    """The POMDP whose own view this is, if there is one, and otherwise one with the view's states."""
    return view.origin if isinstance(view.origin, POMDP) else POMDP.from_view(view)
