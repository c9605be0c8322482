"""Returns sampled from the environments agree with `evaluate`."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_for_sb3

import mdpgym

OBJECTIVES = [{"discount": 0.6}, {"discount": 1}, {"horizon": 4}, {"horizon": 3, "discount": 0.5}]


def awkward_model(objective):
    """Masks, rows that stop, rewards by next state, and a terminal state in which episodes may start."""
    rng = np.random.default_rng(1)
    transitions = rng.dirichlet(np.ones(5), (5, 3)) * rng.choice([0.7, 1], (5, 3, 1))
    mask = np.array([[1, 1, 1], [0, 1, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1]], dtype=bool)
    rewards = 3 * rng.normal(size=(5, 3, 1)) + rng.normal(size=(5, 3, 5))
    return mdpgym.MDP(transitions, rewards, mask=mask, may_stop=True, terminal=[4], initial=[0.2] * 5, **objective)


def careless_policy(mdp):
    """It ignores the mask, and changes with time if it can."""
    return np.random.default_rng(2).dirichlet(np.full(3, 0.5), (mdp.horizon or 1, 5))


def choose(table, observations, rng):
    states, times = observations.T if observations.ndim == 2 else (observations, 0)
    chances = table[np.minimum(times, len(table) - 1), states]
    return (rng.random((len(chances), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)


def one_at_a_time(mdp, table, rng):
    env, returns = mdpgym.make_env(mdp, max_episode_steps=-1), np.zeros(4_000)
    env.reset(seed=0)
    for episode in range(len(returns)):
        observation, weight, terminated = env.reset()[0], 1.0, False
        while not terminated:
            observation, reward, terminated, _, _ = env.step(choose(table, np.array([observation]), rng)[0])
            returns[episode] += weight * reward
            weight *= mdp.discount
    return returns


def first_episodes(step, observations, mdp, table, rng):
    returns, weights = np.zeros(len(observations)), np.ones(len(observations))
    while weights.any():
        observations, rewards, ended = step(choose(table, observations, rng))[:3]
        returns += weights * rewards
        weights *= mdp.discount * ~ended
    return returns


def in_a_vector(mdp, table, rng):
    envs = mdpgym.make_vec_env(mdp, 100_000)
    return first_episodes(envs.step, envs.reset(seed=0)[0], mdp, table, rng)


def for_sb3(mdp, table, rng):
    envs = mdpgym.make_sb3_env(mdp, 3_000, seed=0)
    return first_episodes(envs.step, envs.reset(), mdp, table, rng)


@pytest.mark.parametrize("play", [one_at_a_time, in_a_vector, for_sb3])
@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
def test_mean_returns(objective, play):
    mdp = awkward_model(objective)
    table = careless_policy(mdp)
    returns = play(mdp, table, np.random.default_rng(3))
    exact = mdpgym.evaluate(mdp, table if mdp.horizon else table[0]).start_value
    assert abs(returns.mean() - exact) <= 4 * returns.std() / len(returns) ** 0.5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
def test_the_checkers_pass(objective):
    env = mdpgym.make_env(awkward_model(objective))
    check_env(env.unwrapped, skip_render_check=True)
    check_for_sb3(env)


def test_how_episodes_end():
    def flags(env, steps):
        env.reset(seed=0)
        return [env.step(0)[1:4] for _ in range(steps)]

    line, loop = np.eye(2, k=1)[:, None, :], np.ones((1, 1, 1))
    silent, paying = mdpgym.MDP(line, [1, 0]), mdpgym.MDP(line, [1, 5], terminal_reward="pay")
    assert flags(mdpgym.make_env(silent), 1) == [(1, True, False)]
    assert flags(mdpgym.make_env(paying), 2) == [(1, False, False), (5, True, False)]
    assert flags(mdpgym.make_env(silent.replace(initial=1)), 1) == [(0, True, False)]
    limited = mdpgym.make_env(mdpgym.MDP(loop, [1], discount=0.5), max_episode_steps=2)
    assert flags(limited, 2) == [(1, False, False), (1, False, True)]
    assert mdpgym.evaluate(limited, [0]).start_value == pytest.approx(2)
    timed = mdpgym.make_env(mdpgym.MDP(loop, [1], horizon=2))
    assert timed.observation_space == gymnasium.spaces.MultiDiscrete([1, 3])
    assert flags(timed, 2) == [(1, False, False), (1, True, False)]
    with pytest.raises(gymnasium.error.ResetNeeded):
        timed.step(0)


def test_a_forbidden_action_is_flagged():
    env = mdpgym.make_env(awkward_model({"discount": 0.9}))
    for action, is_forbidden in ((0, True), (1, False)):
        _, info = env.reset(seed=0, options={"state": 1})
        assert info["action_mask"].tolist() == env.get_wrapper_attr("action_masks")().tolist() == [0, 1, 0]
        assert env.step(action)[4]["forbidden_action"] is is_forbidden


@pytest.mark.parametrize("action", [-1, 3, 1.0, "hold", None])
def test_an_action_out_of_range_is_refused(action):
    env, envs = gymnasium.make("mdpgym/Economy-v0"), gymnasium.make_vec("mdpgym/Economy-v0", 2)
    env.reset(), envs.reset()
    for attempt in (lambda: env.step(action), lambda: envs.step([0, action])):
        with pytest.raises(mdpgym.InputError, match="integer"):
            attempt()
