"""Policy tables, checked and turned into the weights with which allowed actions are really played."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.inputs import floats, improper_rows, numbers_below
from solvers.arrays import Bools, Floats

if TYPE_CHECKING:
    from mdpgym.models.mdp import MDP


def policy_table(policy: Any, n_cases: int, n_actions: int, horizon: int | None, case: str = "state") -> Floats:
    """(1 or H, n_cases, A) probabilities, from integer actions or float probabilities, with or without time."""
    try:
        array = np.asarray(policy)
    except ValueError:
        raise InputError("The policy must be a rectangular array.") from None
    timings = [(), (horizon,)] if horizon else [()]
    as_actions = array.shape in [(*timing, n_cases) for timing in timings]
    as_probabilities = array.shape in [(*timing, n_cases, n_actions) for timing in timings]
    if as_actions and array.dtype.kind in "iu":
        actions = numbers_below("The policy", array, n_actions).reshape(-1, n_cases, 1)
        return (actions == np.arange(n_actions)).astype(np.float64)
    if not as_probabilities:
        with_time = f", either with a first axis of {horizon} time steps" if horizon else ""
        raise InputError(
            f"The policy has shape {array.shape} and type {array.dtype}. Give ({n_cases},) integer actions or "
            f"({n_cases}, {n_actions}) probabilities{with_time}."
        )
    table = floats("The policy", array).reshape(-1, n_cases, n_actions)
    if (bad := improper_rows(table)).size:
        time, where = bad[0]
        raise InputError(
            f"The policy at {case} {where} is {table[time, where].tolist()}. Give probabilities that sum to 1."
        )
    return table / table.sum(axis=2, keepdims=True)


def as_played(table: Floats, mask: Bools) -> Floats:
    """(..., A) probabilities, once each forbidden action is played as a uniformly random allowed one."""
    stray = (table * ~mask).sum(axis=-1, keepdims=True) / mask.sum(axis=-1, keepdims=True)
    return mask * (table + stray)


def played_weights(mdp: "MDP", table: Floats) -> Floats:
    """A (times, S, A) table as it is played, laid out as (times, rows of `mdp.dynamics`)."""
    if mdp.dynamics.n_rows == mdp.mask.size:
        return table.reshape(len(table), -1)
    return np.ascontiguousarray(as_played(table, mdp.mask)[:, mdp.mask])


def uniform_weights(mdp: "MDP") -> Floats:
    return played_weights(mdp, np.full((1, *mdp.mask.shape), 1 / mdp.n_actions))


def policy_weights(mdp: "MDP", policy: Any) -> Floats:
    """`played_weights` of a table, of a list of action names, or of a mapping from states to actions."""
    if isinstance(policy, Mapping):
        chosen = {mdp.state_labels.number(state): action for state, action in policy.items()}
        if missing := [state for state in np.flatnonzero(~mdp.terminal).tolist() if state not in chosen]:
            raise InputError(f"The policy has no action for {mdp.state_labels.describe_all(missing)}.")
        policy = [mdp.action_labels.number(chosen[s]) if s in chosen else 0 for s in range(mdp.n_states)]
    elif isinstance(policy, list | tuple) and any(isinstance(action, str) for action in policy):
        policy = [mdp.action_labels.number(action) for action in policy]
    return played_weights(mdp, policy_table(policy, mdp.n_states, mdp.n_actions, mdp.horizon))
