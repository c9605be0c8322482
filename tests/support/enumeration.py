"""Small random MDPs, and their answers by trying every policy in rational arithmetic."""

import itertools
import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

import mdpgym

# With this much missing from the discount, V = gain / FADE + bias to some fifty digits.
FADE = Fraction(1, 2**200)


@dataclass
class Small:
    transitions: np.ndarray
    rewards: np.ndarray
    mask: np.ndarray

    def mdp(self, **options):
        return mdpgym.MDP(
            self.transitions, self.rewards, mask=self.mask, may_stop=True, terminal_reward="pay", **options
        )

    def policies(self):
        for actions in itertools.product(*map(np.flatnonzero, self.mask)):
            yield self.one_hot(actions)

    def one_hot(self, actions):
        return np.eye(self.mask.shape[1])[list(actions)]

    def chain(self, table):
        """Exact, as every number here is a short binary fraction."""
        return np.einsum("sa,sat->st", table, self.transitions), (table * self.rewards).sum(axis=1)


def small_model(seed):
    """Zero rewards, ties, masks, leaks, cycles and several classes are all common."""
    rng = np.random.default_rng(seed)
    n_states = rng.integers(1, 6)
    n_actions = rng.integers(1, 4 if n_states < 4 else 3)
    leaky, spread = rng.choice([0, 0, 0.15, 0.4]), rng.choice([0, 0.3, 0.8])
    transitions = np.zeros((n_states, n_actions, n_states + 1))
    for state, action in np.ndindex(n_states, n_actions):
        shares = [[0.5, 0.5], [0.25, 0.75], [0.125, 0.375, 0.5]][rng.integers(3)] if rng.random() < spread else [1]
        for share in shares:
            target = state if rng.random() < 0.15 else rng.integers(n_states)
            transitions[state, action, n_states if rng.random() < leaky else target] += share
    choices = [[0, 0, 1], [0, 0, -1], [-1, 0, 1], [-1, 1], [-2, -1, 0, 0, 1], [-3, -0.5, 0.25, 2]][rng.integers(6)]
    rewards = rng.choice(choices, (n_states, n_actions)).astype(float)
    if rng.random() < 0.25:  # the same loops gain, but their rewards differ step by step
        potential = rng.integers(-2, 3, n_states)
        rewards = np.minimum(rewards, 0) + transitions[:, :, :-1] @ potential - potential[:, None]
    mask = rng.random((n_states, n_actions)) > rng.choice([0, 0.3])
    mask[np.arange(n_states), rng.integers(n_actions, size=n_states)] = True
    return Small(transitions[:, :, :-1], rewards, mask)


def discounted(moves, rewards, discount):
    size, discount = len(rewards), Fraction(discount)
    rows = [
        [(i == j) - discount * Fraction(moves[i, j]) for j in range(size)] + [Fraction(rewards[i])] for i in range(size)
    ]
    for i, pivot in enumerate(rows):
        for row in rows:
            if row is not pivot and row[i]:
                factor = row[i] / pivot[i]
                row[i:] = [a - factor * b for a, b in zip(row[i:], pivot[i:], strict=True)]
    return [row[-1] / row[i] for i, row in enumerate(rows)]


def gain_and_bias(moves, rewards):
    values = discounted(moves, rewards, 1 - FADE)
    gain = [(value * FADE).limit_denominator(10**15) for value in values]
    return gain, [(value - g / FADE).limit_denominator(10**20) for value, g in zip(values, gain, strict=True)]


def total(moves, rewards):
    """The long-run means of the partial sums."""
    return [math.copysign(math.inf, g) if g else h for g, h in zip(*gain_and_bias(moves, rewards), strict=True)]


def swings(moves, rewards):
    """Whether the partial sums from some state stay bounded, yet have no limit."""
    late = np.linalg.matrix_power(moves, 2**16)
    terms = np.array([late @ np.linalg.matrix_power(moves, step) @ rewards for step in range(12)])
    return bool(((np.ptp(terms, axis=0) > 1e-9) & (np.abs(terms.mean(axis=0)) < 1e-9)).any())


def over_horizon(model, tables, discount):
    """`tables` has one for each time; None takes the best action."""
    exact = np.vectorize(Fraction, otypes=[object])
    values = exact(np.zeros(len(model.mask)))
    for table in reversed(tables):
        q = exact(model.rewards) + Fraction(discount) * (exact(model.transitions) @ values)
        values = np.where(model.mask, q, -math.inf).max(axis=1) if table is None else (exact(table) * q).sum(axis=1)
    return list(values)


def best(values_by_policy):
    return [max(column) for column in zip(*values_by_policy, strict=True)]


def assert_within(values, exact, bound):
    for value, truth in zip(values, exact, strict=True):
        assert value == truth if math.isinf(truth) or math.isinf(value) else abs(Fraction(value) - truth) <= bound
