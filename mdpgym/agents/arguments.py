"""What every built-in agent does with its arguments."""

from typing import Any, NamedTuple

import gymnasium
import numpy as np

from mdpgym.agents.metering import Meter, Metered
from mdpgym.envs.blueprint import Blueprint
from mdpgym.envs.sources import as_env
from mdpgym.errors import InputError
from mdpgym.models.inputs import number
from mdpgym.wrappers.layers import layers_of
from mdpgym.wrappers.stack import blueprint_of

FALLBACK_DISCOUNT = 0.99
_ORDINARY_REWARDS = (0.01, 100)


class Playable(NamedTuple):
    """With a `blueprint`, an agent may leave `env` alone and play natively. It then keeps `meter` itself."""

    env: Any
    blueprint: Blueprint | None
    meter: Meter


def playable(source: Any) -> Playable:
    """`source` is a model, an id, a file or an environment."""
    env = as_env(source)
    try:
        blueprint = blueprint_of(env)
    except InputError:
        if not isinstance(env, gymnasium.Env):
            raise
        return Playable(env, None, Meter())
    for layer in layers_of(env):
        if isinstance(layer, Metered):
            # Under a wrapper that changes the model, the native states would not be those that the meter counts.
            same = blueprint.mdp is blueprint_of(layer).mdp
            return Playable(env, blueprint if same else None, layer.meter)
    return Playable(env, blueprint, Meter())


def default_discount(blueprint: Blueprint | None) -> float:
    """The model's own, except that 1 is safe only where the agent sees the end coming."""
    if blueprint is None:
        return FALLBACK_DISCOUNT
    discount = blueprint.mdp.objective.discount
    return discount if discount < 1 or blueprint.observed_horizon else FALLBACK_DISCOUNT


def default_reward_scale(blueprint: Blueprint | None) -> float:
    """1 if the largest reward is of ordinary size, or else the power of ten nearest to a typical nonzero one.

    A network's outputs move by about the same amount at each update, whatever the units of its targets. The median
    keeps one great penalty from shrinking all other rewards to nothing. Only the sizes are read, not what earns them.
    """
    if blueprint is None:
        return 1.0
    sizes = np.abs(blueprint.mdp.rows.reward)
    sizes = sizes[sizes > 0]
    if not len(sizes) or _ORDINARY_REWARDS[0] <= sizes.max() <= _ORDINARY_REWARDS[1]:
        return 1.0
    return 10.0 ** round(float(np.log10(np.median(sizes))))


def positive(what: str, value: Any, most: float = 1e150) -> float:
    if not 0 < number(what, value) <= most:
        raise InputError(f"{what} is {value!r}. Give a number above 0, and at most {most:g}.")
    return float(value)
