"""Names, lists and tables as plain text."""

from collections.abc import Iterable, Sequence


def printable(name: object) -> str:
    """A user's name as text that cannot steer a terminal."""
    text = str(name)
    return text if text.isprintable() else repr(text)


def and_more(shown: Sequence[str], count: int, separator: str = ", ") -> str:
    """The first few of `count` things."""
    return separator.join(shown) + f" and {count - len(shown):,} more" * (count > len(shown))


def aligned(rows: Iterable[Sequence[str]], indent: str = "") -> list[str]:
    """One line for each row, with the cells in columns."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
