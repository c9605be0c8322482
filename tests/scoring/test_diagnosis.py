import gymnasium
import numpy as np
import pytest

import mdpgym
from mdpgym.errors import InputError
from mdpgym.models.pomdp import POMDP
from mdpgym.models.view import View
from mdpgym.scoring.diagnosis import diagnose

ECONOMY, TIGER = "mdpgym/Economy-v0", "mdpgym/Tiger-v0"


class Fixed:
    """An agent with given action values, which explores uniformly with probability `epsilon`."""

    def __init__(self, q, discount, epsilon=0.2, on_policy=False):
        self.q, self.discount, self.epsilon, self.on_policy = np.asarray(q, float), discount, epsilon, on_policy

    def action_values(self, observations):
        return self.q[tuple(observations.T) if observations.ndim == 2 else observations]

    def policy(self, observations, *, greedy):
        count, epsilon = self.q.shape[-1], 0 if greedy else self.epsilon
        return (1 - epsilon) * np.eye(count)[self.action_values(observations).argmax(axis=1)] + epsilon / count


def sizes(diagnosis):
    assert sum(part.size for part in diagnosis.parts.values()) == pytest.approx(diagnosis.gap, abs=1e-12)
    return {cause: part.size for cause, part in diagnosis.parts.items()}


def fork(**objective):
    """Take 1 now, or wait a step for 3."""
    outcomes = ([0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 1], 1.0, [1, 0, 3, 2], [True, False, True, True])
    return mdpgym.MDP.from_transitions(*outcomes, n_states=2, n_actions=2, initial=0, **objective)


@pytest.fixture(scope="module")
def lake():
    return mdpgym.solve(mdpgym.from_gymnasium("FrozenLake-v1", discount=0.99))


def test_frozen_lakes_gap_is_due_to_the_discount(lake):
    diagnosis = diagnose("FrozenLake-v1", Fixed(lake.q, 0.99))
    assert sizes(diagnosis) == pytest.approx({"discount": 0.744190288 - 0.740165, "learning": 0}, abs=1e-6)
    assert diagnosis.parts["learning"].size == pytest.approx(0, abs=1e-14)
    assert diagnosis.losses.total == pytest.approx(diagnosis.gap)
    assert diagnosis.critic.error < 1e-12
    assert "A perfect learner with discount 0.99 and no clock earns 0.740165" in repr(diagnosis)


def test_a_mistake_is_the_learners_and_leaves_the_discounts_part(lake):
    policy = lake.policy.copy()
    policy[14] = 0
    diagnosis = diagnose("FrozenLake-v1", policy, agent_discount=0.99)
    assert sizes(diagnosis) == pytest.approx({"discount": 0.004025, "learning": 0.740165}, abs=1e-6)
    assert diagnosis.worst_states(1) == [14]


def test_an_undiscounted_learner_lacks_only_the_clock_but_may_not_circle():
    best = mdpgym.solve(mdpgym.from_gymnasium("FrozenLake-v1", discount=1)).policy
    assert sizes(diagnose("FrozenLake-v1", best, agent_discount=1))["learning"] == 0
    always_up = sizes(diagnose("FrozenLake-v1", np.full(16, 3), agent_discount=1))
    assert always_up["clock"] < 0.02 and always_up["learning"] > 0.72


def test_a_table_with_a_clock_has_no_handicap():
    policy = mdpgym.solve(mdpgym.from_gymnasium("FrozenLake-v1")).policy
    assert sizes(diagnose("FrozenLake-v1", policy)) == pytest.approx({"learning": 0})


@pytest.mark.parametrize("objective", [{"discount": 1}, {"horizon": 2}], ids=str)
@pytest.mark.parametrize(
    ("policy", "discount", "expected"),
    [
        ([0, 0], 0.2, {"discount": 2, "learning": 0}),
        ([1, 1], 0.9, {"discount": 0, "learning": 1}),
        ([1, 0], 0.2, {"discount": 0, "learning": 0}),  # better than a perfect learner
        ([1, 1], 1, {"learning": 1}),
    ],
)
def test_a_short_sighted_discount(objective, policy, discount, expected):
    assert sizes(diagnose(fork(**objective), np.array(policy), agent_discount=discount)) == expected


@pytest.mark.parametrize("action", [0, 1])
def test_either_side_of_the_agents_own_tie_is_perfect(action):
    parts = sizes(diagnose(fork(discount=1), np.array([action, 0]), agent_discount=1 / 3))
    assert parts == {"discount": 2 - 2 * action, "learning": 0}


def test_exploration_is_the_rest_of_the_exploring_policys_gap():
    diagnosis = diagnose(fork(discount=1), Fixed([[0, 1], [1, 0]], 1))
    assert (diagnosis.gap, diagnosis.exploration) == pytest.approx((0, 3 - (0.1 + 0.9 * 2.9)))


