import numpy as np
import pytest
from scipy.optimize import linprog

import mdpgym
from solvers.learning import planning
from solvers.learning.experience import Experience
from solvers.learning.loop import STOPPED, Diary

CELLS, ACTIONS = 4, 2
ALLOWED = np.ones((CELLS, ACTIONS), bool)


def seen(steps, seed=0):
    """Random transitions, as `Experience` and as dense counts with stopping last."""
    rng = np.random.default_rng(seed)
    rows, arrived = rng.integers(CELLS * ACTIONS, size=steps), rng.integers(STOPPED, CELLS, size=steps)
    rewards = rng.normal(rows / 4)
    experience = Experience.none(CELLS, ACTIONS)
    for part in np.array_split(np.arange(steps), 7):
        diary = Diary(rows[part], arrived[part], rewards[part], np.empty(0, np.int64), False)
        experience = experience.extended(diary, len(part))
    counts = np.zeros((CELLS * ACTIONS, CELLS + 1))
    np.add.at(counts, (rows, arrived), 1)
    return experience, counts, [rewards[rows == row] for row in range(CELLS * ACTIONS)]


def test_experience_keeps_the_moments_of_rewards():
    experience, counts, rewards = seen(300)
    assert experience.visits.tolist() == counts.sum(axis=1).tolist()
    assert experience.mean_reward == pytest.approx([some.mean() for some in rewards])
    assert experience.squared_deviations == pytest.approx([some.var() * len(some) for some in rewards])


@pytest.mark.parametrize("horizon", [None, 5])
def test_the_likeliest_plan_solves_the_observed_model(horizon):
    experience, counts, _ = seen(300)
    frequencies = (counts / counts.sum(axis=1, keepdims=True))[:, :-1].reshape(CELLS, ACTIONS, CELLS)
    rewards = experience.mean_reward.reshape(CELLS, ACTIONS)
    mdp = mdpgym.MDP(frequencies, rewards, discount=0.9, horizon=horizon, may_stop=True)
    q = np.zeros(((horizon or 0) + 1, CELLS, ACTIONS))
    planning.plan(planning.likeliest(experience, 0.0), ALLOWED, 0.9, q)
    assert q[0].max(axis=1) == pytest.approx(mdpgym.solve(mdp).values, abs=1e-12 if horizon else 0.01)


def test_posterior_draws_have_the_dirichlet_mean_and_the_shrunk_reward():
    experience, counts, _ = seen(40)
    generator, draws = np.random.default_rng(0), 3_000
    mean, rewards = np.zeros_like(counts), []
    for _ in range(draws):
        belief = planning.posterior_draw(experience, 1.0, 2.0, generator)
        row = np.repeat(np.arange(len(counts)), np.diff(belief.indptr))
        np.add.at(mean, (row, belief.target), belief.weight / np.bincount(row, belief.weight)[row] / draws)
        rewards.append(belief.reward)
    visits = experience.visits
    assert mean == pytest.approx((counts + 2 / (CELLS + 1)) / (visits[:, None] + 2), abs=0.02)
    assert np.mean(rewards, axis=0) == pytest.approx(experience.mean_reward * visits / (visits + 1), abs=0.06)


def test_the_hopeful_backup_is_the_best_within_its_distance():
    experience, counts, _ = seen(300)
    belief = planning.most_hopeful(experience, -3.0, 5.0, 0.05, 0.1)
    assert ((belief.slack > 0.1) & (belief.slack < 0.9)).all()
    q = np.zeros((3, CELLS, ACTIONS))
    planning.plan(belief, ALLOWED, 1.0, q)
    ahead, size = np.append(q[1].max(axis=1), 0), CELLS + 1
    for row, frequencies in enumerate(counts / counts.sum(axis=1, keepdims=True)):
        # The variables are the mass added to each cell, then the mass taken from it.
        best = linprog(
            np.concatenate([-ahead, ahead]),
            A_ub=[np.ones(2 * size)],
            b_ub=[2 * belief.slack[row]],
            A_eq=[np.repeat([1, -1], size)],
            b_eq=[0],
            bounds=[(0, 1)] * size + [(0, share) for share in frequencies],
        )
        assert q[0].ravel()[row] == pytest.approx(belief.reward[row] + frequencies @ ahead - best.fun)
