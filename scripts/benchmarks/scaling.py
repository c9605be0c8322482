"""Work that no peer does, each beside ten times what a tenth of it takes. A ratio near 1 means linear growth.

Memory is how far the process's peak rose, the input included. A case takes a size and returns the work to time.
"""

import copy
import multiprocessing
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from math import isqrt
from pathlib import Path

import gymnasium
import numpy as np
import scipy.sparse as sp
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from harness import Comparison, best_time

import mdpgym
from mdpgym.experiments.report.publishing import publish

ACTIONS, BRANCHING = 4, 3


def random_rows(rows, states):
    generator, sources = np.random.default_rng(0), np.repeat(np.arange(rows), BRANCHING)
    weights = generator.dirichlet(np.ones(BRANCHING), rows).ravel()
    return sp.csr_array((weights, (sources, generator.integers(states, size=len(sources)))), shape=(rows, states))


def make(name, **parameters):
    return gymnasium.make(f"mdpgym/{name}-v0", **parameters)


def garnet(states):
    return mdpgym.model_of(make("Garnet", size=states, actions=ACTIONS, branching=BRANCHING))


def from_sparse(states):
    return partial(mdpgym.MDP, random_rows(states * ACTIONS, states), np.ones((states, ACTIONS)), discount=0.9)


