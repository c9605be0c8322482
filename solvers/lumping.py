"""Which histories of a process need not be told apart."""

import numpy as np

from .arrays import Floats, Ints

KEPT_BITS = 44


def rounded(values: Floats) -> Floats:
    """Without the last bits, in which equal numbers that were computed in different ways may differ."""
    mantissa, exponent = np.frexp(values)
    return np.ldexp(np.round(mantissa * 2.0**KEPT_BITS), exponent - KEPT_BITS) + 0.0


def row_classes(table: np.ndarray) -> Ints:
    """(n,): a number for each distinct row."""
    rows = np.ascontiguousarray(table)
    return np.unique(rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel(), return_inverse=True)[1]


def refine(classes: Ints, successors: Ints) -> Ints:
    """The coarsest split of `classes` in which alike members have alike successors (Moore, 1956).

    `successors` is (n, symbols), with -1 where a symbol cannot follow.
    """
    while True:
        finer = row_classes(np.column_stack([classes, np.append(classes, -1)[successors]]))
        if finer.max() == classes.max():
            return finer
        classes = finer


def needed_lengths(histories: Ints, classes: Ints) -> Ints:
    """(n,): how many leading symbols of each history, (n, k), settle its class."""
    lengths = np.full(len(classes), histories.shape[1])
    group = np.zeros(len(classes), dtype=np.int64)
    for length, symbols in enumerate(histories.T):
        example = np.empty(group.max() + 1, dtype=classes.dtype)
        example[group] = classes
        settled = np.bincount(group, classes != example[group])[group] == 0
        lengths[settled] = np.minimum(lengths[settled], length)
        group = row_classes(np.column_stack([group, symbols]))
    return lengths
