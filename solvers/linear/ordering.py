"""An order of elimination that keeps the factors sparse: approximate minimum degree.

The method is that of Amestoy, Davis and Duff (1996). Eliminating a state joins all its neighbours. Instead of
adding those edges, the state becomes a *clique* that lists them, so the graph never grows. A state's list
holds its cliques first and then its direct neighbours. States with equal lists are merged into one *group*.
"""

import numpy as np

from ..arrays import Bools, Ints
from ..jit import kernel


def minimum_degree(starts: Ints, neighbours: Ints, is_hub: Bools, ranks: Ints, work_limit: float) -> tuple[Ints, float]:
    """The states of an undirected graph in order, and the work of eliminating those of rank 0.

    States of a positive rank are held back, and follow by rank. Hubs must have one, and count in no degree.
    The search gives up, with infinite work, once the work must exceed the limit.
    """
    size = len(is_hub)
    lists = np.empty(len(neighbours) * 3 // 2 + 4 * size, dtype=np.int32)
    lists[: len(neighbours)] = neighbours
    begin, length = starts[:-1].copy(), np.diff(starts).astype(np.int32)
    weight = (~is_hub).astype(np.int32)
    leader, turn = np.arange(size, dtype=np.int32), (ranks + size).astype(np.int32)
    outside = np.zeros(size, dtype=np.int64)
    n_cliques, degree, digest = np.zeros((3, size), dtype=np.int32)
    by_degree, by_digest, following, preceding = np.full((4, size + 1), -1, dtype=np.int32)
    scratch = n_cliques, degree, digest, by_degree, by_digest, following, preceding
    work = _eliminate(lists, begin, length, weight, leader, turn, outside, *scratch, work_limit)
    while not np.array_equal(leader, further := leader[leader]):
        leader = further
    return np.argsort(turn[leader], kind="stable").astype(np.int32), work


@kernel
def _eliminate(
    lists: Ints,
    begin: Ints,  # where each list starts
    length: Ints,  # 0 once a clique has been absorbed or a state has joined a group
    weight: Ints,  # the size of a group that remains, negated while it is in the new clique; otherwise 0
    leader: Ints,
    turn: Ints,  # when a pivot was eliminated; until then the number of states plus the rank
    outside: Ints,  # `stamp` + how much of a clique lies outside the new one
    n_cliques: Ints,
    degree: Ints,  # a bound on a state's neighbours; a clique's size
    digest: Ints,
    first_of_degree: Ints,
    first_of_digest: Ints,
    following: Ints,
    preceding: Ints,
    work_limit: float,
) -> float:
    size = len(weight)
    end = remaining = held_back = lowest = stamp = turns = 0
    work = 0.0
    for state in range(size):
        end += length[state]
        if weight[state]:
            remaining += 1
            degree[state] = length[state]
        if weight[state] and turn[state] > size:
            held_back += 1
        elif weight[state]:
            _enlist(state, degree[state], first_of_degree, following, preceding)
    while remaining > held_back:
        while first_of_degree[lowest] < 0:
            lowest += 1
        pivot = first_of_degree[lowest]
        _delist(pivot, lowest, first_of_degree, following, preceding)
        turn[pivot] = turns
        turns += 1
        eliminated = weight[pivot]
        weight[pivot] = 0
        if end + size > len(lists):
            end = _compact(lists, begin, length, end)

        # The new clique: the members of the pivot's cliques, which it absorbs, and its direct neighbours.
        clique = end
        members = 0
        for index in range(n_cliques[pivot] + 1):
            source = lists[begin[pivot] + index] if index < n_cliques[pivot] else pivot
            skipped = 0 if index < n_cliques[pivot] else index
            for place in range(begin[source] + skipped, begin[source] + length[source]):
                state = lists[place]
                if weight[state] > 0:
                    members += weight[state]
                    weight[state] = -weight[state]
                    lists[end] = state
                    end += 1
                    if turn[state] == size:
                        _delist(state, degree[state], first_of_degree, following, preceding)
            length[source] = 0

        stamp += size + 1
        for place in range(clique, end):
            state = lists[place]
            for index in range(begin[state], begin[state] + n_cliques[state]):
                other = lists[index]
                if outside[other] < stamp:
                    outside[other] = stamp + degree[other]
                outside[other] += weight[state]

        # Prune each member's list, and count its neighbours beyond the new clique.
        for place in range(clique, end):
            state = lists[place]
            head = kept = begin[state]
            beyond = total = 0
            for index in range(head, head + n_cliques[state]):
                other = lists[index]
                if outside[other] == stamp:
                    length[other] = 0
                if length[other]:
                    beyond += outside[other] - stamp
                    total += other
                    lists[kept] = other
                    kept += 1
            direct = kept
            for index in range(head + n_cliques[state], head + length[state]):
                other = lists[index]
                if weight[other] > 0:
                    beyond += weight[other]
                    total += other
                    lists[kept] = other
                    kept += 1
            if kept == head and turn[state] == size:  # no other neighbours, so it goes with the pivot at no cost
                leader[state] = pivot
                eliminated -= weight[state]
                members += weight[state]
                weight[state] = length[state] = 0
                continue
            lists[kept] = lists[direct]  # there is room: the pivot or one of its cliques has left the list
            lists[direct] = pivot
            n_cliques[state] = direct - head + 1
            length[state] = kept - head + 1
            if beyond < degree[state]:
                degree[state] = beyond
            digest[state] = total % size
            following[state] = first_of_digest[digest[state]]
            first_of_digest[digest[state]] = state

        # Merge members whose lists are equal, comparing only those with equal digests.
        stamp += size + 1
        for place in range(clique, end):
            if weight[lists[place]] == 0:
                continue
            state = first_of_digest[digest[lists[place]]]
            first_of_digest[digest[lists[place]]] = -1
            while state >= 0 and following[state] >= 0:
                stamp += 1
                for index in range(begin[state], begin[state] + length[state]):
                    outside[lists[index]] = stamp
                before = state
                while following[before] >= 0:
                    other = following[before]
                    matched = 0
                    if length[other] == length[state] and turn[other] == turn[state]:
                        while matched < length[other] and outside[lists[begin[other] + matched]] == stamp:
                            matched += 1
                    if matched == length[state]:
                        leader[other] = state
                        weight[state] += weight[other]
                        weight[other] = length[other] = 0
                        following[before] = following[other]
                    else:
                        before = other
                state = following[state]

        remaining -= eliminated
        kept = clique
        for place in range(clique, end):
            state = lists[place]
            if weight[state]:
                weight[state] = -weight[state]
                bound = degree[state] + members if degree[state] + members < remaining else remaining
                degree[state] = bound - weight[state]
                if turn[state] == size:
                    _enlist(state, degree[state], first_of_degree, following, preceding)
                if degree[state] < lowest:
                    lowest = degree[state]
                lists[kept] = state
                kept += 1
        end = kept
        begin[pivot], length[pivot], degree[pivot] = clique, end - clique, members
        front, rest = float(members + eliminated), float(members)
        if work + front * front * front / 3 > work_limit:
            return np.inf
        work += (front * front * front - rest * rest * rest) / 3
    return work


@kernel
def _enlist(state: int, degree: int, first: Ints, following: Ints, preceding: Ints) -> None:
    following[state], preceding[state] = first[degree], -1
    preceding[first[degree]] = state  # -1 names a spare last cell
    first[degree] = state


@kernel
def _delist(state: int, degree: int, first: Ints, following: Ints, preceding: Ints) -> None:
    preceding[following[state]] = preceding[state]
    if preceding[state] < 0:
        first[degree] = following[state]
    else:
        following[preceding[state]] = following[state]


@kernel
def _compact(lists: Ints, begin: Ints, length: Ints, end: int) -> int:
    """Close the gaps between the live lists. Each list's first cell briefly names its owner, negated."""
    for owner in range(len(begin)):
        if length[owner]:
            head = begin[owner]
            begin[owner] = lists[head]
            lists[head] = -1 - owner
    kept = place = 0
    while place < end:
        if lists[place] >= 0:
            place += 1
            continue
        owner = -1 - lists[place]
        lists[place] = begin[owner]
        begin[owner] = kept
        for _ in range(length[owner]):
            lists[kept] = lists[place]
            kept += 1
            place += 1
    return kept
