"""The paths that only models of some size take: screening, leaps, Gauss-Seidel starts and plateau proofs."""

import gymnasium
import numpy as np
import pytest
import scipy.sparse as sp
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from scipy.sparse.linalg import spsolve

import mdpgym
from mdpgym import MDP, evaluate, solve


def shuffled(mdp, seed, **objective):
    order = np.random.default_rng(seed).permutation(mdp.n_states)
    rows = (order[:, None] * mdp.n_actions + np.arange(mdp.n_actions)).ravel()
    options = {"mask": mdp.mask[order], "may_stop": True, "terminal_reward": "pay"}
    return MDP(mdp.transitions[rows][:, order], mdp.rewards[order], **options, **objective)


def random_model(seed, leak, **objective):
    rng = np.random.default_rng(seed)
    size, n_actions, branching = 300, 6, rng.integers(2, 8)
    chances = rng.dirichlet(np.ones(branching), (size, n_actions))
    chances *= 1 - {"none": 0, "even": 0.02, "uneven": 0.3 * (rng.random((size, 1, 1)) < 0.1)}[leak]
    rows = np.repeat(np.arange(size * n_actions), branching)
    transitions = sp.csr_array((chances.ravel(), (rows, rng.integers(size, size=len(rows)))), (size * n_actions, size))
    rewards = rng.normal(size=(size, n_actions)) - 5 * (leak == "uneven")
    return MDP(transitions, rewards, may_stop=True, **objective)


def assert_optimal(solution):
    """By SciPy alone: the policy earns the values, and no action improves on them."""
    mdp, size = solution.mdp, solution.mdp.n_states
    rows = np.arange(size) * mdp.n_actions + solution.policy
    system = sp.eye_array(size) - mdp.discount * mdp.transitions[rows]
    earned = spsolve(system.tocsc(), mdp.rewards.ravel()[rows])
    slack = solution.error_bound + 1e-11 * np.abs(earned).max()
    assert np.abs(solution.values - earned).max() <= slack
    q = mdp.rewards + mdp.discount * (mdp.transitions @ earned).reshape(size, -1)
    assert (q - earned[:, None])[mdp.mask].max() <= 2 * slack


@pytest.mark.parametrize("method", ["auto", "value_iteration", "modified_policy_iteration", "policy_iteration"])
@pytest.mark.parametrize(
    ("leak", "discount"), [("none", 0.99), ("even", 0.999), ("uneven", 0.99), ("even", 1), ("uneven", 1)]
)
def test_random_models(method, leak, discount):
    for seed in range(2):
        mdp = random_model(seed, leak, discount=discount)
        assert_optimal(solve(mdp, method))
        loose, exact = solve(mdp, method, tol=0.05), solve(mdp, "policy_iteration")
        assert np.abs(loose.values - exact.values).max() <= loose.error_bound <= 0.05
        assert np.abs(evaluate(mdp, loose.policy).values - loose.values).max() <= loose.error_bound + 1e-6


@pytest.mark.parametrize("distinct", [40, 2_400])
def test_rows_that_move_alike_or_nearly(distinct):
    rng = np.random.default_rng(distinct)
    kinds = rng.dirichlet(np.ones(20), distinct) @ np.eye(300)[rng.choice(300, 20, replace=False)]
    transitions = kinds[rng.integers(distinct, size=(300, 8))]
    two = np.flatnonzero(kinds[0])[1:3]
    transitions[::7, :, two] = transitions[::7, :, two[::-1]]  # these hash like the rows that they came from
    assert_optimal(solve(MDP(transitions, rng.random((300, 8)), discount=0.99), "modified_policy_iteration"))


@pytest.mark.parametrize("has_twins", [False, True])
def test_threads_change_nothing(monkeypatch, has_twins):
    mdp = random_model(0, "none", discount=0.9)
    if has_twins:
        rng = np.random.default_rng(0)
        mdp = MDP(rng.dirichlet(np.ones(250), 9)[rng.integers(9, size=(250, 6))], rng.random((250, 6)), discount=0.9)
    alone = solve(mdp)
    for module in ("sweeper", "twins"):
        monkeypatch.setattr(f"solvers.{module}.ENTRIES_WORTH_THREADS", 0)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 3)
    assert np.array_equal(solve(mdp).values, alone.values)


@pytest.mark.parametrize("discount", [0.999, 1])
def test_a_shuffled_maze(discount):
    assert_optimal(solve(shuffled(mdpgym.model_of(gymnasium.make("mdpgym/Maze-v0", size=55)), 0, discount=discount)))


@pytest.mark.parametrize(
    ("name", "dial"),
    [
        ("TandemQueues", {"capacity": 20}),
        ("RiverSwim", {"size": 500}),
        ("Garnet", {"size": 400}),
        ("Forest", {"size": 999}),
    ],
)
def test_gain_and_bias_solve_the_optimality_equation(name, dial):
    mdp = shuffled(mdpgym.model_of(gymnasium.make(f"mdpgym/{name}-v0", **dial)), 1, average=True)
    solution = solve(mdp)
    q = mdp.rewards + (mdp.transitions @ solution.bias).reshape(mdp.n_states, -1)
    assert q.max(axis=1) - solution.bias == pytest.approx(solution.values, abs=1e-7)
    assert evaluate(mdp, solution.policy).values == pytest.approx(solution.values, rel=3e-9)


@pytest.mark.parametrize(("size", "seed"), [(30, 1), (60, 2)])
def test_a_lake_on_which_near_optimal_policies_can_wander_almost_for_ever(size, seed):
    mdp = mdpgym.from_gymnasium(gymnasium.make("FrozenLake-v1", desc=generate_random_map(size, 0.93, seed)), 1)
    solution = solve(mdp)
    assert solution.error_bound <= 1e-9
    assert_optimal(solution)
    assert (solution.values >= solve(mdp.replace(horizon=3_000)).values - 1e-9).all()


@pytest.mark.slow
def test_a_maze_of_250_000_states_and_a_queue_of_40_000():
    assert_optimal(solve(mdpgym.model_of(gymnasium.make("mdpgym/Maze-v0", size=500, discount=1))))
    queue = mdpgym.model_of(gymnasium.make("mdpgym/TandemQueues-v0", capacity=200, average=True))
    solution = solve(queue)
    shares = queue.chain(solution.policy).long_run_distribution()
    assert shares @ queue.rewards[np.arange(queue.n_states), solution.policy] == pytest.approx(solution.start_value)
