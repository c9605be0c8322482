"""All that a tagger keeps of its corpus."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mdpgym.errors import InputError
from mdpgym.formats.corpus import Sentence
from mdpgym.tagging.states import States, commonest
from mdpgym.tagging.transitions import count_trigrams
from solvers.arrays import Ints
from solvers.hmm.trellis import Batch, offsets_of

MAX_TAGS = 2000
MAX_COMMON_WORDS = 2000


@dataclass(frozen=True, eq=False)
class Counts:
    """`word_tags` is (words, tags); `trigrams` has rows of three states and a count."""

    words: tuple[str, ...]
    tags: tuple[str, ...]
    word_tags: sparse.csr_array
    states: States
    trigrams: Ints

    @property
    def sentences(self) -> int:
        return int(self.trigrams[self.trigrams[:, 2] == self.states.boundary, 3].sum())


def count(sentences: Iterable[Sequence[tuple[str, str]]], common_words: int) -> Counts:
    if not isinstance(common_words, int | np.integer) or not 0 <= common_words <= MAX_COMMON_WORDS:
        raise InputError(f"common_words must be from 0 to {MAX_COMMON_WORDS:,}, not {common_words!r}.")
    corpus = check_corpus(sentences)
    numbers: dict[str, int] = {}
    words = np.array([numbers.setdefault(word, len(numbers)) for pairs in corpus for word, _ in pairs])
    names = tuple(sorted({tag for pairs in corpus for _, tag in pairs}))
    if len(names) > MAX_TAGS or len(names) > max(2 * len(numbers), 50):
        raise InputError(
            f"The corpus has {len(names):,} different tags for {len(numbers):,} different words. The limit is "
            f"{MAX_TAGS:,} tags, and two a word. Check that each word comes before its tag."
        )
    tag_numbers = {tag: number for number, tag in enumerate(names)}
    tags = np.array([tag_numbers[tag] for pairs in corpus for _, tag in pairs])
    vocabulary = tuple(numbers)
    word_tags = sparse.csr_array((np.ones(len(words), np.int64), (words, tags)))
    states = States(commonest(vocabulary, word_tags, common_words), vocabulary, word_tags)
    offsets = offsets_of([len(pairs) for pairs in corpus])
    paths = Batch(states.numbers[states.kinds(vocabulary)[words], tags], offsets)
    return Counts(vocabulary, names, word_tags, states, count_trigrams(paths, states.boundary))


def check_corpus(sentences: Iterable[Sequence[tuple[str, str]]]) -> list[Sentence]:
    """The sentences that are not empty, with their words in composed Unicode."""
    advice = "Give a list of sentences, each a list of (word, tag) pairs of strings, as read_corpus(path) does."
    if isinstance(sentences, str) or not isinstance(sentences, Iterable):
        raise InputError(f"{sentences!r:.60} is not a corpus. {advice}")
    corpus = []
    for number, sentence in enumerate(sentences):
        pairs = []
        for pair in sentence if isinstance(sentence, Iterable) else [sentence]:
            word, tag = pair if isinstance(pair, tuple | list) and len(pair) == 2 else (None, None)
            if not (isinstance(word, str) and isinstance(tag, str)):
                raise InputError(f"Sentence {number} holds {pair!r:.60}. {advice}")
            pairs.append((unicodedata.normalize("NFC", word), tag))
        corpus.append(pairs)
    if not any(corpus):
        raise InputError(f"The corpus has no words. {advice}")
    return [pairs for pairs in corpus if pairs]


def check_words(words: Sequence[str]) -> Sequence[str]:
    if isinstance(words, list | tuple):
        return words
    if isinstance(words, str) or not isinstance(words, Iterable):
        raise InputError(f"A sentence is a list of words, not {words!r:.60}. Split the text into words first.")
    return list(words)
