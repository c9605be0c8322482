"""Sample paths."""

import numpy as np

from ..arrays import Ints
from ..jit import kernel
from ..sampling import Sampler, draw


def walk(sampler: Sampler, start: int, steps: int, rng: np.random.Generator) -> Ints:
    """The start and up to `steps` more states of a model with one action."""
    path = np.empty(steps + 1, dtype=np.int32)
    path[0] = start
    return path[: _walk(sampler, path, rng)]


@kernel
def _walk(sampler: Sampler, path: Ints, rng: np.random.Generator) -> int:
    for time in range(1, len(path)):
        state = path[time - 1]
        first, end = int(np.int64(sampler.indptr[state])), sampler.indptr[state + 1]
        entry = draw(sampler.cumulative, first, end, rng.random())
        path[time] = sampler.target[entry]
        if sampler.stops[entry]:  # on the spot, or by entering a terminal state
            return time if path[time] == state else time + 1
    return len(path)
