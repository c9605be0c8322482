"""The choice of a way to eliminate: as one block, in an order that keeps the factors sparse, or not at all."""

import math
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Bools, Ints
from ..classes import communicating_classes, distances, smallest_states
from ..csr import keep_entries, structure
from ..rows import row_of_entries
from .dissection import separator_ranks
from .ordering import minimum_degree
from .symbolic import MOST_STORED, Plan, analyse, inverse_of

_ALWAYS_DENSE = 200
_FITS_IN_CACHE = 100_000
_MOST_WORK = 1e12  # about a minute


def plan_elimination(pattern: csr_array) -> Plan:
    """Order and analyse the stored entries of `pattern`."""
    size, entries = pattern.shape[0], len(pattern.indices)
    if size <= _ALWAYS_DENSE or (size * size <= min(4 * entries, MOST_STORED) and _looks_full(pattern)):
        return Plan(size**3 / 3)
    return plan_fronts(pattern, max(1e10, 2e4 * (size + entries)))


def _looks_full(pattern: csr_array) -> bool:
    """Whether a sample of the rows is a quarter full. Counting stored entries would count duplicates."""
    rows = np.linspace(0, pattern.shape[0] - 1, 16).astype(int)
    distinct = [len(np.unique(pattern.indices[pattern.indptr[row] : pattern.indptr[row + 1]])) for row in rows]
    return bool(4 * np.mean(distinct) >= pattern.shape[0])


def plan_fronts(pattern: csr_array, work_limit: float = _MOST_WORK) -> Plan:
    """A sparse plan, however small the matrix."""
    size = pattern.shape[0]
    starts, columns = structure(pattern)
    graph = csr_array((np.ones(len(columns)), columns, starts.astype(pattern.indptr.dtype)), shape=pattern.shape)
    classes = communicating_classes(graph)
    sources = row_of_entries(graph.indptr)
    graph = keep_entries(graph, (sources != columns) & (classes[sources] == classes[columns]))
    graph = graph + graph.T
    degree = np.diff(graph.indptr)
    is_hub = degree > max(5 * math.sqrt(size), 10 * degree.mean())
    if work_limit < _MOST_WORK and _spreads_too_fast(graph, is_hub, classes, work_limit):
        return Plan(math.inf)
    if min(size, len(columns)) < _FITS_IN_CACHE or np.median(np.abs(sources[::97] - columns[::97])) < size / 20:
        return _best_plan(graph, classes, is_hub, work_limit)
    # Neighbours lie far apart in memory. Breadth-first numbers make all that follows several times faster.
    old = np.argsort(distances(graph, smallest_states(classes)), kind="stable").astype(np.int32)
    plan = _best_plan(graph[old][:, old], classes[old], is_hub[old], work_limit)
    if plan.fronts is None:
        return plan
    order = old[plan.fronts.order]
    return Plan(plan.work, replace(plan.fronts, order=order, place=inverse_of(order)))


def _best_plan(graph: csr_array, classes: Ints, is_hub: Bools, work_limit: float) -> Plan:
    edges = structure(graph)

    def plan_for(order: Ints, limit: float) -> Plan:
        return analyse(graph, order[np.argsort(classes[order], kind="stable")], limit)

    order, work = minimum_degree(*edges, is_hub, is_hub.astype(np.int32), work_limit)
    # Where the work dwarfs that of ordering, a second method is worth a try.
    to_beat = min(work, work_limit)
    if work > max(5e7, 2000 * len(classes)) and (ranks := separator_ranks(*edges, is_hub, to_beat)) is not None:
        dissected, rest = minimum_degree(*edges, is_hub, ranks, to_beat)
        if math.isfinite(rest) and (plan := plan_for(dissected, to_beat)).fronts:
            return plan
    return plan_for(order, work_limit) if math.isfinite(work) else Plan(math.inf)


def _spreads_too_fast(graph: csr_array, is_hub: Bools, classes: Ints, work_limit: float) -> bool:
    """Whether the largest class looks like an expander, on which even ordering takes long.

    The sign is a very wide breadth-first level that is reached by many more edges than a tree would have.
    """
    widest_front = (3 * work_limit) ** (1 / 3)
    sizes = np.bincount(classes)
    if sizes.max() < 10 * widest_front:
        return False
    if is_hub.any():
        graph = keep_entries(graph, ~is_hub[graph.indices])
    depth = distances(graph, np.flatnonzero((classes == sizes.argmax()) & ~is_hub)[:1])
    widths = np.bincount(depth[depth >= 0])
    if widths.max(initial=0) < 3 * widest_front:
        return False
    outward = np.count_nonzero(depth[graph.indices] > np.repeat(depth, np.diff(graph.indptr)))
    return bool(outward - widths.sum() > 10 * widest_front)