def from_lists(numbers):
    states = isqrt(numbers // ACTIONS)
    transitions = np.random.default_rng(0).dirichlet(np.ones(states), (states, ACTIONS))
    return partial(mdpgym.MDP, transitions.tolist(), [1.0] * states, discount=0.9)


def from_function(states):
    def step(state, action):
        yield 0.5, (state + action) % states, 1.0, False
        yield 0.5, state // 2, 0.0, False

    return partial(mdpgym.from_function, step, initial=0, actions=range(ACTIONS), discount=0.9)


def from_gymnasium(states):
    lake = gymnasium.make("FrozenLake-v1", desc=generate_random_map(isqrt(states), 0.9, seed=0))
    return lambda: mdpgym.from_gymnasium(copy.copy(lake.unwrapped), discount=0.99)  # a copy is verified afresh


def family(name, dial, power, size):
    """The model grows as this power of its dial."""
    return partial(make, name, **{dial: round(size ** (1 / power))})


def saving(suffix, outcomes):
    return partial(mdpgym.save, garnet(outcomes // (ACTIONS * BRANCHING)), f"model{suffix}")


def loading(suffix, outcomes):
    saving(suffix, outcomes)()
    return partial(mdpgym.load, f"model{suffix}")


def loading_pomdp(outcomes):
    states = outcomes // (ACTIONS * BRANCHING)
    moves = random_rows(states * ACTIONS, states).tocoo()
    lines = [f"discount: 0.9\nvalues: reward\nstates: {states}\nactions: {ACTIONS}\nobservations: 2"]
    lines += [
        f"T: {row % ACTIONS} : {row // ACTIONS} : {to} {p}"
        for row, to, p in zip(*moves.coords, moves.data, strict=True)
    ]
    lines += [f"O: * : {state} : {state % 2} 1\nR: * : {state} : * : * {state % 7}" for state in range(states)]
    Path("model.pomdp").write_text("\n".join(lines))
    return partial(mdpgym.load, "model.pomdp")


def reading_corpus(words):
    lines = (
        f"{k % 20 + 1}\tw{k % 9973}\t_\tT{k % 17}\t_\t_\t_\t_\t_\t_\n" + "\n" * (k % 20 == 19) for k in range(words)
    )
    Path("corpus.conllu").write_text("".join(lines))
    return partial(mdpgym.read_corpus, "corpus.conllu")


def lifting(numbers):
    states = round(numbers ** (1 / 3))
    table = np.random.default_rng(0).dirichlet(np.ones(states), states**2)
    return lambda: mdpgym.HigherOrderChain(table, order=2).lift(reachable=True)


def fitting(steps):
    table = np.random.default_rng(0).dirichlet(np.ones(4), 16)
    return partial(mdpgym.HigherOrderChain.fit, [mdpgym.HigherOrderChain(table, order=2).sample(steps, seed=0)])


def wrapped(wrapper, states):
    env = make("Garnet", size=states)
    return lambda: mdpgym.model_of(wrapper(env))


def noisy(numbers):
    return wrapped(mdpgym.ObservationNoise, round(numbers ** (1 / 3)))


def evaluating(states):
    return partial(mdpgym.evaluate, garnet(states), np.full((states, ACTIONS), 1 / ACTIONS))


def hardness(states):
    return partial(mdpgym.hardness, garnet(states))


def diagnosing(states):
    return partial(mdpgym.diagnose, garnet(states), np.zeros(states, dtype=int), agent_discount=0.8)


def birth_death(states, up=0.3, down=0.6):
    moves = sp.diags_array([down, up], offsets=[-1, 1], shape=(states, states))
    return moves + sp.diags_array(1 - moves.sum(axis=1))


def grid(states):
    return sp.kronsum(birth_death(isqrt(states), 0.3, 0.31), birth_death(isqrt(states), 0.4, 0.4)) / 2


def random_chain(states):
    return random_rows(states, states)


def stationary(matrix_of, states):
    matrix = matrix_of(states).tocsr()
    return lambda: mdpgym.MarkovChain(matrix).stationary_distribution()


def reporting(runs):
    config = {"steps": 1000, "seeds": runs // 2, "envs": ["mdpgym/FourRooms-v0"], "agents": ["q-learning", "sarsa"]}
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        mdpgym.run_experiment(config, f"{runs}", jobs=1)
    return lambda: publish(mdpgym.open_results(f"{runs}"))


FAMILIES = {  # the dial, the power of it by which the model grows, and that power's value
    **dict.fromkeys(("Forest", "Chain", "RiverSwim", "RandomWalk", "Garnet"), ("size", 1, 200_000)),
    **dict.fromkeys(("Cliff", "MaximisationBias", "TMaze"), ("size", 1, 20_000)),
    "Inventory": ("capacity", 2, 500**2),
    "Gambler": ("goal", 2, 1000**2),
    "AccessControl": ("servers", 2, 200**2),
    "TandemQueues": ("capacity", 2, 300**2),
    "CarRental": ("capacity", 4, 20**4),
    "DeepSea": ("size", 2, 500**2),
    "FourRooms": ("size", 2, 100**2),
    "Maze": ("size", 2, 100**2),
    "RandomOrderChain": ("size", 4, 40**4),
    "RandomOrderMDP": ("size", 3, 60**3),
}
FILES = {".csv": 120_000, ".json": 120_000, ".yaml": 6_000, ".npz": 2_400_000}
WRAPPERS = {
    "HistoryWrapper": partial(mdpgym.HistoryWrapper, order=2, encoding="stack"),
    "StickyActions": mdpgym.StickyActions,
    "ActionDelay": mdpgym.ActionDelay,
    "ClockWrapper": mdpgym.ClockWrapper,
    "BeliefWrapper": mdpgym.BeliefWrapper,
}
CASES = [
    ("MDP from a sparse matrix, {:,} states", from_sparse, 200_000),
    ("MDP from lists, {:,} numbers", from_lists, 1_000_000),
    ("from_function, {:,} states", from_function, 50_000),
    ("from_gymnasium, FrozenLake, {:,} states", from_gymnasium, 10_000),
    *(
        (f"{name}, {dial}={round(size ** (1 / power)):,}", partial(family, name, dial, power), size)
        for name, (dial, power, size) in FAMILIES.items()
    ),
    *((f"save {suffix}, {{:,}} outcomes", partial(saving, suffix), size) for suffix, size in FILES.items()),
    *((f"load {suffix}, {{:,}} outcomes", partial(loading, suffix), size) for suffix, size in FILES.items()),
    ("load .pomdp, {:,} outcomes", loading_pomdp, 24_000),
    ("read_corpus, {:,} words", reading_corpus, 200_000),
    ("HigherOrderChain.lift, {:,} numbers", lifting, 1_000_000),
    ("HigherOrderChain.fit, {:,} steps", fitting, 1_000_000),
    *((f"model_of {name}, {{:,}} states", partial(wrapped, one), 10_000) for name, one in WRAPPERS.items()),
    ("model_of ObservationNoise, 40 states", noisy, 40**3),
    ("evaluate, {:,} states", evaluating, 100_000),
    ("hardness, {:,} states", hardness, 20_000),
    ("diagnose, {:,} states", diagnosing, 50_000),
    ("stationary distribution, birth-death, {:,} states", partial(stationary, birth_death), 1_000_000),
    ("stationary distribution, random, {:,} states", partial(stationary, random_chain), 1_000_000),
    ("stationary distribution, grid, {:,} states", partial(stationary, grid), 1_000_000),
    ("the report, {:,} runs", reporting, 100),
]


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def time_both(case, size):
    before = peak_megabytes()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        tenth = best_time(case(size // 10), 0.1)[0]
        return tenth, best_time(case(size), 0.2, warm=True)[0], peak_megabytes() - before


def measure(quick):
    mdpgym.solve(garnet(50))  # starts Numba, once for all the cases
    for work, case, size in CASES:
        if quick and size >= 1_000_000:
            continue
        # A forked process has a peak of its own, and no freed memory of an earlier case to reuse.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            tenth, seconds, megabytes = pool.submit(time_both, case, size).result()
        label = f"{work.format(size)} ({megabytes:,.0f} MB)"
        yield Comparison(label, seconds, "10 x the time at a tenth of the size", 10 * tenth)
