"""A chain in words: its `repr`, and the summary that `mdpgym analyze` prints."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpgym.wording import aligned, and_more, printable
from solvers.errors import ConvergenceError

if TYPE_CHECKING:
    from mdpgym.models.chain import MarkovChain

_MOST_LISTED = 10
_MOST_FOR_SOLVING = 1_000_000  # transitions
_MOST_FOR_MIXING = 500  # states


@dataclass(frozen=True)
class StateList:
    """How many states there are of some kind, and the names of the first ten."""

    count: int
    first: tuple[str, ...]

    @classmethod
    def of(cls, names: Sequence[Hashable]) -> "StateList":
        return cls(len(names), tuple(map(str, names[:_MOST_LISTED])))

    def __str__(self) -> str:
        return and_more(list(map(printable, self.first)), self.count) or "none"


@dataclass(frozen=True)
class RecurrentClass:
    states: StateList
    period: int


@dataclass(frozen=True)
class ChainSummary:
    """`dataclasses.asdict` of this is valid JSON. A figure is None where it is undefined or infinite, or where
    `notes` says why it was left out. Long-run figures are from the chain's initial distribution."""

    n_states: int
    n_transitions: int
    n_communicating_classes: int
    n_recurrent_classes: int
    recurrent_classes: tuple[RecurrentClass, ...]  # the first ten
    transient: StateList
    absorbing: StateList
    terminal: StateList
    irreducible: bool
    ergodic: bool
    reversible: bool
    period: int | None
    long_run: tuple[tuple[str, float], ...] | None  # the ten states with the largest shares of time
    entropy_rate: float | None
    absorption_time: float | None
    spectral_gap: float | None
    mixing_time: int | None
    notes: tuple[str, ...]

    def __str__(self) -> str:
        properties = ["irreducible" if self.irreducible else "reducible"]
        properties += [name for name in ("ergodic", "reversible") if getattr(self, name)]
        recurrent = [f"{{{each.states}}} of period {each.period}" for each in self.recurrent_classes]
        shares = ", ".join(f"{printable(name)}: {share:.6g}" for name, share in self.long_run or ())
        lines: dict[str, Any] = {
            "properties": ", ".join(properties),
            "communicating classes": f"{self.n_communicating_classes:,}",
            "recurrent classes": and_more(recurrent, self.n_recurrent_classes, "; ") or "none: it always stops",
            "transient states": self.transient,
            "absorbing states": self.absorbing,
            "terminal states": self.terminal,
            "period": self.period,
            "largest long-run shares" if self.n_states > _MOST_LISTED else "long-run shares": shares or None,
            "entropy rate": _figure(self.entropy_rate, " bits a step"),
            "steps to absorption": _figure(self.absorption_time),
            "spectral gap": _figure(self.spectral_gap),
            "steps to mix within 1/4": _figure(self.mixing_time),
        }
        shown = aligned(((name, str(value)) for name, value in lines.items() if value is not None), "  ")
        title = f"Markov chain of {self.n_states:,} states and {self.n_transitions:,} transitions"
        return "\n".join([title, *shown, *self.notes])


def summarize(chain: "MarkovChain") -> ChainSummary:
    recurrent, periods, transient = chain.recurrent_classes(), chain.periods(), chain.transient_states()
    notes = []

    def attempt(compute: Callable[[], Any], wanted: bool) -> Any:
        try:
            figure = compute() if wanted else None
        except ConvergenceError as error:
            notes.append(str(error))
            return None
        return None if isinstance(figure, float) and not math.isfinite(figure) else figure

    def largest_shares() -> tuple[tuple[str, float], ...]:
        shares = chain.long_run_distribution()
        largest = np.argsort(-shares, kind="stable")[:_MOST_LISTED]
        return tuple((str(chain.states[state]), float(shares[state])) for state in largest if shares[state])

    def absorption_time() -> float:
        return float(chain.absorption_times()[chain.initial > 0] @ chain.initial[chain.initial > 0])

    solves, mixes = chain.moves.nnz <= _MOST_FOR_SOLVING, chain.n_states <= _MOST_FOR_MIXING
    if not solves:
        notes.append(f"Long-run figures are left out above {_MOST_FOR_SOLVING:,} transitions.")
    elif recurrent and not mixes:
        notes.append(f"The spectral gap and mixing time are left out above {_MOST_FOR_MIXING:,} states.")
    long_run = attempt(largest_shares, solves and bool(recurrent))
    return ChainSummary(
        n_states=chain.n_states,
        n_transitions=chain.moves.nnz,
        n_communicating_classes=len(chain.communicating_classes()),
        n_recurrent_classes=len(recurrent),
        recurrent_classes=tuple(map(RecurrentClass, map(StateList.of, recurrent[:_MOST_LISTED]), periods)),
        transient=StateList.of(transient),
        absorbing=StateList.of(chain.absorbing_states()),
        terminal=StateList.of(chain.terminal_states()),
        irreducible=chain.is_irreducible(),
        ergodic=chain.is_ergodic(),
        reversible=chain.is_reversible(),
        period=chain.period() if recurrent else None,
        long_run=long_run,
        entropy_rate=attempt(chain.entropy_rate, long_run is not None),
        absorption_time=attempt(absorption_time, solves and bool(transient)),
        spectral_gap=attempt(chain.spectral_gap, mixes and bool(recurrent)),
        mixing_time=attempt(chain.mixing_time, mixes and len(recurrent) == 1),
        notes=tuple(notes),
    )


def describe(chain: "MarkovChain") -> str:
    """The sizes and, for a small chain, its matrix."""
    terminal = chain.terminal.sum()
    sizes = f"states={chain.n_states:,}, transitions={chain.moves.nnz:,}" + f", terminal={terminal:,}" * bool(terminal)
    if chain.n_states > _MOST_LISTED:
        return f"<MarkovChain {sizes}>"
    names, table = list(map(printable, chain.states)), np.column_stack([chain.matrix(), chain.leak])
    rows = [[name, *(f"{p:.4g}" if p else "." for p in row)] for name, row in zip(names, table, strict=True)]
    columns = list(zip(["", *names, "(stop)"], *rows, strict=True))[: None if chain.leak.any() else -1]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    return "\n  ".join([f"<MarkovChain {sizes}", *map("  ".join, zip(*padded, strict=True))]) + ">"


def _figure(value: float | None, unit: str = "") -> str | None:
    return None if value is None else f"{value:,.6g}{unit}"
