"""Entropy, in bits."""

import numpy as np

from ..arrays import Floats, Ints
from ..rows import reduce_rows


def row_entropies(probabilities: Floats, indptr: Ints) -> Floats:
    """The entropy of each row of positive probabilities that sum to 1."""
    # A probability near 1 has lost digits that the rest of its row still holds.
    large = probabilities > 0.75
    rest = reduce_rows(np.add, np.where(large, 0.0, probabilities), indptr)
    logs = np.log(probabilities)
    logs[large] = np.log1p(-np.repeat(rest, np.diff(indptr))[large])
    return np.abs(reduce_rows(np.add, probabilities * logs, indptr)) / np.log(2)


def entropy(distribution: Floats) -> float:
    positive = distribution[distribution > 0]
    return float(row_entropies(positive, np.array([0, len(positive)]))[0])
