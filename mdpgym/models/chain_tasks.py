"""A chain as a decision problem: one to watch, or one to predict."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.entries import entries_of_lists
from mdpgym.models.inputs import check_size, floats
from mdpgym.models.mdp import MDP
from mdpgym.models.objective import names_objective
from solvers.arrays import Bools, Floats, Ints
from solvers.rows import row_of_entries

if TYPE_CHECKING:
    from mdpgym.models.chain import MarkovChain


def to_watch(chain: "MarkovChain", rewards: Any, options: dict[str, Any]) -> MDP:
    size = chain.n_states
    rewards = np.zeros(size) if rewards is None else floats("rewards", rewards)
    if rewards.shape != (size,):
        raise InputError(f"The rewards have shape {rewards.shape}. Give one for each state, ({size},).")
    state, target, probability, stops = _outcomes(chain)
    entries = entries_of_lists((state, 0, target, probability, rewards[state], stops), size, 1)
    entries.pair_reward = rewards.copy()
    return MDP(entries, None, **_with_defaults(chain, {"actions": ["watch"]} | options))


def to_predict(chain: "MarkovChain", options: dict[str, Any]) -> MDP:
    size = chain.n_states
    state, target, probability, stops = _outcomes(chain)
    check_size(size, size, size * len(state), "A model with one guess for each state")
    guess = np.arange(size)[:, None]
    columns = (state, guess, target, probability, (guess == target) & ~stops, stops)
    options = {"actions": chain.states} | _with_defaults(chain, options)
    return MDP.from_transitions(*columns, n_states=size, n_actions=size, **options)


def _outcomes(chain: "MarkovChain") -> tuple[Ints, Ints, Floats, Bools]:
    """State, next state, probability and whether it stops. A leak is listed, so that a tiny one survives."""
    moves, leaky = chain.moves, np.flatnonzero((chain.leak > 0) & ~chain.terminal)
    state, target = np.append(row_of_entries(moves.indptr), leaky), np.append(moves.indices, leaky)
    return state, target, np.append(moves.data, chain.leak[leaky]), np.arange(len(state)) >= moves.nnz


def _with_defaults(chain: "MarkovChain", options: dict[str, Any]) -> dict[str, Any]:
    options = {"initial": chain.initial, "states": chain.states} | options
    if not names_objective(options):
        options |= {"discount": 1} if chain.class_of.max() < 0 else {"average": options.get("average", True)}
    return options
