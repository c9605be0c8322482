"""The absolute spectral gap: 1 minus the largest modulus of an eigenvalue other than the stationary one.

The eigenvalues are those of the communicating classes. A gap too small to be seen beside 1 is taken from the
inverse of I - P, which elimination finds without subtraction and whose large eigenvalues are its reciprocals.
"""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np
from scipy.sparse import block_array, csr_array

from ..arrays import EPS, Floats
from ..blas import one_blas_thread
from ..classes import communicating_classes
from ..csr import keep_entries, row_sums
from ..errors import ConvergenceError
from ..linear import factorize, plan_elimination
from ..linear.checked import solve_checked
from ..rows import row_of_entries
from .balance import balancing_logs
from .powers import power, power_sum
from .stationary import excursions, stationary_by_class

_LARGEST_IRREVERSIBLE = 2000
_LARGEST_DENSE_REVERSIBLE = 5000
_ALWAYS_DENSE = 500
_TOLERANCE = 1e-6
_SMALL_GAP = 1e-7
_WIDEST_LOG_RANGE = 1000


def spectral_gap(moves: csr_array, leak: Floats) -> float:
    """For a canonical matrix with one recurrent class, which is aperiodic.

    An estimate, checked to a relative 1e-6. Raises ConvergenceError where the check fails.
    """
    classes = communicating_classes(moves)
    crosses = classes[row_of_entries(moves.indptr)] != classes[moves.indices]
    leak = leak + row_sums(keep_entries(moves, crosses))
    sizes = np.bincount(classes)
    gap = leak[(sizes[classes] == 1) & (leak > 0)].min(initial=1.0)
    order, ends = np.argsort(classes, kind="stable"), np.cumsum(sizes)
    by_class = moves[order][:, order]
    for size, end in zip(sizes[sizes > 1], ends[sizes > 1], strict=True):
        members = slice(end - size, end)
        block, exits = by_class[members, members].sorted_indices(), leak[order[members]]
        logs = balancing_logs(block)
        with one_blas_thread(size):
            gap = min(gap, _general_gap(block, exits) if logs is None else _reversible_gap(block, exits, logs))
    return float(gap)


def _reversible_gap(moves: csr_array, leak: Floats, logs: Floats) -> float:
    size, closed = len(leak), not leak.any()
    symmetric = moves.sqrt() * moves.T.sqrt()
    weights = np.exp((logs - logs.max()) / 2)
    weights /= np.linalg.norm(weights)
    in_range = np.ptp(logs) < _WIDEST_LOG_RANGE
    gap = 0.0
    if size <= (_ALWAYS_DENSE if in_range else _LARGEST_DENSE_REVERSIBLE):
        gap = 1 - np.abs(np.linalg.eigvalsh(symmetric.toarray())[: size - closed]).max()
    elif math.isinf(plan_elimination(moves).work):
        gap = 1 - _largest_modulus(symmetric.dot, size, weights if closed else None, _TOLERANCE / 1000)
        if gap < 1e-3:
            gap = 0.0
    if gap > _SMALL_GAP:
        return gap
    if not in_range:
        raise _no_estimate(size, "its stationary weights span too wide a range")
    if closed:
        # The chain that also notes whether the time is even or odd has the eigenvalues of P and their
        # negatives, so its second largest is the one wanted.
        weights = np.tile(weights, 2) / math.sqrt(2)
        moves, leak, _ = excursions(block_array([[None, moves], [moves, None]], format="csr"), weights.argmax())
    system = factorize(moves, leak)
    if math.isinf(system.relative_error):
        raise _no_estimate(size, "it mixes too slowly")
    free = leak == 0 if closed else 1.0
    scale = system.solve(np.ones(len(leak))).max()  # keeps the squares in Lanczos's method finite

    def inverse(vector: Floats) -> Floats:
        return weights * system.solve(free * vector / weights / scale)

    return 1 / scale / _largest_modulus(inverse, len(leak), weights if closed else None, _TOLERANCE / 10)


