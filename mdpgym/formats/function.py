"""A model from a function that lists what can happen."""

import sys
import time
from array import array
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.inputs import MAX_ENTRIES, check_size, whole_number
from mdpgym.models.mdp import MDP

_QUIET_SECONDS = 1.0


def from_function(
    step: Callable[[Any, Any], Iterable[tuple[float, Any, float, bool]]],
    *,
    initial: Any,
    actions: Iterable[Hashable],
    discount: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    may_stop: bool = False,
    normalize: bool = False,
    max_states: int = 2_000_000,
    progress: bool | None = None,
) -> MDP:
    """The MDP of the states that can be reached from `initial`, numbered in the order in which they are found.

    Args:
        step: `step(state, action)` yields (probability, next state, reward, terminated), or nothing if the action
            is forbidden there. States are any hashable values. A state that is only ever entered with `terminated`
            is terminal, and `step` is not asked about it.
        initial: a state, or a mapping from states to probabilities.
        max_states: the search gives up beyond this many, as a function's states may be endless.
        progress: count the states on stderr. By default, only on a terminal and after a second.
    """
    if isinstance(actions, str) or not np.iterable(actions):
        raise InputError(f"actions is {actions!r}. Give a list of them, such as range(4) or ['left', 'right'].")
    search = _Search(step, list(actions), whole_number("max_states", max_states))
    starts = initial if isinstance(initial, Mapping) else None
    try:
        for state in [initial] if starts is None else starts:
            search.number(state, goes_on=True)
    except TypeError:
        raise InputError(f"initial is {initial!r}. Give a hashable state, or a dict of probabilities.") from None
    search.run(progress)
    states, mask = list(search.numbers), np.zeros((len(search.numbers), len(search.actions)), dtype=bool)
    columns = [np.frombuffer(column, dtype=column.typecode) for column in search.columns]
    mask[columns[0], columns[1]] = True
    return MDP.from_transitions(
        *columns,
        n_states=len(states),
        n_actions=len(search.actions),
        states=states,
        actions=search.actions,
        mask=mask,
        initial={initial: 1.0} if starts is None else starts,
        discount=discount,
        horizon=horizon,
        average=average,
        may_stop=may_stop,
        normalize=normalize,
    )


class _Search:
    def __init__(self, step: Callable[[Any, Any], Any], actions: list[Hashable], max_states: int) -> None:
        check_size(1, len(actions))
        self.step, self.actions, self.max_states = step, actions, max_states
        self.numbers: dict[Hashable, int] = {}
        self.is_queued = bytearray()
        self.queue: list[tuple[int, Hashable]] = []
        self.columns: list[Any] = [array(code) for code in "iiiddb"]

    def number(self, state: Hashable, goes_on: bool) -> int:
        number = self.numbers.setdefault(state, len(self.numbers))
        if number == len(self.is_queued):
            if number == self.max_states:
                raise InputError(
                    f"More than {self.max_states:,} states can be reached, the latest being {state!r}. Bound the "
                    "state, round any floats in it, or raise max_states."
                )
            self.is_queued.append(False)
        if goes_on and not self.is_queued[number]:
            self.is_queued[number] = True
            self.queue.append((number, state))
        return number

    def run(self, progress: bool | None) -> None:
        shows = sys.stderr.isatty() if progress is None else progress
        next_report = first_report = time.monotonic() + (0.0 if progress else _QUIET_SECONDS)
        for done, (number, state) in enumerate(self.queue):  # the queue grows meanwhile
            self._expand(number, state)
            if not done % 256:
                check_size(len(self.numbers), len(self.actions), len(self.columns[0]))
            if shows and time.monotonic() >= next_report:
                print(f"\r{done:,} of {len(self.queue):,} states found so far", end="", file=sys.stderr, flush=True)
                next_report = time.monotonic() + 0.2
        if next_report != first_report:
            print(f"\r{len(self.numbers):,} states found".ljust(60), file=sys.stderr)

    def _expand(self, number: int, state: Hashable) -> None:
        sources, actions, targets, probabilities, rewards, ends = self.columns
        before = len(sources)
        for action_number, action in enumerate(self.actions):
            outcomes = self.step(state, action)
            if not isinstance(outcomes, Iterable):
                raise InputError(
                    f"step({state!r}, {action!r}) returned {outcomes!r}. Yield its outcomes, or return a list of "
                    "them, which is empty if the action is forbidden."
                )
            listed, kept = 0, len(sources)
            for outcome in outcomes:
                try:
                    probability, target, reward, terminated = outcome
                    if terminated not in (True, False):
                        raise TypeError(f"terminated is {terminated!r}")
                    if probability != 0:
                        probabilities.append(probability)
                        rewards.append(reward)
                        hash(target)
                except (TypeError, ValueError, OverflowError) as error:
                    raise InputError(
                        f"step({state!r}, {action!r}) gave {outcome!r} ({error}). Each outcome must be (probability, "
                        "hashable next state, reward, terminated)."
                    ) from None
                if probability != 0:
                    sources.append(number)
                    actions.append(action_number)
                    targets.append(self.number(target, not terminated))
                    ends.append(bool(terminated))
                if (listed := listed + 1) > MAX_ENTRIES // 10:
                    raise InputError(f"step({state!r}, {action!r}) gave more than {listed - 1:,} outcomes, the limit.")
            if listed and len(sources) == kept:
                raise InputError(f"Every outcome of step({state!r}, {action!r}) has probability 0. They must sum to 1.")
        if len(sources) == before:
            raise InputError(
                f"step gives no outcome for any action in state {state!r}. If the process ends there, yield "
                "terminated=True on the steps that enter it."
            )
