"""Every kind of policy, as one kind of function."""

from collections.abc import Callable
from functools import partial
from os import PathLike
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
    if isinstance(policy, str | PathLike):
        raise InputError(f"The policy is the text {str(policy)!r}. Load the agent first, as with PPO.load.")
    if (network := sb3_network(policy)) is not None:
        from mdpgym.agents.sb3_policy import action_probabilities

        return partial(_checked, partial(action_probabilities, network, greedy=greedy))
    if callable(getattr(policy, "policy", None)):
        return partial(_checked, lambda observations, _: policy.policy(observations, greedy=greedy))
    return partial(_checked, partial(_call_on_each, policy)) if callable(policy) else None


def sb3_network(policy: Any) -> Any:
    """The SB3 algorithm or policy behind `policy`, if there is one."""
    policy = getattr(policy, "sb3_model", policy)
    if getattr(policy, "__name__", "") == "predict" and sb3_network(getattr(policy, "__self__", None)) is not None:
        raise InputError("Pass the SB3 model itself, not its predict method, and choose with deterministic=.")
    return policy if any(kind.__module__.startswith("stable_baselines3.") for kind in type(policy).__mro__) else None


def has_memory(policy: Any) -> bool:
    """Whether this is a recurrent network, which no table can describe."""
    network = sb3_network(policy)
    return hasattr(getattr(network, "policy", network), "lstm_actor")


def _checked(function: Callable[[np.ndarray, Bools], Any], observations: np.ndarray, masks: Bools) -> Floats:
    return policy_table(function(observations, masks), len(masks), masks.shape[1], None, "observation")[0]


def _call_on_each(function: Callable[[Any], Any], observations: np.ndarray, masks: Bools) -> list[np.ndarray]:
    each = observations.tolist() if observations.ndim == 1 else list(observations)
    answers = [_answer(function, observation, masks.shape[1]) for observation in each]
    # One draw from a policy that samples is not that policy, so make sure that it does not sample.
    for call in range(max(len(each), _LEAST_CALLS)):
        which = call % len(each)
        if not np.array_equal(_answer(function, each[which], masks.shape[1]), answers[which], equal_nan=True):
            raise InputError(
                f"The policy gave different answers for observation {each[which]}. "
                "Return the probabilities of the actions instead of sampling one."
            )
    return answers


def _answer(function: Callable[[Any], Any], observation: Any, n_actions: int) -> np.ndarray:
    given = function(observation)
    # The pair that `predict` returns is ragged, so it becomes objects and is refused below.
    answer = np.array(given, dtype=object if isinstance(given, tuple) and any(part is None for part in given) else None)
    if (answer.shape, answer.dtype.kind) not in (((), "i"), ((), "u"), ((n_actions,), "f")):
        raise InputError(
            f"For observation {observation} the policy returned {given!r}. "
            f"Return an integer action, or {n_actions} probabilities as floats."
        )
    return answer
