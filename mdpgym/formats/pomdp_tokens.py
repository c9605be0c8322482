"""The words of a .pomdp file, each with its line."""

import difflib
import re
from typing import NoReturn

import numpy as np

from mdpgym.errors import InputError
from solvers.arrays import Floats

KEYWORDS = ("discount", "values", "states", "actions", "observations", "start", "t", "o", "r")
NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_WORD = re.compile(r":|[^\s:]+")


class Tokens:
    """Line breaks mean nothing, and `#` starts a comment. A statement is a keyword, a colon and what follows."""

    def __init__(self, text: str, source: str) -> None:
        self.source, self.position = source, 0
        by_line = [_WORD.findall(line.partition("#")[0]) for line in text.split("\n")]
        self._words = [word for words in by_line for word in words]
        self._line_ends = np.cumsum([len(words) for words in by_line])

    def line(self, back: int = 1) -> int:
        """The line of the word that was read last, or of the one `back` places before the next."""
        position = max(0, min(self.position - back, len(self._words) - 1))
        return min(int(np.searchsorted(self._line_ends, position, side="right")) + 1, len(self._line_ends))

    def fail(self, cause: str, line: int | None = None) -> NoReturn:
        raise InputError(f"{self.source}, line {line or self.line()}: {cause}")

    def peek(self, ahead: int = 0) -> str:
        """The next word, or "" at the end."""
        return self._words[self.position + ahead] if self.position + ahead < len(self._words) else ""

    def take(self, wanted: str) -> str:
        if not (word := self.peek()):
            self.fail(f"the file ends where {wanted} should be.")
        self.position += 1
        return word

    def skip(self, *words: str) -> str:
        """Take the next word, in any case, if it is one of these."""
        word = self.peek().lower()
        self.position += word in words
        return word if word in words else ""

    def at_statement(self) -> bool:
        """Whether a new statement begins here, or the file ends."""
        qualified = self.peek().lower() == "start" and self.peek(1).lower() in ("include", "exclude")
        return not self.peek() or self.peek(1 + qualified) == ":"

    def keyword(self) -> str:
        """The next statement's keyword, in lower case, such as "t" or "start include"."""
        word = self.take("a keyword")
        if NUMBER.fullmatch(word):
            self.fail(f"the number {word[:40]} is one too many for the entry before it.")
        if word.lower() not in KEYWORDS:
            nearest = difflib.get_close_matches(word.lower(), KEYWORDS, n=1)
            remedy = f"Did you mean {nearest[0]!r}?" if nearest else "Begin a comment with #."
            self.fail(f"{word[:40]!r} is not a keyword of the format. {remedy}")
        qualifier = self.skip("include", "exclude") if word.lower() == "start" else ""
        if not self.skip(":"):
            self.fail(f"a colon must follow {word!r}.")
        return f"{word.lower()} {qualifier}".strip()

    def rest(self) -> list[str]:
        """The words up to the next statement."""
        words = []
        while not self.at_statement():
            words.append(self.take(""))
        return words

    def numbers(self, count: int, what: str) -> Floats:
        words = self._words[self.position : self.position + count]
        good = next((place for place, word in enumerate(words) if not NUMBER.fullmatch(word)), len(words))
        self.position += good
        if good < count:
            needs = f"{what} needs {count:,} number{'s' * (count > 1)}"
            if self.at_statement():
                self.fail(f"{needs}, but has {good:,}.")
            word = self.take("")
            hint = " Separate numbers with spaces, and write decimals with a point." if "," in word else ""
            self.fail(f"{needs}, but {word[:40]!r} is not one.{hint}")
        values = np.array(words, dtype=np.float64)
        if not (np.abs(values) <= 1e150).all():
            self.fail(f"{what} has a number that is larger than 1e150.")
        return values
