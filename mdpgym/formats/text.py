"""Users' text files."""

from os import PathLike
from pathlib import Path

from mdpgym.errors import InputError


def read_text(path: str | PathLike[str], most_bytes: int) -> str:
    """A UTF-8 file, with or without a byte-order mark, and with every line ending as "\\n"."""
    try:
        if (size := Path(path).stat().st_size) > most_bytes:
            raise InputError(f"{path} has {size:,} bytes; the limit for this kind of file is {most_bytes:,}.")
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
