"""The hidden Markov model."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from mdpgym.errors import InputError
from mdpgym.models import hmm_inputs as given
from mdpgym.models.hmm_decoding import decoding_mdp
from mdpgym.models.immutable import Immutable
from mdpgym.models.inputs import MAX_CELLS, check_cells, generator_of, number, start_distribution, whole_number
from mdpgym.models.labels import Labels
from mdpgym.models.mdp import MDP
from solvers.arrays import Floats
from solvers.classes import can_reach, reachable
from solvers.hmm import forward_backward, learning
from solvers.hmm.learning import Parameters
from solvers.hmm.sampling import SequenceSampler
from solvers.hmm.trellis import Batch, Trellis
from solvers.hmm.viterbi import first_impossible, viable_states, viterbi

_Names = Iterable[Hashable] | None


class HMM(Immutable):
    """p(s, x) = initial[s_0] emissions[s_0, x_0] prod_t transitions[s_t-1, s_t] emissions[s_t, x_t] (final[s_last]).

    Args:
        initial: (N,) or a state. This state emits the first symbol.
        transitions: (N, N).
        emissions: (N, M).
        final: (N,), the chance of ending after each state. With it, a row of transitions and its `final`
            sum to 1, and every sequence is taken to end where it does.
        normalize: rescale the rows of transitions and emissions to sum to 1.
        states, symbols: names. With them, sequences and paths are lists of names; without, arrays of numbers.

    Each method takes one sequence, or a list of them and then gives one answer each. No probability is
    floored or lost to underflow, however long the sequence.
    """

    initial: Floats
    transitions: Floats
    emissions: Floats
    final: Floats | None
    state_labels: Labels
    symbol_labels: Labels

    def __init__(
        self,
        initial: Any,
        transitions: Any,
        emissions: Any,
        *,
        final: Any = None,
        normalize: bool = False,
        states: _Names = None,
        symbols: _Names = None,
    ) -> None:
        onward = given.table("transitions", transitions, 2)
        n_states = len(onward)
        emitted = given.table("emissions", emissions, 2, n_states)
        labels = Labels("state", n_states, states)
        if final is not None:
            onward = np.column_stack([onward, given.table("final", final, 1, n_states)])
        what = "transitions" if final is None else "transitions and final"
        onward = given.stochastic_rows(what, onward, labels, normalize)
        self._set(
            initial=start_distribution(initial, labels, np.zeros(n_states, bool)),
            transitions=onward[:, :n_states].copy(),
            emissions=given.stochastic_rows("emissions", emitted, labels, normalize),
            final=None if final is None else onward[:, n_states].copy(),
            state_labels=labels,
            symbol_labels=Labels("symbol", emitted.shape[1], symbols),
        )

    @classmethod
    def _of(cls, parameters: Parameters, states: _Names, symbols: _Names) -> "HMM":
        return cls(*parameters[:3], final=parameters.final, states=states, symbols=symbols)

    @classmethod
    def fit_labelled(
        cls,
        sequences: Iterable[Sequence[tuple[Hashable, Hashable]]],
        *,
        smoothing: float = 0.0,
        ends: bool = True,
        states: _Names = None,
        symbols: _Names = None,
    ) -> "HMM":
        """Count in sequences of (symbol, state) pairs: p(s' | s) = C(s, s') / C(s), p(x | s) = C(s, x) / C(s).

        `smoothing` is added to every count, and a row with no counts is uniform. With `ends`, the end of a
        sequence is an event, which gives `final`.
        """
        shown, hidden = given.unzipped(sequences)
        state_labels, symbol_labels = (
            given.labels_in("state", hidden, states),
            given.labels_in("symbol", shown, symbols),
        )
        blank = _blank(len(state_labels), len(symbol_labels), ends)
        paths, batch = given.encode(hidden, state_labels, True), given.encode(shown, symbol_labels, True)
        counted = learning.by_counting(paths.symbols, batch, blank, number("smoothing", smoothing, least=0))
        return cls._of(counted, state_labels.names, symbol_labels.names)

    @classmethod
    def fit(
        cls,
        sequences: Any,
        n_states: int,
        *,
        restarts: int = 5,
        ends: bool = False,
        tol: float = 1e-6,
        max_iterations: int | None = None,
        seed: Any = 0,
        symbols: _Names = None,
    ) -> "HMM":
        """The likeliest of `restarts` runs of `baum_welch` from random starts: a local maximum."""
        listed, several = given.as_sequences(sequences)
        labels = given.labels_in("symbol", listed, symbols)
        blank = _blank(whole_number("n_states", n_states), len(labels), ends)
        batch, random = given.encode(listed, labels, several), generator_of(seed)
        runs = (
            _improve(learning.random_start(blank, batch, random), batch, tol, max_iterations)
            for _ in range(whole_number("restarts", restarts))
        )
        return cls._of(max(runs, key=lambda run: run[1])[0], None, labels.names)

    def baum_welch(self, sequences: Any, *, tol: float = 1e-6, max_iterations: int | None = None) -> "HMM":
        """Improve this model until an update gains less than `tol` nats a symbol, or for `max_iterations` updates.

        The likelihood never falls, zeros stay zero, and a state that is never used keeps its rows.
        """
        batch, several = self._encode(sequences)
        self._refuse_impossible(self.trellis, batch, several, forward_backward.log_likelihoods(self.trellis, batch))
        return self._of(_improve(self.parameters, batch, tol, max_iterations)[0], self.states, self.symbols)

    @property
    def states(self) -> Sequence[Hashable]:
        return self.state_labels.names

    @property
    def symbols(self) -> Sequence[Hashable]:
        return self.symbol_labels.names

    @property
    def parameters(self) -> Parameters:
        return Parameters(self.initial, self.transitions, self.emissions, self.final)

    @cached_property
    def trellis(self) -> Trellis:
        return self.parameters.trellis()

    @cached_property
    def sampler(self) -> SequenceSampler:
        final = np.zeros(len(self.initial)) if self.final is None else self.final
        moves = np.block([[self.transitions, final[:, None]], [self.initial, 0.0]])
        return SequenceSampler.of(moves, self.emissions)

    def log_likelihood(self, symbols: Any) -> Any:
        """log p(x), which is -inf for an impossible sequence."""
        batch, several = self._encode(symbols, rows=False)
        totals = forward_backward.log_likelihoods(self.trellis, batch)
        return totals if several else float(totals[0])

    def viterbi(self, symbols: Any) -> tuple[Any, Any]:
        """The most probable path s, and log p(s, x). For several sequences, a list of paths and an array."""
        batch, several = self._encode(symbols)
        states, scores = viterbi(self.trellis, batch)
        self._refuse_impossible(self.trellis, batch, several, scores)
        paths = given.decode(states, batch, self.state_labels)
        return (paths, scores) if several else (paths[0], float(scores[0]))

    def filter(self, symbols: Any) -> Any:
        """(T, N): p(s_t | x_0..x_t), the belief of one who reads from left to right."""
        batch, several = self._encode(symbols)
        totals, beliefs = forward_backward.filtered(self.trellis, batch)
        self._refuse_impossible(self.trellis.unfinished, batch, several, totals)
        return batch.split(beliefs) if several else beliefs

    def posteriors(self, symbols: Any) -> Any:
        """(T, N): p(s_t | x). Their argmax has the most states right, but need not be a possible path."""
        batch, several = self._encode(symbols)
        totals, beliefs = forward_backward.smoothed(self.trellis, batch)
        self._refuse_impossible(self.trellis, batch, several, totals)
        return batch.split(beliefs) if several else beliefs

    def sample(self, length: int | None = None, *, count: int | None = None, seed: Any = None) -> tuple[Any, Any]:
        """A hidden path and its symbols, or lists of `count` of each. Give `length` unless there is `final`."""
        many = 1 if count is None else whole_number("count", count)
        states, batch = self.sampler.sample(many, self.longest_sample(length, many), generator_of(seed))
        paths = given.decode(states, batch, self.state_labels)
        shown = given.decode(batch.symbols, batch, self.symbol_labels)
        return (paths[0], shown[0]) if count is None else (paths, shown)

    def longest_sample(self, length: int | None, count: int) -> int:
        """The step at which to cut a sample off, once it is certain that `count` of them end and fit in memory."""
        if (length is None) == (self.final is None):
            has, remedy = ("no", "Give a length") if length is None else ("an", "Give no length")
            raise InputError(f"This HMM has {has} end event (final=). {remedy}.")
        if self.final is None:
            check_cells("The samples", longest := whole_number("length", length), 8 * count)
            return longest
        check_cells("The samples", self.visits_until_end.sum(), 8 * count)
        return MAX_CELLS

    @cached_property
    def visits_until_end(self) -> np.ndarray:
        """(N,): the expected number of steps in each state of a model with `final`, to about 1e-12 a step."""
        assert self.final is not None
        moves = sparse.csr_array(self.transitions)
        reached = reachable(moves, self.initial)
        if (endless := np.flatnonzero(reached & ~can_reach(moves, self.final > 0))).size:
            trap = self.state_labels.describe_all(endless)
            raise InputError(f"A sequence that enters {trap} never ends. Give each state a way to the end.")
        # The small extra leak keeps the system regular, and matters only far past the limit on samples.
        return np.linalg.solve((1 + 1e-12) * np.eye(len(self.final)) - self.transitions.T, self.initial)

    def decoding_mdp(self, symbols: Any) -> MDP:
        """The MDP over (position, previous state) whose best path and value are those of `viterbi`.

        Rewards are log-probabilities. A state that is impossible, or leads only to a dead end, is masked.
        """
        batch, several = self._encode(symbols)
        if several:
            raise InputError("A decoding MDP is of one sequence. Give a flat list of symbols.")
        trellis, last = self.trellis, len(batch.symbols) - 1
        self._refuse_impossible(trellis, batch, several, viterbi(trellis, batch)[1])
        viable = viable_states(trellis, batch.symbols)

        def rewards(position: int, previous: tuple[Hashable, ...]) -> dict[Hashable, float]:
            moves = trellis.transitions[self.state_labels.number(previous[0])] if position else trellis.initial
            logs = moves + trellis.likelihoods[batch.symbols[position]] + (trellis.final if position == last else 0)
            return {
                self.states[state]: logs[state]
                for state in np.flatnonzero(viable[position] & (logs > -np.inf)).tolist()
            }

        return decoding_mdp(last + 1, self.states, rewards)

    def __repr__(self) -> str:
        ending = "" if self.final is None else ", with an end event"
        return f"<HMM states={len(self.states):,}, symbols={len(self.symbols):,}{ending}>"

    def _encode(self, symbols: Any, rows: bool = True) -> tuple[Batch, bool]:
        sequences, several = given.as_sequences(symbols, self.symbol_labels)
        batch = given.encode(sequences, self.symbol_labels, several)
        if rows:
            check_cells("Steps by states", len(batch.symbols), len(self.initial))
        return batch, several

    def _refuse_impossible(self, trellis: Trellis, batch: Batch, several: bool, logs: Floats) -> None:
        if logs.min() > -np.inf:
            return
        which = int(logs.argmin())
        symbols = batch.split(batch.symbols)[which]
        position = first_impossible(trellis, symbols)
        if position == len(symbols):
            position, cause = position - 1, "end the sequence"
        else:
            cause = f"emit {self.symbol_labels.describe(symbols[position])}"
        raise InputError(
            f"{given.place(which, several)} is impossible at position {position}: no state that can be reached "
            f"there can {cause}. Check the sequence, or smooth the model."
        )


def _blank(n_states: int, n_symbols: int, ends: bool) -> Parameters:
    check_cells("The HMM", n_states, n_states + n_symbols)
    return Parameters.uniform(n_states, n_symbols, bool(ends))


def _improve(start: Parameters, batch: Batch, tol: float, max_iterations: int | None) -> tuple[Parameters, float]:
    check_cells("Steps by states", len(batch.symbols), len(start.initial))
    limit = None if max_iterations is None else whole_number("max_iterations", max_iterations)
    return learning.baum_welch(start, batch, number("tol", tol, least=0), limit)
