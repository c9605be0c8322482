"""The user's names for states, actions or symbols."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from mdpgym.errors import InputError, suggestion
from mdpgym.wording import and_more


class Labels:
    """Names for the numbers 0 to `count` - 1. `kind` ("state", "action", ...) is the word used in errors."""

    def __init__(self, kind: str, count: int, names: Iterable[Hashable] | None = None) -> None:
        self.kind = kind
        self.names: Sequence[Hashable] = range(count)
        if names is None or (isinstance(names, range) and names == self.names):
            return
        try:
            self.names = tuple(names.tolist() if isinstance(names, np.ndarray) else names)
            distinct = len(set(self.names))
        except TypeError:
            raise InputError(
                f"The {kind} names must be a list of hashable values, such as strings or tuples."
            ) from None
        if len(self.names) != count:
            raise InputError(f"There are {count} {kind}s but {len(self.names)} {kind} names. Name each once.")
        if distinct != count:
            repeated = Counter(self.names).most_common(1)[0][0]
            raise InputError(f"The {kind} name {repeated!r} is used twice. Give each {kind} its own name.")

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _numbers(self) -> dict[Hashable, int]:
        if isinstance(self.names, range):
            return {}
        return {name: number for number, name in enumerate(self.names)}

    def is_name(self, item: object) -> bool:
        try:
            return item in self._numbers
        except TypeError:
            return False

    def number(self, item: object) -> int:
        """The number of a name. An integer that is not a name is taken as a number."""
        if self.is_name(item):
            return self._numbers[item]
        if isinstance(item, int | np.integer) and not isinstance(item, bool) and 0 <= item < len(self):
            return int(item)
        if isinstance(self.names, range):
            raise InputError(f"There is no {self.kind} {item!r}. Give an integer from 0 to {len(self) - 1}.")
        raise InputError(f"There is no {self.kind} {item!r}. {suggestion(item, islice(self.names, 10_000))}")

    def describe(self, number: int) -> str:
        """For messages: `state 'inflation'`, or `state 3` if there are no names."""
        return f"{self.kind} {self.names[number]!r}"

    def describe_all(self, numbers: Sequence[int] | np.ndarray, most: int = 8) -> str:
        shown = and_more([repr(self.names[number]) for number in numbers[:most]], len(numbers))
        return f"{self.kind}{'s' if len(numbers) != 1 else ''} {shown}"
