"""What is asked of a solver, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from .arrays import Floats, Ints

RELATIVE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Request:
    method: str = "auto"
    tol: float | None = None
    start: Floats | None = None
    max_iterations: int | None = None
    threshold: float | None = None
    keep_iterates: bool = False
    share: float = 1.0  # of the tolerance, for one stage among several
    least_scale: float = 1e-280  # stands in for the largest value where that is 0

    @property
    def only_sweeps(self) -> bool:
        """Whether the method that was asked for solves no linear equations."""
        return self.method in ("value_iteration", "modified_policy_iteration")

    def tolerance(self, largest_value: float) -> float:
        return self.share * (self.tol or RELATIVE_TOLERANCE * max(largest_value, self.least_scale))

    def for_stage(self, share: float) -> "Request":
        """The same accuracy, or a share of it, by the default method."""
        return Request(tol=self.tol, share=self.share * share, least_scale=self.least_scale)

    def starting_from(self, convert: Callable[[Floats], Floats]) -> "Request":
        """The same request, for a model whose states differ."""
        return self if self.start is None else replace(self, start=convert(self.start))


@dataclass
class Progress:
    """Counts iterations, keeps them if asked, and notices a requested early stop."""

    request: Request
    iterations: int = 0
    iterates: list[Floats] = field(default_factory=list)
    stopped_early: bool = False

    def begin(self, values: Floats) -> None:
        if self.request.keep_iterates:
            self.iterates.append(values.copy())

    def record(self, values: Floats, change: float) -> bool:
        """Returns whether to stop here."""
        request = self.request
        self.iterations += 1
        self.begin(values)
        self.stopped_early = self.iterations == request.max_iterations or change < (request.threshold or 0)
        return self.stopped_early

    def convert(self, convert: Callable[[Floats], Floats]) -> "Progress":
        return replace(self, iterates=[convert(values) for values in self.iterates])


@dataclass(frozen=True)
class Answer:
    """In each state, both the optimum and the policy's own value lie within `errors` of `values`.

    A solver that falls short of its tolerance still answers, with errors that say so.
    """

    values: Floats
    policy: Ints  # one row for each state
    errors: Floats
    steps: float  # how long the process runs, which is how much an error in each reward would count
    progress: Progress

    @property
    def bound(self) -> float:
        return float(self.errors.max(initial=0.0))


def largest(values: Floats) -> float:
    """The size of the largest finite value."""
    size = float(max(values.max(initial=0.0), -values.min(initial=0.0)))
    return size if size < np.inf else float(np.abs(values[np.isfinite(values)]).max(initial=0.0))
