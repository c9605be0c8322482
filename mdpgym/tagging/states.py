"""The tagger's hidden states: a tag, split by the kind of word that bears it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from solvers.arrays import Ints

LEAST_COUNT = 15  # a word seen less often says too little about its neighbours
MOST_OWN_STATES = 2500  # some tables grow with the square of the number of states


def commonest(words: Sequence[str], counts: sparse.csr_array, most: int) -> list[str]:
    """The lower-cased words that earn states of their own: at most `most`, within `MOST_OWN_STATES`."""
    totals: Counter[str] = Counter()
    tags: defaultdict[str, set[int]] = defaultdict(set)
    for number, tag, times in zip(*(part.tolist() for part in sparse.find(counts)), strict=True):
        totals[words[number].lower()] += times
        tags[words[number].lower()].add(tag)
    chosen = [word for word, total in totals.most_common(most) if total >= LEAST_COUNT]
    return chosen[: np.searchsorted(np.cumsum([len(tags[word]) for word in chosen]), MOST_OWN_STATES, "right")]


class States:
    """Each common word is a kind of its own, with the tags that it was seen with. Other words are of two kinds,
    capitalised or not, with every tag. With no common words there is one kind, and the states are the tags.

    `numbers[kind, tag]` is a state or -1, and `tags[state]` its tag. The last state and tag are the boundary.
    """

    def __init__(self, common: Sequence[str], words: Sequence[str], counts: sparse.csr_array) -> None:
        self.common = tuple(common)
        self._kinds = {word: 2 + number for number, word in enumerate(common)}
        exists = np.zeros((2 + len(common) if common else 1, counts.shape[1]), bool)
        exists[:2] = True
        seen_words, seen_tags = counts.nonzero()
        exists[self.kinds(words)[seen_words], seen_tags] = True
        self.numbers = np.where(exists, exists.cumsum().reshape(exists.shape) - 1, -1)
        self.tags = np.append(exists.nonzero()[1], counts.shape[1])
        self.boundary = len(self.tags) - 1

    def kinds(self, words: Sequence[str]) -> Ints:
        if not self.common:
            return np.zeros(len(words), np.int64)
        return np.array([self._kinds.get(word.lower(), word[:1].isupper()) for word in words], np.int64)
