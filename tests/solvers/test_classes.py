import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, shortest_path
from support.chains import random_successors

from solvers.classes import by_smallest_state, communicating_classes, distances, periods_and_phases, recurrent_labels


def test_classes_and_distances_agree_with_scipy_despite_duplicates_and_zeros():
    for seed in range(60):
        moves = random_successors(1 + seed, 1 + seed % 3, seed)
        moves.data[::4] = 0
        clean = sp.csr_array(moves.toarray())
        labels = communicating_classes(moves)
        expected = connected_components(clean, connection="strong")[1]
        assert by_smallest_state(labels).tolist() == by_smallest_state(expected).tolist()
        sources, targets = clean.nonzero()
        assert (labels[targets] <= labels[sources]).all()
        steps = shortest_path(clean, unweighted=True, indices=0)
        assert distances(moves, np.array([0])).tolist() == np.where(np.isinf(steps), -1, steps).tolist()


def test_a_state_without_moves_is_absorbing_unless_it_leaks():
    moves = sp.csr_array(([1.0], ([0], [2])), shape=(3, 3))
    labels = recurrent_labels(moves, np.array([0, 1e-300, 0]))
    assert labels.tolist() == [-1, -1, 0]
    assert periods_and_phases(moves, labels)[0].tolist() == [1]


def test_each_move_advances_the_phase():
    successor = np.array([3, 5, 4, 0, 6, 5, 2, 2])
    moves = sp.csr_array((np.ones(8), (np.arange(8), successor)))
    periods, phases = periods_and_phases(moves, recurrent_labels(moves, np.zeros(8)))
    assert periods.tolist() == [2, 3, 1]
    assert phases.tolist() == [0, 0, 0, 1, 1, 0, 2, 0]


def test_a_long_cycle_needs_no_recursion():
    size = 200_000
    moves = sp.csr_array((np.ones(size), (np.arange(size) + 1) % size, np.arange(size + 1)))
    assert periods_and_phases(moves, recurrent_labels(moves, np.zeros(size)))[0].tolist() == [size]