def test_never_finishing_is_an_infinite_learning_error():
    diagnosis = diagnose("CliffWalking-v1", np.zeros(48, dtype=int), agent_discount=0.99)
    assert sizes(diagnosis) == {"discount": 0, "learning": np.inf}
    assert (diagnosis.worst_states(), diagnosis.losses.endless) == ([0, 12, 24], 1)


def test_a_discount_can_be_the_reason_for_never_finishing():
    mdp = mdpgym.MDP([[[1], [0]]], [[-1, -50]], may_stop=True)
    assert sizes(diagnose(mdp, np.array([0]), agent_discount=0.9)) == {"discount": np.inf, "learning": 0}
    assert sizes(diagnose(mdp, np.array([1]), agent_discount=0.9)) == {"discount": 0, "learning": 0}


def test_an_objective_without_a_finite_optimum_blames_nobody():
    assert list(sizes(diagnose(ECONOMY, np.zeros(3, dtype=int), agent_discount=1))) == ["unexplained"]
    diagnosis = diagnose(mdpgym.MDP([[[1], [0]]], [[1, 0]], may_stop=True), np.array([1]))
    assert (diagnosis.gap, diagnosis.losses) == (np.inf, None)
    assert "infinite" in diagnosis.notes["losses"]


def test_a_discount_can_be_the_reason_for_missing_an_infinite_optimum():
    mdp = mdpgym.MDP([[[1], [0]]], [[1, 50]], may_stop=True)
    assert sizes(diagnose(mdp, np.array([1]), agent_discount=0.9)) == {"discount": np.inf, "learning": 0}


def test_a_model_past_the_limit_still_gets_its_gap(monkeypatch):
    monkeypatch.setattr("mdpgym.scoring.diagnosis.MAX_CELLS", 7)
    diagnosis = diagnose(fork(horizon=2), np.array([0, 0]))
    assert sizes(diagnosis) == {"unexplained": 2} and "past the limit" in diagnosis.notes["losses"]


def test_an_undefined_value_has_a_reason_and_no_parts():
    swinging = mdpgym.MDP([[[0, 1], [0, 0]], [[1, 0], [0, 0]]], [[1, 5], [-1, 5]], may_stop=True, initial=0)
    diagnosis = diagnose(swinging, np.array([0, 0]))
    assert np.isnan(diagnosis.gap) and not diagnosis.parts
    assert "no limit" in diagnosis.notes["parts"] and "no limit" in repr(diagnosis)


def test_average_reward_with_a_discounting_agent():
    mdp = mdpgym.model_of("mdpgym/Chain-v0")
    diagnosis = diagnose(mdp, Fixed(mdpgym.solve(mdp.replace(discount=0.3)).q, 0.3))
    assert diagnosis.gap > 1 and sizes(diagnosis)["learning"] == pytest.approx(0, abs=1e-9)
    assert diagnosis.losses.total == pytest.approx(diagnosis.gap)
    assert diagnosis.critic.error < 1e-8


def test_a_critic_is_compared_with_what_it_estimates():
    mdp = mdpgym.model_of(ECONOMY)
    best = mdpgym.solve(mdp)
    critic = diagnose(mdp, Fixed(best.q + 2, 0.9)).critic
    assert (critic.target, critic.error, critic.bias) == ("optimal Q", pytest.approx(2), pytest.approx(2))
    sarsa = mdpgym.evaluate(mdp, 0.8 * np.eye(3)[best.policy] + 0.2 / 3).q
    assert diagnose(mdp, Fixed(sarsa, 0.9, on_policy=True)).critic.error < 1e-8
    assert diagnose(mdp, Fixed(sarsa, 0.9)).critic.bias < -1
    assert "action_values" in diagnose(mdp, best.policy).notes["critic"]


def test_a_critic_with_a_clock():
    q = np.zeros((2, 3, 2))  # by state, time and action
    q[0, 0], q[1, 1] = (1, 3), (3, 2)
    assert diagnose(fork(horizon=2), Fixed(q, 1)).critic.error == 0
    on_policy = diagnose(fork(horizon=2), Fixed(q, 1, on_policy=True)).critic
    assert on_policy.bias == pytest.approx(0.9 * 0.1 / 1.9)


def test_without_a_discount_the_best_stationary_policy_sets_the_clocks_part(lake):
    diagnosis = diagnose("FrozenLake-v1", lake.policy)
    assert sizes(diagnosis) == pytest.approx({"clock": 0.004025, "learning": 0}, abs=1e-6)
    assert diagnosis.parts["clock"].kind == "exact"


