import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium import wrappers
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize

import mdpgym
from mdpgym import ExactEvalCallback, InputError, evaluate

SMALL = {PPO: {"n_steps": 64, "n_epochs": 2}, DQN: {"learning_starts": 32}}


def lake():
    return gymnasium.make("FrozenLake-v1")


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_the_callback_logs_exact_values_and_changes_nothing(algorithm, tmp_path):
    def train(callback):
        model = algorithm("MlpPolicy", lake(), seed=1, **SMALL[algorithm])
        model.set_logger(configure(str(tmp_path), ["csv"]))
        return model.learn(256, callback=callback)

    plain, callback = train(None), ExactEvalCallback(eval_freq=128)
    watched = train(callback)
    for ours, theirs in zip(watched.policy.parameters(), plain.policy.parameters(), strict=True):
        assert torch.equal(ours, theirs)
    logged = pd.read_csv(tmp_path / "progress.csv").dropna(subset="exact/value")
    assert [row["step"] for row in callback.history] == [0, 128, 256]
    assert logged["time/total_timesteps"].tolist() == [0, 128, 256]
    assert logged["exact/optimum"].tolist() == pytest.approx([0.744190288] * 3)
    greedy = watched.predict(np.arange(16), deterministic=True)[0]
    assert logged["exact/value"].iloc[-1] == pytest.approx(evaluate("FrozenLake-v1", greedy).start_value)
    behaviour = evaluate("FrozenLake-v1", watched, deterministic=False).start_value
    assert logged["exact/behaviour_value"].iloc[-1] == pytest.approx(behaviour)


@pytest.mark.parametrize("algorithm", [PPO, DQN, QRDQN, MaskablePPO])
def test_tables_are_what_predict_does(algorithm):
    mdp = mdpgym.model_of("mdpgym/Inventory-v0").replace(horizon=2)
    model = algorithm("MlpPolicy", mdpgym.make_sb3_env(mdp), seed=0)
    with torch.no_grad():
        for parameter in model.policy.parameters():
            parameter.normal_(0, 0.3)
    model.exploration_rate, model.num_timesteps = 0.4, 10**6
    scorer = mdpgym.scorer_for(mdp)
    for state, time in ((0, 0), (2, 1)):
        masks = {"action_masks": mdp.mask[state].copy()} if algorithm is MaskablePPO else {}
        observation = np.array([state, time])
        assert scorer.table(model)[time, state, model.predict(observation, deterministic=True, **masks)[0]] == 1
        counts = np.bincount([model.predict(observation, **masks)[0] for _ in range(400)], minlength=mdp.n_actions)
        assert counts / 400 == pytest.approx(scorer.table(model, greedy=False)[time, state], abs=0.1)


def test_everyday_wrappers_are_understood():
    policy = mdpgym.solve(mdpgym.from_gymnasium("FrozenLake-v1", discount=0.99)).policy
    for env in (
        Monitor(wrappers.RecordEpisodeStatistics(lake())),
        VecNormalize(make_vec_env(lake, 2), norm_obs=False),
        wrappers.vector.RecordEpisodeStatistics(gymnasium.make_vec("FrozenLake-v1", 2)),
        mdpgym.make_sb3_env("FrozenLake-v1", 2),
    ):
        assert evaluate(env, policy).start_value == pytest.approx(0.740165, abs=1e-6)
        assert evaluate(env, policy, discount=0.99).start_value == pytest.approx(0.542025932)
    flat = wrappers.FlattenObservation(lake())
    assert evaluate(flat, lambda one_hot: policy[one_hot.argmax()]).start_value == pytest.approx(0.740165, abs=1e-6)
    assert mdpgym.model_of(wrappers.TimeLimit(lake(), 7)).horizon == 7


