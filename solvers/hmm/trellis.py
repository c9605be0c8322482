"""What every inference routine takes: a model in logarithms, and sequences laid end to end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints

# Products of probabilities that stay above this are exact to rounding, and their reciprocals can be summed.
_SAFE = 1e-280
_FEW_STATES = 6


def logarithm(probabilities: Floats) -> Floats:
    """log, with log 0 = -inf and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(np.ascontiguousarray(probabilities))


class Batch(NamedTuple):
    """Sequence k is `symbols[offsets[k]:offsets[k + 1]]`. Both are int64, and no sequence is empty."""

    symbols: Ints
    offsets: Ints

    @classmethod
    def of(cls, sequences: Sequence[Ints]) -> "Batch":
        return cls(np.concatenate(sequences, dtype=np.int64), offsets_of([len(each) for each in sequences]))

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def split(self, by_step: np.ndarray) -> list[np.ndarray]:
        """An array with one row a step, cut into one piece a sequence."""
        return [by_step[start:stop] for start, stop in pairwise(self.offsets.tolist())]


def offsets_of(lengths: Sequence[int] | Ints) -> Ints:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


class Linear(NamedTuple):
    """A trellis in plain probabilities. Each row of `likelihoods` is divided by exp(`shifts`), its largest."""

    initial: Floats
    transitions: Floats
    final: Floats
    likelihoods: Floats
    shifts: Floats
    floor: float  # a weight above this cannot underflow in one more step


@dataclass(frozen=True, eq=False)
class Trellis:
    """A path s scores `initial[s0] + sum_t likelihoods[x_t, s_t] + sum_t transitions[s_t-1, s_t] + final[s_last]`.

    All four hold logarithms, with -inf for impossible: shapes (N,), (N, N), (N,) and (M, N). `final` is zero
    for a model with no end event. For log-likelihoods that differ at every step, let the symbols be 0..T-1.
    """

    initial: Floats
    transitions: Floats
    final: Floats
    likelihoods: Floats

    @property
    def logs(self) -> tuple[Floats, Floats, Floats, Floats]:
        return self.initial, self.transitions, self.final, self.likelihoods

    @property
    def unrolled(self) -> tuple[int, ...]:
        """N zeros if the states are too few to vectorise, else none.

        A tuple's length is part of its type, so a kernel that takes N from it is compiled with unrolled loops.
        """
        return (0,) * len(self.initial) if len(self.initial) <= _FEW_STATES else ()

    @cached_property
    def unfinished(self) -> "Trellis":
        """The trellis of sequences that are not known to have ended."""
        return replace(self, final=np.zeros_like(self.final)) if self.final.any() else self

    @cached_property
    def linear(self) -> Linear:
        shifts = np.nan_to_num(self.likelihoods.max(axis=1), neginf=0.0)
        likelihoods = self.likelihoods - shifts[:, None]
        least_move = min(_least_finite(logs) for logs in (self.initial, self.transitions, self.final))
        floor = np.exp(min(np.log(_SAFE) - least_move - _least_finite(likelihoods), 1.0))
        return Linear(
            np.exp(self.initial),
            np.exp(self.transitions),
            np.exp(self.final),
            np.exp(likelihoods),
            shifts,
            float(floor),
        )


def _least_finite(logs: Floats) -> float:
    return float(np.min(logs, where=logs > -np.inf, initial=0.0))
