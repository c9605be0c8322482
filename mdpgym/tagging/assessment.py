"""How well a tagger does against gold tags."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mdpgym.errors import InputError
from mdpgym.tagging.counts import check_corpus
from mdpgym.tagging.tagger import Tagger


@dataclass(frozen=True)
class TaggerAccuracy:
    """Shares from 0 to 1. `unseen_accuracy` is None if every word was seen in training.

    `confusions` holds (gold tag, tag given, count) for the mistakes, commonest first.
    """

    words: int
    accuracy: float
    unseen_words: int
    unseen_accuracy: float | None
    baseline_accuracy: float
    confusions: tuple[tuple[str, str, int], ...]

    def __repr__(self) -> str:
        unseen = "" if self.unseen_accuracy is None else f", {self.unseen_accuracy:.2%} of the unseen ones"
        return f"TaggerAccuracy({self.accuracy:.2%} of {self.words:,} words{unseen})"


def assess_tagger(tagger: Tagger, sentences: Iterable[Sequence[tuple[str, str]]]) -> TaggerAccuracy:
    """Tag the words of these (word, gold tag) sentences and compare. The baseline is the most frequent tag."""
    corpus = check_corpus(sentences)
    words = [word for pairs in corpus for word, _ in pairs]
    gold = [tag for pairs in corpus for _, tag in pairs]
    check_same_tag_set(gold, tagger.tags)
    given = [tag for tags in tagger.tag_all([word for word, _ in pairs] for pairs in corpus) for tag in tags]
    mistakes = Counter(pair for pair in zip(gold, given, strict=True) if pair[0] != pair[1])
    unseen = [right == tag for word, right, tag in zip(words, gold, given, strict=True) if word not in tagger]
    baseline = sum(right == tag for right, tag in zip(gold, tagger.most_frequent_tags(words), strict=True))
    return TaggerAccuracy(
        words=len(words),
        accuracy=(len(words) - mistakes.total()) / len(words),
        unseen_words=len(unseen),
        unseen_accuracy=sum(unseen) / len(unseen) if unseen else None,
        baseline_accuracy=baseline / len(words),
        confusions=tuple((right, tag, count) for (right, tag), count in mistakes.most_common()),
    )


def check_same_tag_set(gold: Sequence[str], known: Sequence[str]) -> None:
    """Refuse gold tags that are mostly of another tag set, which would pass for a very low accuracy."""
    foreign = Counter(gold)
    for tag in known:
        del foreign[tag]
    if 2 * foreign.total() > len(gold):
        raise InputError(
            f"Most gold tags, such as {foreign.most_common(1)[0][0]!r}, are not among those trained on "
            f"({', '.join(known[:6])}, ...). Read both corpora with the same tags, upos or xpos."
        )
