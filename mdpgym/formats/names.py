"""The names in a model file."""

import difflib
import re
from collections.abc import Hashable, Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from mdpgym.errors import InputError, suggestion
from mdpgym.formats.typed_values import tidy_name
from mdpgym.models.inputs import floats

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_SERIAL = re.compile(r"[0-9]+|(?<![^\W_])\w(?![^\W_])")
_MOST_TYPED = 300


class Names:
    """Numbers the names in order of appearance, or by value if all are integers, which they then become."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = list(dict.fromkeys(texts))
        self.labels: list[Hashable] = list(self.texts)
        if all(map(_INTEGER.fullmatch, self.texts)):
            self.texts.sort(key=int)
            self.labels = [int(text) for text in self.texts]
        self._numbers = {text: number for number, text in enumerate(self.texts)}
        self._folded: dict[str, int | None] = {}
        for text, number in self._numbers.items():
            self._folded[text.casefold()] = None if text.casefold() in self._folded else number

    def __len__(self) -> int:
        return len(self.texts)

    def find(self, text: str) -> int | None:
        """Letter case matters only between names that differ in nothing else."""
        number = self._numbers.get(text)
        return self._folded.get(text.casefold()) if number is None else number

    def number(self, name: object, what: str) -> int:
        if (number := self.find(tidy_name(str(name)))) is None:
            raise InputError(f"{what} {name!r} is not a state. {self.hint(name)}")
        return number

    def hint(self, name: object) -> str:
        return suggestion(str(name)[:100], islice(self.texts, 10_000))

    def lookalike(self, text: str) -> str | None:
        """A name of which `text` may be a slip, in a model small enough to be typed. `exit 1` and `exit B` are not."""
        folded = text.casefold()
        if len(self) > _MOST_TYPED or len(folded) < 4:
            return None
        stem = _SERIAL.sub("", folded)
        others = {
            name.casefold(): name
            for name in self.texts
            if name[0].casefold() == folded[0] and _SERIAL.sub("", name.casefold()) != stem
        }
        return next((others[name] for name in difflib.get_close_matches(folded, others, n=1, cutoff=0.85)), None)

    def start(self, initial: Any) -> Any:
        """A start given by name, as a distribution."""
        if not isinstance(initial, Mapping):
            if initial is None or (np.iterable(initial) and not isinstance(initial, str)):
                return initial
            initial = {initial: 1.0}
        weights = np.zeros(len(self))
        numbers = [self.number(state, "The initial state") for state in initial]
        np.add.at(weights, np.array(numbers, dtype=int), floats("initial", list(initial.values())))
        return weights
