"""Stable-Baselines3's algorithms, with hyperparameters that suit small problems. This does not import torch.

The libraries' defaults are made for millions of steps. Here many copies share each forward pass, and updates
are few and large, with a learning rate that falls to 0 so that actions of close value are told apart.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Preset(NamedTuple):
    package: str
    name: str
    params: Mapping[str, Any]


_ACTOR_CRITIC = {"gae_lambda": 0.8, "ent_coef": 0.01}
_PPO = _ACTOR_CRITIC | {"n_envs": 32, "n_steps": 16, "batch_size": 256, "n_epochs": 4, "learning_rate": "lin_0.002"}
_A2C = _ACTOR_CRITIC | {"n_envs": 16, "n_steps": 5, "learning_rate": "lin_0.003"}
_RECURRENT = _PPO | {"learning_rate": "lin_0.005", "policy_kwargs": {"lstm_hidden_size": 32, "net_arch": [32]}}
_TRPO = {"n_envs": 32, "n_steps": 32, "batch_size": 512, "n_critic_updates": 5, "learning_rate": 0.005}
_TRPO |= {"gae_lambda": 0.8, "target_kl": 0.02}
_DQN = {"n_envs": 16, "train_freq": 1, "batch_size": 256, "learning_rate": "lin_0.003", "buffer_size": 100_000}
_DQN |= {"learning_starts": 500, "target_update_interval": 250}
_DQN |= {"exploration_fraction": 0.5, "exploration_final_eps": 0.1}

PRESETS = {
    "a2c": Preset("stable_baselines3", "A2C", _A2C),
    "ppo": Preset("stable_baselines3", "PPO", _PPO),
    "dqn": Preset("stable_baselines3", "DQN", _DQN),
    "qr-dqn": Preset("sb3_contrib", "QRDQN", _DQN | {"batch_size": 128, "policy_kwargs": {"n_quantiles": 16}}),
    "trpo": Preset("sb3_contrib", "TRPO", _TRPO),
    "maskable-ppo": Preset("sb3_contrib", "MaskablePPO", _PPO),
    "recurrent-ppo": Preset("sb3_contrib", "RecurrentPPO", _RECURRENT),
}
