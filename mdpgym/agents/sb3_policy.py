"""Action probabilities and value estimates, read from a Stable-Baselines3 network without disturbing it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from mdpgym.errors import InputError
from solvers.arrays import Bools, Floats

_INPUTS_PER_CHUNK = 4_000_000  # SB3 turns each index into a dense one-hot vector


def action_probabilities(model: Any, observations: np.ndarray, masks: Bools, *, greedy: bool) -> Floats:
    """(n, A): what `predict` would do, with `deterministic=greedy`. Only maskable policies use `masks`."""
    network = getattr(model, "policy", model)
    if getattr(network.action_space, "n", None) != masks.shape[1]:
        raise InputError(f"The network acts in {network.action_space}, but there are {masks.shape[1]} actions.")
    if _is_value_based(network):
        preference = critic_values(model, observations)
        exploring = 0.0 if greedy else _exploration_rate(model)
    else:
        maskable = type(getattr(network, "action_dist", None)).__name__.startswith("Maskable")

        def probabilities(inputs: torch.Tensor, chunk: slice) -> torch.Tensor:
            options = {"action_masks": masks[chunk].copy()} if maskable else {}
            return network.get_distribution(inputs, **options).distribution.probs

        preference = _in_chunks(network, observations, probabilities)
        if not greedy:
            return preference / preference.sum(axis=1, keepdims=True)
        exploring = 0.0
    table = np.full(preference.shape, exploring / masks.shape[1])
    table[np.arange(len(table)), preference.argmax(axis=1)] += 1 - exploring
    return table


def recurrent_step(model: Any, observations: np.ndarray, memory: Any, greedy: bool) -> tuple[Floats, Any]:
    """(n, A) action probabilities for n episodes side by side, and their memory, which is None at the start."""
    network = getattr(model, "policy", model)
    if not network.observation_space.contains(observations.max(axis=0)):
        raise InputError(f"The network observes {network.observation_space}, which does not fit this environment.")
    if memory is None:
        layers, _, width = network.lstm_hidden_state_shape
        memory = (torch.zeros(layers, len(observations), width, device=network.device),) * 2
    with _reading(network):
        no_restart = torch.zeros(len(observations), device=network.device)
        actions, memory = network.get_distribution(network.obs_to_tensor(observations)[0], memory, no_restart)
    chances = _finite([actions.distribution.probs])
    if greedy:
        return np.eye(chances.shape[1])[chances.argmax(axis=1)], memory
    return chances / chances.sum(axis=1, keepdims=True), memory


def critic_values(model: Any, observations: np.ndarray) -> Floats:
    """The network's own estimates: (n, A) action values for DQN and QR-DQN, otherwise (n,) state values."""
    network = getattr(model, "policy", model)
    return _outputs_of_critic(network, observations) * getattr(network, "reward_scale", 1.0)  # set by SB3Agent


def _outputs_of_critic(network: Any, observations: np.ndarray) -> Floats:
    if hasattr(network, "q_net"):
        return _in_chunks(network, observations, lambda inputs, _: network.q_net(inputs))
    if hasattr(network, "quantile_net"):
        return _in_chunks(network, observations, lambda inputs, _: network.quantile_net(inputs).mean(1))
    return _in_chunks(network, observations, lambda inputs, _: network.predict_values(inputs)[:, 0])


def _is_value_based(network: Any) -> bool:
    if not any(hasattr(network, part) for part in ("q_net", "quantile_net", "get_distribution")):
        raise InputError(f"mdpgym cannot read a {type(network).__name__}. Pass a function of the observation.")
    return not hasattr(network, "get_distribution")


def _exploration_rate(model: Any) -> float:
    if not hasattr(model, "exploration_rate"):
        return 0.0
    # The attribute is 0 until the first step, and the warm-up ignores it and acts at random.
    return 1.0 if model.num_timesteps < max(model.learning_starts, 1) else float(model.exploration_rate)


def _in_chunks(network: Any, observations: np.ndarray, read: Callable[[Any, slice], torch.Tensor]) -> Floats:
    space = network.observation_space
    if observations.shape[1:] != space.shape or (
        isinstance(space, spaces.Discrete | spaces.MultiDiscrete) and not space.contains(observations.max(axis=0))
    ):
        raise InputError(f"The network observes {space}, which does not fit this environment's observations.")
    size = max(1, _INPUTS_PER_CHUNK // spaces.flatdim(space))
    chunks = [slice(start, start + size) for start in range(0, len(observations), size)]
    with _reading(network):
        return _finite([read(network.obs_to_tensor(observations[chunk])[0], chunk) for chunk in chunks])


@contextmanager
def _reading(network: Any) -> Iterator[None]:
    was_training = network.training
    network.set_training_mode(False)
    try:
        with torch.no_grad():
            yield
    finally:
        network.set_training_mode(was_training)


def _finite(outputs: list[torch.Tensor]) -> Floats:
    result = np.concatenate([output.cpu().numpy() for output in outputs]).astype(np.float64)
    if not np.isfinite(result).all():
        raise InputError("The network's outputs are not finite: training has diverged. Lower the learning rate.")
    return result
