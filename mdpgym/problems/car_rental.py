"""Jack's car rental."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from mdpgym.models.inputs import check_size, number, whole_number
from mdpgym.models.mdp import MDP
from mdpgym.problems.parts import described, numbers
from solvers.arrays import Floats


def car_rental(
    capacity: int = 20,
    most_moved: int = 5,
    requests: Sequence[float] = (3, 4),
    returns: Sequence[float] = (3, 2),
    price: float = 10.0,
    move_cost: float = 2.0,
) -> MDP:
    """Move cars overnight between two lots with Poisson demand. Probes generalising over noisy, dense dynamics.

    An action is the number of cars moved from the first lot to the second. Cars beyond `capacity` are lost, and no
    Poisson tail is cut off. A step pays the mean income of the days that lead to its next state. From Sutton and
    Barto, "Reinforcement Learning: An Introduction", second edition, example 4.2.
    """
    side, most = whole_number("capacity", capacity) + 1, whole_number("most_moved", most_moved)
    check_size(side**2, 2 * most + 1, side**4 * (2 * most + 1))
    first, second = np.divmod(np.arange(side**2), side)
    moved = np.arange(-most, most + 1)
    allowed = (moved <= first[:, None]) & (-moved <= second[:, None])
    state, action = np.nonzero(allowed)
    morning = np.minimum([first[state] - moved[action], second[state] + moved[action]], side - 1)
    means = zip(numbers("requests", requests, 2, 1e6), numbers("returns", returns, 2, 1e6), strict=True)
    (chance1, rented1), (chance2, rented2) = (_one_day(side, *pair) for pair in means)
    probability = chance1[morning[0], :, None] * chance2[morning[1], None, :]
    reward = number("price", price) * (rented1[morning[0], :, None] + rented2[morning[1], None, :])
    reward -= number("move_cost", move_cost) * np.abs(moved[action, None, None])
    mdp = MDP.from_transitions(
        *(state[:, None, None], action[:, None, None], np.arange(side**2).reshape(side, side), probability, reward),
        n_states=side**2,
        n_actions=len(moved),
        mask=allowed,
        discount=0.9,
        actions=[f"move {cars}" for cars in moved],
    )
    return described(mdp, first_lot=first, second_lot=second)


def _one_day(side: int, requests: float, returns: float) -> tuple[Floats, Floats]:
    """By (cars in the morning, cars at night) at one lot: the probability, and the mean number rented."""
    cars = np.arange(side)
    rented = cars[:, None] - cars
    renting = _capped_poisson(requests, rented, cars[:, None])[:, :, None]
    days = renting * _capped_poisson(returns, -rented, side - 1 - cars[:, None])
    probability, total = days.sum(axis=1), (days * rented[:, :, None]).sum(axis=1)
    return probability, np.divide(total, probability, out=np.zeros_like(total), where=probability > 0)


def _capped_poisson(mean: float, count: np.ndarray, cap: np.ndarray) -> Floats:
    """P(min(X, cap) = count), for counts up to the cap."""
    whole = np.maximum(count, 0)
    exactly = np.exp(special.xlogy(whole, mean) - mean - special.gammaln(whole + 1))
    at_least = np.where(whole > 0, special.pdtrc(np.maximum(whole - 1, 0), mean), 1.0)
    return np.where(count < 0, 0.0, np.where(count == cap, at_least, exactly))
