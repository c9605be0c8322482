"""Families of chains, and their answers in rational arithmetic."""

import math
from fractions import Fraction

import numpy as np
import scipy.sparse as sp


def birth_death(up, down):
    """Moves i -> i + 1 with `up[i]` and i + 1 -> i with `down[i]`; the rest stays."""
    up, down = np.asarray(up, dtype=float), np.asarray(down, dtype=float)
    stay = 1 - np.append(up, 0) - np.append(0, down)
    return sp.diags_array([down, stay, up], offsets=[-1, 0, 1]).tocsr()


def two_wells(size):
    """Drifts to both ends, with a barrier of 2^(size / 2) between them. Symmetric if `size` is odd."""
    left = np.arange(size - 1) < size // 2
    return birth_death(np.where(left, 0.25, 0.5), np.where(left, 0.5, 0.25))


def grid(side, up=0.5, down=0.5, dimensions=2):
    """Independent birth-death chains, of which a random one moves."""
    matrix = line = birth_death([up] * (side - 1), [down] * (side - 1))
    for _ in range(dimensions - 1):
        matrix = sp.kronsum(matrix, line)
    return sp.csr_array(matrix / dimensions)


def random_successors(size, branching, seed=0):
    """An expander, whose rows are unsorted and may hold duplicates."""
    rng = np.random.default_rng(seed)
    data = rng.dirichlet(np.ones(branching), size).ravel()
    return sp.csr_array((data, rng.integers(size, size=data.size), np.arange(size + 1) * branching), (size, size))


def shuffled(matrix, seed=0):
    order = np.random.default_rng(seed).permutation(matrix.shape[0])
    return sp.csr_array(matrix[order][:, order])


def awkward_chain(seed):
    """A small matrix whose floats are exact, often with several classes, periods, leaks and links of 2^-45."""
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 8)
    matrix = np.zeros((size, size + 1))
    leaks = rng.random() < 0.4
    for row in matrix:
        weights = [[1], [0.5, 0.5], [0.625, 0.25, 0.125], [1 - 2.0**-45, 2.0**-45]][rng.integers(4)]
        np.add.at(row, rng.integers(size + leaks, size=len(weights)), weights)
    return matrix[:, :size]


def fractions(array):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(array, dtype=object))


def exact_solve(matrix, b):
    """Gauss-Jordan elimination on an M-matrix of fractions, which needs no pivoting."""
    table = np.column_stack([matrix, b])
    for k in range(len(matrix)):
        table[k] = table[k] / Fraction(table[k, k])
        for i in np.flatnonzero(table[:, k]):
            if i != k:
                table[i] = table[i] - table[i, k] * table[k]
    return table[:, len(matrix) :].reshape(np.shape(b))


class ExactChain:
    """The textbook definitions, written for clarity."""

    def __init__(self, matrix):
        self.size, self.p = len(matrix), fractions(matrix)
        self.edges = np.asarray(matrix) > 0
        self.reaches = np.linalg.matrix_power(self.edges | np.eye(self.size, dtype=bool), self.size)
        self.classes = sorted({tuple(np.flatnonzero(row)) for row in self.reaches & self.reaches.T})
        self.recurrent = [list(c) for c in self.classes if all(self.p[np.ix_(c, c)].sum(axis=1) == 1)]
        self.transient = [state for state in range(self.size) if not any(state in c for c in self.recurrent)]

    def until_exit(self, inside, b):
        return exact_solve(np.eye(len(inside), dtype=int) - self.p[np.ix_(inside, inside)], b)

    def period(self, state):
        lengths = range(1, 3 * self.size)
        return math.gcd(*(n for n in lengths if np.linalg.matrix_power(self.edges, n)[state, state]))

    def stationary(self, members):
        first, rest = members[0], members[1:]
        weights = np.zeros(self.size, dtype=object)
        weights[first] = Fraction(1)
        weights[rest] = self.p[first, rest] @ self.until_exit(rest, np.eye(len(rest), dtype=object))
        return weights / weights.sum()

    def visits(self):
        table = np.where(self.reaches, math.inf, 0.0)
        inside = self.transient
        table[np.ix_(inside, inside)] = self.until_exit(inside, np.eye(len(inside), dtype=object))
        return table

    def hitting_probabilities(self, targets):
        inside = [s for s in range(self.size) if s not in targets and self.reaches[s, targets].any()]
        probabilities = np.zeros(self.size, dtype=object)
        probabilities[targets] = 1
        probabilities[inside] = self.until_exit(inside, self.p[np.ix_(inside, targets)].sum(axis=1))
        return probabilities

    def hitting_times(self, targets):
        inside = [s for s in np.flatnonzero(self.hitting_probabilities(targets) == 1) if s not in targets]
        times = np.full(self.size, math.inf)
        times[targets] = 0
        times[inside] = self.until_exit(inside, np.ones(len(inside), dtype=object))
        return times
