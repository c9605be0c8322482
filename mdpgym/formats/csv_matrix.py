"""A Markov chain as a square CSV matrix, with names above it, beside it, both or neither."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mdpgym.errors import InputError
from mdpgym.formats.chain_rows import chain_of_rows
from mdpgym.formats.names import Names
from mdpgym.formats.settings import names_as_text, overridden, settings_of
from mdpgym.formats.sheet import SEPARATORS, Row, at, numbers_of, rows_of, setting_in, settings_above, sheet_text
from mdpgym.formats.typed_values import is_number
from mdpgym.models.chain import MarkovChain

MAX_STATES = 3_000
_NEITHER = (
    "This is neither a table with the columns state, action, next_state, probability and reward, "
    "nor a square matrix of probabilities"
)


def read_matrix(text: str, options: Mapping[str, Any]) -> MarkovChain:
    separator, rows = _split(text)
    above, header, body = _parts(rows)
    has_names = any(row.cells[0] and not is_number(row.cells[0]) for row in body) or bool(
        header and len(header.cells) > len(body) and max(len(row.cells) for row in body) > len(body)
    )
    width = max(len(row.cells) for row in body) - has_names
    heading = header.cells[-max(len(header.cells) - 1, width) :] if header and has_names else header and header.cells
    if max(width, len(heading or ())) != len(body):
        size = f"{len(body)} rows of {max(width, len(heading or ()))} numbers"
        raise InputError(f"line {body[0].line} to line {body[-1].line}: there are {size}. {_NEITHER}.")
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
    rows = [row for row in rows_of(text, separator) if not (row.cells[0].startswith("#") and len(row.cells) == 1)]
    indent = min((next(k for k, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    return separator, [Row(row.line, row.cells[indent:]) for row in rows]


def _parts(rows: list[Row]) -> tuple[list[Row], Row | None, list[Row]]:
    """The titles and settings, the header if there is one, and the rows of the matrix."""
    width = max((len(row.cells) for row in rows if any(map(is_number, row.cells))), default=0)
    if not width:
        raise InputError(f"{_NEITHER}.")

    def holds_numbers(row: Row) -> bool:
        filled = [cell for cell in row.cells[1:] if cell] or row.cells
        return all(map(is_number, filled))

    # The matrix begins at the first row of numbers that is no setting, unless that row names the states by number.
    size = len(rows)
    first = next(
        (k for k, row in enumerate(rows) if holds_numbers(row) and (size - k < width or not setting_in(row))), None
    )
    if first is None:
        raise InputError(f"{_NEITHER}.")
    if first and len(rows[first - 1].cells) > 1 and not setting_in(rows[first - 1]):
        return rows[: first - 1], rows[first - 1], rows[first:]
    top, below = rows[first], rows[first + 1 :]
    labels = [cell for cell in top.cells if is_number(cell)][-len(below) :]
    if len(below) > 1 and len(set(labels)) == len(below) and all(label.isdecimal() for label in labels):
        return rows[:first], top, below
    return rows[:first], None, rows[first:]


def matrix_text(chain: MarkovChain) -> str:
    if chain.n_states > MAX_STATES:
        raise InputError(f"A CSV matrix holds {MAX_STATES:,} states at most, not {chain.n_states:,}. Save as .npz.")
    names = names_as_text(chain.states)
    rows = ([name, *row] for name, row in zip(names, chain.moves.toarray().tolist(), strict=True))
    return sheet_text(settings_of(chain, names), [["", *names], *rows])
