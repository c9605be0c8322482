"""Kinds of MDP that stress a solver differently. Each builder gives P as CSR (S * A, S), and R as (S, A)."""

import numpy as np
import scipy.sparse as sp
from scipy import stats


def _csr(entries, n_states, n_actions):
    rows, columns, probabilities = map(np.concatenate, zip(*entries, strict=True))
    shape = (n_states * n_actions, n_states)
    return sp.csr_array((probabilities, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


def garnet(n_states, n_actions, branching, seed=0):
    """Random successors: mixes fast, and a sparse factorisation fills in."""
    rng = np.random.default_rng(seed)
    pairs = n_states * n_actions
    probabilities = rng.dirichlet(np.ones(branching), pairs).ravel()
    entries = (np.repeat(np.arange(pairs), branching), rng.integers(0, n_states, pairs * branching), probabilities)
    return _csr([entries], n_states, n_actions), rng.random((n_states, n_actions))


def maze(side, seed=0, slip=0.2):
    """A slippery grid with one far goal and some sealed pockets: values spread slowly."""
    rng = np.random.default_rng(seed)
    n = side * side
    s = np.arange(n)
    y, x = divmod(s, side)
    wall = rng.random(n) < 0.15
    wall[[0, n - 2, n - 1]] = False
    moves = [(-1, 0), (0, 1), (1, 0), (0, -1)]
    entries = []
    for a in range(4):
        for move, p in ((a, 1 - slip), ((a + 1) % 4, slip / 2), ((a + 3) % 4, slip / 2)):
            to = np.clip(y + moves[move][0], 0, side - 1) * side + np.clip(x + moves[move][1], 0, side - 1)
            entries.append((s * 4 + a, np.where(wall[to] | wall | (s == n - 1), s, to), np.full(n, p)))
    rewards = np.repeat(-rng.uniform(0.5, 1.5, (n, 1)), 4, axis=1)
    rewards[-1] = 0
    return _csr(entries, n, 4), rewards


def tandem(capacity, arrival=0.28):
    """Two queues in series with a choice of service rates: one class that mixes slowly."""
    n = capacity * capacity
    s = np.arange(n)
    first, second = divmod(s, capacity)
    entries, rewards = [], np.empty((n, 4))
    for a in range(4):
        rate1, rate2 = (0.2, 0.35)[a & 1], (0.2, 0.35)[a >> 1]
        for to, p in (
            (np.where(first < capacity - 1, s + capacity, s), arrival),
            (np.where((first > 0) & (second < capacity - 1), s - capacity + 1, s), rate1),
            (np.where(second > 0, s - 1, s), rate2),
            (s, 1 - arrival - rate1 - rate2),
        ):
            entries.append((s * 4 + a, to, np.full(n, p)))
        rewards[:, a] = -(first + 1.5 * second) / capacity - 0.3 * ((a & 1) + (a >> 1))
    return _csr(entries, n, 4), rewards


def inventory(n_states, n_actions, mean=20):
    """Stock control under Poisson demand: many actions and long rows."""
    demand = np.arange(3 * mean)
    weight = stats.poisson.pmf(demand, mean)
    weight /= weight.sum()
    pairs = n_states * n_actions
    order = np.tile(np.arange(n_actions), n_states)
    stock = np.minimum(np.repeat(np.arange(n_states), n_actions) + order, n_states - 1)[:, None]
    left = np.maximum(stock - demand, 0)
    rewards = (4 * (stock - left) - 0.05 * left) @ weight - 2 * order - 15 * (order > 0)
    entries = (np.repeat(np.arange(pairs), len(demand)), left.ravel(), np.tile(weight, pairs))
    return _csr([entries], n_states, n_actions), rewards.reshape(n_states, n_actions)


def forest(n_states, fire=0.1):
    """A long line with resets: many states and short rows."""
    s = np.arange(n_states)
    zero, one = np.zeros_like(s), np.ones(n_states)
    rewards = np.zeros((n_states, 2))
    rewards[1:, 1] = 1
    rewards[-1] = 4, 2
    older = np.minimum(s + 1, n_states - 1)
    entries = [(2 * s, zero, fire * one), (2 * s, older, (1 - fire) * one), (2 * s + 1, zero, one)]
    return _csr(entries, n_states, 2), rewards


def shuffled(model, seed=0):
    """The same model, with its states numbered at random."""
    transitions, rewards = model
    n_states, n_actions = rewards.shape
    order = np.random.default_rng(seed).permutation(n_states)
    rows = (order[:, None] * n_actions + np.arange(n_actions)).ravel()
    return transitions[rows][:, order], rewards[order]


def leaky(model, seed=0):
    """Every step costs, and a twentieth of the states stop the process with probability 0.2."""
    transitions, rewards = model
    leaks = np.random.default_rng(seed).random(len(rewards)) < 0.05
    return sp.diags_array(np.repeat(1 - 0.2 * leaks, rewards.shape[1])) @ transitions, rewards - 1.1


STANDARD = {
    "garnet-500": (lambda: garnet(500, 4, 5), {"discount": 0.99}),
    "garnet-100k": (lambda: garnet(100_000, 8, 10), {"discount": 0.99}),
    "maze-90k": (lambda: maze(300), {"discount": 0.999}),
    "tandem-40k": (lambda: tandem(200), {"discount": 0.999}),
    "inventory-2k": (lambda: inventory(2000, 80), {"discount": 0.995}),
    "forest-200k": (lambda: forest(200_000), {"discount": 0.99}),
}
UNDISCOUNTED = {
    "maze-90k, total": (lambda: maze(300), {"discount": 1}),
    "leaky garnet-50k, total": (lambda: leaky(garnet(50_000, 4, 5)), {"discount": 1}),
    "tandem-10k, average": (lambda: tandem(100), {"average": True}),
    "garnet-100k, average": (lambda: garnet(100_000, 4, 5), {"average": True}),
    "forest-100k, average": (lambda: forest(100_000), {"average": True}),
}
SHUFFLED = {
    "garnet-3k, shuffled": (lambda: shuffled(garnet(3_000, 6, 3, seed=7)), {"discount": 0.95}),
    "garnet-30k, shuffled": (lambda: shuffled(garnet(30_000, 3, 20, seed=8)), {"discount": 0.999}),
    "maze-29k, shuffled": (lambda: shuffled(maze(170, seed=9, slip=0.3)), {"discount": 0.995}),
    "tandem-17k, shuffled": (lambda: shuffled(tandem(130, arrival=0.25)), {"discount": 0.998}),
    "inventory-900, shuffled": (lambda: shuffled(inventory(900, 50, mean=12)), {"discount": 0.99}),
    "forest-70k, shuffled": (lambda: shuffled(forest(70_000, fire=0.05)), {"discount": 0.97}),
}
