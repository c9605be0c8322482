"""The whole job: train PPO on FrozenLake8x8 with four seeds, and measure it at 20 checkpoints.

Each side is a fresh command with two worker processes, so imports count. Ours also writes its report.
"""

import sys
import tempfile

from harness import Comparison, best_time
from starting import python

LAKE, STEPS, SEEDS, CHECKPOINTS, JOBS = "FrozenLake8x8-v1", 50_000, 4, 20, 2


def train_with_sb3_alone(seed, n_judges, n_envs, learning_rate, **settings):
    import gymnasium
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.callbacks import EvalCallback
    from stable_baselines3.common.env_util import make_vec_env

    torch.set_num_threads(1)
    envs, judges = (make_vec_env(lambda: gymnasium.make(LAKE), copies, seed=seed) for copies in (n_envs, n_judges))
    callback = EvalCallback(judges, n_eval_episodes=100, eval_freq=STEPS // CHECKPOINTS // envs.num_envs, verbose=0)
    first_rate = float(learning_rate.removeprefix("lin_"))
    PPO("MlpPolicy", envs, learning_rate=lambda left: first_rate * left, seed=seed, **settings).learn(STEPS, callback)


def measure(quick):
    def ours():
        with tempfile.TemporaryDirectory() as folder:
            options = {"agents": "ppo", "steps": STEPS, "seeds": SEEDS, "jobs": JOBS, "out": f"{folder}/run"}
            python("-m", "mdpgym", "compare", LAKE, *(f"--{name}={value}" for name, value in options.items()))

    seconds = best_time(ours, 0)[0]
    # SB3's examples evaluate on one environment. Many copies side by side are its best case.
    for n_judges in (50,) if quick else (1, 50):
        theirs = best_time(lambda n=n_judges: python(__file__, str(n)), 0, warm=True)[0]
        peer = f"SB3, EvalCallback on {n_judges} {'copy' if n_judges == 1 else 'copies'}"
        yield Comparison("PPO, 4 seeds x 50,000 steps, 20 checkpoints", seconds, peer, theirs, 2)


if __name__ == "__main__":
    from joblib import Parallel, delayed

    from mdpgym.agents.sb3_presets import PRESETS

    Parallel(JOBS)(
        delayed(train_with_sb3_alone)(seed, int(sys.argv[1]), **PRESETS["ppo"].params) for seed in range(SEEDS)
    )
