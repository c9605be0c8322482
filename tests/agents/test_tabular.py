import gymnasium
import numpy as np
import pytest

import mdpgym
from mdpgym.agents.metering import Meter, metered_env
from mdpgym.agents.registry import TABULAR, start_training
from mdpgym.scoring.evaluation import scorer_for
from mdpgym.wrappers.stack import blueprint_of

ECONOMY = "mdpgym/Economy-v0"
TEMPORAL_DIFFERENCE = ["q-learning", "sarsa", "expected-sarsa", "double-q-learning"]


class Opaque(gymnasium.Wrapper):
    """Changes nothing, but leaves the environment with no known model."""


def trained(algo, env, steps, seed=0, discount=None, **params):
    budget = {"total_steps": steps} if algo in TEMPORAL_DIFFERENCE else {}
    agent = TABULAR[algo](env, seed=seed, discount=discount, **budget, **params)
    agent.learn(steps)
    return agent


def value(env, agent, **options):
    return mdpgym.evaluate(env, agent, **options).start_value


@pytest.mark.parametrize("algo", TABULAR)
def test_each_agent_solves_the_economy(algo):
    assert value(ECONOMY, trained(algo, ECONOMY, 20_000)) == pytest.approx(-40.625)


@pytest.mark.parametrize("algo", TABULAR)
def test_each_agent_learns_from_an_environment_that_has_no_model(algo):
    agent = trained(algo, Opaque(gymnasium.make(ECONOMY)), 8_000, discount=0.9)
    assert value(ECONOMY, agent) == pytest.approx(-40.625)


def test_q_learning_scores_well_on_frozen_lake():
    scorer = scorer_for("FrozenLake-v1")
    values = [scorer.value(trained("q-learning", "FrozenLake-v1", 50_000, seed)).value for seed in range(3)]
    assert scorer.score(np.median(values)) >= 0.9


@pytest.mark.parametrize("algo", ["q-learning", "double-q-learning", "psrl", "ucrl2"])
def test_off_policy_tables_approach_the_optimal_q(algo):
    exploring = {"epsilon": 1} if algo in TEMPORAL_DIFFERENCE else {}
    agent = trained(algo, ECONOMY, 1_000_000 if exploring else 20_000, **exploring)
    solution = mdpgym.solve(mdpgym.model_of(ECONOMY))
    compared = np.ones((3, 3), bool) if exploring else solution.optimal_actions
    assert agent.action_values(np.arange(3))[compared] == pytest.approx(
        solution.q[compared], abs=0.6 if exploring else 3
    )


@pytest.mark.parametrize("algo", ["sarsa", "expected-sarsa"])
def test_on_policy_tables_approach_the_q_of_the_policy_that_explores(algo):
    agent = trained(algo, ECONOMY, 2_000_000, epsilon=0.5, exploration_fraction=0)
    truth = mdpgym.evaluate(ECONOMY, agent, deterministic=False).q
    assert agent.action_values(np.arange(3)) == pytest.approx(truth, abs=0.6)


def test_sarsa_keeps_away_from_the_cliff_that_q_learning_skirts():
    bold, wary = (trained(algo, "CliffWalking-v1", 200_000) for algo in ("q-learning", "sarsa"))
    assert value("CliffWalking-v1", bold) == pytest.approx(-13)
    assert value("CliffWalking-v1", wary) < -13
    assert value("CliffWalking-v1", wary, deterministic=False) > value("CliffWalking-v1", bold, deterministic=False)


def test_double_q_learning_is_free_of_the_bias_of_a_maximum():
    env = "mdpgym/MaximisationBias-v0"
    start = np.flatnonzero(mdpgym.model_of(env).initial)

    def mean_estimate(algo):
        agents = [trained(algo, env, 400, seed, epsilon=1) for seed in range(40)]
        return np.mean([agent.action_values(start).sum() for agent in agents])

    assert mean_estimate("q-learning") > mean_estimate("double-q-learning") + 0.1


def test_the_explorers_find_the_treasure_that_dithering_misses():
    env = gymnasium.make("mdpgym/DeepSea-v0", size=14)
    for seed in range(2):
        assert value(env, trained("psrl", env, 12_000, seed)) == pytest.approx(0.99)
        assert value(env, trained("ucrl2", env, 60_000, seed)) == pytest.approx(0.99)
        assert value(env, trained("q-learning", env, 60_000, seed)) < 0.01


@pytest.mark.parametrize("hide", [lambda env: env, Opaque])
@pytest.mark.parametrize("algo", TABULAR)
def test_a_time_limit_changes_no_value_and_stopping_does(algo, hide):
    endless = mdpgym.make_env(mdpgym.MDP([[[1.0]]], [1.0], discount=0.5), max_episode_steps=1)
    assert trained(algo, hide(endless), 500, discount=0.5).action_values([0]) == pytest.approx(2, abs=0.1)
    once = mdpgym.make_env(mdpgym.MDP([[[0.0]]], [1.0], discount=0.5, terminal_reward="pay"))
    assert trained(algo, hide(once), 500, discount=0.5).action_values([0]) == pytest.approx(1)


