"""Symbolic analysis: which entries an elimination will fill in, and so what it will cost.

Communicating classes are solved one after another, so only the moves within a class cause fill. Pivots with
nearly the same later neighbours share a *front*: a dense block of those pivots and neighbours.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Bools, Ints
from ..csr import structure
from ..jit import kernel
from .system import count_roundings

MOST_STORED = 3e8  # numbers in the factors: 2.4 GB


@dataclass(frozen=True)
class Fronts:
    """States are named here by their place in `order`. Each front comes just after its descendants."""

    order: Ints
    place: Ints  # the inverse of `order`
    first_pivot: Ints  # (fronts + 1,)
    first_member: Ints  # (fronts + 1,): into `members`
    members: Ints  # each front's pivots and then its later neighbours, ascending
    first_number: Ints  # (fronts + 1,): into the factors
    n_children: Ints
    first_front: Ints  # (classes + 1,); no move leads to a later class
    stack_size: int  # the most numbers that wait for a parent front at one time
    roundings: float


@dataclass(frozen=True)
class Plan:
    """How to factorise any matrix whose nonzeros lie within one pattern.

    `work` estimates the multiply-adds of one factorisation. It is infinite where elimination would fill in
    too much, and the system is then solved by iteration. Without `fronts`, the matrix is one dense block.
    """

    work: float
    fronts: Fronts | None = None


def analyse(graph: csr_array, order: Ints, work_limit: float) -> Plan:
    """The fronts of an undirected graph, eliminated in an order that keeps each component together."""
    size = len(order)
    edges = structure(graph)
    parent, scratch, postorder = np.full((3, size), -1, dtype=np.int32)
    _elimination_tree(*edges, order, inverse_of(order), parent, scratch)
    _postorder(parent, np.ones(size, dtype=np.int32), postorder)
    by_postorder = inverse_of(postorder)
    order = order[by_postorder]
    place = inverse_of(order)
    parent = np.append(postorder, np.int32(-1))[parent[by_postorder]]

    each = np.arange(size, dtype=np.int32)
    later, earlier = np.zeros((2, size), dtype=np.int64)
    nowhere = np.empty(0, dtype=np.int32)
    _trace_fill(*edges, order, place, each, parent, np.full(size, -1, dtype=np.int32), later, earlier, nowhere)
    work = float(((later + 1.0) ** 2).sum())
    if work > work_limit or 2 * later.sum() > MOST_STORED:
        return Plan(math.inf)

    opens_front = np.ones(size + 1, dtype=bool)
    _join_pivots(parent, later, opens_front)
    first_pivot = np.flatnonzero(opens_front)
    front_of = np.cumsum(opens_front[:-1], dtype=np.int32) - np.int32(1)
    last_pivot = first_pivot[1:] - 1
    pivots, others = np.diff(first_pivot), later[last_pivot]
    parent_front = np.append(front_of, np.int32(-1))[parent[last_pivot]]
    first_member = _running_total(pivots + others)
    members = np.empty(first_member[-1], dtype=np.int32)
    members[(first_member - first_pivot)[front_of] + each] = each
    roundings = count_roundings(later, earlier)
    scratch[:] = -1
    _trace_fill(*edges, order, place, front_of, parent_front, scratch, first_member[:-1] + pivots, earlier, members)

    passed_on = others * (others + 1)
    received = np.bincount(parent_front + 1, passed_on, len(pivots) + 1)[1:]
    fronts = Fronts(
        order=order,
        place=place,
        first_pivot=first_pivot,
        first_member=first_member,
        members=members,
        first_number=_running_total(pivots * (pivots + 2 * others)),
        n_children=np.bincount(parent_front + 1, minlength=len(pivots) + 1)[1:],
        first_front=np.append(0, np.flatnonzero(parent_front < 0) + 1),
        stack_size=int(np.cumsum(passed_on - received).max()),
        roundings=roundings,
    )
    return Plan(work + len(graph.indices), fronts)


def inverse_of(permutation: Ints) -> Ints:
    inverse = np.empty_like(permutation)
    inverse[permutation] = np.arange(len(permutation), dtype=permutation.dtype)
    return inverse


def _running_total(counts: Ints) -> Ints:
    return np.append(0, np.cumsum(counts))


@kernel
def _elimination_tree(starts: Ints, neighbours: Ints, order: Ints, place: Ints, parent: Ints, ancestor: Ints) -> None:
    """Each pivot's parent is the first of its later neighbours, fill included (Liu, 1990)."""
    for pivot in range(len(order)):
        for entry in range(starts[order[pivot]], starts[order[pivot] + 1]):
            node = place[neighbours[entry]]
            while 0 <= node < pivot:
                above = ancestor[node]
                ancestor[node] = pivot
                if above < 0:
                    parent[node] = pivot
                node = above


@kernel
def _postorder(parent: Ints, room: Ints, number: Ints) -> None:
    """Number each subtree consecutively, keeping siblings, and roots, in their order."""
    for node in range(len(parent)):
        if parent[node] >= 0:
            room[parent[node]] += room[node]
    free = len(parent) - 1
    for node in range(len(parent) - 1, -1, -1):
        if parent[node] < 0:
            number[node] = free
            free -= room[node]
        else:
            number[node] = room[parent[node]]
            room[parent[node]] -= room[node]
        room[node] = number[node] - 1  # from here on, the last number still free beneath the node


@kernel
def _trace_fill(
    starts: Ints,
    neighbours: Ints,
    order: Ints,
    place: Ints,
    node_of: Ints,
    parent: Ints,
    visited: Ints,
    cursor: Ints,
    earlier: Ints,
    members: Ints,
) -> None:
    """A state is a later neighbour of each node on the tree paths up from its own earlier neighbours.

    Counts these in `cursor`, by node, and in `earlier`, by state. Lists them if `members` has room.
    """
    for state in range(len(order)):
        visited[node_of[state]] = state
        count = 0
        for entry in range(starts[order[state]], starts[order[state] + 1]):
            if place[neighbours[entry]] < state:
                node = node_of[place[neighbours[entry]]]
                while visited[node] != state:
                    visited[node] = state
                    if len(members):
                        members[cursor[node]] = state
                    cursor[node] += 1
                    count += 1
                    node = parent[node]
        earlier[state] = count


@kernel
def _join_pivots(parent: Ints, later: Ints, opens_front: Bools) -> None:
    """A pivot joins its last child's front if that stores few more zeros, as larger fronts run faster."""
    pivots, zeros = 1, 0
    for pivot in range(1, len(parent)):
        zeros += pivots * (later[pivot] + 1 - later[pivot - 1])
        pivots += 1
        if parent[pivot - 1] == pivot and zeros <= 8 + pivots * (later[pivot] + pivots // 2) // 10:
            opens_front[pivot] = False
        else:
            pivots, zeros = 1, 0
