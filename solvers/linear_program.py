"""Bellman's equations as a linear program, for SciPy's HiGHS.

HiGHS works to about 1e-7 and proves nothing, so its answer only chooses the policy that is then evaluated.
"""

import numpy as np
import scipy.sparse as sp

from .answer import largest
from .arrays import Floats, Ints
from .csr import one_hot
from .dynamics import Dynamics
from .errors import ConvergenceError


def least_values(model: Dynamics, discount: float) -> Floats:
    """Minimise the sum of v, subject to v(s) >= r + discount * P v for every row."""
    return _minimise(
        np.ones(model.n_states), discount * model.moves - one_hot(model.owner, model.n_states), model.reward
    )


def relative_values(model: Dynamics, component: Ints) -> Floats:
    """Minimise each component's gain g, subject to g + h(s) >= r + P h for every row. Returns h."""
    gains = one_hot(component[model.owner], component.max() + 1)
    constraints = sp.hstack([model.moves - one_hot(model.owner, model.n_states), -gains])
    costs = np.append(np.zeros(model.n_states), np.ones(gains.shape[1]))
    return _minimise(costs, constraints, model.reward)[: model.n_states]


def _minimise(costs: Floats, constraints: sp.sparray, reward: Floats) -> Floats:
    from scipy.optimize import linprog  # slow to import

    scale = largest(reward) or 1.0
    result = linprog(costs, A_ub=constraints, b_ub=-reward / scale, bounds=(None, None), method="highs")
    if not result.success:
        raise ConvergenceError(f'HiGHS could not solve the linear program ({result.message}). Use method="auto".')
    return scale * result.x