@pytest.mark.parametrize("algo", TABULAR)
def test_the_policy_may_change_with_the_time_left(algo):
    # Action 1 pays nothing now and 3 a step later, so it is best at every step but the last.
    transitions = np.zeros((2, 2, 2))
    transitions[0, 0, 0] = transitions[0, 1, 1] = transitions[1, :, 0] = 1
    mdp = mdpgym.MDP(transitions, [[1.0, 0.0], [3.0, 3.0]], horizon=3, initial=0)
    agent = trained(algo, mdp, 3_000)
    assert agent.discount == 1
    assert agent.policy(np.array([[0, 1], [0, 2]]), greedy=True).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("hide", [lambda env: env, Opaque])
@pytest.mark.parametrize("algo", TABULAR)
def test_a_forbidden_action_is_neither_played_nor_looked_ahead_to(algo, hide):
    mdp = mdpgym.MDP(np.ones((1, 3, 1)), [[-2.0, 0.0, -2.0]], discount=0.5, mask=[[True, False, True]])
    agent = trained(algo, hide(mdpgym.make_env(mdp)), 1_000, discount=0.5)
    assert agent.policy([0], greedy=False)[0, 1] == 0
    assert agent.action_values([0])[0, [0, 2]].max() == pytest.approx(-4, abs=0.1)


def test_the_behaviour_policy_is_what_is_played():
    # Rewards of 0 and 1 with no future keep the table still: a tie of two best actions, a worse and a forbidden one.
    mdp = mdpgym.MDP(np.ones((1, 4, 1)), [[1.0, 0.0, 5.0, 1.0]], discount=0, mask=[[True, True, False, True]])
    meter = Meter(np.zeros((1, 1, 4), np.int64))
    agent = trained(
        "q-learning", metered_env(blueprint_of(mdp), meter, 0), 100_000, epsilon=0.3, exploration_fraction=0
    )
    assert agent.policy([0], greedy=False)[0] == pytest.approx([0.45, 0.1, 0, 0.45])
    assert agent.policy([0], greedy=True)[0] == pytest.approx([0.5, 0, 0, 0.5])
    assert meter.tally.ravel() / meter.steps == pytest.approx([0.45, 0.1, 0, 0.45], abs=0.005)


def test_epsilon_falls_over_the_whole_budget():
    agent = mdpgym.QLearning(ECONOMY, total_steps=1_000, epsilon=0.1, exploration_fraction=0.5)
    for expected in (0.55, 0.1, 0.1):
        agent.learn(250)
        assert agent.policy([0], greedy=False).min() == pytest.approx(expected / 3)


@pytest.mark.parametrize("algo", TABULAR)
def test_a_seed_repeats_however_the_steps_are_split_and_scored(algo):
    whole, other = (trained(algo, "FrozenLake-v1", 3_000, seed) for seed in (1, 2))
    split = start_training(algo, {}, gymnasium.make("FrozenLake-v1"), seed=1, discount=0.99, total_steps=3_000).agent
    for steps in (1, 0, 700, 2_299):
        split.learn(steps)
        value("FrozenLake-v1", split)
    states = np.arange(16)
    assert split.steps == 3_000
    assert np.array_equal(split.action_values(states), whole.action_values(states))
    assert not np.array_equal(other.action_values(states), whole.action_values(states))


def test_a_history_window_lets_a_table_use_the_past():
    plain = gymnasium.make("mdpgym/DelayedParity-v0")
    window = mdpgym.HistoryWrapper(plain, order=4, encoding="stack")
    assert scorer_for(window).solved(value(window, trained("q-learning", window, 50_000)))
    assert not scorer_for(plain).solved(value(plain, trained("q-learning", plain, 50_000)))


@pytest.mark.parametrize(
    ("algo", "params", "message"),
    [
        ("q-learning", {"epsilon": 2}, "epsilon is 2"),
        ("sarsa", {"learning_rate": 0}, "learning_rate is 0"),
        ("sarsa", {"initial_value": float("nan")}, "initial_value is nan"),
        ("psrl", {"discount": 1}, "needs a discount of at most"),
        ("psrl", {"resample_every": 0}, "resample_every is 0"),
        ("ucrl2", {"delta": "small"}, "delta is 'small'"),
    ],
)
def test_bad_parameters_are_named(algo, params, message):
    with pytest.raises(mdpgym.InputError, match=message):
        TABULAR[algo](ECONOMY, **params)


def test_observations_that_fit_no_table_are_refused():
    with pytest.raises(mdpgym.InputError, match="needs Discrete or MultiDiscrete observations"):
        mdpgym.QLearning(gymnasium.make(ECONOMY, encoding="one-hot"))
    with pytest.raises(mdpgym.InputError, match=r"must be a batch from Discrete\(3\)"):
        mdpgym.QLearning(ECONOMY).policy([3], greedy=True)


def test_rewards_that_are_not_numbers_stop_training():
    broken = gymnasium.wrappers.TransformReward(gymnasium.make(ECONOMY), lambda _: float("nan"))
    for algo in TABULAR:
        with pytest.raises(mdpgym.InputError, match="paid a reward of nan"):
            trained(algo, broken, 50)
