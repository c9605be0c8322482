"""Small random POMDPs, and their values by enumeration."""

import numpy as np

from mdpgym import MDP, POMDP


def sparse_rows(rng, shape, density=0.7):
    weights = rng.random(shape) * (rng.random(shape) < density)
    weights[..., 0] += weights.sum(axis=-1) == 0
    return weights / weights.sum(axis=-1, keepdims=True)


def random_arrays(seed, n_states=3, n_actions=2, n_observations=2, leak=0.0):
    """P as (S, A, S), R as (S, A), the channel as (A, S, O), and the start."""
    rng = np.random.default_rng(seed)
    moves = sparse_rows(rng, (n_states, n_actions, n_states)) * (1 - leak * rng.random((n_states, n_actions, 1)))
    channel = sparse_rows(rng, (n_actions, n_states, n_observations))
    return moves, rng.normal(size=(n_states, n_actions)), channel, sparse_rows(rng, (n_states,), 1.0)


def pomdp_from(moves, rewards, channel, start, **objective):
    return POMDP(MDP(moves, rewards, initial=start, may_stop=True, **objective), channel)


def best_by_enumeration(moves, rewards, channel, weights, steps, discount=1.0):
    """The best sum of `steps` rewards from a belief that need not sum to 1."""
    if not steps:
        return 0.0
    return max(
        weights @ rewards[:, action]
        + discount
        * sum(
            best_by_enumeration(moves, rewards, channel, weights @ moves[:, action] * seen, steps - 1, discount)
            for seen in channel[action].T
        )
        for action in range(rewards.shape[1])
    )


def masked_mdp(**objective):
    """Four states, with forbidden actions, leaks, and a terminal state that pays on one last step."""
    moves, rewards, _, _ = random_arrays(5, n_states=4, n_actions=3, leak=0.3)
    mask = [[1, 0, 1], [0, 1, 1], [1, 1, 1], [1, 0, 0]]
    return MDP(moves, 3 * rewards, mask=mask, terminal=[2], terminal_reward="pay", may_stop=True, **objective)
