"""One step of many copies of a model."""

import numpy as np

from .arrays import Bools, Floats, Ints
from .jit import kernel
from .sampling import Sampler, allowed_row, draw

RESET_NEXT_STEP, RESET_SAME_STEP, RESET_BY_CALLER = range(3)
STATE, CLOCK, ENDED, ARRIVED_STATE, ARRIVED_CLOCK, FORBIDDEN = range(6)
UNIFORMS_PER_COPY = 3
BAD_ACTION, NEEDS_RESET = -1, -2


@kernel
def step_copies(
    sampler: Sampler,
    horizon: int,
    time_limit: int,
    reset_mode: int,
    copies: Ints,
    actions: Ints,
    uniforms: Floats,
    used: int,
    tally: Ints,
    rewards: Floats,
    terminated: Bools,
    truncated: Bools,
) -> int:
    """Advance `copies`, a (6, n) table with the rows named above, and fill the three outputs.

    `horizon` and `time_limit` are 0 for none. `tally` is (times, S, A), with no times for none, and counts
    the actions really played. Returns how many uniforms are now used, or an error code if nothing was done.
    """
    n_actions, indptr, cumulative, target, reward, stops, starts, start_cumulative = sampler
    for copy in range(len(actions)):
        if copies[ENDED, copy]:
            if reset_mode == RESET_BY_CALLER:
                return NEEDS_RESET
        elif not 0 <= actions[copy] < n_actions:
            return BAD_ACTION
    for copy in range(len(actions)):
        state, clock = copies[STATE, copy], copies[CLOCK, copy]
        restart = copies[ENDED, copy] != 0
        earned, stopped, cut_short, forbidden = 0.0, False, False, False
        if not restart:
            row = state * n_actions + actions[copy]
            forbidden = indptr[row] == indptr[row + 1]
            if forbidden:
                row = allowed_row(indptr, state, n_actions, uniforms[used])
                used += 1
            if len(tally):
                tally[min(clock, len(tally) - 1), state, row - state * n_actions] += 1
            entry = draw(cumulative, np.int64(indptr[row]), np.int64(indptr[row + 1]), uniforms[used])
            used += 1
            state, clock, earned = target[entry], clock + 1, reward[entry]
            stopped, cut_short = stops[entry] | (clock == horizon), clock == time_limit
            if reset_mode == RESET_SAME_STEP:
                copies[ARRIVED_STATE, copy], copies[ARRIVED_CLOCK, copy] = state, clock
                restart = stopped | cut_short
        if restart:
            state, clock = starts[draw(start_cumulative, 0, len(starts), uniforms[used])], 0
            used += 1
        copies[STATE, copy], copies[CLOCK, copy] = state, clock
        copies[ENDED, copy], copies[FORBIDDEN, copy] = (stopped | cut_short) & ~restart, forbidden
        rewards[copy], terminated[copy], truncated[copy] = earned, stopped, cut_short
    return used
