"""Stationary distributions of dense chains. Our times include building and validating the chain."""

import numpy as np
from harness import Comparison, best_time, require_agreement

import mdpgym


def measure(quick):
    from quantecon import gth_solve

    for size in (1000,) if quick else (1000, 2000):
        matrix = np.random.default_rng(size).dirichlet(np.ones(size), size)
        ours, found = best_time(lambda matrix=matrix: mdpgym.MarkovChain(matrix).stationary_distribution())
        theirs, expected = best_time(lambda matrix=matrix: gth_solve(matrix))
        work = f"stationary distribution, dense, {size:,} states"
        require_agreement(work, np.abs(found / expected - 1).max(), 1e-13)
        yield Comparison(work, ours, "QuantEcon's GTH", theirs, 2)
