"""What the benchmarks share: one way to time, and one kind of result."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Comparison:
    """Seconds for the same work. `target` is the least ratio that we aim for."""

    work: str
    ours: float
    peer: str
    theirs: float
    target: float | None = None

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def best_time(work: Callable[[], Any], seconds: float = 1.0, warm: bool = False) -> tuple[float, Any]:
    """The least wall time of calls repeated for `seconds`, and the result. Unless `warm`, one call comes first."""
    result = None if warm else work()
    best, deadline, calls = math.inf, time.perf_counter() + seconds, 0
    while calls < 1 or time.perf_counter() < deadline or (calls < 3 and best < 2 * seconds):
        start = time.perf_counter()
        result = work()
        best, calls = min(best, time.perf_counter() - start), calls + 1
    return best, result


def require_agreement(what: str, difference: float, tolerance: float) -> None:
    if not difference <= tolerance:
        raise SystemExit(f"{what}: the answers differ by {difference:.3g}, more than {tolerance:.3g}.")
