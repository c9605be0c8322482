import gymnasium
import numpy as np
import pytest

import mdpgym
from mdpgym.agents.arguments import default_reward_scale
from mdpgym.agents.metering import Meter, metered_env
from mdpgym.agents.sb3_presets import PRESETS
from mdpgym.scoring.evaluation import scorer_for
from mdpgym.wrappers.stack import blueprint_of

pytest.importorskip("sb3_contrib")
ECONOMY = "mdpgym/Economy-v0"


def same_weights(one, other):
    return all(np.array_equal(array, other.weights()[name]) for name, array in one.weights().items())


@pytest.mark.parametrize("algo", PRESETS)
def test_pausing_and_scoring_give_the_weights_of_one_unbroken_call(algo):
    short = {"n_envs": 4, "learning_starts": 16} if "dqn" in algo else {"n_envs": 4, "n_steps": 8}
    short |= {} if algo == "a2c" else {"batch_size": 32}
    whole = mdpgym.SB3Agent(ECONOMY, algo, seed=1, total_steps=90, **short)
    whole.sb3_model.learn(90)
    split = mdpgym.SB3Agent(ECONOMY, algo, seed=1, total_steps=90, **short)
    while split.steps < 90:
        split.learn(min(30, 90 - split.steps))
        if algo != "recurrent-ppo":
            mdpgym.evaluate(ECONOMY, split, deterministic=False)
    assert split.steps == whole.steps
    assert same_weights(split, whole)
    assert not same_weights(mdpgym.SB3Agent(ECONOMY, algo, seed=1, total_steps=90, **short), whole)


def test_exploration_follows_the_whole_budget_and_the_meter_counts_every_copy():
    meter = Meter(np.zeros((1, 3, 3), np.int64))
    env = metered_env(blueprint_of(ECONOMY), meter, 0)
    agent = mdpgym.SB3Agent(env, "dqn", total_steps=3_200, exploration_fraction=1, exploration_final_eps=0)
    agent.learn(310)
    assert agent.steps == meter.steps == meter.tally.sum() == 320
    assert agent.sb3_model.exploration_rate == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("env", "params", "expected"),
    [
        (ECONOMY, {}, 0.9),
        (ECONOMY, {"discount": 0.5}, 0.5),
        (ECONOMY, {"gamma": 0.7}, 0.7),
        ("FrozenLake-v1", {}, 0.99),
        ("mdpgym/RiverSwim-v0", {}, 0.99),
        (mdpgym.MDP(np.ones((1, 2, 1)), [[0.0, 1.0]], horizon=4), {}, 1.0),
    ],
)
def test_the_discount_follows_the_model(env, params, expected):
    agent = mdpgym.SB3Agent(env, "ppo", total_steps=1, **params)
    assert agent.discount == agent.sb3_model.gamma == expected


def test_a_config_can_spell_schedules_and_activations():
    kwargs = {"activation_fn": "ELU", "net_arch": [4]}
    model = mdpgym.SB3Agent(ECONOMY, "qr-dqn", total_steps=1, learning_rate="lin_1e-2", policy_kwargs=kwargs).sb3_model
    assert model.lr_schedule(0.25) == pytest.approx(0.0025)
    assert (model.policy.activation_fn.__name__, model.n_quantiles) == ("ELU", 16)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"learning_rat": 1}, "Did you mean 'learning_rate'"),
        ({"learning_rate": "fast"}, "learning_rate is 'fast'"),
        ({"ent_coef": "0,01"}, "ent_coef is '0,01'"),
        ({"n_envs": 10**9}, "at most 10000"),
        ({"reward_scale": 0}, "reward_scale is 0"),
        ({"gamma": 99}, "gamma is 99"),
        ({"normalize_advantage": "no"}, "Give true or false"),
        ({"batch_size": 1}, "PPO refused its parameters"),
        ({"policy_kwargs": {"activation_fn": "relu"}}, "Did you mean 'ReLU'"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(mdpgym.InputError, match=message):
        mdpgym.SB3Agent(ECONOMY, "ppo", total_steps=1, **params)


def paying(rewards):
    return mdpgym.MDP(np.ones((1, len(rewards), 1)), [rewards], discount=0.5)


@pytest.mark.parametrize(
    ("rewards", "scale"),
    [([0, 0], 1), ([-100, 20], 1), ([0, 800, -3e3], 1e3), ([1, 2, -1e9], 1), ([1e-5, 2e-5], 1e-5)],
)
def test_only_rewards_of_unusual_size_are_scaled(rewards, scale):
    assert default_reward_scale(blueprint_of(paying(rewards))) == pytest.approx(scale)


def test_the_units_of_the_rewards_change_no_weight_and_the_critic_is_judged_in_them():
    models = [paying([1.0, -2.0]), paying([1e3, -2e3])]
    agents = []
    for model in models:
        agents.append(mdpgym.SB3Agent(model, "dqn", total_steps=64, learning_starts=16))
        agents[-1].learn(64)
    assert same_weights(*agents)
    small, large = (mdpgym.diagnose(model, agent).critic for model, agent in zip(models, agents, strict=True))
    assert (large.error, large.bias) == pytest.approx((1e3 * small.error, 1e3 * small.bias))


class Noise(gymnasium.Env):
    """Pays its own random numbers."""

    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.np_random.random(), False, False, {}


def test_copies_and_nearby_seeds_share_no_random_stream():
    paid = []
    for seed in (0, 1, 0):
        envs = mdpgym.make_sb3_env(Noise(), 3, seed=seed)
        envs.reset()
        paid.append(envs.step(np.zeros(3, dtype=int))[1].tolist())
    own = [np.float32(np.random.default_rng(seed).random()) for seed in (0, 1)]
    assert len({*paid[0], *paid[1], *own}) == 8
    assert paid[2] == paid[0]


def test_a_given_reward_scale_applies_without_a_model_too():
    paid = []
    for scale in (None, 4):
        envs = mdpgym.SB3Agent(Noise(), "a2c", total_steps=1, n_envs=1, reward_scale=scale).sb3_model.get_env()
        envs.reset()
        paid.append(envs.step(np.zeros(1, dtype=int))[1][0])
    assert paid[0] == 4 * paid[1] > 0


def test_maskable_ppo_needs_masks():
    with pytest.raises(mdpgym.InputError, match="needs an environment with action_masks"):
        mdpgym.SB3Agent(Noise(), "maskable-ppo", total_steps=1)


@pytest.mark.slow
@pytest.mark.parametrize("algo", PRESETS)
def test_each_preset_learns_the_economy(algo):
    scorer, agent = scorer_for(ECONOMY), mdpgym.SB3Agent(ECONOMY, algo, total_steps=20_000)
    agent.learn(20_000)
    assert scorer.score(scorer.value(agent).value) > 0.8


@pytest.mark.slow
def test_maskable_ppo_learns_to_tag_through_copies_of_a_plain_environment():
    env = gymnasium.make("mdpgym/Tagging-v0", encoding="features")
    scorer = scorer_for(env)
    agent = mdpgym.SB3Agent(env, "maskable-ppo", total_steps=10_000, discount=scorer.discount)
    agent.learn(10_000)
    assert scorer.score(scorer.value(agent).value) > 0.5
