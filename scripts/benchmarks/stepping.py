"""Environments, Q-learning and scoring, on FrozenLake8x8."""

import gymnasium
import numpy as np
from harness import Comparison, best_time, require_agreement

import mdpgym

LAKE = "FrozenLake8x8-v1"


def step_one(env, actions):
    env.reset(seed=0)
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()


def step_many(envs, batches):
    envs.reset()
    for actions in batches:
        envs.step(actions)


def plain_q_learning(env, steps):
    generator, q = np.random.default_rng(0), np.zeros((env.observation_space.n, env.action_space.n))
    state = env.reset(seed=0)[0]
    for _ in range(steps):
        action = int(generator.integers(4) if generator.random() < 0.1 else q[state].argmax())
        arrived, reward, terminated, truncated, _ = env.step(action)
        q[state, action] += 0.1 * (reward + 0.99 * (not terminated) * q[arrived].max() - q[state, action])
        state = env.reset()[0] if terminated or truncated else arrived


def measure(quick):
    import envpool
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.monitor import Monitor

    torch.set_num_threads(1)
    generator, model = np.random.default_rng(0), mdpgym.from_gymnasium(LAKE, discount=0.99)
    actions = generator.integers(4, size=100_000).tolist()
    theirs = best_time(lambda: step_one(gymnasium.make(LAKE), actions))[0]
    for name, env in (
        ("make_env", mdpgym.make_env(model, max_episode_steps=200)),
        ("gymnasium.make, FourRooms", gymnasium.make("mdpgym/FourRooms-v0")),
    ):
        ours = best_time(lambda env=env: step_one(env, actions))[0]
        yield Comparison(f"100,000 steps of one environment ({name})", ours, "Gymnasium", theirs, 3)

    for copies, target in ((16, 10), (1024, 40)):
        batches = list(generator.integers(4, size=(2**19 // copies // (8 if copies < 100 else 1), copies)))
        native = mdpgym.make_vec_env(model, copies, max_episode_steps=200)
        pools = [envpool.make_gymnasium(LAKE, num_envs=copies, num_threads=threads) for threads in (1, 2)]
        ours, *theirs = (best_time(lambda e=envs, b=batches: step_many(e, b))[0] for envs in (native, *pools))
        work = f"{len(batches) * copies:,} steps of a vector environment, {copies:,} copies"
        yield Comparison(work, ours, "EnvPool", min(theirs), target)

    steps, lake = 300_000, gymnasium.make(LAKE)
    ours = best_time(lambda: mdpgym.QLearning(lake, seed=0, discount=0.99).learn(steps))[0]
    theirs = best_time(lambda: plain_q_learning(lake, steps), warm=True)[0]
    yield Comparison(f"{steps:,} steps of Q-learning", ours, "a Python loop on Gymnasium", theirs, 100)

    agent, monitored = PPO("MlpPolicy", lake, seed=0).learn(20_000), Monitor(gymnasium.make(LAKE))
    ours, exact = best_time(lambda: mdpgym.evaluate(gymnasium.make(LAKE), agent, deterministic=False).start_value)
    theirs, sampled = best_time(lambda: evaluate_policy(agent, monitored, 1_000, deterministic=False), warm=True)
    require_agreement("scoring", abs(exact - sampled[0]), 4 * (exact / 1_000) ** 0.5 + 2e-3)
    yield Comparison("scoring a PPO policy, import included", ours, "evaluate_policy, 1,000 episodes", theirs, 200)
