"""What holds for every registered id."""

import copy
import functools
import hashlib
import json
import pickle
from bisect import bisect
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import mdpgym
from mdpgym.envs import making
from mdpgym.problems.catalogue import WITHOUT_MODEL
from mdpgym.scoring.tagging import TaggingScorer

IDS = [name for name in gymnasium.registry if name.startswith("mdpgym/")]
WITH_MODEL = [name for name in IDS if name not in WITHOUT_MODEL]
PINNED = json.loads(Path(__file__).with_name("fingerprints.json").read_text())
STEPS = 40


@pytest.fixture(autouse=True, scope="module")
def build_each_model_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(making, "build_problem", functools.cache(making.build_problem))
        yield


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", IDS)
def test_gymnasium_checker(name):
    check_env(gymnasium.make(name).unwrapped)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", IDS)
def test_sb3_checker(name):
    pytest.importorskip("stable_baselines3.common.env_checker").check_env(gymnasium.make(name))


@pytest.mark.parametrize("name", IDS)
def test_a_pickle_and_a_copy_carry_on_alike(name):
    env = gymnasium.make(name)
    env.reset(seed=0)
    twins = [pickle.loads(pickle.dumps(env)), copy.deepcopy(env)]
    for action in np.random.default_rng(0).integers(env.action_space.n, size=30):
        outcome = env.step(action)
        assert all(data_equivalence(twin.step(action), outcome, exact=True) for twin in twins)
        if outcome[2] or outcome[3]:
            start = env.reset()
            assert all(data_equivalence(twin.reset(), start, exact=True) for twin in twins)


def fingerprint(name):
    """The integers are hashed. The floats are summed with scrambled weights, so their last bits do not count."""
    env = gymnasium.make(name)
    if name in WITHOUT_MODEL:
        return {"hash": TaggingScorer(env.unwrapped).fingerprint()[:16], "sums": []}
    view = env.unwrapped.blueprint.view
    mdp, rows = view.mdp, view.mdp.rows
    facts = (mdp.n_actions, mdp.average, mdp.discount, mdp.horizon, env.spec.max_episode_steps, view.n_observations)
    digest = hashlib.sha256(json.dumps(facts, default=int).encode())
    for integers in (rows.indptr, rows.target, rows.stops, view.shown):
        digest.update(integers.astype("<i8"))
    reals = (rows.probability, rows.reward, mdp.initial)
    sums = [float((array * (np.arange(1, len(array) + 1) * 40_503 % 65_521 + 1)).sum()) for array in reals]
    return {"hash": digest.hexdigest()[:16], "sums": [float(f"{total:.14g}") for total in sums]}


@pytest.mark.parametrize("name", IDS)
def test_dynamics_do_not_change_under_an_old_id(name):
    found = fingerprint(name)
    assert name in PINNED, f"Add to fingerprints.json: {json.dumps({name: found})}"
    assert found == PINNED[name] | {"sums": pytest.approx(PINNED[name]["sums"], rel=1e-12)}, "Register a new version."


def test_no_pinned_id_has_gone():
    assert set(PINNED) <= set(IDS)


@pytest.mark.parametrize("name", WITH_MODEL)
def test_sampled_returns_match_the_exact_one(name):
    """The first rewards of a policy that is good enough to reach sparse ones, and also tries forbidden actions."""
    env, generator = gymnasium.make(name), np.random.default_rng(0)
    view = env.unwrapped.blueprint.view
    steps = min(STEPS, view.mdp.horizon or STEPS)
    mdp = view.mdp.replace(horizon=steps, discount=1)
    policy = 0.15 * generator.dirichlet(np.ones(mdp.n_actions), view.n_observations)
    good = np.zeros(view.n_observations, dtype=int)
    good[view.shown] = mdpgym.solve(mdp.replace(discount=0.95)).policy[0]
    policy[np.arange(len(policy)), good] += 0.85
    exact, cumulative = mdpgym.evaluate(mdp, policy[view.shown]).start_value, policy.cumsum(axis=1)[:, :-1]

    envs = gymnasium.make_vec(name, num_envs=3000)
    seen, going, returns = envs.reset(seed=1)[0], np.ones(envs.num_envs, dtype=bool), np.zeros(envs.num_envs)
    for _ in range(steps):
        numbers = seen[:, 0] if view.mdp.horizon else seen
        seen, rewards, terminated, _, _ = envs.step(
            (cumulative[numbers] < generator.random((len(seen), 1))).sum(axis=1)
        )
        returns += going * rewards
        going &= ~terminated
    unseen = 1e-3 * abs(exact) + 1e-9  # for outcomes too rare to be in the sample
    assert abs(returns.mean() - exact) <= 4 * returns.std() / np.sqrt(len(returns)) + unseen

    total, episodes, thresholds = 0.0, 300, cumulative.tolist()
    for episode in range(episodes):
        seen = env.reset(seed=None if episode else 2)[0]
        for draw in generator.random(steps).tolist():
            seen, reward, terminated, _, _ = env.step(bisect(thresholds[seen[0] if view.mdp.horizon else seen], draw))
            total += reward
            if terminated:
                break
    assert abs(total / episodes - exact) <= 4 * returns.std() / np.sqrt(episodes) + unseen


@pytest.mark.parametrize("name", WITH_MODEL)
def test_any_objective_can_replace_the_usual_one(name):
    env = gymnasium.make(name, horizon=3, discount=0.5)
    assert (env.unwrapped.blueprint.mdp.horizon, env.unwrapped.blueprint.mdp.discount) == (3, 0.5)
    assert env.observation_space.nvec[1] == 4