def test_normalised_observations_are_scored_as_the_network_sees_them():
    envs = VecNormalize(make_vec_env(lambda: gymnasium.make("mdpgym/Economy-v0", encoding="random"), 2, seed=0))
    model = PPO("MlpPolicy", envs, seed=0, **SMALL[PPO]).learn(128)
    raw = mdpgym.scorer_for(envs.venv).blueprint.encoding(np.arange(3), np.zeros(3, int))
    with torch.no_grad():
        table = model.policy.get_distribution(torch.as_tensor(envs.normalize_obs(raw))).distribution.probs.numpy()
    expected = evaluate("mdpgym/Economy-v0", table).start_value
    assert evaluate(envs, model, deterministic=False).start_value == pytest.approx(expected, rel=1e-7)
    with pytest.raises(InputError, match="trained on normalised observations"):
        evaluate(envs.venv, model)


def test_a_users_own_observation_wrapper_can_vouch_for_itself():
    class Reversed(gymnasium.ObservationWrapper):
        def observation(self, observation):
            return 15 - observation

    policy = mdpgym.solve(mdpgym.from_gymnasium("FrozenLake-v1", discount=0.99)).policy[::-1]
    with pytest.raises(InputError, match=r"Reversed.*is_fixed_encoding"):
        evaluate(Reversed(lake()), policy.__getitem__)
    Reversed.is_fixed_encoding = True
    for given in (policy.__getitem__, policy):
        assert evaluate(Reversed(lake()), given).start_value == pytest.approx(0.740165, abs=1e-6)


def test_predict_or_a_file_name_in_place_of_the_model_is_explained():
    model = PPO("MlpPolicy", lake())
    for policy, message in (
        (model.predict, "model itself"),
        ("m.zip", "Load"),
        (lambda s: model.predict(s), "Return an"),
    ):
        with pytest.raises(InputError, match=message):
            evaluate("FrozenLake-v1", policy)


@pytest.mark.slow
def test_environments_in_worker_processes():
    envs = SubprocVecEnv([lambda: Monitor(gymnasium.make("FrozenLake-v1", max_episode_steps=9))] * 2)
    try:
        assert mdpgym.model_of(envs).horizon == 9
    finally:
        envs.close()


class Bonus(Monitor):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + 1, *rest


@pytest.mark.parametrize(
    ("wrap", "name"),
    [
        (lambda env: wrappers.TransformReward(env, abs), "TransformReward"),
        (Bonus, "Bonus"),
        (lambda env: VecFrameStack(make_vec_env(lambda: wrappers.FlattenObservation(env)), 2), "VecFrameStack"),
        (lambda env: gymnasium.vector.SyncVectorEnv([lake, lambda: wrappers.TimeLimit(env, 5)]), "copies .* differ"),
    ],
)
def test_a_wrapper_of_unknown_effect_is_refused_by_name(wrap, name):
    with pytest.raises(InputError, match=name):
        evaluate(wrap(lake()), [0] * 16)


def test_a_network_for_another_environment_is_refused():
    with pytest.raises(InputError, match="does not fit"):
        evaluate("FrozenLake8x8-v1", PPO("MlpPolicy", lake()))


def test_a_recurrent_network_must_fit_too():
    with pytest.raises(InputError, match="does not fit"):
        evaluate("FrozenLake-v1", RecurrentPPO("MlpLstmPolicy", gymnasium.make("FrozenLake8x8-v1")))
    envs = VecNormalize(make_vec_env(lambda: wrappers.FlattenObservation(lake())))
    with pytest.raises(InputError, match="trained on normalised observations"):
        evaluate(envs.venv, RecurrentPPO("MlpLstmPolicy", envs))


def test_adjacent_seeds_share_no_stream():
    def paths(seed):
        envs = mdpgym.make_sb3_env("mdpgym/Economy-v0", 4, seed=seed)
        envs.reset()
        return {path.tobytes() for path in np.array([envs.step(np.ones(4, int))[0] for _ in range(80)]).T}

    assert paths(0) == paths(0)
    assert len(paths(0) | paths(1) | paths(2)) == 12
