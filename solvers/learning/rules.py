"""How a table of action values chooses an action, and how one transition changes it."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..jit import kernel

Q_LEARNING, SARSA, EXPECTED_SARSA, DOUBLE_Q_LEARNING, FOLLOW_PLAN = range(5)
UNCHOSEN = -1

# For code that runs at every step and allocates nothing: counting references to its arrays would triple its time.
step_kernel = partial(kernel, forceinline=True, _nrt=False)


class Learner(NamedTuple):
    """A cell is one thing that the agent can observe."""

    rule: int
    discount: float
    learning_rate: float  # 0 for k / (k + earlier visits)
    patience: float  # k
    epsilon: float  # the chance of a random action, once it has fallen from 1
    falling_steps: float
    q: Floats  # (tables, cells, A), with two tables for double Q-learning
    visits: Ints  # the same shape
    mask: Bools  # (cells, A)


@step_kernel
def exploration_rate(epsilon: float, falling_steps: float, taken: int) -> float:
    return epsilon if taken >= falling_steps else 1.0 - (1.0 - epsilon) * taken / falling_steps


@step_kernel
def _best_action(q: Floats, first: int | np.int64, second: int, mask: Bools, cell: int, uniform: float) -> int:
    """An allowed action with the largest sum over two tables, which may be the same. Ties split evenly."""
    best, ties, chosen = -math.inf, 0, 0
    for action in range(mask.shape[1]):
        value = q[first, cell, action] + q[second, cell, action]
        if mask[cell, action] and value >= best:
            ties = ties + 1 if value == best else 1
            best, chosen = value, action
    skip = int(uniform * ties)
    while skip and chosen:
        chosen -= 1
        skip -= mask[cell, chosen] and q[first, cell, chosen] + q[second, cell, chosen] == best
    return chosen


@step_kernel
def choose(learner: Learner, cell: int, taken: int, uniform: float) -> int:
    """An epsilon-greedy action among those allowed, after `taken` steps."""
    q, mask = learner.q, learner.mask
    epsilon = exploration_rate(learner.epsilon, learner.falling_steps, taken)
    if uniform >= epsilon:
        return _best_action(q, np.int64(0), len(q) - 1, mask, cell, (uniform - epsilon) / (1 - epsilon))
    allowed = 0
    for action in range(mask.shape[1]):
        allowed += mask[cell, action]
    skip = int(uniform / epsilon * allowed)
    for action in range(mask.shape[1]):
        skip -= mask[cell, action]
        if skip < 0:
            break
    return action


@step_kernel
def update(
    learner: Learner, cell: int, action: int, reward: float, arrived: int, terminated: bool, taken: int, uniform: float
) -> int:
    """Move Q(cell, action) towards the reward plus the discounted value ahead, which is 0 only on termination.

    Returns the next action where the rule had to choose it (SARSA), and otherwise `UNCHOSEN`.
    """
    rule, q, mask = learner.rule, learner.q, learner.mask
    if rule == FOLLOW_PLAN:
        return UNCHOSEN
    table = int(uniform * len(q))
    ahead, following = 0.0, UNCHOSEN
    if terminated:
        pass
    elif rule == SARSA:
        following = choose(learner, arrived, taken, uniform)
        ahead = q[0, arrived, following]
    elif rule == DOUBLE_Q_LEARNING:
        ahead = q[1 - table, arrived, _best_action(q, table, table, mask, arrived, 2 * uniform - table)]
    else:
        ahead, total, allowed = -math.inf, 0.0, 0
        for option in range(mask.shape[1]):
            if mask[arrived, option]:
                ahead = max(ahead, q[0, arrived, option])
                total += q[0, arrived, option]
                allowed += 1
        if rule == EXPECTED_SARSA:
            ahead += exploration_rate(learner.epsilon, learner.falling_steps, taken) * (total / allowed - ahead)
    learner.visits[table, cell, action] += 1
    rate = learner.learning_rate
    if rate == 0:
        rate = learner.patience / (learner.patience - 1 + learner.visits[table, cell, action])
    q[table, cell, action] += rate * (reward + learner.discount * ahead - q[table, cell, action])
    return following
