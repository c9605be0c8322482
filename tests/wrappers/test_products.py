"""Each wrapper, as it is really played, against its exact model."""

import pickle
import tracemalloc
import zlib

import gymnasium
import numpy as np
import pytest
import scipy.sparse as sp
from gymnasium.utils.env_checker import check_env
from support.hidden import masked_mdp, random_arrays

import mdpgym
from mdpgym import ActionDelay, BeliefWrapper, ClockWrapper, HistoryWrapper, InputError, ObservationNoise, StickyActions
from mdpgym.envs.vector import ModelVectorEnv
from mdpgym.problems.economy import economy
from mdpgym.problems.tiger import tiger
from mdpgym.wrappers.stack import blueprint_of
from solvers.machines import Delay, Noise, Sticky, Window
from solvers.product import Composition

STACKS = {
    "history": lambda env: HistoryWrapper(env, 3),
    "plain history": lambda env: HistoryWrapper(env, 2, actions=True, padding="repeat"),
    "history of actions": lambda env: HistoryWrapper(env, 2, "stack", actions=True),
    "sticky": lambda env: StickyActions(env, 0.6),
    "delay": lambda env: ActionDelay(env, 2, waiting=1),
    "noise": lambda env: ObservationNoise(env, 0.4),
    "history of sticky": lambda env: HistoryWrapper(StickyActions(env, 0.5), 2, actions=True),
    "sticky history": lambda env: StickyActions(HistoryWrapper(env, 2, actions=True), 0.5),
    "history of history": lambda env: HistoryWrapper(HistoryWrapper(env, 2, "stack"), 2, "stack"),
    "all": lambda env: HistoryWrapper(ActionDelay(StickyActions(ObservationNoise(env, 0.2), 0.3)), 2, actions=True),
}
CLOCKED = {
    "clock": ClockWrapper,
    "history of clock": lambda env: HistoryWrapper(ObservationNoise(ClockWrapper(env), 0.3), 2, "stack"),
    "clock of history": lambda env: ClockWrapper(HistoryWrapper(StickyActions(env, 0.4), 2, "stack", actions=True)),
}
MODELS = {"masked": masked_mdp(discount=0.6), "horizon": masked_mdp(horizon=5), "hidden": tiger(discount=0.6)}


def erratic(n_actions):
    """A policy that any mistake in an observation changes, and that ignores masks."""
    return lambda observation: zlib.crc32(np.array(observation, dtype=np.int64).tobytes()) // 7 % n_actions


def first_returns(envs, policy, discount, steps=30):
    observations, _ = envs.reset(seed=0)
    returns, going = np.zeros(envs.num_envs), np.ones(envs.num_envs, dtype=bool)
    for time in range(steps):
        distinct, which = np.unique(observations[going], axis=0, return_inverse=True)
        actions = np.zeros(envs.num_envs, dtype=np.int64)
        actions[going] = np.array([policy(one) for one in distinct])[which.ravel()]
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        returns += going * discount**time * rewards
        if not (going := going & ~terminated & ~truncated).any():
            break
    return returns


def single_returns(env, policy, discount, episodes, steps):
    returns = np.zeros(episodes)
    for episode in range(episodes):
        observation, _ = env.reset(seed=None if episode else 0)
        for time in range(steps):
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            returns[episode] += discount**time * reward
            if terminated or truncated:
                break
    return returns


def assert_agrees(returns, value):
    assert abs(returns.mean() - value) <= 4 * returns.std() / np.sqrt(len(returns)) + 1e-3


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("stack", STACKS)
def test_sampled_returns_agree_with_evaluate(stack, model):
    model = MODELS[model]
    envs, policy = STACKS[stack](mdpgym.make_vec_env(model, 6000)), erratic(3)
    value = mdpgym.evaluate(envs, policy).start_value
    assert mdpgym.evaluate(STACKS[stack](mdpgym.make_env(model)), policy).start_value == value
    assert_agrees(first_returns(envs, policy, model.discount, steps=24), value)