def _largest_modulus(apply: Callable[[Floats], Floats], size: int, ignored: Floats | None, tolerance: float) -> float:
    """Of a symmetric operator's eigenvalues, apart from that of the unit vector `ignored`."""
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh  # slow to import, and seldom needed

    def project(vector: Floats) -> Floats:
        return vector if ignored is None else vector - (ignored @ vector) * ignored

    operator = LinearOperator((size, size), lambda vector: project(apply(project(vector))), dtype=np.float64)
    start = np.random.default_rng(0).standard_normal(size)
    try:
        return abs(eigsh(operator, 1, v0=start, tol=tolerance, maxiter=300, return_eigenvectors=False)[0])
    except ArpackError:
        raise _no_estimate(size, "its leading eigenvalues are too close together") from None


def _general_gap(moves: csr_array, leak: Floats) -> float:
    size, closed = len(leak), not leak.any()
    if size > _LARGEST_IRREVERSIBLE:
        raise _no_estimate(size, f"the limit for a class that is not reversible is {_LARGEST_IRREVERSIBLE:,}")
    stationary = stationary_by_class(moves, np.zeros(size, dtype=np.int64)) if closed else np.zeros(size)
    # Scaled by the roots of the stationary weights, the matrix has norm 1 and far steadier eigenvalues.
    weights = np.sqrt(stationary) if stationary.min() > 0 else np.ones(size)
    scaling = weights[:, None] / weights
    eigenvalues, again = _eigenvalues_twice((moves.toarray() - stationary) * scaling)
    gap, check = 1 - np.abs(eigenvalues).max(), 1 - np.abs(again).max()
    near_circle = eigenvalues[np.abs(eigenvalues) > 1 - _SMALL_GAP]
    if len(near_circle):
        # They lie beside roots of 1, as the chain is nearly periodic. That power of P brings them all beside 1.
        turns = [Fraction(angle / math.tau).limit_denominator(size) for angle in np.angle(near_circle)]
        period = math.lcm(*(turn.denominator for turn in turns))
        if np.abs(near_circle**period - 1).max() > 1e-3:
            raise _no_estimate(size, "it is too nearly periodic")
        leaps = csr_array(power(moves, leak, period))
        inverse = _group_inverse(leaps, power_sum(moves, leak, period - 1) @ leak, stationary)
        gap, check = (_gap_from_reciprocals(each, period) for each in _eigenvalues_twice(inverse * scaling))
    if not abs(gap - check) <= _TOLERANCE * gap:
        raise _no_estimate(size, "rounding alone moves its eigenvalues too far")
    return gap


def _group_inverse(moves: csr_array, leak: Floats, stationary: Floats) -> Floats:
    """The inverse of I - P, with the stationary direction, if there is one, sent to 0."""
    counted = np.ones(len(leak))
    if stationary.any():
        moves, leak, _ = excursions(moves, stationary.argmax())
        counted -= leak
    visits = solve_checked(moves, leak, np.diag(counted))
    if not np.isfinite(visits).all():
        raise _no_estimate(len(leak), "it mixes too slowly")
    visits -= stationary @ visits
    return visits - np.outer(visits.sum(axis=1), stationary)


def _eigenvalues_twice(matrix: Floats) -> tuple[np.ndarray, np.ndarray]:
    """The second time with noise larger than any rounding, to show how far the first can be trusted."""
    noise = np.random.default_rng(0).standard_normal(matrix.shape) * (4 * EPS * np.abs(matrix).max())
    return np.linalg.eigvals(matrix), np.linalg.eigvals(matrix + noise)


def _gap_from_reciprocals(reciprocals: np.ndarray, period: int) -> float:
    """1 - |1 - m|^(1 / period) without cancellation, for the smallest eigenvalues m of I - P^period."""
    small = 1 / reciprocals[np.abs(reciprocals) > 1e-5 * np.abs(reciprocals).max()]
    return -math.expm1(math.log1p((np.abs(small) ** 2 - 2 * small.real).max()) / 2 / period)


def _no_estimate(size: int, reason: str) -> ConvergenceError:
    return ConvergenceError(
        f"The spectral gap of a class of {size:,} states cannot be found reliably: {reason}. "
        "Try the mixing time, or hitting times."
    )
