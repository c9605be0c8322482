import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import mdpgym
from mdpgym import MDP, InputError
from mdpgym.envs.encodings import encoding_of
from mdpgym.envs.making import build_problem
from mdpgym.models.layout import Layout
from mdpgym.problems.catalogue import SECTIONS

VECTORS = ["one-hot", "features", "random", "random:3:7"]


@pytest.mark.parametrize("horizon", [None, 6])
@pytest.mark.parametrize("encoding", VECTORS)
def test_a_policy_of_the_observation_is_scored_as_it_is_played(encoding, horizon):
    options = {"encoding": encoding, "horizon": horizon}
    env = gymnasium.make("mdpgym/Grid4x3-v0", **options)
    check_env(env.unwrapped, skip_render_check=True)
    weights = np.random.default_rng(0).normal(size=(*env.observation_space.shape, 4))

    def policy(observations):
        odds = np.exp(observations @ weights)
        return odds / odds.sum(axis=-1, keepdims=True)

    envs = gymnasium.make_vec("mdpgym/Grid4x3-v0", num_envs=2000, max_episode_steps=-1, **options)
    seen, going, returns = envs.reset(seed=0)[0], np.ones(2000, dtype=bool), np.zeros(2000)
    assert np.array_equal(seen[0], env.reset(seed=0)[0])
    generator = np.random.default_rng(1)
    for step in range(60):
        actions = (policy(seen).cumsum(axis=1)[:, :-1] < generator.random((2000, 1))).sum(axis=1)
        seen, rewards, terminated, _, _ = envs.step(actions)
        returns, going = returns + going * rewards * 0.8**step, going & ~terminated
    exact = mdpgym.evaluate(env, policy, discount=0.8).start_value
    assert abs(returns.mean() - exact) < 4 * returns.std() / np.sqrt(2000)


def test_what_each_encoding_shows():
    def first(encoding, **options):
        return gymnasium.make("mdpgym/Grid4x3-v0", encoding=encoding, **options).reset(options={"state": (2, 1)})[0]

    assert first("index") == 8
    assert first("one-hot").tolist() == np.eye(11)[8].tolist()
    assert first("features") == pytest.approx([1, 1 / 3])
    assert first("features", horizon=4) == pytest.approx([1, 1 / 3, 0])
    assert first("random").shape == (16,)
    assert np.array_equal(first("random:5:1"), first("random:5:1"))
    assert not np.array_equal(first("random:5:1"), first("random:5:2"))


@pytest.mark.parametrize("entry", [*SECTIONS["Classic control problems"][1:], *SECTIONS["Grid worlds"]])
def test_own_features_tell_all_states_apart(entry):
    mdp = build_problem(entry.function)
    table = encoding_of(mdp.view(), "features")(np.arange(mdp.n_states), 0)
    assert (len(np.unique(table, axis=0)), table.min(), table.max()) == (mdp.n_states, 0, 1)


def test_numeric_names_serve_as_features():
    mdp = MDP(np.eye(3)[:, None], [0, 0, 1], discount=0.5, states=[(0, 10), (1, 10), (4, 20)], initial=(1, 10))
    assert mdpgym.make_env(mdp, encoding="features").reset()[0].tolist() == [0.25, 0]
    with pytest.raises(InputError, match="only 2 of 3"):
        mdpgym.make_env(mdp.replace(layout=Layout([[0], [0], [1]], ("x",))), encoding="features")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Economy", {"encoding": "features"}, "no features"),
        ("Tiger", {"encoding": "features"}, "hidden"),
        ("Economy", {"encoding": "onehot"}, "Did you mean 'one-hot'"),
        ("Economy", {"encoding": "random:0"}, "no encoding"),
        ("Economy", {"encoding": "random:900000000"}, "limit"),
        ("Forest", {"encoding": "one-hot", "size": 100_001}, "limit"),
    ],
)
def test_refusals(name, options, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make(f"mdpgym/{name}-v0", **options)