@pytest.mark.parametrize("stack", CLOCKED)
def test_a_clock_turns_the_time_limit_into_a_horizon(stack):
    envs, policy = CLOCKED[stack](mdpgym.make_vec_env(masked_mdp(discount=0.9), 6000, max_episode_steps=4)), erratic(3)
    assert (mdpgym.model_of(envs).horizon, mdpgym.model_of(envs).discount) == (4, 0.9)
    assert_agrees(first_returns(envs, policy, 0.9), mdpgym.evaluate(envs, policy).start_value)


@pytest.mark.parametrize("stack", STACKS | CLOCKED)
def test_a_single_environment_and_the_native_product_play_alike(stack):
    env, policy = (STACKS | CLOCKED)[stack](mdpgym.make_env(masked_mdp(discount=0.5), max_episode_steps=20)), erratic(3)
    value = mdpgym.evaluate(env, policy).start_value
    assert_agrees(single_returns(env, policy, 0.5, 800, 20), value)
    native = ModelVectorEnv(pickle.loads(pickle.dumps(blueprint_of(env))), 4000)
    assert native.single_observation_space == env.observation_space
    assert_agrees(first_returns(native, policy, 0.5), value)


@pytest.mark.parametrize("stack", ["history of sticky", "delay", "noise", "clock"])
def test_gymnasiums_own_environments_keep_their_objective(stack):
    env = (STACKS | CLOCKED)[stack](gymnasium.make("FrozenLake-v1", desc=["SF", "HG"], max_episode_steps=6))
    assert mdpgym.model_of(env).horizon == 6
    assert_agrees(single_returns(env, erratic(4), 1.0, 1000, 7), mdpgym.evaluate(env, erratic(4)).start_value)


def test_a_clock_gives_frozen_lake_its_published_optimum():
    env = ClockWrapper(gymnasium.make("FrozenLake-v1"))
    plan = mdpgym.solve(mdpgym.model_of(env)).policy
    assert mdpgym.evaluate(env, lambda seen: int(plan[seen[1], seen[0]])).start_value == pytest.approx(0.744190288)
    env = ClockWrapper(gymnasium.make("mdpgym/Economy-v0", max_episode_steps=2))
    env.reset(seed=0)
    assert [(seen[1], terminated) for seen, _, terminated, _, _ in (env.step(0), env.step(0))] == [
        (1, False),
        (2, True),
    ]


def test_closed_forms_of_a_delay_and_of_sticking():
    paid_for_one = mdpgym.make_env(mdpgym.MDP(np.ones((1, 2, 1)), [[0, 1]], discount=0.5))
    assert mdpgym.evaluate(ActionDelay(paid_for_one, 3), [1]).start_value == pytest.approx(0.5**3 * 2)
    # Play 0 on the first step, which alone has no action before it, and 1 afterwards.
    env = HistoryWrapper(StickyActions(paid_for_one, 0.25), 1, actions=True)
    assert mdpgym.evaluate(env, [1, 1, 0]).start_value == pytest.approx(2 - 1 / (1 - 0.5 * 0.25))


def test_noise_may_be_a_matrix_with_other_observations():
    envs = ObservationNoise(mdpgym.make_vec_env(economy(discount=0.5), 5000), [[1, 0], [0.3, 0.7], [0, 1]])
    assert envs.single_observation_space.n == 2
    assert_agrees(first_returns(envs, lambda seen: 2 * seen, 0.5), mdpgym.evaluate(envs, [0, 2]).start_value)


@pytest.mark.parametrize("wrap", [ActionDelay, ObservationNoise, lambda env: HistoryWrapper(ActionDelay(env), 2)])
def test_a_mask_that_would_mislead_or_tell_is_not_shown(wrap):
    env = wrap(mdpgym.make_env(masked_mdp(discount=0.5)))
    assert env.reset(seed=0)[1] == {} and env.step(0)[4] == {}
    assert env.action_masks().all() and not blueprint_of(env).has_mask


def test_a_history_records_the_action_that_replaced_a_forbidden_one():
    mdp = mdpgym.MDP(np.ones((1, 3, 1)), [[0, 1, 2]], mask=[[0, 1, 1]], discount=0.5)
    env = HistoryWrapper(mdpgym.make_env(mdp), 1, "stack", actions=True)
    env.reset(seed=0)
    steps = [env.step(0) for _ in range(30)]
    assert {(seen[1], reward, info["forbidden_action"]) for seen, reward, _, _, info in steps} == {(1, 1, 1), (2, 2, 1)}


