"""Drawing hidden paths and their symbols."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..jit import kernel
from ..sampling import draw
from .trellis import Batch


class SequenceSampler(NamedTuple):
    """Running sums. `moves` is (N + 1, N + 1): the last row is the start and the last column the end."""

    moves: Floats
    emissions: Floats

    @classmethod
    def of(cls, moves: Floats, emissions: Floats) -> "SequenceSampler":
        sums = moves.cumsum(axis=1), emissions.cumsum(axis=1)
        # Each row then ends on exactly 1, so rounding never picks an impossible last entry.
        return cls(*(np.ascontiguousarray(rows / rows[:, -1:]) for rows in sums))

    def sample(self, count: int, longest: int, random: np.random.Generator) -> tuple[Ints, Batch]:
        """The states and symbols of `count` sequences, each up to its end event or `longest` steps."""
        offsets = np.zeros(count + 1, np.int64)
        steps = np.empty((2, 0), np.int64)
        sequence, used = 0, 0
        while sequence < count:
            more = max(used, 64)
            steps = np.concatenate([steps, np.empty((2, more), np.int64)], axis=1)
            sequence, used = _extend(*self, random.random((more, 2)), longest, steps, offsets, sequence, used)
        return steps[0, :used].copy(), Batch(steps[1, :used].copy(), offsets)


@kernel
def _extend(
    moves: Floats,
    emissions: Floats,
    uniforms: Floats,
    longest: int,
    steps: Ints,
    offsets: Ints,
    sequence: int,
    used: int,
) -> tuple[int, int]:
    """Go on until the uniform numbers run out or the last sequence ends."""
    boundary = len(moves) - 1
    for k in range(len(uniforms)):
        previous = steps[0, used - 1] if used > offsets[sequence] else boundary
        state = draw(moves[previous], 0, boundary + 1, uniforms[k, 0])
        if state != boundary:
            steps[0, used] = state
            steps[1, used] = draw(emissions[state], 0, emissions.shape[1], uniforms[k, 1])
            used += 1
        if state == boundary or used - offsets[sequence] == longest:
            sequence += 1
            offsets[sequence] = used
            if sequence == len(offsets) - 1:
                break
    return sequence, used
