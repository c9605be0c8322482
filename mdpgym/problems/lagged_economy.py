"""The economy, where policy takes time to bite."""

import numpy as np

from mdpgym.models.pomdp import POMDP
from mdpgym.models.product import MAX_NAMED, compose, memory_length
from mdpgym.models.view import View
from mdpgym.problems.economy import ACTIONS, STATES, economy
from solvers.machines import Delay


def lagged_economy(lag: int = 1, discount: float = 0.9) -> POMDP:
    """Each action takes effect `lag` steps later, and until then the bank holds. Only the economy is shown.

    A state is the economy and then the pending actions, newest first. Probes memory of one's own actions.
    """
    machine = Delay(len(ACTIONS), lag := memory_length("lag", lag), ACTIONS.index("hold"))
    unread = np.zeros(len(STATES), dtype=np.int64)
    mdp, state, queue = compose(economy(discount=discount), unread, machine, "This economy", "Use a shorter lag.")
    if mdp.n_states <= MAX_NAMED:
        pending = ([ACTIONS[action] for action in machine.contents(memory)] for memory in queue.tolist())
        mdp = mdp.replace(states=[(STATES[now], *later) for now, later in zip(state, pending, strict=True)])
    return POMDP.from_view(View(mdp, state, len(STATES)), STATES)
