"""A tagger's file: its counts and the guesser's weights, as JSON. The probabilities are worked out on loading."""

from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from scipy import sparse

from mdpgym.errors import InputError
from mdpgym.formats.corpus import MAX_BYTES
from mdpgym.formats.text import read_text, write_atomically
from mdpgym.tagging.counts import MAX_COMMON_WORDS, MAX_TAGS, Counts
from mdpgym.tagging.guesser import Clues, Guesser
from mdpgym.tagging.states import MOST_OWN_STATES, States

_Index = Annotated[int, Field(ge=0, lt=2**31)]
_Count = Annotated[int, Field(gt=0, lt=2**40)]
_Weight = Annotated[float, Field(ge=-1e3, le=1e3)]


class _File(BaseModel):
    """The version covers the meaning of the clues' names and the numbering of the states, too."""

    model_config = ConfigDict(extra="forbid")

    format: Literal["mdpgym-tagger"]
    version: Literal[1]
    order: Literal[1, 2]
    tags: Annotated[list[str], Field(min_length=1, max_length=MAX_TAGS)]
    common_words: Annotated[list[str], Field(max_length=MAX_COMMON_WORDS)]
    words: Annotated[dict[str, Annotated[dict[_Index, _Count], Field(min_length=1)]], Field(min_length=1)]
    trigrams: Annotated[list[tuple[_Index, _Index, _Index, _Count]], Field(min_length=1)]
    clues: dict[str, dict[_Index, _Weight]]


def write(path: str | PathLike[str], counts: Counts, guesser: Guesser, order: int) -> None:
    content = _File.model_validate(
        {
            "format": "mdpgym-tagger",
            "version": 1,
            "order": order,
            "tags": counts.tags,
            "common_words": counts.states.common,
            "words": dict(zip(counts.words, _rows(counts.word_tags), strict=True)),
            "trigrams": counts.trigrams.tolist(),
            "clues": dict(zip(guesser.rows, _rows(guesser.weights), strict=True)),
        }
    )
    write_atomically(Path(path), f"{content.model_dump_json()}\n".encode())


def read(path: str | PathLike[str]) -> tuple[Counts, Guesser, int]:
    def refusal(reason: str) -> InputError:
        return InputError(f"{path} is not a tagger that this version can read ({reason}). Train one again.")

    try:
        content = _File.model_validate_json(read_text(path, MAX_BYTES))
    except ValidationError as error:
        first = error.errors()[0]
        raise refusal(f"{'.'.join(map(str, first['loc'])) or 'content'}: {first['msg']}") from None
    width = len(content.tags)
    if len(set(content.tags)) < width:
        raise refusal("tags: one is repeated")
    for name, table in (("words", content.words), ("clues", content.clues)):
        if any(tag >= width for row in table.values() for tag in row):
            raise refusal(f"{name}: a tag number is {width} or more")
    words, word_tags = tuple(content.words), _matrix(list(content.words.values()), width, np.int64)
    if not set(content.common_words) <= {word.lower() for word in words}:
        raise refusal("common_words: one is not among the words")
    states = States(content.common_words, words, word_tags)
    if states.boundary > 2 * width + MOST_OWN_STATES:
        raise refusal("common_words: they have too many tags")
    trigrams = np.array(content.trigrams, np.int64)
    if trigrams[:, :3].max() > states.boundary:
        raise refusal(f"trigrams: a state number is over {states.boundary}")
    rows = {clue: row for row, clue in enumerate(content.clues)}
    guesser = Guesser(Clues(words, word_tags), rows, _matrix(list(content.clues.values()), width, np.float64))
    return Counts(words, tuple(content.tags), word_tags, states, trigrams), guesser, content.order


def _rows(matrix: sparse.csr_array) -> list[dict[int, float]]:
    starts, columns, values = matrix.indptr.tolist(), matrix.indices.tolist(), matrix.data.tolist()
    return [dict(zip(columns[a:b], values[a:b], strict=True)) for a, b in pairwise(starts)]


def _matrix(rows: list[dict], width: int, dtype: type) -> sparse.csr_array:
    values: np.ndarray = np.array([value for row in rows for value in row.values()], dtype)
    columns = np.array([column for row in rows for column in row], np.int64)
    return sparse.csr_array((values, columns, np.cumsum([0, *map(len, rows)])), shape=(len(rows), width))
