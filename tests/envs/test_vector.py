import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from mdpgym import MDP, InputError, make_env, make_vec_env

COPIES = 5


def corridor(masked, horizon):
    """Nothing is left to chance, not even by the mask, so different random streams give the same episodes."""
    mask = np.ones((5, 2), dtype=bool)
    mask[[1, 4], [1, 0]] = not masked
    state = np.arange(5)[:, None]
    after = np.clip(state + np.array([1, -1]), 0, 4)
    outcomes = (state, [0, 1], after, 1.0, after + 0.5, after == 4)
    return MDP.from_transitions(*outcomes, n_states=5, n_actions=2, mask=mask, initial=0, horizon=horizon, discount=0.9)


def assert_same(ours, theirs):
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs:
            assert_same(ours[key], theirs[key])
    else:
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert all(np.array_equal(*pair) for pair in zip(ours, theirs, strict=True))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(("horizon", "encoding"), [(None, "index"), (5, "index"), (6, "one-hot"), (None, "random")])
def test_answers_as_sync_vector_env_does(mode, masked, horizon, encoding):
    mdp, options = corridor(masked, horizon), {"max_episode_steps": 6, "encoding": encoding}
    ours = make_vec_env(mdp, COPIES, autoreset_mode=mode, **options)
    theirs = SyncVectorEnv([lambda: make_env(mdp, **options)] * COPIES, autoreset_mode=mode)
    for name in ("observation_space", "action_space", "single_observation_space", "single_action_space"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.metadata["autoreset_mode"] is mode
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))
    endings = set()
    for step, actions in enumerate((np.random.default_rng(0).random((80, COPIES)) < 0.3).astype(int)):
        outcome = ours.step(actions)
        assert_same(outcome, theirs.step(actions))
        endings |= set(zip(outcome[2], outcome[3], strict=True))
        chosen = (outcome[2] | outcome[3]) & (mode is AutoresetMode.DISABLED) | (np.arange(COPIES) == step % 23)
        if chosen.any():
            assert_same(ours.reset(options={"reset_mask": chosen}), theirs.reset(options={"reset_mask": chosen}))
    assert endings >= {(False, False), (True, False)}
    assert any(truncated for _, truncated in endings) == (horizon != 5)


def play(envs, **seed):
    return [envs.reset(**seed)[0]] + [envs.step(np.zeros(envs.num_envs, dtype=int))[0] for _ in range(20)]


def test_seeds_repeat_and_copies_differ():
    envs = gymnasium.make_vec("mdpgym/Garnet-v0", num_envs=3)
    first = np.array(play(envs, seed=1))
    assert envs.np_random_seed == 1
    assert np.array_equal(first, play(envs, seed=1))
    assert not np.array_equal(first, play(envs))
    assert not np.array_equal(first[:, 1], np.array(play(envs, seed=2))[:, 0])
    assert np.array_equal(play(envs, seed=[4, 5, 6]), play(envs, seed=[4, 5, 6]))


def test_make_vec_is_native_and_keeps_the_time_limit():
    envs = gymnasium.make_vec("mdpgym/Economy-v0", num_envs=2, autoreset_mode="SameStep")
    assert type(envs) is type(make_vec_env("mdpgym/Economy-v0", 2))
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    infos = [envs.step(np.array([0, 1]))[4] for _ in range(100)]
    assert infos[-1]["episode"]["l"].tolist() == [100, 100]


def test_a_pickle_carries_on_alike():
    envs = make_vec_env("mdpgym/Inventory-v0", 4)
    envs.reset(seed=0)
    twin = pickle.loads(pickle.dumps(envs))
    for _ in range(10):
        assert data_equivalence(twin.step(np.arange(4)), envs.step(np.arange(4)), exact=True)


def test_starts_from_a_named_state():
    assert make_vec_env("mdpgym/Economy-v0", 3).reset(options={"state": "deflation"})[0].tolist() == [2, 2, 2]


def test_misuse_is_refused_and_changes_nothing():
    envs = make_vec_env(corridor(False, None), 2, autoreset_mode="Disabled", max_episode_steps=1)
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step([0, 0])
    envs.reset()
    for actions in ([0, 2], [0, -1], [0], [0.0, 1.0], np.array([0, 2**63], dtype=np.uint64)):
        with pytest.raises(InputError):
            envs.step(actions)
    assert envs.step([0, 1])[0].tolist() == [1, 0]
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step([0, 0])
    for bad in ({"seed": [1]}, {"seed": -1}, {"options": {"reset_mask": [True]}}, {"options": {"state": 5}}):
        with pytest.raises(InputError):
            envs.reset(**bad)
    with pytest.raises(InputError, match="Did you mean 'SameStep'"):
        make_vec_env("mdpgym/Economy-v0", 2, autoreset_mode="same_step")
    with pytest.raises(InputError, match="Did you mean 'mdpgym/Economy-v0'"):
        make_vec_env("mdpgym/Economi-v0", 2)
