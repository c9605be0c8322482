"""Every kind of policy, as one kind of function."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.policy import policy_table
from solvers.arrays import Bools, Floats

# From a batch of observations and their (n, A) masks to (n, A) probabilities.
PolicyFunction = Callable[[np.ndarray, Bools], Floats]

_LEAST_CALLS = 256


def policy_function(policy: Any, *, greedy: bool = True) -> PolicyFunction | None:
    """`policy` is an SB3 model or policy, an agent, or a function of one observation. None for a table.

    An agent has `policy(observations, *, greedy)`. One that wraps an SB3 model names it `sb3_model`.
    """
    if (network := sb3_network(policy)) is not None:
        from mdpgym.agents.sb3_policy import action_probabilities

        return partial(_checked, partial(action_probabilities, network, greedy=greedy))
    if callable(getattr(policy, "policy", None)):
        return partial(_checked, lambda observations, _: policy.policy(observations, greedy=greedy))
    return partial(_checked, partial(_call_on_each, policy)) if callable(policy) else None


def sb3_network(policy: Any) -> Any:
    """The SB3 algorithm or policy behind `policy`, if there is one."""
    policy = getattr(policy, "sb3_model", policy)
    return policy if any(kind.__module__.startswith("stable_baselines3.") for kind in type(policy).__mro__) else None


def has_memory(policy: Any) -> bool:
    """Whether this is a recurrent network, which no table can describe."""
    network = sb3_network(policy)
    return hasattr(getattr(network, "policy", network), "lstm_actor")


def _checked(function: Callable[[np.ndarray, Bools], Any], observations: np.ndarray, masks: Bools) -> Floats:
    return policy_table(function(observations, masks), len(masks), masks.shape[1], None, "observation")[0]


def _call_on_each(function: Callable[[Any], Any], observations: np.ndarray, masks: Bools) -> np.ndarray:
    each = observations.tolist() if observations.ndim == 1 else list(observations)
    answers = [np.array(function(observation)) for observation in each]
    # One draw from a policy that samples is not that policy, so make sure that it does not sample.
    for call in range(max(len(each), _LEAST_CALLS)):
        which = call % len(each)
        if not np.array_equal(function(each[which]), answers[which], equal_nan=True):
            raise InputError(
                f"The policy gave different answers for observation {each[which]}. "
                "Return the probabilities of the actions instead of sampling one."
            )
    first = answers[0]
    if first.shape not in ((), masks.shape[1:]) or (first.ndim == 0) != (first.dtype.kind in "iu"):
        raise InputError(
            f"For observation {each[0]} the policy returned {first.tolist()!r}. "
            f"Return an integer action, or {masks.shape[1]} probabilities as floats."
        )
    return answers  # type: ignore[return-value]
