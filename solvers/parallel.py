"""Threads for the few loops that are long enough to repay them.

They sleep when idle, where Numba's own would spin at a barrier whenever another process holds a core.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numba

_Result = TypeVar("_Result")
ENTRIES_WORTH_THREADS = 1_500_000
_MOST_THREADS = 8  # memory is the limit by then


def in_parallel(work: Callable[[tuple[int, int]], _Result], count: int) -> list[_Result]:
    """`work` on consecutive ranges that cover 0 to `count`. NUMBA_NUM_THREADS limits the threads."""
    threads = min(numba.config.NUMBA_NUM_THREADS, _MOST_THREADS)  # type: ignore[attr-defined]
    first, *others = pairwise(count * part // threads for part in range(threads + 1))
    later = _pool(os.getpid(), threads).map(work, others)
    return [work(first), *later]


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, as a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(threads)
