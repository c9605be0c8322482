"""Two small chains of second order, of which only the newest state is shown.

The task is to guess the next state, and by default the objective is the long-run rate of right guesses.
"""

from typing import Any

from mdpgym.models.higher_order import HigherOrderChain, HigherOrderMDP

TWO_SYMBOLS = ((0.4, 0.6), (0.4, 0.6), (0.2, 0.8), (0.5, 0.5))
THREE_SYMBOLS = (*[(0.6, 0.4, 0.0)] * 3, (0.0, 0.0, 1.0), *[(0.3, 0.2, 0.5)] * 2, *[(0.0, 0.6, 0.4)] * 3)


def two_symbols(**objective: Any) -> HigherOrderMDP:
    """After a 1, the chance of another depends on the state before. Probes memory that changes no best guess."""
    return HigherOrderChain(TWO_SYMBOLS, order=2).to_predict(**objective)


def three_symbols(**objective: Any) -> HigherOrderMDP:
    """First order, except that 0 and then 1 is always followed by 2. Probes memory that only one state needs."""
    return HigherOrderChain(THREE_SYMBOLS, order=2).to_predict(**objective)
