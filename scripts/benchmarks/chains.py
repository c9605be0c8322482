"""Stationary distributions beside QuantEcon's GTH, and of sparse chains with a million states.

    python scripts/benchmarks/chains.py

Our times include building and validating the chain. Each large chain runs in a process of its own, so that the
peak memory is its own; it counts Python, the libraries and the input matrix.
"""

import resource
import timeit
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import scipy.sparse as sp

import mdpgym


def birth_death(size, up, down):
    moves = sp.diags_array([down, up], offsets=[-1, 1], shape=(size, size))
    return moves + sp.diags_array(1 - moves.sum(axis=1))


def random_successors(size, branching=5):
    random = np.random.default_rng(0)
    sources = np.repeat(np.arange(size), branching)
    weights = random.dirichlet(np.ones(branching), size).ravel()
    return sp.csr_array((weights, (sources, random.integers(size, size=len(sources)))), shape=(size, size))


LARGE = {
    "birth-death": lambda side: birth_death(side**2, 0.3, 0.6),
    "grid": lambda side: sp.kronsum(birth_death(side, 0.3, 0.31), birth_death(side, 0.4, 0.4)) / 2,
    "random": lambda side: random_successors(side**2),
}


def stationary(matrix):
    return mdpgym.MarkovChain(matrix).stationary_distribution()


def compare_dense(size):
    from quantecon import gth_solve

    matrix = np.random.default_rng(size).dirichlet(np.ones(size), size)
    np.testing.assert_allclose(stationary(matrix), gth_solve(matrix), rtol=1e-13)
    ours, theirs = (
        min(timeit.repeat(lambda solve=solve: solve(matrix), number=1, repeat=7)) for solve in (stationary, gth_solve)
    )
    print(f"| dense, {size:,} states | {ours * 1e3:.0f} ms | {theirs * 1e3:.0f} ms | {theirs / ours:.1f}x |")


def time_large(name):
    stationary(LARGE[name](200))  # compiles
    matrix, found = LARGE[name](1000).tocsr(), []
    seconds = timeit.timeit(lambda: found.append(stationary(matrix)), number=1)
    np.testing.assert_array_less(np.abs(found[0] @ matrix - found[0]).sum(), 1e-14)
    return f"| {name} | {seconds:.1f} s | {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB |"


if __name__ == "__main__":
    print("| a million states | time | peak memory |\n| --- | --- | --- |")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        print(*pool.map(time_large, LARGE), sep="\n")
    print("\n| stationary distribution | mdpgym | QuantEcon | ratio |\n| --- | --- | --- | --- |")
    for size in (1000, 2000):
        compare_dense(size)
