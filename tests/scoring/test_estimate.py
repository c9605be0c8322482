import gymnasium
import numpy as np
import pytest
from support.hidden import masked_mdp

import mdpgym
from mdpgym import BeliefWrapper, InputError
from mdpgym.problems.economy import economy
from mdpgym.scoring import estimate as estimating
from mdpgym.scoring.estimate import estimate
from mdpgym.wrappers.stack import blueprint_of


class Agent:
    def __init__(self, function):
        self.policy = lambda observations, greedy: function(observations)


@pytest.fixture
def few_steps(monkeypatch):
    monkeypatch.setattr(estimating, "_STEPS", 5_000)


@pytest.mark.parametrize(
    "mdp", [masked_mdp(discount=0.8), masked_mdp(horizon=6), masked_mdp(discount=1), economy().replace(average=True)]
)
def test_the_interval_holds_the_exact_value_under_each_objective(mdp, few_steps):
    table = np.random.default_rng(0).dirichlet(np.ones(3), mdp.n_states)
    blueprint = blueprint_of(BeliefWrapper(mdpgym.make_env(mdp)))
    found = estimate(blueprint, Agent(lambda beliefs: table[beliefs[:, : mdp.n_states].argmax(axis=1)]))
    assert found.kind == "estimate"
    assert abs(found.value - mdpgym.evaluate(mdp, table).start_value) < found.error < 1


def test_the_interval_covers_at_its_stated_rate(few_steps):
    mdp, table = economy(discount=0.5), np.full((3, 3), 1 / 3)
    found = [estimate(blueprint_of(mdp), Agent(table.__getitem__), seed=seed) for seed in range(100)]
    misses = np.array([abs(one.value - mdpgym.evaluate(mdp, table).start_value) / one.error for one in found])
    assert (misses <= 1).mean() >= 0.92 and misses.max() > 0.5


def test_what_is_cut_off_is_inside_the_interval(monkeypatch, few_steps):
    monkeypatch.setattr(estimating, "_LONGEST", 20)
    slow = mdpgym.MDP(np.full((1, 2, 1), 0.99), [[1, 0]], may_stop=True)
    found = estimate(blueprint_of(slow), Agent(lambda seen: seen * 0))
    assert abs(found.value - 100) <= found.error < 60
    endless = mdpgym.MDP(np.ones((1, 2, 1)), [[1, 0]], discount=1)
    found = estimate(blueprint_of(endless), Agent(lambda seen: seen * 0))
    assert found.error == np.inf and "no bound" in found.note


def test_beliefs_in_tiger_and_the_optimal_policy_on_them():
    env = BeliefWrapper(gymnasium.make("mdpgym/Tiger-v0", accuracy=0.85))
    assert env.reset(seed=0)[0].tolist() == [0.5, 0.5]
    assert sorted(env.step(0)[0]) == pytest.approx([0.15, 0.85])
    found = mdpgym.evaluate(env, Agent(lambda b: (b.max(axis=1) > 0.95) * (2 - b.argmax(axis=1))))
    assert found.kind == "estimate"
    assert abs(found.start_value - 19.371368) < found.error_bound < 7
    with pytest.raises(InputError, match="cannot be indexed by a belief"):
        mdpgym.evaluate(env, [0, 0, 0])


def test_a_recurrent_network_is_estimated_as_it_plays_and_no_global_stream_moves(few_steps):
    contrib, torch = pytest.importorskip("sb3_contrib"), pytest.importorskip("torch")
    envs = mdpgym.make_sb3_env(masked_mdp(discount=0.5), 1000)
    model = contrib.RecurrentPPO("MlpLstmPolicy", envs, n_steps=2, seed=0, policy_kwargs={"lstm_hidden_size": 8})
    for weights in model.policy.parameters():
        torch.nn.init.normal_(weights)
    streams = torch.get_rng_state(), np.random.get_state()[1].copy()  # noqa: NPY002
    found = mdpgym.evaluate(envs, model)
    assert torch.equal(streams[0], torch.get_rng_state()) and (streams[1] == np.random.get_state()[1]).all()  # noqa: NPY002
    observations, memory, returns, going = envs.reset(), None, np.zeros(1000), np.ones(1000, dtype=bool)
    for time in range(12):
        actions, memory = model.predict(observations, memory, deterministic=True)
        observations, rewards, ended, _ = envs.step(actions)
        returns, going = returns + going * 0.5**time * rewards, going & ~ended
    assert found.kind == "estimate"
    assert abs(found.start_value - returns.mean()) < found.error_bound + 3 * returns.std() / 1000**0.5 < 1


@pytest.mark.parametrize(("objective", "truth"), [({"discount": 0.95}, -0.019), ({"horizon": 30}, -0.029)])
def test_the_interval_covers_a_trap_that_no_episode_fell_into(objective, truth, few_steps):
    moves = np.array([[0, 0.999, 0.001], [0, 1, 0], [0, 0, 1]])[:, None]
    mdp = mdpgym.MDP(moves, [0, 0, -1], initial=0, **objective)
    found = estimate(blueprint_of(mdp), Agent(lambda seen: np.zeros(len(seen), dtype=int)))
    assert found.value == 0 and abs(truth) < found.error < 0.5
