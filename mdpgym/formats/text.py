"""Reading and writing users' files."""

import os
import uuid
from pathlib import Path

from mdpgym.errors import InputError

UNFINISHED = ".unfinished"


def read_text(path: str | os.PathLike[str], most_bytes: int) -> str:
    """A UTF-8 file, with or without a byte-order mark, and with every line ending as "\\n"."""
    try:
        if (size := Path(path).stat().st_size) > most_bytes:
            raise InputError(f"{path} has {size:,} bytes; the limit for this kind of file is {most_bytes:,}.")
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text. Save it as UTF-8 (in Excel, CSV UTF-8)."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash or a full disk, `path` holds either what it held before or all of `content`."""
    path = path.resolve()  # a link stays, and what it points to is replaced
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is a folder, a device or a pipe. Name an ordinary file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}{UNFINISHED}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"Cannot write {path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)
