"""Files of JSON data and arrays, under names that are safe whatever the user called things."""

import hashlib
import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mdpgym.errors import InputError


def readable_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:48].strip("-")


def file_name(text: str) -> str:
    """Letters, digits and hyphens. Different texts get different names, also where letter case is ignored."""
    digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:8]
    return f"{readable_name(text)}-{digest}".lstrip("-")


def plain(value: Any) -> Any:
    """`value` as JSON data. An object that has no such form becomes its name or its `repr`."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return f"{value.__module__}:{value.__qualname__}" if hasattr(value, "__qualname__") else repr(value)


def pack(facts: Mapping[str, Any], **sections: Mapping[str, Any]) -> bytes:
    """An .npz file. `facts` is JSON data, and each section maps names to JSON data or to arrays."""
    record = dict(facts)
    arrays: dict[str, Any] = {}
    for section, items in sections.items():
        arrays |= {f"{section}/{name}": item for name, item in items.items() if isinstance(item, np.ndarray)}
        record[section] = {name: item for name, item in items.items() if not isinstance(item, np.ndarray)}
    file = io.BytesIO()
    text = np.frombuffer(json.dumps(plain(record)).encode(), np.uint8)
    np.savez_compressed(file, allow_pickle=False, json=text, **arrays)
    return file.getvalue()


def unpack(path: Path, section: str | None = None) -> dict[str, Any]:
    """The facts that were packed, or one section. Nothing is unpickled."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            record = json.loads(archive["json"].tobytes())
            if section is None:
                return dict(record)
            names = [name for name in archive.files if name.startswith(f"{section}/")]
            return record[section] | {name.partition("/")[2]: archive[name] for name in names}
    except (ValueError, LookupError, TypeError, EOFError, RuntimeError, OSError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is missing or damaged. Run the experiment's command again to remake it.") from None
