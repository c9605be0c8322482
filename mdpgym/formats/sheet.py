"""The cells of a CSV file as a spreadsheet saves it, and the settings above its table."""

import csv
import difflib
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from mdpgym.errors import InputError
from mdpgym.formats.csv_cells import from_cell, to_cell
from mdpgym.formats.settings import SPELLINGS, read_setting
from mdpgym.formats.typed_values import Numbers, keyword, tidy_name

SEPARATORS = "\t;|,"  # the comma is last, as it may be a decimal mark
MOST_TITLE_ROWS = 100
_TIDY = re.compile("[!-&(-~]*")  # ASCII without spaces or apostrophes
_MEANT_AS_SETTING = re.compile(
    "objective|criterion|sense|direction|m(in|ax)imi|optimi|discount|interest|(numberof)?(periods|steps|stages)|.*horizon"
)


class Row(NamedTuple):
    line: int
    cells: list[str]  # without the empty ones at the end


@contextmanager
def at(place: str) -> Iterator[None]:
    """Puts the place before any error in the input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def rows_of(text: str, separator: str) -> Iterator[Row]:
    """The rows that hold something."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            cells = raw if _TIDY.fullmatch("".join(raw)) else [from_cell(tidy_name(cell)) for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}. Look for a quotation mark that is not closed.") from None


def is_comment(row: Row) -> bool:
    return len(row.cells) == 1 and row.cells[0].startswith("#") and _setting_in(row) is None


def numbers_of(texts: Iterable[str], separator: str) -> Numbers:
    """Where semicolons separate cells, a comma is as likely a decimal mark as a point is."""
    return Numbers(texts, "." if separator == "," else None)


def _setting_in(row: Row) -> tuple[str, list[str]] | None:
    """The name and cells of `discount,0.9` or of `discount: 0.9`. None for a title."""
    cells = [cell for cell in row.cells if cell]
    name, *rest = (part.strip() for part in re.split("[:=]", cells[0], maxsplit=1))
    values = [value for value in rest + cells[1:] if value]
    if not values:
        if keyword(name.rstrip("0123456789.,% ")) in SPELLINGS:
            raise InputError(f"line {row.line}: {name!r} looks like a setting. Put its value in the next cell.")
        return None
    if keyword(name) in SPELLINGS:
        return SPELLINGS[keyword(name)], values
    if near := difflib.get_close_matches(keyword(name), SPELLINGS, n=1, cutoff=0.82):
        raise InputError(f"line {row.line}: there is no setting {name!r}. Did you mean {SPELLINGS[near[0]]!r}?")
    if _MEANT_AS_SETTING.match(keyword(name)) and not name.startswith("#"):
        raise InputError(
            f"line {row.line}: there is no setting {name!r}. Rewards are maximised, under a discount (a factor such as "
            "0.95), a horizon or average. If this row is only a note, begin it with #."
        )
    return None


def settings_above(rows: Sequence[Row], numbers: Numbers) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for row in rows:
        if found := _setting_in(row):
            with at(f"line {row.line}"):
                if found[0] in settings:
                    raise InputError(f"{found[0]} is set a second time. Keep one.")
                settings[found[0]] = read_setting(*found, numbers)
    return settings


def sheet_text(settings: Mapping[str, Any], rows: Iterable[Sequence[Any]]) -> str:
    """CSV in which every string stays text in a spreadsheet."""
    above = [
        [name, *(part for pair in value.items() for part in pair)] if isinstance(value, dict) else [name, value]
        for name, value in settings.items()
    ]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for group in (above, rows):
        writer.writerows([to_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in group)
    return text.getvalue()


def csv_bytes(text: str) -> bytes:
    """Excel reads UTF-8 only after a byte-order mark, which ASCII does not need."""
    return text.encode("ascii" if text.isascii() else "utf-8-sig")
