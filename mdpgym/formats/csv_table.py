"""An MDP as a CSV table with one row for each outcome."""

import difflib
from collections.abc import Mapping
from itertools import chain, islice
from typing import Any

from mdpgym.errors import InputError
from mdpgym.formats.outcomes import UNNAMED_END, Outcome, Wording, mdp_of_outcomes, outcomes_of_mdp
from mdpgym.formats.settings import FORBIDDEN, SPELLINGS, names_as_text, overridden, settings_of
from mdpgym.formats.sheet import (
    MOST_TITLE_ROWS,
    SEPARATORS,
    Row,
    is_comment,
    numbers_of,
    rows_of,
    settings_above,
    sheet_text,
)
from mdpgym.formats.typed_values import Numbers, flag, is_flag, keyword
from mdpgym.models.mdp import MDP

_HEADINGS = {
    "state": "state s from fromstate currentstate source",
    "action": "action a decision",
    "next_state": "nextstate next to tostate s' sprime snext newstate successor target",
    "probability": "probability p prob chance transitionprobability",
    "reward": "reward r payoff profit cost costs",
    "terminated": "terminated terminal terminates done end ends",
}
_COLUMNS = {heading: column for column, headings in _HEADINGS.items() for heading in headings.split()}
_REQUIRED = tuple(_HEADINGS)[:-1]
_WORDING = Wording(
    where="line {}".format,
    forbid=lambda _: f"a row with {FORBIDDEN!r} as its next state and no probability",
    forbid_all=f"put the two cells 'missing actions' and {FORBIDDEN!r} above the header",
)


def find_header(text: str) -> tuple[str, Row] | None:
    """The separator and the row with the most column names, if one has three or more."""
    found = []
    for separator in SEPARATORS:
        try:
            found += [(separator, row) for row in islice(rows_of(text[:1_000_000], separator), MOST_TITLE_ROWS)]
        except InputError:
            continue  # with the wrong separator, a line can be one cell that is too long

    def named(candidate: tuple[str, Row]) -> int:
        # One-letter headings count only if all are there, as a matrix may have states of such names.
        known = {keyword(cell) for cell in candidate[1].cells[:100]} & _COLUMNS.keys()
        columns = {_COLUMNS[heading] for heading in known}
        return len(columns) if columns >= set(_REQUIRED) else sum(len(heading) > 1 for heading in known)

    best = max(found, key=named, default=None)
    return best if best and named(best) >= 3 else None


def read_table(text: str, separator: str, header: Row, options: Mapping[str, Any]) -> MDP:
    rows = list(rows_of(text, separator))
    above = [row for row in rows[:MOST_TITLE_ROWS] if row.line < header.line]
    body = [row for row in rows[len(above) :] if row.cells != header.cells and not is_comment(row)]
    if not body:
        raise InputError(f"line {header.line}: there are no rows under this header.")
    columns = _columns(header, body)
    lines, table = [row.line for row in body], [_column(body, columns.get(name)) for name in _HEADINGS]
    del rows, body  # they take more memory than all that follows
    numbers = numbers_of(chain(*table[3:5]), separator)
    sign, outcomes = -1 if keyword(header.cells[columns["reward"]]).startswith("cost") else 1, []
    for line, cells in zip(lines, zip(*table, strict=True), strict=True):
        try:
            outcomes.append(_outcome(line, cells, numbers, sign))
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
    return mdp_of_outcomes(outcomes, overridden(settings_above(above, numbers), options), _WORDING)


def _column(body: list[Row], position: int | None) -> list[str]:
    return [cells[position] if position is not None and position < len(cells) else "" for _, cells in body]


def _columns(header: Row, body: list[Row]) -> dict[str, int]:
    """Where each column is. Others, such as notes, are skipped, unless they look as if they were meant to count."""
    place = f"line {header.line}"
    columns: dict[str, int] = {}
    others = []
    for position, heading in enumerate(header.cells):
        if (name := _COLUMNS.get(keyword(heading))) is None:
            others.append((position, heading))
        elif columns.setdefault(name, position) != position:
            raise InputError(
                f"{place}: both {header.cells[columns[name]]!r} and {heading!r} give the {name}. Keep one."
            )
    absent = [name for name in _HEADINGS if name not in columns]
    for position, heading in others:
        if near := difflib.get_close_matches(keyword(heading), absent, n=1, cutoff=0.7):
            raise InputError(f"{place}: there is no column {heading!r}. Did you mean {near[0]!r}?")
        if keyword(heading) in (*SPELLINGS, "allowed", "mask", FORBIDDEN):
            raise InputError(f"{place}: {heading!r} cannot be a column. Settings go in rows above the header.")
        cells = set(_column(body, position))
        if heading and "terminated" in absent and cells != {""} and all(map(is_flag, cells)):
            raise InputError(f"{place}: the column {heading!r} holds flags. Call it 'terminated', or remove it.")
    if missing := [name for name in _REQUIRED if name in absent]:
        raise InputError(f"{place}: the column {missing[0]!r} is missing. The header needs {', '.join(_REQUIRED)}.")
    for row in body:
        if len(row.cells) > len(header.cells):
            raise InputError(
                f"line {row.line}: this row has {len(row.cells)} cells, but the header has {len(header.cells)}. "
                "Give each column a heading, and quote any cell that holds the separator."
            )
    return columns


def _outcome(line: int, cells: tuple[str, ...], numbers: Numbers, sign: int) -> Outcome:
    state, action, next_state, probability, reward, terminated = cells
    if not (state and action):
        raise InputError(f"the {'action' if state else 'state'} is empty. Every row needs its state and action.")
    if not probability and next_state.lower() == FORBIDDEN:
        return Outcome(state, action, None, place=line)
    ends = flag(terminated, "terminated")
    if not (next_state or ends):
        raise InputError("the next state is empty. Name it, or mark the row as terminated.")
    amounts = numbers(probability, "the probability"), sign * numbers(reward, "the reward") + 0.0
    return Outcome(state, action, next_state or UNNAMED_END, *amounts, ends, line)


def table_text(mdp: MDP) -> str:
    states, actions = names_as_text(mdp.states), names_as_text(mdp.actions)
    rows = (
        (*outcome[:2], FORBIDDEN) if outcome.next_state is None else outcome[:6]
        for outcome in outcomes_of_mdp(mdp, states, actions)
    )
    return sheet_text(settings_of(mdp, states), chain([tuple(_HEADINGS)], rows))
