"""The few states that each symbol allows, from its counts blended with a guess."""

import numpy as np

from ..arrays import Floats, Ints
from ..jit import kernel

GUESS_WEIGHT = 0.3  # the guess counts as this many sightings
LEAST_SHARE = 3e-3  # of the likeliest group; one that is below it and was never seen is impossible
MOST_GUESSES = 20


@kernel
def blend(guesses: Floats, seen: Floats, kinds: Ints, numbers: Ints) -> tuple[Ints, Ints, Floats]:
    """Sparse rows of max(C(x), 1) p(state | x): their starts, states and values. No row is empty.

    `guesses` and `seen` are (symbols, groups): probabilities and counts. For symbols never seen, `seen` may be
    empty. In group g symbol x is in state `numbers[kinds[x], g]`, where -1 rules the group out.
    """
    count, groups = guesses.shape
    starts = np.empty(count + 1, np.int64)
    states, values, shares = np.empty(guesses.size, np.int64), np.empty(guesses.size), np.empty(groups)
    starts[0] = 0
    for x in range(count):
        top, sightings = 0.0, 0.0
        for g in range(groups):
            times = seen[x, g] if len(seen) else 0.0
            shares[g] = times + GUESS_WEIGHT * guesses[x, g] + 1e-300 if numbers[kinds[x], g] >= 0 else -1.0
            top = max(top, shares[g])
            sightings += times
        least = LEAST_SHARE * top
        while True:
            end, total, guessed = starts[x], 0.0, 0
            for g in range(groups):
                was_seen = len(seen) > 0 and seen[x, g] > 0
                if was_seen or (shares[g] >= least and guessed < MOST_GUESSES):
                    states[end], values[end] = numbers[kinds[x], g], shares[g]
                    total += shares[g]
                    end += 1
                    guessed += not was_seen
            if guessed < MOST_GUESSES or least == top:
                break
            least = min(2 * least, top)
        for k in range(starts[x], end):
            values[k] *= max(sightings, 1.0) / total
        starts[x + 1] = end
    return starts, states[: starts[count]], values[: starts[count]]
