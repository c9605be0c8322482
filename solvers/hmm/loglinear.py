"""A log-linear classifier over binary features, with a weight for each (feature, class) pair that was seen.

p(class | features) is proportional to exp(sum of their weights). Keeping to the pairs seen makes the model
as small as its data, however many classes there are.
"""

import math

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints
from ..jit import kernel

_ITERATIONS = 40


def fit(features: sparse.csr_array, targets: sparse.csr_array, penalty: float) -> sparse.csr_array:
    """(F, K) weights that minimise the cross-entropy of `targets` plus `penalty` / 2 times their squares.

    `features` is (examples, F) and `targets` (examples, K), a distribution in each row.
    """
    from scipy.optimize import minimize

    observed = sparse.csr_array(features.T @ targets)
    pattern, examples = _structure(observed), _structure(features)
    # Scaling by a bound on the curvature lets rare and common features converge at the same pace.
    scale = 1 / np.sqrt(observed.data + penalty)
    scores = np.empty((1, targets.shape[1]))

    def loss_and_gradient(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * scale
        expected = np.zeros_like(weights)
        log_partition = _classify(*examples, *pattern, weights, scores, expected)
        loss = log_partition + weights @ (penalty / 2 * weights - observed.data)
        return loss, (expected - observed.data + penalty * weights) * scale

    options = {"maxiter": _ITERATIONS, "maxcor": 5}
    best = minimize(loss_and_gradient, np.zeros(observed.nnz), jac=True, method="L-BFGS-B", options=options)
    return sparse.csr_array((best.x * scale, *pattern[::-1]), shape=observed.shape)


def predict(offsets: Ints, features: Ints, weights: sparse.csr_array) -> Floats:
    """(examples, K) probabilities. Example k has `features[offsets[k]:offsets[k + 1]]`, less any that are -1."""
    probabilities = np.empty((len(offsets) - 1, weights.shape[1]))
    _classify(offsets, features, *_structure(weights), weights.data, probabilities, np.empty(0))
    return probabilities


def _structure(matrix: sparse.csr_array) -> tuple[Ints, Ints]:
    return matrix.indptr.astype(np.int64, copy=False), matrix.indices.astype(np.int64, copy=False)


@kernel
def _classify(
    offsets: Ints,
    features: Ints,
    starts: Ints,
    classes: Ints,
    weights: Floats,
    probabilities: Floats,
    expected: Floats,
) -> float:
    """The sum of the log partition functions. With `expected`, add to it and keep no probabilities."""
    total = 0.0
    count = probabilities.shape[1]
    for example in range(len(offsets) - 1):
        row = 0 if len(expected) else example
        for k in range(count):
            probabilities[row, k] = 0.0
        for entry in range(offsets[example], offsets[example + 1]):
            if features[entry] < 0:
                continue
            for pair in range(starts[features[entry]], starts[features[entry] + 1]):
                probabilities[row, classes[pair]] += weights[pair]
        top, partition = -np.inf, 0.0
        for k in range(count):
            top = max(top, probabilities[row, k])
        for k in range(count):
            probabilities[row, k] = math.exp(probabilities[row, k] - top)
            partition += probabilities[row, k]
        for k in range(count):
            probabilities[row, k] /= partition
        total += top + math.log(partition)
        if len(expected):
            for entry in range(offsets[example], offsets[example + 1]):
                for pair in range(starts[features[entry]], starts[features[entry] + 1]):
                    expected[pair] += probabilities[row, classes[pair]]
    return total
