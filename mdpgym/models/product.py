"""Larger models built from smaller ones, within a size limit."""

from collections.abc import Hashable, Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.entries import Entries
from mdpgym.models.inputs import check_size, whole_number
from mdpgym.models.mdp import MDP
from solvers.arrays import Bools, Floats, Ints
from solvers.machines import Machine
from solvers.product import Composition
from solvers.rows import Rows

MAX_STATES = 5_000_000
MAX_TRANSITIONS = 50_000_000
MAX_LENGTH = 1_000
MAX_NAMED = 100_000  # the states of a larger lift keep their numbers
_TRIAL_TRANSITIONS = 50_000


def memory_length(what: str, value: Any, least: int = 1) -> int:
    """An order or a delay."""
    if (length := whole_number(what, value, least)) > MAX_LENGTH:
        raise InputError(f"{what} is {length:,}; the limit is {MAX_LENGTH:,}.")
    return length


def check_growth(what: str, n_states: float, n_transitions: float, remedy: str) -> None:
    """Refuse a lift or a product that is past the limits. Call this before allocating it."""
    if n_states > MAX_STATES or n_transitions > MAX_TRANSITIONS:
        states, transitions = (f"{n:,.0f}" if n < 1e15 else f"{Decimal(n):.1e}" for n in (n_states, n_transitions))
        raise InputError(
            f"{what} would have up to {states} states and {transitions} transitions; the limit is "
            f"{MAX_STATES:,} states and {MAX_TRANSITIONS:,} transitions. {remedy}"
        )


def grown_from(base: MDP, rows: Rows, initial: Floats, mask: Bools, states: Iterable[Hashable] | None = None) -> MDP:
    """An MDP with `base`'s objective and actions. It takes over the arrays of `rows`."""
    options = {"initial": initial, "mask": mask, "states": states, "actions": base.actions, "normalize": True}
    return MDP(Entries(*rows), None, **options, **base.objective.keywords())  # type: ignore[arg-type]


def compose(mdp: MDP, symbol: np.ndarray, machine: Machine, what: str, remedy: str) -> tuple[MDP, Ints, np.ndarray]:
    """`mdp` played through `machine`, and for each state of that, the state of `mdp` and the machine's memory."""
    composition = Composition(mdp.rows, mdp.initial, symbol, machine)
    n_states, n_transitions = composition.most()
    # The bound counts cases that may never occur, so a product past it is given a brief trial before it is refused.
    fits = n_states <= MAX_STATES and n_transitions <= MAX_TRANSITIONS
    product = composition.build(np.inf if fits else _TRIAL_TRANSITIONS / (1 + machine.n_memories.bit_length() // 256))
    if product is None:
        check_growth(what, n_states, n_transitions, remedy)
    assert product is not None
    check_size(product.rows.n_states, mdp.n_actions, what=what)
    mask, pairs = composition.choices[product.state], zip(product.state, product.memory, strict=True)
    names = ((mdp.states[state], machine.contents(int(memory))) for state, memory in pairs)
    named = len(product.state) * machine.n_memories.bit_length() <= MAX_NAMED
    return grown_from(mdp, product.rows, product.initial, mask, names if named else None), product.state, product.memory
