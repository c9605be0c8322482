"""p(tag | word) from the spelling alone, for words that are rare or unseen. No rule belongs to one language."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, pairwise, repeat

import numpy as np
from scipy import sparse

from solvers.arrays import Floats, Ints
from solvers.hmm import loglinear

RARE = 5  # words seen at most this often teach the guesser: they are the most like unseen ones
PENALTY = 1.0
LONGEST_SUFFIX = 5
LONGEST_PREFIX = 3
SHORTEST_STEM = 3


class _ShapeTable(dict[int, str]):
    """For str.translate: A for a capital, a for any other letter or mark, 9 for a digit."""

    def __missing__(self, code: int) -> str:
        category = unicodedata.category(chr(code))
        letter = "A" if category in ("Lu", "Lt") else "a"
        self[code] = letter if category[0] in "LM" else "9" if category[0] == "N" else chr(code)
        return self[code]


_SHAPES = _ShapeTable()


class Clues:
    """The features of a word: its affixes and shape, and the tags of known words that it resembles.

    A clue is a string whose first character gives its kind. This runs for every unseen word, so it is terse.
    """

    def __init__(self, words: Sequence[str], counts: sparse.csr_array) -> None:
        self._tags: dict[str, list[str]] = {}  # commonest first
        self._spellings: dict[str, list[str]] = {}
        names = [f"{tag} " for tag in range(counts.shape[1])]
        tags, times = counts.indices.tolist(), counts.data.tolist()
        for word, (start, stop) in zip(words, pairwise(counts.indptr.tolist()), strict=True):
            self._tags[word] = [names[tags[k]] for k in sorted(range(start, stop), key=lambda k: -times[k])]
            self._spellings.setdefault(word.lower(), []).append(word)

    def numbered(self, words: Sequence[str], number: Callable[[str, int], int]) -> tuple[Ints, Ints]:
        """The offsets of the words, and `number(clue, -1)` of all their clues end to end."""
        offsets, missing = [0], repeat(-1)
        numbers: list[int] = []
        for word in words:
            numbers += map(number, self.of(word), missing)
            offsets.append(len(numbers))
        return np.array(offsets), np.fromiter(numbers, np.int64, len(numbers))

    def of(self, word: str) -> list[str]:
        lower = word.lower()
        size = len(lower)
        case, outline = _outline(word.translate(_SHAPES))
        clues = list(outline)
        for n in range(1, min(size, LONGEST_SUFFIX + 1)):
            ending = lower[-n:]
            clues.append("-" + ending)
            if n <= LONGEST_PREFIX:
                clues += (case + ending, "+" + lower[:n])
            if size - n >= SHORTEST_STEM and lower[:-n] in self._tags:
                clues += ["<" + tag + ending for tag in self._tags[lower[:-n]]]
        alone = True
        for other in self._spellings.get(lower, ()):
            if other != word:
                alone = False
                kind, tags = ("=" if other == lower else "~") + case, self._tags[other]
                clues += [clue for tag in [tags[0] + "mostly", *tags] if (clue := kind + tag) not in clues]
        if alone:
            clues.append("!" + case)
        return clues


@lru_cache(maxsize=4096)
def _outline(pattern: str) -> tuple[str, tuple[str, ...]]:
    """The case, A or a, and the clues that a pattern such as Aaaa-99 gives."""
    shape = "".join(letter for letter, _ in groupby(pattern))
    case = "A" if shape[:1] == "A" else "a"
    contained = ("&" + character for character in dict.fromkeys(shape))
    return case, ("", "@" + shape[:6], f"#{case}{min(len(pattern), 12)}", *contained)


@dataclass(frozen=True, eq=False)
class Guesser:
    """A log-linear model. `rows` numbers the clues, and `weights` is (clues, tags)."""

    clues: Clues
    rows: dict[str, int]
    weights: sparse.csr_array

    @classmethod
    def fit(cls, words: Sequence[str], counts: sparse.csr_array) -> "Guesser":
        """`counts` is (words, tags). Each rare word counts once, however often it was seen."""
        clues = Clues(words, counts)
        totals = counts.sum(axis=1)
        rare = np.flatnonzero(totals <= max(RARE, np.median(totals)))
        rows: dict[str, int] = {}
        examples = [words[word] for word in rare.tolist()]
        offsets, columns = clues.numbered(examples, lambda clue, _: rows.setdefault(clue, len(rows)))
        features = sparse.csr_array((np.ones(len(columns)), columns, offsets))
        shared = np.flatnonzero(features.sum(axis=0) >= min(2, len(rare)))
        targets = sparse.csr_array(counts[rare] / totals[rare, None])
        names = list(rows)
        weights = loglinear.fit(features[:, shared], targets, PENALTY)
        return cls(clues, {names[column]: row for row, column in enumerate(shared)}, weights)

    def __call__(self, words: Sequence[str]) -> Floats:
        """(words, tags) probabilities."""
        return loglinear.predict(*self.clues.numbered(words, self.rows.get), self.weights)
