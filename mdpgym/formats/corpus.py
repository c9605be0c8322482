"""Tagged text: CoNLL-U, two columns, or word/TAG."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product
from os import PathLike

from mdpgym.errors import InputError, suggestion
from mdpgym.formats.text import read_text

MAX_BYTES = 500_000_000

Sentence = list[tuple[str, str]]
_Line = tuple[int, str]
_Token = tuple[int, str, str]  # line number, word, tag

UNIVERSAL_TAGS = frozenset(
    "ADJ ADP ADV AUX CCONJ CONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split()  # noqa: SIM905
)
_TAG_COLUMNS = {"upos": 3, "xpos": 4}
_WORD_HEADINGS = ("word", "words", "form", "token", "tokens")
_TAG_HEADINGS = ("tag", "tags", "pos", "upos", "xpos", "label")
_SEPARATORS = {"\t": "a tab", ",": "a comma", ";": "a semicolon", "|": "a bar", " ": "a space"}
_CONLLU_ID = re.compile(r"[0-9]{1,9}([-.][0-9]+)?")
_LINES_TO_JUDGE_BY = 200
_LINES_ABOVE_A_HEADING = 10


class _BadLine(Exception):
    """Its arguments are the line's number and what is wrong."""


def read_corpus(path: str | PathLike[str], tags: str = "upos") -> list[Sentence]:
    """The sentences of a UTF-8 file, each a list of (word, tag) pairs. The layout is told from the content.

    - CoNLL-U. `tags` picks the column, "upos" or "xpos". Multiword ranges and empty nodes are skipped.
    - Two columns, word and tag, with an empty line after each sentence. Under a heading that names
      the two, there may be more columns, in any order.
    - One sentence a line, as `word/TAG word/TAG`. The last slash counts, so `1/2/NUM` is the word `1/2`.
    """
    column = str(tags).lower()
    if column not in _TAG_COLUMNS:
        raise InputError(f"There is no tag column {tags!r}. {suggestion(tags, _TAG_COLUMNS)}")
    text = read_text(path, MAX_BYTES)
    lines = list(enumerate(unicodedata.normalize("NFC", text).split("\n"), start=1))
    try:
        if "\0" in text:
            raise _BadLine(text.count("\n", 0, text.index("\0")) + 1, "this is not text. Save it as UTF-8")
        sentences = [tokens for tokens in _read(lines, column) if tokens]
    except _BadLine as error:
        raise InputError(f"{path}, line {error.args[0]}: {error.args[1]}.") from None
    if not sentences:
        raise InputError(f"{path} has no tagged words. Give CoNLL-U, two columns, or word/TAG text.")
    return [[(word, tag) for _, word, tag in tokens] for tokens in sentences]


def _read(lines: list[_Line], column: str) -> Iterable[list[_Token]]:
    """A heading gives the layout. Else it is the one that most lines fit, so that a bad first line is reported."""
    for (index, (_, line)), separator in product(enumerate(lines[:_LINES_ABOVE_A_HEADING]), _SEPARATORS):
        if heading := _heading(line, separator, column):
            return _columns(lines[index + 1 :], separator, *heading)
    sample = [line for _, line in lines if line.strip() and not line.startswith("# ")][:_LINES_TO_JUDGE_BY]
    votes: dict[str, int] = {
        "conllu": sum(map(_is_conllu, sample)),
        "slashes": sum(all(_slashed(item) for item in line.split()) for line in sample),
    }
    votes |= {mark: sum(len(_cells(line, mark)) == 2 for line in sample) for mark in _SEPARATORS}
    layout = max(votes, key=votes.__getitem__)
    if not votes[layout]:
        layout = "\t" if any("\t" in line for line in sample) else "slashes"
    if layout == "conllu":
        return _conllu(lines, column)
    return _word_slash_tag(lines) if layout == "slashes" else _columns(lines, layout, 0, 1, 2)


def _heading(line: str, separator: str, column: str) -> tuple[int, int, int] | None:
    """The columns of the word and the tag, and the number of columns, if this row names them."""
    names = [cell.lower() for cell in _cells(line, separator)]
    word = next((names.index(name) for name in _WORD_HEADINGS if name in names), None)
    tag = next((names.index(name) for name in (column, *_TAG_HEADINGS) if name in names), None)
    is_prose = line.startswith("#") or (separator == " " and len(names) > 2) or _is_conllu(line)
    return None if word is None or tag is None or is_prose else (word, tag, len(names))


def _conllu_fields(line: str) -> list[str]:
    return [field.strip() for field in line.strip().split("\t")] if "\t" in line else line.split()


