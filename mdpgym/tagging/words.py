"""Typed text to words, guided by the tagger's own vocabulary and by no rule of any one language."""

import unicodedata
from collections.abc import Container
from itertools import permutations

_APOSTROPHES = frozenset("'\N{RIGHT SINGLE QUOTATION MARK}")
_LONGEST_SPLIT = 64


def split_words(text: str, known: Container[str]) -> list[str]:
    """Split at white space; then part an unknown word from its punctuation, and at an apostrophe."""
    return [word for item in text.split() for word in _split(item, known)]


def _split(item: str, known: Container[str]) -> list[str]:
    before: list[str] = []
    after: list[str] = []
    while item not in known and item.strip(item[0]):
        if _is_mark(item[-1]):
            run = item[len(item.rstrip(item[-1])) :]
            after.append(run)
            item = item.removesuffix(run)
        elif _is_mark(item[0]):
            run = item[: -len(item.lstrip(item[0]))]
            before.append(run)
            item = item.removeprefix(run)
        else:
            break
    return [*before, *_split_clitic(item, known), *reversed(after)]


def _is_mark(character: str) -> bool:
    category = unicodedata.category(character)
    return category[0] == "P" or category == "Sc"


def _split_clitic(word: str, known: Container[str]) -> list[str]:
    """Cut off the longest known piece that holds an apostrophe, as in do|n't and l'|homme."""
    if len(word) > _LONGEST_SPLIT or _APOSTROPHES.isdisjoint(word):
        return [word]
    cuts = []
    for at in range(1, len(word)):
        for clitic, host in permutations((word[:at], word[at:])):
            if len(clitic) > 1 and not _APOSTROPHES.isdisjoint(clitic) and clitic.lower() in known:
                host_is_known = host in known or host.lower() in known
                # A corpus may hold the joined form as a slip, so even a known word is cut into two known ones.
                if word not in known or (host_is_known and len(host) > 1):
                    cuts.append((host_is_known, len(clitic), at))
    return [word[: max(cuts)[2]], word[max(cuts)[2] :]] if cuts else [word]