@pytest.mark.parametrize("stack", [*STACKS.values(), *CLOCKED.values(), BeliefWrapper])
@pytest.mark.filterwarnings("ignore:.*is different from the unwrapped version")
def test_gymnasiums_checker_passes_and_the_spec_remakes_the_stack(stack):
    env = stack(gymnasium.make("mdpgym/Economy-v0"))
    check_env(env, skip_render_check=True)
    assert gymnasium.make(env.spec).observation_space == env.observation_space


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: HistoryWrapper(env, 9, "stack"),
        lambda env: HistoryWrapper(env, 900, "stack"),
        lambda env: HistoryWrapper(env, 9),
        lambda env: ActionDelay(env, 900),
    ],
)
def test_a_product_past_the_limit_is_refused_before_it_takes_memory(wrap):
    env = wrap(mdpgym.make_env(mdpgym.MDP(np.full((20, 4, 20), 0.05), np.zeros(20), discount=0.9)))
    tracemalloc.start()
    with pytest.raises(InputError, match=r"(up to|has) [\d,.e+]+ (states|indices).*the limit"):
        mdpgym.model_of(env)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_a_long_window_is_exact_where_few_histories_occur():
    ring = mdpgym.MDP(np.roll(np.eye(5), 1, axis=1)[:, None].repeat(2, axis=1), np.eye(5, 2), initial=0, discount=0.9)
    env = HistoryWrapper(mdpgym.make_env(ring), 60, "stack")
    assert mdpgym.model_of(env).n_states == 64
    assert mdpgym.evaluate(env, lambda seen: int(seen[0] == 1)).start_value == pytest.approx(1.9 / (1 - 0.9**5))


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda env: StickyActions(env, 1.5), "sticking is 1.5"),
        (lambda env: ActionDelay(env, 0), "1 or more"),
        (lambda env: ActionDelay(env, 10**9), "the limit is 1,000"),
        (lambda env: ActionDelay(env, waiting=3), "no action 3"),
        (lambda env: ObservationNoise(env, np.eye(2)), r"\(3, O\) matrix"),
        (lambda env: ObservationNoise(env, 0.5 * np.eye(3)), "observation 0 sums to 0.5"),
        (lambda env: ObservationNoise(HistoryWrapper(env, 2, "stack")), "one number"),
        (lambda env: ClockWrapper(env.unwrapped), "needs a time limit"),
        (lambda env: ClockWrapper(ClockWrapper(env)), "already shows"),
        (lambda env: mdpgym.model_of(gymnasium.wrappers.TimeLimit(ClockWrapper(env), 5)), "Put that limit inside"),
        (lambda env: mdpgym.model_of(StickyActions(BeliefWrapper(env))), "Put it inside"),
        (lambda env: StickyActions(economy()), "needs an environment"),
        (lambda env: StickyActions("mdpgym/Economy-v0"), "needs an environment"),
    ],
)
def test_mistakes_are_named(wrap, message):
    with pytest.raises(InputError, match=message):
        wrap(gymnasium.make("mdpgym/Economy-v0"))


@pytest.mark.parametrize("seed", range(5))
def test_the_size_that_is_foretold_is_never_passed(seed):
    moves, rewards, channel, _ = random_arrays(seed, 5, 3)
    mdp, symbol = mdpgym.MDP(moves, rewards, initial=0, discount=0.9), np.arange(5) % (2 + seed)
    noise = Noise(sp.csr_array(channel[0]))
    for machine in (Window(5, 3), Window(5, 3, 3), Window(5, 2, 3, blank=False), Sticky(3, 0.5), Delay(3, 2, 0), noise):
        composition = Composition(mdp.rows, mdp.initial, symbol, machine)
        (states, transitions), rows = composition.most(), composition.build(np.inf).rows
        assert rows.n_states <= states and len(rows.target) <= transitions
