"""Each peer's methods, as functions that return the optimal values. Building the peer's model is not timed."""

import numpy as np
import scipy.sparse as sp

TOL = 1e-6


def quantecon_methods(transitions, rewards, discount=None, average=False):
    if average or discount == 1:
        return
    from quantecon.markov import DiscreteDP

    def build(transitions, rewards):
        states, actions = np.indices(rewards.shape).reshape(2, -1)
        return DiscreteDP(rewards.ravel(), sp.csr_matrix(transitions), discount, states, actions)

    for method in ("mpi", "pi"):  # compiles before any fork
        build(np.eye(2)[[0, 1, 1, 0]], np.eye(2)).solve(method)
    model = build(transitions, rewards)
    for sweeps in (5, 20, 80):
        yield "QuantEcon modified PI", lambda k=sweeps: model.solve("mpi", epsilon=2 * TOL, max_iter=10**6, k=k).v
    yield "QuantEcon PI", lambda: model.solve("pi", max_iter=10**6).v


def storm_methods(transitions, rewards, discount=None, average=False):
    """Storm wants rewards of one sign and a goal, so discounting and stopping lead to one more state."""
    import stormpy
    from stormpy.environments import MinMaxMethod

    n_states, n_actions = rewards.shape
    moves = transitions if average else discount * transitions
    missing = 1 - moves.sum(axis=1)
    missing[missing < 1e-12] = 0
    matrix = sp.block_array([[moves, sp.csr_array(missing[:, None])], [None, np.ones((1, 1))]], format="csr")
    matrix.sum_duplicates()
    if average or (discount == 1 and rewards.min() >= 0):
        sign, shift, formula = 1, rewards.min() * average, "Rmax=? [LRA]" if average else 'Rmax=? [F "end"]'
    else:
        sign, shift, formula = -1, rewards.max() * (discount < 1), 'Rmin=? [F "end"]'
    ends = np.append(~rewards.any(axis=1) & (discount == 1), True)
    entries = matrix.tocoo()
    builder = stormpy.datastructures.SparseMatrixBuilder[float](
        *matrix.shape, entries=matrix.nnz, has_custom_row_grouping=True, row_groups=n_states + 1
    )
    groups = list(range(0, matrix.shape[0], n_actions))
    builder.add_next_values(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), groups)
    labels = stormpy.models.StateLabeling(n_states + 1)
    for name, flags in (("init", np.arange(n_states + 1) == 0), ("end", ends)):
        labels.add_label(name)
        labels.set_states(name, stormpy.datastructures.BitVector(n_states + 1, np.flatnonzero(flags).tolist()))
    earned = stormpy.models.SparseRewardModel[float](None, np.append(sign * (rewards - shift), 0).tolist())
    parts = stormpy.models.SparseModelComponents[float](builder.build(), labels, {"": earned})
    model, question = stormpy.models.SparseMdp[float](parts), stormpy.parse_properties(formula)[0]

    def solve(method):
        environment = stormpy.environments.sound()
        settings = environment.solver().min_max()
        settings.method, settings.precision = getattr(MinMaxMethod, method), stormpy.Rational(TOL)
        settings.relative_termination_criterion = False
        values = np.array(stormpy.model_checking(model, question, environment=environment).get_value_vector())[:-1]
        return sign * values + (shift if average or discount == 1 else shift / (1 - discount))

    for method in ("TOPOLOGICAL", "OPTIMISTIC_VALUE_ITERATION", "SOUND_VALUE_ITERATION"):
        yield f"Storm, {method.lower().replace('_', ' ')}", lambda method=method: solve(method)


def mdpsolver_methods(transitions, rewards, discount=None, average=False):
    if discount == 1:
        return
    import mdpsolver

    def nested(flat):
        rows = [row.tolist() for row in np.split(flat, transitions.indptr[1:-1])]
        return [rows[first : first + rewards.shape[1]] for first in range(0, len(rows), rewards.shape[1])]

    model = mdpsolver.model()
    tables = {"tranMatProbs": nested(transitions.data), "tranMatColumns": nested(transitions.indices)}
    model.mdp(discount=discount or 0.99, rewards=rewards.tolist(), **tables)

    def solve(parallel):
        start = {"initValueVector": [0.0] * len(rewards), "initPolicy": [0] * len(rewards)}
        model.solve(tolerance=TOL, criterion="average" if average else "discounted", parallel=parallel, **start)
        values = np.array(model.getValueVector())
        if not average:
            return values
        # It gives relative values, from which one backup gives the gain.
        return (rewards + (transitions @ values).reshape(rewards.shape)).max(axis=1) - values

    for parallel in (False, True):
        yield "mdpsolver", lambda parallel=parallel: solve(parallel)


PEERS = (quantecon_methods, storm_methods, mdpsolver_methods)
