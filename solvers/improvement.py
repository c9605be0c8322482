"""The improvement step that policy iteration takes under every objective."""

import numpy as np

from .arrays import Floats, Ints
from .backup import row_values
from .dynamics import Dynamics
from .residuals import Residuals

SMALL_MODEL = 200  # states; up to here, policy iteration is quick enough to run until no action changes
_PLAIN_NOISE = 2.0**-40


def improve(model: Dynamics, policy: Ints, advantage: Floats, noise: Floats) -> Ints:
    """Switch to the best row wherever it leads by more than its noise. Ties keep their row, so nothing cycles."""
    lead = advantage - advantage[policy][model.owner]
    lead[lead <= noise] = 0.0
    return np.where(model.best_by_state(lead) > 0, model.greedy(lead), policy)


def improve_plainly(model: Dynamics, discount: float, policy: Ints, values: Floats) -> tuple[Ints, float]:
    """Improve in ordinary precision. Also returns the greatest lead of any row."""
    q = row_values(model, discount, values)
    best, own = model.greedy(q), q[policy]
    lead = q[best] - own
    noise = _PLAIN_NOISE * (np.abs(own) + np.abs(values) + np.abs(model.reward[best]))
    return np.where(lead > noise, best, policy), float(lead.max())


def improve_precisely(model: Dynamics, policy: Ints, values: Floats, found: Residuals, steps: float) -> Ints:
    """Improve from compensated residuals. The values are off by at most the policy's residual times `steps`."""
    residual = (np.abs(found.advantage) + found.slack)[policy].max()
    # One huge value would swamp that bound, but elimination is accurate in each state on its own.
    local = _PLAIN_NOISE / 8 * (found.size + np.abs(values)[model.owner])
    return improve(model, policy, found.advantage, found.slack + np.minimum(4 * residual * steps, local))


class History:
    """The policies seen so far."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def is_new(self, policy: Ints) -> bool:
        count = len(self._seen)
        self._seen.add(hash(policy.astype(np.int32, copy=False).tobytes()))
        return len(self._seen) > count
