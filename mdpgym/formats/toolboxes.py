"""The array layouts of other MDP libraries, neither of which is needed to read them."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import InputError
from mdpgym.models.entries import checked_sparse
from mdpgym.models.inputs import MAX_PAIRS, check_size, floats, numbers_below
from mdpgym.models.mdp import MDP


def from_mdptoolbox(transitions: Any, rewards: Any, discount: float | None = None, **options: Any) -> MDP:
    """From pymdptoolbox's P, with one dense or sparse (S, S) matrix an action, and R: (S,), (S, A) or like P.

    `options` are those of `MDP`.
    """
    return MDP(_blocks(transitions), _blocks(rewards), discount=discount, action_first=True, **options)


def _blocks(value: Any) -> Any:
    """That library keeps matrices in object arrays, and (S, A) rewards in sparse ones too."""
    if sp.issparse(value):
        return checked_sparse("rewards", value).toarray()
    return list(value) if isinstance(value, np.ndarray) and value.dtype == object else value


def from_quantecon(
    rewards: Any,
    transitions: Any = None,
    discount: float | None = None,
    s_indices: Any = None,
    a_indices: Any = None,
    **options: Any,
) -> MDP:
    """From a QuantEcon `DiscreteDP`, or from the arguments that one takes. `options` are those of `MDP`.

    Those are R (S, A) and Q (S, A, S), where a reward of -inf forbids the action; or R (L,) and a dense or sparse
    Q (L, S) for the L allowed pairs (`s_indices`, `a_indices`).
    """
    if transitions is None:
        if not all(hasattr(rewards, name) for name in ("R", "Q", "beta")):
            raise InputError("Give a DiscreteDP, or its R, Q and discount.")
        problem = rewards
        if discount is None and not options.get("average"):
            discount = problem.beta
        return from_quantecon(problem.R, problem.Q, discount, problem.s_indices, problem.a_indices, **options)
    rewards = floats("R", rewards)
    if s_indices is not None or a_indices is not None:
        rewards, transitions = _spread(rewards, transitions, s_indices, a_indices)
    if rewards.ndim != 2:
        raise InputError(f"R has shape {rewards.shape}. Give (S, A), or (L,) with s_indices and a_indices.")
    allowed = rewards != -np.inf
    if (stuck := np.flatnonzero(~allowed.any(axis=1))).size:
        raise InputError(f"State {stuck[0]} has no allowed action. Give it one with a finite reward.")
    return MDP(transitions, np.where(allowed, rewards, 0.0), mask=allowed, discount=discount, **options)


def _spread(rewards: np.ndarray, transitions: Any, s_indices: Any, a_indices: Any) -> tuple[np.ndarray, sp.csr_array]:
    """The allowed pairs' rows, among empty ones for all other pairs."""
    matrix = checked_sparse("transitions", transitions) if sp.issparse(transitions) else floats("Q", transitions)
    if (
        matrix.ndim != 2
        or not rewards.size
        or {np.shape(s_indices), np.shape(a_indices), rewards.shape} != {matrix.shape[:1]}
    ):
        raise InputError(f"Q has shape {matrix.shape}. It needs one row for each of R, s_indices and a_indices.")
    n_states = matrix.shape[1]
    states, actions = numbers_below("s_indices", s_indices, n_states), numbers_below("a_indices", a_indices, MAX_PAIRS)
    n_actions = int(actions.max()) + 1
    check_size(n_states, n_actions)
    rows = states.astype(np.int64) * n_actions + actions
    if (counts := np.bincount(rows)).max() > 1:
        state, action = divmod(int(counts.argmax()), n_actions)
        raise InputError(f"State {state}, action {action} is listed twice. List each pair once.")
    table = np.full((n_states, n_actions), -np.inf)
    table[states, actions] = rewards
    listed = sp.coo_array(matrix)
    return table, sp.csr_array((listed.data, (rows[listed.row], listed.col)), shape=(table.size, n_states))
