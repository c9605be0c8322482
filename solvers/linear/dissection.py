"""Nested dissection by breadth-first levels (George and Liu, 1978), which beats minimum degree on lattices."""

import numpy as np

from ..arrays import Bools, Ints
from ..jit import kernel

_SMALLEST_SPLIT = 400


def separator_ranks(starts: Ints, neighbours: Ints, is_hub: Bools, work_limit: float) -> Ints | None:
    """0 for most states. A set that splits a part of the graph in two ranks above all sets within that part.

    None if those sets alone would cost more than the limit to eliminate.
    """
    size = rank = len(is_hub)
    ranks = np.where(is_hub, size, 0).astype(np.int32)
    seen, *scratch = np.zeros((4, size + 1), dtype=np.int32)
    # Each pass roughly halves every part that is still large.
    for stamp in range(2, 2 * size.bit_length(), 2):
        rank = _split_parts(starts, neighbours, ranks, rank, seen, stamp, *scratch)
        if (np.bincount(size - ranks[ranks > 0])[1:] ** 3.0).sum() > work_limit:
            return None
    return ranks


@kernel
def _split_parts(
    starts: Ints,
    neighbours: Ints,
    ranks: Ints,
    rank: int,
    seen: Ints,
    stamp: int,
    level: Ints,
    queue: Ints,
    level_start: Ints,
) -> int:
    for root in range(len(ranks)):
        if ranks[root] or seen[root] >= stamp:
            continue
        # The second search starts where the first ended, so that its levels are many and narrow.
        count = 1
        queue[0] = root
        for mark in range(stamp, stamp + 2):
            queue[0] = queue[count - 1]
            seen[queue[0]], level[queue[0]] = mark, 0
            head, count = 0, 1
            while head < count:
                state = queue[head]
                head += 1
                level_start[level[state] + 1] = head
                for entry in range(starts[state], starts[state + 1]):
                    other = neighbours[entry]
                    if seen[other] < mark and ranks[other] == 0:
                        seen[other], level[other] = mark, level[state] + 1
                        queue[count] = other
                        count += 1
        best, least_cost = 0, np.inf
        for cut in range(1, level[queue[count - 1]]):
            cost = (level_start[cut + 1] - level_start[cut]) / (
                float(level_start[cut]) * (count - level_start[cut + 1])
            )
            if cost < least_cost:
                best, least_cost = cut, cost
        if count < _SMALLEST_SPLIT or best == 0:
            for index in range(count):
                seen[queue[index]] = 2**31 - 1  # finished
            continue
        rank -= 1
        for index in range(level_start[best], level_start[best + 1]):
            for entry in range(starts[queue[index]], starts[queue[index] + 1]):
                if seen[neighbours[entry]] == stamp + 1 and level[neighbours[entry]] > best:
                    ranks[queue[index]] = rank
    return rank
