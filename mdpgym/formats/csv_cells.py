"""Users' text in a CSV cell, kept from being run as a formula by a spreadsheet."""

import re

# Text that already begins with apostrophes gets one more, so that `from_cell` is an exact inverse.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")


def to_cell(text: str) -> str:
    """`text`, after an apostrophe if a spreadsheet would take it for a formula. Quoting is left to the writer."""
    return f"'{text}" if _is_risky(text) else text


def from_cell(cell: str) -> str:
    """The text that `to_cell` was given."""
    return cell[1:] if cell.startswith("'") and _is_risky(cell[1:]) else cell


def _is_risky(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NEGATIVE_NUMBER.fullmatch(text)
