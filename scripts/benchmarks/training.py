"""The whole job: train PPO on FrozenLake8x8 with four seeds, and measure it at 20 checkpoints.

Each side is a fresh command with two worker processes, so imports count. Ours also writes its report.
"""

import tempfile

from harness import Comparison, best_time
from starting import python

LAKE, STEPS, SEEDS, CHECKPOINTS, JOBS = "FrozenLake8x8-v1", 50_000, 4, 20, 2
JUDGES = 1  # copies in the environment that EvalCallback is given, as in SB3's own examples


def train_with_sb3_alone(seed, n_envs, learning_rate, **settings):
    import gymnasium
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.callbacks import EvalCallback
    from stable_baselines3.common.env_util import make_vec_env

    torch.set_num_threads(1)
    envs, judges = (make_vec_env(lambda: gymnasium.make(LAKE), copies, seed=seed) for copies in (n_envs, JUDGES))
    callback = EvalCallback(judges, n_eval_episodes=100, eval_freq=STEPS // CHECKPOINTS // envs.num_envs, verbose=0)
    first_rate = float(learning_rate.removeprefix("lin_"))
    PPO("MlpPolicy", envs, learning_rate=lambda left: first_rate * left, seed=seed, **settings).learn(STEPS, callback)


def measure(quick):
    def ours():
        with tempfile.TemporaryDirectory() as folder:
            options = {"agents": "ppo", "steps": STEPS, "seeds": SEEDS, "jobs": JOBS, "out": f"{folder}/run"}
            python("-m", "mdpgym", "compare", LAKE, *(f"--{name}={value}" for name, value in options.items()))

    seconds = best_time(ours, 0)[0], best_time(lambda: python(__file__), 0, warm=True)[0]
    yield Comparison("PPO, 4 seeds x 50,000 steps, 20 checkpoints", seconds[0], "SB3 and EvalCallback", seconds[1], 2)


if __name__ == "__main__":
    from joblib import Parallel, delayed

    from mdpgym.agents.sb3_presets import PRESETS

    Parallel(JOBS)(delayed(train_with_sb3_alone)(seed, **PRESETS["ppo"].params) for seed in range(SEEDS))
