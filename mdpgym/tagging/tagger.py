"""A part-of-speech tagger: a hidden Markov model whose states are tags and whose symbols are words."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from os import PathLike

import numpy as np
from scipy import sparse

from mdpgym.errors import InputError
from mdpgym.models.hmm_decoding import decoding_mdp
from mdpgym.models.mdp import MDP
from mdpgym.tagging import storage, transitions
from mdpgym.tagging.counts import Counts, check_words, count
from mdpgym.tagging.guesser import Guesser
from solvers.arrays import Floats, Ints
from solvers.hmm import second_order
from solvers.hmm.emissions import blend
from solvers.hmm.second_order import Candidates
from solvers.hmm.trellis import Trellis, offsets_of

_NEVER_SEEN = np.empty((0, 0))
_WORDS_AT_ONCE = 4096


class Tagger:
    """Tags a sentence with the most probable path of an HMM of first or second order. Make one with `fit`.

    Emissions come from Bayes' rule: p(word | tag) is proportional to C(word) p(tag | word), where p(tag | word)
    blends the word's counts with a guess from its spelling. An unseen word is treated as one seen once.
    """

    def __init__(self, counts: Counts, guesser: Guesser, order: int) -> None:
        self.order = order
        self.tags = counts.tags
        self._names = np.array(counts.tags, object)
        self._counts = counts
        self._guesser = guesser
        self._numbers = {word: number for number, word in enumerate(counts.words)}
        starts, states, weights = self._weigh(counts.words, counts.word_tags)
        # Half a sighting more for each state keeps room for unseen words in the states that have no others.
        self._sizes = np.bincount(states, weights, len(counts.states.tags)) + np.float64(0.5)
        self._sizes[-1] += counts.sentences
        self._known = self._emissions(starts, states, weights)
        self._transitions = transitions.estimate(counts.trigrams, counts.states.tags, self._sizes, order)

    @classmethod
    def fit(
        cls, sentences: Iterable[Sequence[tuple[str, str]]], *, order: int = 2, common_words: int = 500
    ) -> "Tagger":
        """Train on sentences of (word, tag) pairs, as `read_corpus` gives.

        A tag depends on the `order` (1 or 2) states before it. Up to `common_words` frequent words get
        states of their own; with 0 the states are just the tags.
        """
        if order not in (1, 2):
            raise InputError(f"The order of a tagger is 1 or 2, not {order!r}.")
        counts = count(sentences, common_words)
        return cls(counts, Guesser.fit(counts.words, counts.word_tags), int(order))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Tagger":
        """Read a file that `save` wrote. It is plain JSON, and is checked before use."""
        return cls(*storage.read(path))

    def save(self, path: str | PathLike[str]) -> None:
        storage.write(path, self._counts, self._guesser, self.order)

    def __repr__(self) -> str:
        return f"Tagger(order={self.order}, {len(self.tags)} tags, {len(self._numbers):,} words)"

    def __contains__(self, word: object) -> bool:
        """Whether the word was seen in training, in this very spelling."""
        return isinstance(word, str) and unicodedata.normalize("NFC", word) in self._numbers

    def tag(self, words: Sequence[str]) -> list[str]:
        """One tag for each word of a sentence."""
        words = check_words(words)
        return self._decode(words, np.array([0, len(words)]))

    def tag_all(self, sentences: Iterable[Sequence[str]]) -> list[list[str]]:
        """The tags of many sentences; faster than one at a time."""
        sentences = [check_words(words) for words in sentences]
        offsets = offsets_of([len(words) for words in sentences])
        tags = self._decode(list(chain.from_iterable(sentences)), offsets)
        return [tags[start:stop] for start, stop in pairwise(offsets.tolist())]

    def most_frequent_tags(self, words: Sequence[str]) -> list[str]:
        """The usual baseline: the tag seen most with each word, or for an unseen word the commonest tag."""
        numbers, _ = self._look_up(check_words(words))
        commonest = self._counts.word_tags.sum(axis=0).argmax()
        tags = np.where(numbers < 0, commonest, self._counts.word_tags.argmax(axis=1)[np.maximum(numbers, 0)])
        return self._names[tags].tolist()

    def decoding_mdp(self, words: Sequence[str]) -> MDP:
        """Tagging this sentence as an MDP over (position, previous tags), whose best path is `tag(words)`."""
        starts, states, log_likelihoods = self._candidates(check_words(words))
        moves, boundary = self._transitions, self._counts.states.boundary
        options = [
            {self.tags[moves.groups[states[k]]]: k for k in range(start, stop)} for start, stop in pairwise(starts)
        ]

        def rewards(position: int, previous: tuple[str | None, ...]) -> dict[str, float]:
            before = [
                boundary if tag is None else states[options[at][tag]]
                for at, tag in enumerate(previous, start=position - self.order)
            ]
            a, b = before[0], before[-1]
            return {
                tag: moves.log_probability(a, b, states[k])
                + log_likelihoods[k]
                + (moves.log_probability(b, states[k], boundary) if position == len(options) - 1 else 0.0)
                for tag, k in options[position].items()
            }

        return decoding_mdp(len(options), self.tags, rewards, order=self.order)

    def trellis(self, words: Sequence[str]) -> Trellis:
        """The model in logarithms, with these words as its symbols. Needs `order=1, common_words=0`."""
        if self.order != 1 or self._counts.states.common:
            raise InputError("Only a tagger fitted with order=1 and common_words=0 is an HMM over its tags.")
        starts, tags, log_likelihoods = self._candidates(check_words(words))
        table = np.full((len(words), len(self.tags)), -np.inf)
        table[np.repeat(np.arange(len(words)), np.diff(starts)), tags] = log_likelihoods
        moves = self._transitions.to_group
        return Trellis(moves[-1, :-1].copy(), moves[:-1, :-1].copy(), moves[:-1, -1].copy(), table)

    def _decode(self, words: Sequence[str], offsets: Ints) -> list[str]:
        return self._names[second_order.viterbi(self._transitions, self._candidates(words), offsets)].tolist()

    def _look_up(self, words: Sequence[str]) -> tuple[Ints, list[str]]:
        """Each word's number, or ~k for the k-th of the unseen words; and those words."""
        known = self._numbers
        unseen: dict[str, int] = {}

        def missing(word: str) -> int:
            word = unicodedata.normalize("NFC", word)
            return known[word] if word in known else ~unseen.setdefault(word, len(unseen))

        try:
            numbers = [known[word] if word in known else missing(word) for word in words]
        except TypeError:
            wrong = next(word for word in words if not isinstance(word, str))
            raise InputError(f"A word must be a string, not {wrong!r}. Give a list of words.") from None
        return np.array(numbers, np.int64), list(unseen)

    def _candidates(self, words: Sequence[str]) -> Candidates:
        """The possible states of each of these words in turn."""
        numbers, unseen = self._look_up(words)
        return second_order.gather(
            self._known, self._emissions(*self._weigh(unseen)) if unseen else self._known, numbers
        )

    def _emissions(self, starts: Ints, states: Ints, weights: Floats) -> Candidates:
        return Candidates(starts, states, np.log(weights / self._sizes[states]))

    def _weigh(self, words: Sequence[str], seen: sparse.csr_array | None = None) -> tuple[Ints, Ints, Floats]:
        """Sparse rows of C(word) p(state | word): their starts, states and values."""
        if len(words) <= _WORDS_AT_ONCE:
            states, counts = self._counts.states, _NEVER_SEEN if seen is None else seen.toarray().astype(float)
            return blend(self._guesser(words), counts, states.kinds(words), states.numbers)
        pieces = [slice(start, start + _WORDS_AT_ONCE) for start in range(0, len(words), _WORDS_AT_ONCE)]
        starts, *entries = zip(*(self._weigh(words[k], None if seen is None else seen[k]) for k in pieces), strict=True)
        widths = np.concatenate([np.diff(each) for each in starts])
        return offsets_of(widths), np.concatenate(entries[0]), np.concatenate(entries[1])
