"""The improvement step that policy iteration takes under every objective."""

import numpy as np

from .answer import largest
from .arrays import Floats, Ints
from .backup import row_values
from .dynamics import Dynamics
from .residuals import Residuals

SMALL_MODEL = 200  # states; up to here, policy iteration is quick enough to run until no action changes
_PLAIN_NOISE = 2.0**-40
_MOST_SETBACKS = 40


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
    """Notices when rounding, rather than any real gain, is what keeps the policy changing."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._best: Floats | None = None
        self._setbacks = 0

    def note(self, values: Floats, afresh: bool = False) -> None:
        """In exact arithmetic no value ever falls. `afresh` says that these cannot be compared with earlier ones."""
        if self._best is not None and not afresh:
            self._setbacks += bool((values < self._best - 1e-6 * np.abs(self._best) - 1e-12 * largest(values)).any())
            values = np.maximum(values, self._best)
        self._best = values

    @property
    def trusts_plain_precision(self) -> bool:
        return self._setbacks < _MOST_SETBACKS / 4

    def is_new(self, policy: Ints) -> bool:
        count = len(self._seen)
        self._seen.add(hash(policy.astype(np.int32, copy=False).tobytes()))
        return count < len(self._seen) <= 200 + 2 * len(policy) and self._setbacks < _MOST_SETBACKS
