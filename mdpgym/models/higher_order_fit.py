"""A higher-order table, estimated by counting."""

import math

import numpy as np

from mdpgym.models.product import MAX_STATES, MAX_TRANSITIONS
from solvers.arrays import Floats, Ints

_LONGEST_TRIED = 12


def _ages(lengths: Ints) -> Ints:
    """How many items of its own sequence come before each item."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def _histories(codes: Ints, positions: Ints, count: int, order: int) -> Ints:
    """The number of the history that ends just before each position."""
    numbers = np.zeros(len(positions), dtype=np.int64)
    for back in range(1, order + 1):
        numbers = numbers * count + codes[positions - back]
    return numbers


def _counts(codes: Ints, positions: Ints, count: int, order: int) -> Ints:
    pairs = _histories(codes, positions, count, order) * count + codes[positions]
    return np.bincount(pairs, minlength=count ** (order + 1)).reshape(-1, count)


def best_order(codes: Ints, lengths: Ints, count: int) -> int:
    """The order with the lowest BIC, which charges N - 1 parameters for each history that occurs.

    All orders predict the same items. An order is tried while it leaves half of the transitions to predict,
    and the order below it has fewer histories than there are items.
    """
    ages, longest = _ages(lengths), 0
    while (
        longest < _LONGEST_TRIED
        and 2 * np.count_nonzero(ages > longest) >= max(len(codes) - len(lengths), 1)
        and count**longest < len(codes)
        and count ** (longest + 1) <= min(MAX_STATES, MAX_TRANSITIONS / count)
    ):
        longest += 1
    positions = np.flatnonzero(ages >= longest)
    scores = []
    for order in range(longest + 1):
        histories = _histories(codes, positions, count, order)
        seen = np.unique(histories, return_counts=True)[1]
        pairs = np.unique(histories * count + codes[positions], return_counts=True)[1]
        log_likelihood = pairs @ np.log(pairs) - seen @ np.log(seen)
        scores.append(len(seen) * (count - 1) * math.log(len(positions)) - 2 * log_likelihood)
    return int(np.argmin(scores))


def fit_table(codes: Ints, lengths: Ints, count: int, order: int) -> tuple[Floats, Floats | None]:
    """The table and the distribution of first histories. An unseen history takes its longest seen context's row."""
    ages, table = _ages(lengths), np.zeros((1, count))
    for length in range(order + 1):
        counts = _counts(codes, np.flatnonzero(ages >= length), count, length)
        totals = counts.sum(axis=1, keepdims=True)
        table = np.where(totals > 0, counts / np.maximum(totals, 1), np.repeat(table, count if length else 1, axis=0))
    if not order:
        return table, None
    first = _histories(codes, np.flatnonzero(ages == order - 1) + 1, count, order)
    return table, np.bincount(first, minlength=len(table)) / len(first)
