import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from support.hidden import masked_mdp

import mdpgym
from mdpgym import ActionDelay, BeliefWrapper, ClockWrapper, HistoryWrapper, InputError
from mdpgym.scoring.evaluation import scorer_for


def ring():
    """Shows 0, 1, 2, 0, ..."""
    moves = np.roll(np.eye(3), 1, axis=1)[:, None].repeat(2, axis=1)
    return mdpgym.make_env(mdpgym.MDP(moves, np.zeros(3), initial=0, discount=0.9))


def shown(env, actions):
    return [np.asarray(seen).tolist() for seen in (env.reset(seed=0)[0], *(env.step(a)[0] for a in actions))]


@pytest.mark.parametrize(
    ("options", "sizes", "expected"),
    [
        ({"order": 1}, 3, [0, 1, 2]),
        ({"order": 2}, 12, [3, 4, 9]),
        ({"order": 3, "padding": "repeat"}, 27, [0, 9, 21]),
        ({"order": 3, "encoding": "stack"}, [3, 4, 4], [[0, 3, 3], [1, 0, 3], [2, 1, 0]]),
        ({"order": 2, "encoding": "stack", "padding": "repeat"}, [3, 3], [[0, 0], [1, 0], [2, 1]]),
        ({"order": 2, "encoding": "stack", "actions": True}, [3, 3, 4, 3], [[0, 2, 3, 2], [1, 1, 0, 2], [2, 0, 1, 1]]),
    ],
)
def test_numbering_and_padding(options, sizes, expected):
    env = HistoryWrapper(ring(), **options)
    space = env.observation_space
    assert (space.n if np.isscalar(sizes) else space.nvec.tolist()) == sizes
    assert shown(env, [1, 0]) == expected


def test_the_states_of_a_small_product_are_named():
    assert mdpgym.model_of(HistoryWrapper(ring(), 2)).states == ((0, (0, 2)), (0, (0, None)), (1, (1, 0)), (2, (2, 1)))


def test_a_start_never_looks_like_a_real_history():
    still = mdpgym.make_env(mdpgym.MDP(np.ones((1, 1, 1)), [0], discount=0.9))
    assert len(set(shown(HistoryWrapper(still, 4), [0, 0, 0]))) == 4


def test_a_window_too_long_to_number_still_stacks():
    with pytest.raises(InputError, match='encoding="stack"'):
        HistoryWrapper(ring(), 40)
    assert shown(HistoryWrapper(ring(), 40, "stack"), [0] * 41)[-1] == [(41 - back) % 3 for back in range(40)]


def test_any_discrete_space_works_without_a_model():
    env, plain = HistoryWrapper(gymnasium.make("Blackjack-v1"), 2, "stack"), gymnasium.make("Blackjack-v1")
    first, second = plain.reset(seed=0)[0], plain.step(1)[0]
    assert shown(env, [1]) == [[*first, 32, 11, 2], [*second, *first]]
    shifted = gymnasium.wrappers.TransformObservation(ring(), lambda n: n + 5, gymnasium.spaces.Discrete(3, start=5))
    assert shown(HistoryWrapper(shifted, 2), [0, 0]) == [3, 4, 9]
    with pytest.raises(InputError, match="needs discrete observations"):
        HistoryWrapper(gymnasium.make("CartPole-v1"))


def lake():
    return gymnasium.make("FrozenLake-v1", max_episode_steps=4)


