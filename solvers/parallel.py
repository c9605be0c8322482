"""Threads for the few loops that are long enough to repay them.

They sleep when idle, where Numba's own would spin at a barrier whenever another process holds a core.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numba

_Result = TypeVar("_Result")
ENTRIES_WORTH_THREADS = 3_000_000
_MOST_THREADS = 8  # memory is the limit by then


def in_parallel(work: Callable[[tuple[int, int]], _Result], count: int) -> list[_Result]:
    """`work` on consecutive ranges that cover 0 to `count`. NUMBA_NUM_THREADS limits the threads."""
    threads = min(numba.config.NUMBA_NUM_THREADS, _MOST_THREADS)  # type: ignore[attr-defined]
    first, *others = pairwise(count * part // threads for part in range(threads + 1))
    with ThreadPoolExecutor(threads) as pool:
        later = pool.map(work, others)
        return [work(first), *later]
