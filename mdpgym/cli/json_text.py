"""What commands print with `--json`."""

import json
import math
from typing import Any

import numpy as np


def json_text(data: Any) -> str:
    return json.dumps(plain(data), allow_nan=False)


def plain(value: Any) -> Any:
    """JSON has no infinities, so they become "inf" and "-inf". What is undefined is null."""
    if isinstance(value, np.ndarray | np.generic):
        is_ready = value.dtype.kind in "biu" or (value.dtype.kind == "f" and np.isfinite(value).all())
        return value.tolist() if is_ready else plain(value.tolist())
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)
