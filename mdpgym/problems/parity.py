"""Name the parity of bits that are no longer shown."""

import numpy as np

from mdpgym.models.higher_order import HigherOrderMDP
from mdpgym.models.higher_order_base import check_order
from mdpgym.models.inputs import whole_number


def delayed_parity(size: int = 2, delay: int = 1, discount: float = 0.9) -> HigherOrderMDP:
    """Each step shows a fair coin. Earn 1 for the parity of the `size` coins before the newest `delay`.

    Coins from before the start count as 0. A window of `size + delay` earns 1 a step, and a shorter one can
    only guess once its padding has gone. Probes memory of which no part helps without the rest.
    """
    size, delay = whole_number("size", size), whole_number("delay", delay, least=0)
    order = check_order(size + delay, 2, 2)
    histories = np.arange(2**order)
    parity = np.bitwise_count(histories % 2**size) % 2
    return HigherOrderMDP(
        np.full((len(histories), 2, 2), 0.5),
        parity[:, None] == np.arange(2),
        order,
        initial=0.5 * (histories % 2 ** (order - 1) == 0),
        discount=discount,
        actions=("even", "odd"),
    )
