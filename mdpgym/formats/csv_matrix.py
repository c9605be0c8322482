"""A Markov chain as a square CSV matrix, with names above it, beside it, both or neither."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mdpgym.errors import InputError
from mdpgym.formats.chain_rows import chain_of_rows
from mdpgym.formats.names import Names
from mdpgym.formats.settings import SPELLINGS, names_as_text, overridden, settings_of
from mdpgym.formats.sheet import (
    MOST_TITLE_ROWS,
    SEPARATORS,
    Row,
    at,
    is_comment,
    numbers_of,
    rows_of,
    settings_above,
    sheet_text,
)
from mdpgym.formats.typed_values import is_number, keyword
from mdpgym.models.chain import MarkovChain

MAX_STATES = 3_000
_NEITHER = (
    "This is neither a table with the columns state, action, next_state, probability and reward, "
    "nor a square matrix of probabilities"
)


def read_matrix(text: str, options: Mapping[str, Any]) -> MarkovChain:
    separator, rows = _split(text)
    above, header, body = _parts(rows)
    widest = max(len(row.cells) for row in body)
    has_names = 2 * sum(bool(row.cells[0]) and not is_number(row.cells[0]) for row in body) > len(body)
    has_names |= header is not None and widest > len(body) and len(header.cells) - len(body) in (0, 1)
    lines: dict[str, int] = {}
    for row in body if has_names else ():
        if (earlier := lines.setdefault(row.cells[0], row.line)) != row.line:
            raise InputError(f"line {row.line}: the row of {row.cells[0]!r} repeats line {earlier}. Keep one of them.")
    has_corner = header is not None and has_names and len(header.cells) > min(widest - 1, len(body))
    heading = header.cells[has_corner:] if header else []
    if (width := max(widest - has_names, len(heading))) != len(body):
        raise InputError(
            f"line {body[0].line}: from here on there are {len(body)} rows of {width} numbers. {_NEITHER}."
        )
    if len(body) > MAX_STATES:
        raise InputError(f"The matrix has {len(body):,} rows; the limit is {MAX_STATES:,}. Use a sparse matrix.")
    texts = [row.cells[0] for row in body] if has_names else heading or [str(state) for state in range(len(body))]
    states = Names(texts)
    with at(f"line {(header or body[0]).line}"):
        columns = [states.number(name, "the column") for name in heading or texts]
        if sorted(columns) != list(range(len(body))) or "" in texts:
            raise InputError(f"each of the {len(body)} states needs one row and one column, under a name of its own.")
    numbers = numbers_of((cell for row in body for cell in row.cells[has_names:]), separator)
    matrix, places = np.zeros((len(body), len(body))), [""] * len(body)
    for row, name in zip(body, texts, strict=True):
        state = states.number(name, "the row")
        places[state] = f"line {row.line}"
        with at(places[state]):
            if not (cells := row.cells[has_names:]):
                raise InputError(f"the row of {name!r} is empty. If the chain ends there, fill it with zeros.")
            matrix[state, columns[: len(cells)]] = [numbers(cell or "0", "a probability") for cell in cells]
    return chain_of_rows(matrix, states, overridden(settings_above(above, numbers), options), places.__getitem__)


def _split(text: str) -> tuple[str, list[Row]]:
    """By the first separator that cuts numbers out of the last line."""
    last = next((line for line in reversed(text.splitlines()) if line.strip(SEPARATORS + ' "')), "")
    for separator in SEPARATORS:
        if any(len(row.cells) > 1 and is_number(row.cells[-1]) for row in rows_of(last, separator)):
            break
    else:
        separator = next((separator for separator in SEPARATORS if separator in last), ",")
    rows = [row for row in rows_of(text, separator) if not is_comment(row)]
    indent = min((next(k for k, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    return separator, [Row(row.line, row.cells[indent:]) for row in rows]


def _parts(rows: list[Row]) -> tuple[list[Row], Row | None, list[Row]]:
    """The titles and settings, the header if there is one, and the rows of the matrix."""
    for position, row in enumerate(rows[: min(MOST_TITLE_ROWS, len(rows) - 1)]):
        if not _is_setting(row) and _is_header(row.cells, rows[position + 1 :]):
            return rows[:position], row, rows[position + 1 :]
    first = next((k for k, row in enumerate(rows) if any(map(is_number, row.cells)) and not _is_setting(row)), None)
    if first is None:
        raise InputError(f"{_NEITHER}.")
    # A header that does not fit the rows must not pass for a title.
    if first and len(rows[first - 1].cells) > max(1, len(rows) - first - 1) and not _is_setting(rows[first - 1]):
        return rows[: first - 1], rows[first - 1], rows[first:]
    return rows[:first], None, rows[first:]


def _is_setting(row: Row) -> bool:
    """A header may begin with a state called `start`, but then goes on with two or more other names."""
    return keyword(row.cells[0]) in SPELLINGS and (len(row.cells) == 2 or any(map(is_number, row.cells)))


def _is_header(cells: list[str], below: list[Row]) -> bool:
    """Whether these cells name the rows below them, after a corner or not. Whole numbers can be names too."""
    corner, names = cells[: -len(below)], cells[-len(below) :]
    if len(corner) > 1 or len(set(names) - {""}) != len(below) or any(map(is_number, corner)):
        return False
    if not any(map(is_number, names)):
        return len(cells) > 1
    if corner:
        return {row.cells[0] for row in below} == set(names) and (len(names) > 1 or bool(corner[0]))
    is_full = all(len(row.cells) >= len(below) for row in below)
    return len(names) > 1 and is_full and all(name.isdecimal() or not is_number(name) for name in names)


def matrix_text(chain: MarkovChain) -> str:
    if chain.n_states > MAX_STATES:
        raise InputError(f"A CSV matrix holds {MAX_STATES:,} states at most, not {chain.n_states:,}. Save as .npz.")
    names = names_as_text(chain.states)
    rows = ([name, *row] for name, row in zip(names, chain.moves.toarray().tolist(), strict=True))
    return sheet_text(settings_of(chain, names), [["from/to", *names], *rows])