def test_tiger_without_memory_can_only_listen():
    listen = mdpgym.model_of(TIGER).actions.index("listen")
    count = gymnasium.make(TIGER).observation_space.n
    diagnosis = diagnose(TIGER, np.full(count, listen), agent_discount=0.95)
    assert sizes(diagnosis) == pytest.approx({"memory": 19.371368 + 20, "learning": 0}, abs=1e-4)
    assert diagnosis.losses.total == pytest.approx(diagnosis.gap)
    assert diagnosis.losses.unavoidable == pytest.approx(200 - 19.371368, abs=1e-4)
    rash = diagnose(TIGER, np.full(count, (listen + 1) % 3), agent_discount=0.95)
    assert sizes(rash) == pytest.approx({"memory": 19.371368 + 20, "learning": 900 - 20}, abs=1e-4)


@pytest.mark.slow
def test_a_long_enough_history_leaves_nothing_to_memory():
    def parts(order):
        env = mdpgym.HistoryWrapper(gymnasium.make("mdpgym/LaggedEconomy-v0"), order=order, actions=order > 1)
        return sizes(diagnose(env, np.zeros(env.observation_space.n, dtype=int), agent_discount=0.5))

    assert parts(1)["memory"] > 0.01
    assert parts(2).get("memory", 0) == pytest.approx(0, abs=1e-6)


def test_the_discount_is_no_excuse_where_actions_do_not_affect_the_future():
    env = gymnasium.make("mdpgym/RandomOrderChain-v0")
    parts = sizes(diagnose(env, np.zeros(env.observation_space.n, dtype=int), agent_discount=0.5))
    assert parts["discount"] == 0 and parts["memory"] > 0 and parts["learning"] > 0


@pytest.mark.parametrize("horizon", [None, 3])
def test_a_short_sighted_discount_under_hidden_state(horizon):
    """As `fork`, but waiting leads to either of two states that look alike, and only one guess pays there."""
    outcomes = [(0, 0, 0, 1, 1), (0, 1, 1, 0.5, 0), (0, 1, 2, 0.5, 0)]
    outcomes += [(state, action, state, 1, 6 * (action == state - 1)) for state in (1, 2) for action in (0, 1)]
    columns = list(zip(*outcomes, strict=True))
    stops = np.equal(columns[0], columns[2])
    mdp = mdpgym.MDP.from_transitions(*columns, stops, n_states=3, n_actions=2, initial=0, discount=1, horizon=horizon)
    hidden = POMDP.from_view(View(mdp, np.array([0, 1, 1]), 2))
    for discount, expected in [(0.2, (0, 2, 0)), (0.9, (0, 0, 2))]:
        parts = sizes(diagnose(hidden, np.array([0, 0]), agent_discount=discount))
        assert parts == pytest.approx(dict(zip(("memory", "discount", "learning"), expected, strict=True)), abs=1e-9)


def test_a_critic_is_not_blamed_for_states_that_look_alike():
    env = gymnasium.make(TIGER)
    q = np.full((env.observation_space.n, 3), -1 + 0.95 * -20)
    q[:, [action != "listen" for action in mdpgym.model_of(env).actions]] = -1e3
    critic = diagnose(env, Fixed(q, 0.95, epsilon=0)).critic
    assert (critic.target, critic.error) == ("Q of the greedy policy", pytest.approx(0, abs=1e-8))


def test_bad_discount():
    with pytest.raises(InputError, match="agent_discount is 2"):
        diagnose(ECONOMY, np.zeros(3, dtype=int), agent_discount=2)


@pytest.mark.slow
def test_sb3_critics_and_discounts_are_read_from_the_model():
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    from mdpgym.agents.sb3_policy import critic_values

    env = gymnasium.make(ECONOMY)
    model = PPO("MlpPolicy", env, gamma=0.5, seed=0)
    diagnosis, mdp = diagnose(env, model), mdpgym.model_of(env)
    assert "discount 0.5" in diagnosis.parts["discount"].reason
    table = model.policy.get_distribution(model.policy.obs_to_tensor(np.arange(3))[0]).distribution.probs
    table = table.detach().numpy().astype(float)
    errors = critic_values(model, np.arange(3)) - mdpgym.evaluate(mdp.replace(discount=0.5), table).values
    moves = np.einsum("sa,sat->st", table, mdp.transitions.toarray().reshape(3, 3, 3))
    visits = np.linalg.solve(np.eye(3) - 0.9 * moves.T, mdp.initial)
    assert diagnosis.critic.error == pytest.approx(np.sqrt(np.average(errors**2, weights=visits)), rel=1e-5)
    scaled = VecNormalize(mdpgym.make_sb3_env(ECONOMY, 1), norm_obs=False)
    assert "VecNormalize" in diagnose(scaled, PPO("MlpPolicy", scaled)).notes["critic"]
