import math
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.sparse.linalg import spsolve
from support.chains import birth_death, exact_solve, fractions, grid, random_successors, shuffled, two_wells

from solvers.classes import communicating_classes
from solvers.csr import off_diagonal, row_sums, structure
from solvers.errors import ConvergenceError
from solvers.linear import Plan, dissection, factorize, plan_elimination
from solvers.linear.checked import iterate_checked, solve_checked
from solvers.linear.iterative import IterativeSystem
from solvers.linear.ordering import minimum_degree
from solvers.linear.plan import plan_fronts
from solvers.linear.symbolic import analyse
from solvers.linear.wide import WideElimination, narrow

DIRECT = {"dense": lambda moves: Plan(0.0), "sparse": plan_fronts}


def system_matrix(moves, leak):
    moves = off_diagonal(moves)
    return sp.csc_array(sp.diags_array(row_sums(moves) + leak) - moves)


def star(size):
    spokes = np.arange(1, size)
    pairs = (np.r_[spokes, 0 * spokes, spokes[:-1]], np.r_[0 * spokes, spokes, spokes[1:]])
    return sp.csr_array((np.full(len(pairs[0]), 1 / size), pairs), shape=(size, size))


def binary_tree(size):
    children = np.arange(1, size)
    up = sp.csr_array((np.full(size - 1, 0.3), (children, (children - 1) // 2)), shape=(size, size))
    return sp.csr_array(up + up.T)


FAMILIES = {
    "grid": lambda: shuffled(grid(40, 0.3, 0.4)),
    "cube": lambda: grid(9, dimensions=3),
    "line": lambda: birth_death([0.3] * 999, [0.5] * 999),
    "hub": lambda: shuffled(star(2000)),
    "tree": lambda: shuffled(binary_tree(2000)),
    "random": lambda: random_successors(700, 4),
    "function": lambda: random_successors(900, 1),
    "acyclic": lambda: shuffled(sp.triu(random_successors(2000, 9), format="csr")),
    "blocks": lambda: shuffled(sp.kron(sp.eye_array(300), np.full((3, 3), 0.3), format="csr")),
    "full": lambda: sp.csr_array(np.random.default_rng(0).dirichlet(np.ones(301), 301)),
    "empty": lambda: sp.csr_array((500, 500)),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_elimination_agrees_with_superlu(family):
    moves = FAMILIES[family]()
    rng = np.random.default_rng(0)
    leak, b = rng.uniform(1e-3, 1e-2, moves.shape[0]), rng.random((moves.shape[0], 2))
    system, matrix = factorize(moves, leak), system_matrix(moves, leak)
    assert system.relative_error < 1e-7
    assert_allclose(system.solve(b), spsolve(matrix, b), rtol=1e-10)
    assert_allclose(system.solve_transposed(b[:, 0]), spsolve(matrix.T, b[:, 0]), rtol=1e-10)


def test_sparse_elimination_agrees_with_dense_on_random_patterns():
    for seed in range(150):
        rng = np.random.default_rng(seed)
        size = rng.integers(1, 120)
        moves = random_successors(size, rng.integers(1, 7), seed)
        moves.data[rng.random(moves.nnz) < rng.random() / 2] = 0
        leak, b = rng.random(size) / 100, rng.random(size)
        sparse, dense = (factorize(moves, leak, DIRECT[name](moves)) for name in ("sparse", "dense"))
        assert_allclose(sparse.solve(b), dense.solve(b), rtol=1e-13)
        assert_allclose(sparse.solve_transposed(b), dense.solve_transposed(b), rtol=1e-13)


@pytest.mark.parametrize("path", DIRECT)
@pytest.mark.parametrize("size", [2, 5, 18])
def test_the_error_bound_holds_when_times_are_astronomical(path, size):
    rng = np.random.default_rng(size)
    for _ in range(2 if size > 10 else 20):
        dense = rng.random((size, size)) * (rng.random((size, size)) < 0.3) + np.roll(np.eye(size), 1, axis=1)
        dense *= 2.0 ** -rng.choice([4, 60], (size, size))
        np.fill_diagonal(dense, 0)
        moves, leak, b = sp.csr_array(dense), np.eye(size)[0] * 1e-40, rng.standard_normal(size)
        matrix = np.diag(fractions(dense).sum(axis=1) + fractions(leak)) - fractions(dense)
        system = factorize(moves, leak, DIRECT[path](moves))
        assert system.relative_error < 1e-11
        for solve, exact in ((system.solve, matrix), (system.solve_transposed, matrix.T)):
            error = np.abs(fractions(solve(b)) - exact_solve(exact, fractions(b)))
            assert (error <= Fraction(system.relative_error) * fractions(solve(np.abs(b)))).all()


@pytest.mark.parametrize("path", DIRECT)
def test_overflow_is_infinite_only_where_it_is_felt(path):
    climb = birth_death([1e-10] * 49, [0.5] * 49)
    moves = sp.csr_array(sp.block_diag([climb, [[0, 0.5], [0.5, 0]]]))
    system = factorize(moves, np.r_[np.zeros(49), 0.5, 0.5, 0.5], DIRECT[path](moves))
    for solve in (system.solve, system.solve_transposed):
        times = solve(np.ones(52))
        assert times[0] == math.inf and not np.isnan(times).any()
        assert_allclose(times[50:], 2)
    assert system.relative_error == math.inf


def test_a_plan_serves_any_matrix_within_its_pattern():
    pattern = grid(20)
    plan, leak = plan_elimination(pattern), np.full(400, 0.01)
    moves = pattern.copy()
    moves.data *= np.random.default_rng(0).random(moves.nnz) < 0.6
    moves.eliminate_zeros()
    for array in (moves.data, moves.indices, moves.indptr, leak):
        array.flags.writeable = False
    b = np.arange(400.0)
    assert_allclose(factorize(moves, leak, plan).solve(b), spsolve(system_matrix(moves, leak), b), rtol=1e-11)
    with pytest.raises(ValueError, match="outside the pattern"):
        factorize(random_successors(400, 3), leak, plan)


def test_an_empty_system_has_an_empty_answer():
    system = factorize(sp.csr_array((0, 0)), np.zeros(0))
    assert system.solve(np.zeros(0)).shape == (0,)
    assert system.solve_transposed(np.zeros((0, 3))).shape == (0, 3)


@pytest.mark.parametrize("build", [star, binary_tree, lambda size: sp.triu(random_successors(size, 6), format="csr")])
def test_work_is_linear_where_nothing_need_fill_in(build):
    assert plan_elimination(shuffled(build(60_000))).work < 30 * 60_000


@pytest.mark.parametrize(("side", "dimensions", "most_work"), [(22, 3, 3.5e8), (320, 2, 3.5e8)])
def test_a_shuffled_lattice_is_dissected(side, dimensions, most_work):
    moves = shuffled(grid(side, 0.3, 0.4, dimensions))
    plan, leak = plan_elimination(moves), np.full(moves.shape[0], 0.01)
    x = np.random.default_rng(0).random(len(leak))
    assert plan.work < most_work
    assert_allclose(factorize(moves, leak, plan).solve(system_matrix(moves, leak) @ x), x, atol=1e-12)


def test_dissection_orders_any_graph(monkeypatch):
    monkeypatch.setattr(dissection, "_SMALLEST_SPLIT", 5)
    for seed in range(100):
        rng = np.random.default_rng(seed)
        moves = sp.block_diag([grid(rng.integers(2, 9)), random_successors(rng.integers(1, 60), 2, seed)], "csr")
        moves, size = shuffled(sp.csr_array(moves + moves.T), seed), moves.shape[0]
        graph, is_hub = off_diagonal(moves), rng.random(size) < 0.05
        ranks = dissection.separator_ranks(*structure(graph), is_hub, math.inf)
        order = minimum_degree(*structure(graph), is_hub, ranks, math.inf)[0]
        assert (np.diff(ranks[order]) >= 0).all()
        plan = analyse(graph, order[np.argsort(communicating_classes(graph)[order], kind="stable")], math.inf)
        leak, b = rng.random((2, size))
        assert_allclose(factorize(moves, leak, plan).solve(b), factorize(moves, leak).solve(b), rtol=1e-13)


def test_duplicates_do_not_make_a_pattern_look_full():
    columns = np.repeat((np.arange(400) + 1) % 400, 150)
    assert plan_elimination(sp.csr_array((np.ones(60_000), columns, np.arange(401) * 150))).work < 10_000


def test_a_slowly_mixing_expander_is_solved_with_a_preconditioner():
    ring = sp.csr_array((np.ones(3000), (np.arange(3000) + 1) % 3000, np.arange(3001)))
    moves, leak = sp.csr_array(0.3 * ring + 0.699 * ring.T + 0.001 * random_successors(3000, 1)), np.eye(1, 3000)[0]
    for transposed in (False, True):
        x = iterate_checked(moves, leak, np.ones(3000), transposed=transposed)
        assert_allclose(x, solve_checked(moves, leak, np.ones(3000), transposed=transposed), rtol=1e-8)


def test_an_expander_is_solved_by_iteration():
    moves, leak = random_successors(12_000, 5), np.full(12_000, 1e-4)
    assert plan_elimination(moves).work == math.inf
    system, matrix = factorize(moves, leak), system_matrix(moves, leak)
    x = np.random.default_rng(0).random(12_000)
    assert system.relative_error == math.inf
    assert_allclose(system.solve(matrix @ x), x, atol=1e-9)
    assert_allclose(system.solve_transposed(matrix.T @ x), x, atol=1e-8)
    assert not system.solve(np.zeros(12_000)).any()


def test_a_stalled_iteration_falls_back_on_elimination():
    moves, leak = shuffled(birth_death([0.5] * 4999, [0.25] * 4999)), np.full(5000, 1e-30)
    with pytest.raises(ConvergenceError):
        IterativeSystem(moves, leak).solve(np.ones(5000))
    assert_allclose(factorize(moves, leak, Plan(math.inf)).solve(np.ones(5000)), 1e30, rtol=1e-11)


@pytest.mark.parametrize("transposed", [False, True])
def test_checked_iteration_is_right_or_refuses(transposed):
    moves, b = random_successors(300, 5), np.ones(300)
    answered = []
    for size in (1e-1, 1e-4, 1e-8, 1e-12, 1e-16, 1e-30):
        leak = np.where(np.arange(300) < 10, size, 0.0)
        try:
            x = iterate_checked(moves, leak, b, transposed=transposed)
        except ConvergenceError:
            continue
        exact = solve_checked(moves, leak, b, transposed=transposed)
        assert np.abs(x - exact).max() <= 1e-9 * (exact.sum() if transposed else exact.max())
        answered.append(size)
    assert 1e-1 in answered and 1e-30 not in answered


def test_wide_elimination_agrees_with_plain_elimination():
    moves = random_successors(150, 3)
    leak, b = np.random.default_rng(0).random((2, 150)) ** 200
    wide, plain = WideElimination(moves, leak + 1e-90), factorize(moves, leak + 1e-90)
    assert_allclose(narrow(wide.solve(b)), plain.solve(b), rtol=1e-13)
    assert_allclose(narrow(wide.solve_transposed(b)), plain.solve_transposed(b), rtol=1e-13)


def test_probabilities_survive_times_beyond_the_range_of_floats():
    towards_the_middle = sp.csr_array(two_wells(4001).T)
    leak = np.zeros(4001)
    leak[[0, -1]] = 0.25
    assert_allclose(solve_checked(towards_the_middle, leak, leak * (np.arange(4001) == 0))[1000:3000], 0.5, rtol=1e-12)
