"""Blackjack against a dealer, from an endless deck."""

import numpy as np

from mdpgym.models.inputs import number
from mdpgym.models.mdp import MDP
from mdpgym.problems.parts import described
from solvers.arrays import Floats, Ints

HARD, SOFT, NATURAL = range(3)
_CARDS = np.arange(1, 11)
_CHANCES = np.where(_CARDS == 10, 4, 1) / 13
_BUST = 22


def blackjack(natural_reward: float = 1.0) -> MDP:
    """Stick or hit against a dealer who stands on 17. Probes learning from short, very noisy episodes.

    A state is (kind of hand, total, dealer's card), where the kind is 0 for hard, 1 for soft and 2 for a natural;
    (0, 0, 0) is the end. A natural wins `natural_reward` unless the dealer has one too. From Sutton and Barto,
    "Reinforcement Learning: An Introduction", second edition, example 5.1, with the rules of Gymnasium's Blackjack-v1.
    """
    exists = np.zeros((3, _BUST + 1, 11), dtype=bool)
    exists[0, 0, 0] = exists[HARD, 4:_BUST, 1:] = exists[SOFT, 12:_BUST, 1:] = exists[NATURAL, 21, 1:] = True
    numbering = np.where(exists, exists.cumsum().reshape(exists.shape) - 1, 0)
    features = np.nonzero(exists)
    kind, total, dealer = (feature[1:, None] for feature in features)

    hit = numbering[(*_draw(kind, total, _CARDS), dealer)]
    ends = _dealer_totals()[dealer.ravel() - 1]
    final = np.arange(_BUST + 1)
    lose, draw = (ends * ((final > total) & (final < _BUST))).sum(axis=1), (ends * (final == total)).sum(axis=1)
    is_natural = kind.ravel() == NATURAL
    draw[is_natural] = (_CHANCES * (_draw(*_draw(HARD, 0, _CARDS[:, None]), _CARDS)[1] == 21)).sum(axis=1)
    win = np.where(kind == NATURAL, number("natural_reward", natural_reward), 1.0)

    two_kinds, two_totals = _draw(*_draw(HARD, 0, _CARDS[:, None, None]), _CARDS[:, None])
    initial = np.zeros(len(features[0]))
    dealt = numbering[np.where(two_totals == 21, NATURAL, two_kinds), two_totals, _CARDS]
    np.add.at(initial, dealt, _CHANCES[:, None, None] * _CHANCES[:, None] * _CHANCES)
    mdp = MDP.from_transitions(
        np.arange(1, len(initial))[:, None],
        [0] * 3 + [1] * len(_CARDS),
        np.pad(hit, ((0, 0), (3, 0))),
        np.column_stack([lose, draw, 1 - lose - draw, np.broadcast_to(_CHANCES, hit.shape)]),
        np.column_stack([win * [0, 0, 1] - [1, 0, 0], np.where(hit == 0, -1.0, 0.0)]),
        n_states=len(initial),
        n_actions=2,
        discount=1,
        initial=initial,
        actions=("stick", "hit"),
    )
    return described(mdp, kind=features[0], total=features[1], dealer=features[2])


def _draw(kind: Ints | int, total: Ints | int, card: Ints) -> tuple[Ints, Ints]:
    """The kind and total of a hand after one more card. An ace counts 11 while that does not bust."""
    has_ace = np.not_equal(kind, HARD)
    lowest = total - 10 * has_ace + card
    is_soft = (has_ace | (card == 1)) & (lowest <= 11)
    return is_soft.astype(int), np.minimum(lowest + 10 * is_soft, _BUST)


def _dealer_totals() -> Floats:
    """(card shown - 1, final total): how the dealer's hand ends."""
    kind, total = np.indices((2, _BUST + 1))[..., None]
    after = _draw(kind, np.maximum(total, 11 * kind), _CARDS)
    ends = np.eye(_BUST + 1)[total[..., 0]]
    for _ in range(16):  # no hand takes more cards
        ends[:, :17] = (ends[after] * _CHANCES[:, None]).sum(axis=2)[:, :17]
    return ends[_draw(HARD, 0, _CARDS)]
