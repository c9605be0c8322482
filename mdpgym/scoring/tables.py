"""From any policy on an environment to the table of what it plays in each state."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from mdpgym.envs.blueprint import Blueprint
from mdpgym.envs.encodings import Encoding, Index
from mdpgym.errors import InputError
from mdpgym.models.inputs import numbers_below
from mdpgym.models.policy import played_weights, policy_table, policy_weights
from mdpgym.scoring.policies import has_memory, policy_function, sb3_network
from solvers.arrays import Floats, Ints

MAX_TABLE = 400_000_000
_NUMBERS_PER_CALL = 4_000_000


def is_tabulable(blueprint: Blueprint, policy: Any) -> bool:
    return blueprint.encoding.tabulable and not has_memory(policy)


def table_of(blueprint: Blueprint, policy: Any, greedy: bool) -> Floats:
    """(1 or H, observations, A): the policy's probabilities, for each time only if it can see the time."""
    count, n_actions = blueprint.view.n_observations, blueprint.mdp.n_actions
    function = policy_function(policy, greedy=greedy)
    if function is None:
        numbers = _renumbering(blueprint)
        size = count if numbers is None else int(blueprint.encoding.space.n)  # type: ignore[attr-defined]
        given = policy_table(policy, size, n_actions, blueprint.mdp.horizon, "observation")
        return given if numbers is None else given[:, numbers]
    require_fit(policy, blueprint.encoding)
    times = blueprint.observed_horizon or 1
    if times * count * n_actions > MAX_TABLE:
        raise InputError(
            f"A table of {times:,} times x {count:,} observations x {n_actions} actions is past the limit of "
            f"{MAX_TABLE:,} entries. Use a discount instead of the horizon."
        )
    table = np.full((times, count, n_actions), 1 / n_actions)
    # A window has far more numbers than histories that can occur.
    occurring = np.flatnonzero(np.bincount(blueprint.view.shown))
    cases, size = times * len(occurring), max(1, _NUMBERS_PER_CALL // math.prod(blueprint.encoding.space.shape or ()))
    for first in range(0, cases, size):
        clock, which = np.divmod(np.arange(first, min(first + size, cases)), len(occurring))
        numbers = occurring[which]
        table[clock, numbers] = function(blueprint.encoding(numbers, clock), blueprint.observation_mask[numbers])
    return table


def _renumbering(blueprint: Blueprint) -> Ints | None:
    """What each observation number is shown as, if a wrapper shows it as another number."""
    encoding, numbers = blueprint.encoding, np.arange(blueprint.view.n_observations)
    if isinstance(encoding, Index) or not isinstance(encoding.space, Discrete):
        return None
    return numbers_below("The observations", encoding(numbers, np.zeros_like(numbers)), int(encoding.space.n))


def require_fit(policy: Any, encoding: Encoding) -> None:
    """Refuse an SB3 network that was trained on other observations than these."""
    if (network := sb3_network(policy)) is None:
        return
    if not _alike(network.observation_space, encoding.space):
        raise InputError(
            f"The network observes {network.observation_space}, which does not fit this environment's "
            f"{encoding.space}. Score it on its own environment, with the wrappers that it was trained with."
        )
    normaliser = getattr(network, "_vec_normalize_env", None)
    if getattr(normaliser, "norm_obs", False) and not encoding.is_normalised:
        raise InputError("The network was trained on normalised observations. Score it on model.get_env().")


def _alike(ours: Space, theirs: Space) -> bool:
    """Wrappers that rescale may change a Box's bounds, so those are not compared."""
    return ours.shape == theirs.shape if isinstance(ours, Box) and isinstance(theirs, Box) else ours == theirs


def weights_of(blueprint: Blueprint, policy: Any, greedy: bool) -> Floats:
    """(1 or H, rows of the model's dynamics): how often each allowed action is really played."""
    view = blueprint.view
    if view.shows_state and isinstance(policy, Mapping | list | tuple) and _renumbering(blueprint) is None:
        return policy_weights(view.mdp, policy)
    table = table_of(blueprint, policy, greedy)
    return played_weights(view.mdp, table if view.shows_state else table[:, view.shown])