def _is_conllu(line: str) -> bool:
    fields = _conllu_fields(line)
    return len(fields) >= 5 and _CONLLU_ID.fullmatch(fields[0]) is not None


def _conllu(lines: list[_Line], column: str) -> Iterator[list[_Token]]:
    tokens: list[_Token] = []
    for number, line in lines:
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        fields = _conllu_fields(line)
        if len(fields) != 10:
            raise _BadLine(number, f"CoNLL-U has 10 fields between tabs, but {line[:60]!r} has {len(fields)}")
        identifier, word, tag = fields[0], fields[1], fields[_TAG_COLUMNS[column]]
        if not _CONLLU_ID.fullmatch(identifier):
            raise _BadLine(number, f"{identifier!r} is not a word number such as 3, 3-4 or 8.1")
        if not identifier.isdigit():
            continue
        if int(identifier) == 1:
            yield tokens
            tokens = []
        if int(identifier) != len(tokens) + 1:
            raise _BadLine(number, f"expected word {len(tokens) + 1}, not {identifier}: a line is missing or repeated")
        if not word:
            raise _BadLine(number, "the word is empty. Write _ for an unknown word")
        if tag in ("", "_"):
            raise _BadLine(number, f"{word!r} has no {column.upper()} tag. Add it, or use the other column")
        tokens.append((number, word, tag.upper() if column == "upos" else tag))
    yield tokens


def _slashed(item: str) -> tuple[str, str] | None:
    word, _, tag = item.rpartition("/")
    return (word, tag) if word and tag else None


def _word_slash_tag(lines: list[_Line]) -> list[list[_Token]]:
    sentences = []
    for number, line in lines:
        if line.startswith("# "):
            continue
        tokens = []
        for item in line.split():
            pair = _slashed(item)
            if pair is None:
                raise _BadLine(number, f"{item[:60]!r} has no tag. Write word/TAG, two columns or CoNLL-U")
            tokens.append((number, *pair))
        sentences.append(tokens)
    _check_spelling(sentences)
    return sentences


def _cells(line: str, separator: str) -> list[str]:
    """The cells of a row, without the empty ones at its end."""
    if separator == " ":
        return [cell for cell in line.strip().split(" ") if cell]
    cells = line.split(separator)
    if '"' in line:
        with suppress(csv.Error):  # a lone quotation mark is a word
            unquoted = next(csv.reader([line.strip(" ")], delimiter=separator, strict=True, skipinitialspace=True))
            cells = unquoted if len(unquoted) > 1 else cells
    elif line.startswith(separator * 2) and separator != "\t" and line.strip(separator + " "):
        cells = [separator, *cells[2:]]  # the separator itself as a word, typed without quotes
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _columns(lines: list[_Line], separator: str, word_at: int, tag_at: int, width: int) -> list[list[_Token]]:
    rows = [(number, line, _cells(line, separator)) for number, line in lines]
    if separator == "," and not any(cells and line.rstrip().endswith(",") for _, line, cells in rows):
        # Rows are not padded with empty cells, so this is a comma whose tag is a comma.
        rows = [(number, line, [",", ","] if line.strip() == ",,," else cells) for number, line, cells in rows]
    sentences: list[list[_Token]] = [[]]
    for number, line, cells in rows:
        if max(word_at, tag_at) < len(cells) <= width and cells[word_at] and cells[tag_at]:
            sentences[-1].append((number, cells[word_at], cells[tag_at]))
        elif not cells:
            sentences.append([])
        elif not line.startswith("# "):
            between = _SEPARATORS[separator]
            advice = ". To have more columns or a title, head the columns word and tag" * (
                len(cells) > width or number == 1
            )
            raise _BadLine(number, f"expected a word and a tag with {between} between, not {line[:60]!r}{advice}")
    sentences = [tokens for tokens in sentences if tokens]
    if len(sentences) > 5 and all(len(tokens) == 1 for tokens in sentences):
        raise _BadLine(sentences[0][0][0] + 1, "every word is followed by an empty line. Keep one a sentence")
    _check_spelling(sentences)
    return sentences


def _check_spelling(sentences: list[list[_Token]]) -> None:
    """Refuse `nn` beside `NN`. Positional tags such as `Vs-3` may well differ by case alone."""
    first: dict[str, tuple[int, str]] = {}
    for tokens in sentences:
        for number, _, tag in tokens:
            seen_at, seen = first.setdefault(tag.lower(), (number, tag))
            if seen != tag and tag.isalpha():
                raise _BadLine(number, f"the tag {tag!r} is {seen!r} on line {seen_at}. Spell it one way")
