"""A toy model of English, so that nothing has to be downloaded."""

from functools import cache
from pathlib import Path

from mdpgym.formats.corpus import Sentence, read_corpus
from mdpgym.models.hmm import HMM

_SMOOTHING = 0.002


def english_corpus() -> list[Sentence]:
    """Eighty short tagged sentences, full of words with several tags."""
    return read_corpus(Path(__file__).with_name("english.txt"))


@cache
def english_hmm() -> HMM:
    """The first-order HMM counted from `english_corpus`. Any tag may follow any; a word has only its own."""
    counted = HMM.fit_labelled(english_corpus())
    assert counted.final is not None
    initial = counted.initial + _SMOOTHING
    return HMM(
        initial / initial.sum(),
        counted.transitions + _SMOOTHING,
        counted.emissions,
        final=counted.final + _SMOOTHING,
        normalize=True,
        states=counted.states,
        symbols=counted.symbols,
    )
