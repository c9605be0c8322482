"""Bayes' rule for a batch of beliefs."""

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..jit import kernel
from ..rows import Rows


def joint_after(rows: Rows, observed: Ints, beliefs: Floats, actions: Ints, seen: Ints, stopped: Bools) -> Floats:
    """(n, S): the probability of each next state together with `seen` and `stopped`. Entry e shows `observed[e]`."""
    joint = np.zeros(beliefs.shape)
    evidence = (np.array(actions, dtype=np.int64), np.array(seen, dtype=np.int64), np.array(stopped, dtype=bool))
    _add_outcomes(rows, observed, np.array(beliefs, order="C"), *evidence, joint)
    return joint


@kernel
def _add_outcomes(
    rows: Rows, observed: Ints, beliefs: Floats, actions: Ints, seen: Ints, stopped: Bools, joint: Floats
) -> None:
    for case in range(len(actions)):
        for state in range(rows.n_states):
            if beliefs[case, state] > 0:
                row = state * rows.n_actions + actions[case]
                for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                    if observed[entry] == seen[case] and rows.stops[entry] == stopped[case]:
                        joint[case, rows.target[entry]] += beliefs[case, state] * rows.probability[entry]
