"""The Markov chain."""

import math
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import InputError
from mdpgym.models.chain_inputs import count_moves, read_matrix
from mdpgym.models.chain_summary import ChainSummary, describe, summarize
from mdpgym.models.chain_tasks import to_predict, to_watch
from mdpgym.models.immutable import Immutable
from mdpgym.models.inputs import floats, generator_of, start_distribution, state_set, whole_number
from mdpgym.models.labels import Labels
from mdpgym.models.mdp import MDP
from mdpgym.models.sequences import read_sequences
from mdpgym.models.view import View
from solvers import classes
from solvers.arrays import Bools, Floats, Ints, frozen
from solvers.chains import hitting, passage, powers, spectrum
from solvers.chains.balance import balancing_logs
from solvers.chains.entropy import entropy, row_entropies
from solvers.chains.stationary import stationary_by_class
from solvers.chains.walk import walk
from solvers.rows import indptr_of

MAX_TABLE = 25_000_000  # numbers in a dense answer: 5,000 by 5,000
MAX_MIXING_STATES = 2000
MAX_SAMPLE = 100_000_000
MAX_STEPPING = 1e11  # multiply-adds spent on stepping a distribution


class MarkovChain(Immutable):
    """A finite Markov chain. Immutable, and sparse inside.

    Arrays are indexed by state number; lists of states hold their names. A state can be given by either.
    Wherever a `start` is taken, it is a state or a distribution.

    Args:
        transitions: (S, S), dense or SciPy sparse; row i is the distribution after state i. A zero row is a
            terminal state, where the chain ends. P[i, i] = 1 is an absorbing state, where it runs on.
        initial: a state or a distribution. By default uniform over the states that are not terminal.
        may_stop: a row's missing mass is the probability of stopping.
        normalize: rescale each row to sum to 1.
        states: names, which may be any hashable values.
    """

    _csr: tuple[Floats, Ints, Ints]
    leak: Floats  # (S,): the probability of stopping, which is 1 in a terminal state
    terminal: Bools
    initial: Floats
    state_labels: Labels

    def __init__(
        self,
        transitions: Any,
        initial: Any = None,
        may_stop: bool = False,
        normalize: bool = False,
        states: Iterable[Hashable] | None = None,
    ) -> None:
        moves, leak, labels = read_matrix(transitions, may_stop, normalize, states)
        self._assemble(moves, leak, initial, labels)

    @classmethod
    def from_moves(cls, moves: sp.csr_array, leak: Floats, initial: Any, states: Labels) -> "MarkovChain":
        """From another model's validated arrays. Each row and its leak sum to 1; a tiny leak is kept."""
        chain = object.__new__(cls)
        chain._assemble(moves.copy(), leak.copy(), initial, states)
        return chain

    def _assemble(self, moves: sp.csr_array, leak: Floats, initial: Any, states: Labels) -> None:
        if not (moves.has_canonical_format and moves.data.all()):
            moves = moves.copy()
            moves.sum_duplicates()
            moves.eliminate_zeros()
        terminal = np.diff(moves.indptr) == 0
        self._set(
            _csr=(moves.data, moves.indices, moves.indptr),
            leak=np.where(terminal, 1.0, leak),
            terminal=terminal,
            initial=start_distribution(initial, states, terminal),
            state_labels=states,
        )

    @classmethod
    def fit(cls, sequences: Any, *, states: Iterable[Hashable] | None = None, ends: bool = False) -> "MarkovChain":
        """Estimate the start and the transitions by counting: P[i, j] = C(i, j) / C(i).

        `ends` says that each sequence ended because the process did, and not just the watching. A state
        that was never seen to be left becomes terminal.
        """
        labels, codes, lengths = read_sequences(sequences, states)
        return cls.from_moves(*count_moves(codes, lengths, len(labels), bool(ends)), labels)

    @property
    def n_states(self) -> int:
        return len(self.leak)

    @property
    def states(self) -> Sequence[Hashable]:
        return self.state_labels.names

    @property
    def moves(self) -> sp.csr_array:
        """P, as a sparse matrix on this chain's own read-only arrays."""
        return sp.csr_array(self._csr, shape=(self.n_states, self.n_states))

    @property
    def transitions(self) -> sp.csr_array:
        """A sparse copy of P."""
        return self.moves.copy()

    # Paths and steps

    def sample(self, steps: int, *, start: Any = None, seed: Any = None) -> list[Hashable]:
        """The start and the next `steps` states, or fewer if the chain stops. `seed` may be a Generator."""
        if (steps := whole_number("steps", steps, 0)) > MAX_SAMPLE:
            raise InputError(f"steps is {steps:,}; the limit for one path is {MAX_SAMPLE:,}.")
        rng = generator_of(seed)
        first = rng.choice(self.n_states, p=self._start(start))
        return self._names(walk(self._watched.sampler, first, steps, rng))

    def log_probability(self, path: Iterable[Hashable], *, start: Any = None) -> float:
        """The natural logarithm of the probability that the chain begins with `path`; -inf if it cannot."""
        if not np.iterable(path) or not (numbers := [self.state_labels.number(state) for state in path]):
            raise InputError(f"The path is {path!r}. Give a list of one or more states.")
        steps = self.moves[numbers[:-1], numbers[1:]] if len(numbers) > 1 else []
        with np.errstate(divide="ignore"):
            return float(np.log(self._start(start)[numbers[0]]) + np.log(steps).sum())

    def probability(self, path: Iterable[Hashable], *, start: Any = None) -> float:
        return math.exp(self.log_probability(path, start=start))

    def matrix(self, steps: int = 1) -> Floats:
        """(S, S): P^steps, by squaring."""
        self._check_table(self.n_states, "Use distribution(steps, start=...) for one row, or .transitions.")
        steps = whole_number("steps", steps, 0)
        return self.moves.toarray() if steps == 1 else powers.power(self.moves, self.leak, steps)

    def distribution(self, steps: int, *, start: Any = None) -> Floats:
        """(S,): where the chain is after `steps` steps. Missing mass has stopped."""
        return self._advance(self._start(start), whole_number("steps", steps, 0), summed=False)

    def entropy(self, steps: int, *, start: Any = None) -> float:
        """The entropy of the state after `steps` steps, in bits. Having stopped counts as one more state."""
        steps, stopped = whole_number("steps", steps, 0), 0.0
        if steps and self.leak.any():
            stopped = float(self.expected_visits(steps - 1, start=self._start(start)) @ self.leak)
        return entropy(np.append(self.distribution(steps, start=start), stopped))

    def _advance(self, start: Floats, steps: int, summed: bool) -> Floats:
        stepping = steps * (self.moves.nnz + self.n_states + 5000.0)
        squaring = steps.bit_length() * (self.n_states**3 / 10 + 20_000)
        if squaring < stepping and self.n_states**2 <= MAX_TABLE:
            return start @ (powers.power_sum if summed else powers.power)(self.moves, self.leak, steps)
        if stepping > MAX_STEPPING:
            raise InputError(
                f"steps is {steps:,}; the limit for a chain of this size is {int(steps * MAX_STEPPING / stepping):,}. "
                "Use long_run_distribution() or expected_visits(start=...) for the long run."
            )
        return powers.step_by_step(self.moves, start, steps, summed)

    # Structure

    @cached_property
    def _classes(self) -> Ints:
        return frozen(classes.by_smallest_state(classes.communicating_classes(self.moves)))

    @cached_property
    def class_of(self) -> Ints:
        """(S,): each state's place in `recurrent_classes()`, or -1 if it is transient."""
        return frozen(classes.recurrent_labels(self.moves, self.leak))

    def communicating_classes(self) -> list[list[Hashable]]:
        """The sets of states that can all reach each other, ordered by their smallest state."""
        return self._groups(self._classes)

    def recurrent_classes(self) -> list[list[Hashable]]:
        """The communicating classes that are never left and never stop, ordered by their smallest state."""
        return self._groups(self.class_of)

    def transient_states(self) -> list[Hashable]:
        """The states visited only finitely often. Terminal states are among them."""
        return self._names(np.flatnonzero(self.class_of < 0))

    def absorbing_states(self) -> list[Hashable]:
        alone = np.bincount(self.class_of + 1)[self.class_of + 1] == 1
        return self._names(np.flatnonzero(alone & (self.class_of >= 0)))

    def terminal_states(self) -> list[Hashable]:
        return self._names(np.flatnonzero(self.terminal))

    def accessible_states(self, start: Any = None) -> list[Hashable]:
        """The states that can be reached in zero or more steps."""
        return self._names(np.flatnonzero(classes.reachable(self.moves, self._start(start))))

    def periods(self) -> list[int]:
        """The period of each recurrent class."""
        return classes.periods_and_phases(self.moves, self.class_of)[0].tolist()

    def period(self) -> int:
        """The least common multiple of the recurrent classes' periods."""
        self._require_recurrence("period")
        return math.lcm(*set(self.periods()))

    def is_irreducible(self) -> bool:
        return not self._classes.any()

    def is_ergodic(self) -> bool:
        """Irreducible, never stopping, and aperiodic. Some texts leave out the last."""
        return not self.class_of.any() and self.period() == 1

    def is_reversible(self) -> bool:
        """No state is transient, and pi[i] P[i, j] = pi[j] P[j, i] within rounding."""
        return bool(self.class_of.min() >= 0) and balancing_logs(self.moves) is not None

    # The long run

    @cached_property
    def _stationary(self) -> Floats:
        return frozen(stationary_by_class(self.moves, self.class_of))

    def stationary_distribution(self) -> Floats:
        """(S,): the one pi with pi P = pi. Raises unless there is exactly one."""
        self._require_one_class("stationary distribution")
        return self._stationary.copy()

    def stationary_distributions(self) -> Floats:
        """(k, S): one for each recurrent class. Every stationary distribution is a mixture of these."""
        count = self.class_of.max() + 1
        self._check_table(count, "Use long_run_distribution(start=...), or 1 / return_times() for all at once.")
        return (np.arange(count)[:, None] == self.class_of) * self._stationary

    def long_run_distribution(self, *, start: Any = None) -> Floats:
        """(S,): the expected long-run share of time in each state, for any chain. Missing mass has stopped."""
        weights = hitting.class_probabilities(self.moves, self.leak, self.class_of, self._start(start))
        return np.append(weights, 0.0)[self.class_of] * self._stationary

    def entropy_rate(self, *, start: Any = None) -> float:
        """The long-run entropy of a step given the state before it, in bits."""
        return float(self.long_run_distribution(start=start) @ row_entropies(self.moves.data, self.moves.indptr))

    def spectral_gap(self) -> float:
        """1 minus the second largest modulus of an eigenvalue: 0 with a period or several recurrent classes.

        An estimate, checked to six digits; raises ConvergenceError where the check fails.
        """
        self._require_recurrence("spectral gap")
        return spectrum.spectral_gap(self.moves, self.leak) if self.periods() == [1] else 0.0

    def mixing_time(self, distance: float = 0.25) -> int | float:
        """The fewest steps after which every start is within that total variation of the stationary distribution.

        It is inf if the chain is periodic or may stop.
        """
        if floats("distance", distance).ndim or not 1e-10 <= distance < 0.5:
            raise InputError(f"The distance is {distance!r}. Give a number of at least 1e-10 and below 0.5.")
        self._require_one_class("mixing time")
        if self.period() > 1 or self.leak.any():
            return math.inf
        if self.n_states > MAX_MIXING_STATES:
            raise InputError(
                f"The chain has {self.n_states:,} states; the limit for a mixing time is {MAX_MIXING_STATES:,}. "
                "Use spectral_gap() or distribution(steps, start=...)."
            )
        return powers.mixing_time(self.moves, self.leak, self._stationary, distance)

    # Visits, hitting and absorption

    def expected_visits(self, steps: int | None = None, *, start: Any = None) -> Floats:
        """(S, S): I + P + ... + P^steps, or the whole series. With a `start`, only its row, (S,).

        Over all time the entry is inf for a recurrent state that can be reached, and 0 for any that cannot.
        """
        steps = None if steps is None else whole_number("steps", steps, 0)
        if start is not None and steps is not None:
            return self._advance(self._start(start), steps, summed=True)
        if start is not None:
            return hitting.visits_from(self.moves, self.leak, self.class_of, self._start(start))
        self._check_table(self.n_states, "Pass start= for one row.")
        if steps is None:
            return hitting.visits(self.moves, self.leak, self.class_of)
        return powers.power_sum(self.moves, self.leak, steps)

    def hitting_probabilities(self, targets: Any) -> Floats:
        """(S,): the probability of ever being in `targets`, a state or several. It is 1 on them."""
        return hitting.hitting_probabilities(self.moves, self.leak, state_set("targets", targets, self.state_labels))

    def hitting_times(self, targets: Any) -> Floats:
        """(S,): the expected steps to reach `targets`: 0 on them, and inf where they may never be reached."""
        return hitting.hitting_times(self.moves, self.leak, state_set("targets", targets, self.state_labels))

    def first_passage_times(self) -> Floats:
        """(S, S): column j is `hitting_times(j)`, so the diagonal is 0."""
        self._check_table(self.n_states, "Use hitting_times(target) for one column.")
        return passage.first_passage_times(self.moves, self.leak, self.class_of)

    def return_times(self) -> Floats:
        """(S,): the expected steps to come back to each state, 1 / pi; inf for a transient state."""
        with np.errstate(divide="ignore"):
            return 1 / self._stationary

    def absorption_probabilities(self) -> Floats:
        """(S, k + t): the probability of ending in each recurrent class, and then in each terminal state."""
        ends = self.class_of.copy()
        ends[self.terminal] = ends.max() + 1 + np.arange(self.terminal.sum())
        self._check_table(ends.max() + 1, "Use hitting_probabilities(targets) for one column.")
        return hitting.absorption_probabilities(self.moves, self.leak, ends)

    def absorption_times(self) -> Floats:
        """(S,): the expected steps until the chain enters a recurrent class or a terminal state, or stops."""
        return hitting.exit_times(self.moves, self.leak, (self.class_of < 0) & ~self.terminal)

    # As an environment

    def to_watch(self, rewards: Any = None, **options: Any) -> MDP:
        """An MDP with one action, which earns `rewards`, (S,), on leaving each state.

        `options` are those of `MDP`. By default the objective is the total reward if the chain is sure to
        stop, and otherwise the long-run average.
        """
        return to_watch(self, rewards, options)

    def to_predict(self, **options: Any) -> MDP:
        """An MDP whose action guesses the next state, and earns 1 if right. `options` are as for `to_watch`."""
        return to_predict(self, options)

    @cached_property
    def _watched(self) -> MDP:
        return self.to_watch()

    def view(self) -> View:
        return self._watched.view()

    def summary(self) -> ChainSummary:
        """The structure and the main figures. Those that would take long are left out, with a note."""
        return summarize(self)

    def __repr__(self) -> str:
        return describe(self)

    def _start(self, start: Any) -> Floats:
        return self.initial if start is None else start_distribution(start, self.state_labels, self.terminal)

    def _names(self, numbers: Ints) -> list[Hashable]:
        listed = numbers.tolist()
        return listed if isinstance(self.states, range) else list(map(self.states.__getitem__, listed))

    def _groups(self, labels: Ints) -> list[list[Hashable]]:
        names = self._names(np.argsort(labels, kind="stable"))
        bounds = indptr_of(np.bincount(labels + 1)).tolist()
        return [names[first:end] for first, end in pairwise(bounds[1:])]

    def _check_table(self, columns: int, remedy: str) -> None:
        if int(columns) * self.n_states > MAX_TABLE:
            raise InputError(
                f"The answer would hold {self.n_states:,} x {columns:,} numbers; the limit is {MAX_TABLE:,}. {remedy}"
            )

    def _require_recurrence(self, what: str) -> None:
        if self.class_of.max() < 0:
            where = self.state_labels.describe_all(np.flatnonzero(self.leak))
            raise InputError(f"The chain has no {what}, as it is sure to stop (at {where}). See expected_visits().")

    def _require_one_class(self, what: str) -> None:
        self._require_recurrence(what)
        if self.class_of.max() > 0:
            first = classes.smallest_states(self.class_of)
            raise InputError(
                f"The chain has no single {what}, as it has {len(first):,} recurrent classes (those of "
                f"{self.state_labels.describe_all(first)}). See stationary_distributions() or long_run_distribution()."
            )
