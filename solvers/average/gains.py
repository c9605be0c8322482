"""The best gain within each end component, by each method."""

import numpy as np

from ..answer import Progress, Request
from ..arrays import EPS, Floats
from ..improvement import SMALL_MODEL
from ..linear_program import relative_values
from ..pace import Pace
from ..residuals import Precise
from ..sweeper import Sweeper
from .components import Components, Gains
from .policy_iteration import policy_iteration

_STEP_SIZE = 0.85  # short of a full step, so that a periodic chain settles


def best_gains(parts: Components, request: Request) -> Gains:
    progress, start = Progress(request), request.start
    progress.begin(np.zeros(len(parts.first_state)))
    if request.only_sweeps:
        return _relative_value_iteration(parts, progress, start)
    if request.method == "linear_program":
        start = relative_values(parts.model, parts.label)
    elif request.method == "auto" and parts.model.n_states > SMALL_MODEL and request.share:
        gains = _relative_value_iteration(parts, progress, start)
        if (gains.errors <= parts.tolerances(gains.gain, request)).all():
            return gains
        start = gains.relative.high
    return policy_iteration(parts, progress, start)


def _relative_value_iteration(parts: Components, progress: Progress, start: Floats | None) -> Gains:
    """Each gain lies between the least and the greatest change that a backup makes in its component."""
    model, request = parts.model, progress.request
    pace = Pace(model, request.method)
    sweeper = Sweeper(model, 1.0, start, step_size=_STEP_SIZE)
    while True:
        switches = sweeper.back_up()[3]
        values, improved = sweeper.previous, sweeper.values
        change = improved - values
        least, greatest = parts.lowest(change), parts.highest(change)
        rounding = (model.longest_row + 4) * EPS * parts.highest(np.abs(values) + np.abs(improved))
        gain, residual = (least + greatest) / 2, float((greatest - least).max())
        errors = (greatest - least) / 2 + rounding
        shortfall = float((errors / parts.tolerances(gain, request)).max())
        must_stop = progress.record(gain, residual)
        if must_stop or shortfall <= 1 or (errors <= 1.1 * rounding).all() or not pace.goes_on(shortfall):
            return Gains(gain, errors, Precise.of(values), np.inf, sweeper.policy, progress)
        improved -= (1 - _STEP_SIZE) * change
        pace.sweep(sweeper, switches, residual, shortfall, by_span=True)
        improved -= improved[parts.first_state][parts.label]
