"""`mdpgym tag`: train a part-of-speech tagger, measure it, and use it."""

import dataclasses
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mdpgym.cli.overwriting import check_output
from mdpgym.errors import InputError

if TYPE_CHECKING:
    from mdpgym.tagging.assessment import TaggerAccuracy

app = typer.Typer(help="Train, measure and use a part-of-speech tagger.", no_args_is_help=True)

_Corpus = Annotated[Path, typer.Argument(help="A file of CoNLL-U, two columns, or word/TAG text.")]
_COLUMN_HELP = "The CoNLL-U column: upos or xpos."


@app.command()
def train(
    corpus: _Corpus,
    out: Annotated[Path, typer.Option("--out", "-o", help="Where to save the tagger.")] = Path("tagger.json"),
    tags: Annotated[str, typer.Option(help=_COLUMN_HELP)] = "upos",
    order: Annotated[int, typer.Option(help="How many tags before it a tag depends on: 1 or 2.")] = 2,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Fit a tagger to a tagged corpus, and save it."""
    from mdpgym.formats.corpus import read_corpus
    from mdpgym.tagging.tagger import Tagger

    check_output(out, "--out", force, corpus, "corpus")
    sentences = read_corpus(corpus, tags)
    tagger = Tagger.fit(sentences, order=order)
    tagger.save(out)
    words = sum(map(len, sentences))
    print(f"Trained on {words:,} words with {len(tagger.tags)} tags. Saved {out}")


@app.command("eval")
def evaluate(
    model: Annotated[Path, typer.Argument(help="A tagger saved by `mdpgym tag train`.")],
    corpus: _Corpus,
    tags: Annotated[str | None, typer.Option(help=f"{_COLUMN_HELP} By default, the one that fits.")] = None,
    confusions: Annotated[int, typer.Option(min=0, help="How many of the commonest mistakes to list.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every confusion.")] = False,
) -> None:
    """Measure a tagger against gold tags: overall, on unseen words, and its commonest confusions."""
    from mdpgym.formats.corpus import UNIVERSAL_TAGS, read_corpus
    from mdpgym.tagging.assessment import assess_tagger
    from mdpgym.tagging.tagger import Tagger

    tagger = Tagger.load(model)
    column = tags or ("upos" if UNIVERSAL_TAGS.issuperset(tagger.tags) else "xpos")
    result = assess_tagger(tagger, read_corpus(corpus, column))
    print(json.dumps(dataclasses.asdict(result)) if as_json else _described(result, confusions))


@app.command()
def text(
    words: Annotated[
        list[str] | None, typer.Argument(help="A sentence. By default, one a line from standard input.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option("--model", "-m", help="A saved tagger. By default, a toy one for English.")
    ] = None,
    as_is: Annotated[bool, typer.Option("--as-is", help="Split words at white space only.")] = False,
) -> None:
    """Tag text, and print it as word/TAG."""
    from mdpgym.tagging.english import english_corpus
    from mdpgym.tagging.tagger import Tagger
    from mdpgym.tagging.words import split_words

    if model is None and words and Path(words[0]).suffix.lower() == ".json":
        raise InputError(f"{words[0]} looks like a tagger's file. Pass it as --model {words[0]}.")
    tagger = Tagger.load(model) if model else Tagger.fit(english_corpus())
    if model is None:
        print("Using a toy model of English. For real text, train a tagger and pass --model.", file=sys.stderr)
    for line in " ".join(words).splitlines() if words else _typed_lines():
        sentence = line.split() if as_is else split_words(line, tagger)
        print(" ".join(f"{word}/{tag}" for word, tag in zip(sentence, tagger.tag(sentence), strict=True)))


def _typed_lines() -> Iterator[str]:
    for number, line in enumerate(sys.stdin.buffer, start=1):
        try:
            yield line.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"Line {number} of the input is not UTF-8 text. Save it as UTF-8.") from None


def _described(result: "TaggerAccuracy", most: int) -> str:
    unseen = "-" if result.unseen_accuracy is None else f"{result.unseen_accuracy:.2%}"
    lines = [
        f"all words          {result.accuracy:>7.2%}  of {result.words:,}",
        f"unseen words       {unseen:>7}  of {result.unseen_words:,}",
        f"most frequent tag  {result.baseline_accuracy:>7.2%}  (baseline, all words)",
    ]
    if shown := result.confusions[:most]:
        width = max(5, *(len(tag) for gold, given, _ in shown for tag in (gold, given)))
        lines += ["", f"{'gold':{width}}  {'given':{width}}  count"]
        lines += [f"{gold:{width}}  {given:{width}}  {count:5}" for gold, given, count in shown]
    return "\n".join(lines)
