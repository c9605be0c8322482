"""One step of a recurrent Stable-Baselines3 network, read without disturbing it."""

from typing import Any

import numpy as np
import torch

from mdpgym.errors import InputError
from solvers.arrays import Floats


def recurrent_step(model: Any, observations: np.ndarray, memory: Any, greedy: bool) -> tuple[Floats, Any]:
    """(n, A) action probabilities for n episodes side by side, and their memory, which is None at the start."""
    network = getattr(model, "policy", model)
    if not network.observation_space.contains(observations.max(axis=0)):
        raise InputError(f"The network observes {network.observation_space}, which does not fit this environment.")
    if memory is None:
        layers, _, width = network.lstm_hidden_state_shape
        memory = (torch.zeros(layers, len(observations), width, device=network.device),) * 2
    was_training = network.training
    network.set_training_mode(False)
    try:
        with torch.no_grad():
            no_restart = torch.zeros(len(observations), device=network.device)
            actions, memory = network.get_distribution(network.obs_to_tensor(observations)[0], memory, no_restart)
    finally:
        network.set_training_mode(was_training)
    chances = actions.distribution.probs.cpu().numpy().astype(np.float64)
    if greedy:
        return np.eye(chances.shape[1])[chances.argmax(axis=1)], memory
    return chances / chances.sum(axis=1, keepdims=True), memory