WRAPPERS = [
    lambda env: HistoryWrapper(env, 3, actions=True),
    lambda env: HistoryWrapper(env, 30, "stack", actions=True),
    lambda env: HistoryWrapper(ClockWrapper(ActionDelay(env, 2)), 2),
    lambda env: BeliefWrapper(ActionDelay(env)),
]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("wrap", WRAPPERS)
def test_wrapping_a_vector_is_wrapping_each_copy(wrap, mode):
    outside = wrap(SyncVectorEnv([lake] * 3, autoreset_mode=mode))
    inside = SyncVectorEnv([lambda: wrap(lake())] * 3, autoreset_mode=mode)
    assert outside.observation_space == inside.observation_space
    np.testing.assert_equal(outside.reset(seed=1)[0], inside.reset(seed=1)[0])
    for actions in np.random.default_rng(0).integers(4, size=(25, 3)):
        ours, theirs = outside.step(actions), inside.step(actions)
        np.testing.assert_equal(ours[:4], theirs[:4])
        np.testing.assert_equal(list(ours[4].get("final_obs", [])), list(theirs[4].get("final_obs", [])))
        if mode is AutoresetMode.DISABLED and (ended := ours[2] | ours[3]).any():
            np.testing.assert_equal(*(envs.reset(options={"reset_mask": ended})[0] for envs in (outside, inside)))


def test_a_vector_of_tuples():
    envs = HistoryWrapper(gymnasium.make_vec("Blackjack-v1", 4, vectorization_mode="sync"), 2, "stack")
    assert envs.reset(seed=0)[0] in envs.observation_space
    assert (
        envs.step(np.ones(4, dtype=np.int64))[0][0].tolist()
        == shown(HistoryWrapper(gymnasium.make("Blackjack-v1"), 2, "stack"), [1])[1]
    )


@pytest.mark.parametrize("wrap", WRAPPERS)
def test_wrapping_an_sb3_vector_is_wrapping_each_copy(wrap):
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
    outside, inside = wrap(vec_env.DummyVecEnv([lake] * 3)), vec_env.DummyVecEnv([lambda: wrap(lake())] * 3)
    outside.seed(0), inside.seed(0)
    np.testing.assert_equal(outside.reset(), inside.reset())
    for actions in np.random.default_rng(0).integers(4, size=(25, 3)):
        np.testing.assert_equal(outside.step(actions), inside.step(actions))


def test_sb3_networks_are_scored_through_a_stack_with_masks():
    contrib = pytest.importorskip("sb3_contrib")
    envs = HistoryWrapper(mdpgym.make_sb3_env(masked_mdp(discount=0.5), 1500), 2, "stack", actions=True)
    model = contrib.MaskablePPO("MlpPolicy", envs, n_steps=2, batch_size=100, seed=0)
    observations, returns, going = envs.reset(), np.zeros(1500), np.ones(1500, dtype=bool)
    for time in range(12):
        actions = model.predict(observations, deterministic=True, action_masks=envs.env_method("action_masks"))[0]
        observations, rewards, ended, infos = envs.step(actions)
        returns, going = returns + going * 0.5**time * rewards, going & ~ended
        assert not any(info["forbidden_action"] for info in infos)
    assert mdpgym.evaluate(envs, model).start_value == pytest.approx(returns.mean(), abs=4 * returns.std() / 1500**0.5)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_optimum_is_that_of_any_memory_whatever_the_window(order):
    scorer = scorer_for(HistoryWrapper(gymnasium.make("mdpgym/DelayedParity-v0"), order))
    assert (scorer.optimum, scorer.optimum_kind) == (pytest.approx(10), "exact")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 0}, "1 or more"),
        ({"order": 1.5}, "whole number"),
        ({"encoding": "stak"}, "Did you mean 'stack'"),
        ({"padding": "zero"}, "blank, repeat"),
        ({"actions": "yes"}, "True or False"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        HistoryWrapper(ring(), **options)


def test_a_bad_action_never_enters_the_window():
    env = HistoryWrapper(ring(), actions=True)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset(seed=0)
    with pytest.raises(InputError, match="from 0 to 1"):
        env.step(2)


def test_a_window_starts_afresh_when_an_inner_autoreset_does():
    env = HistoryWrapper(gymnasium.wrappers.Autoreset(gymnasium.wrappers.TimeLimit(ring(), 2)), 2, "stack")
    assert shown(env, [0] * 4) == [[0, 3], [1, 0], [2, 1], [0, 3], [1, 0]]
