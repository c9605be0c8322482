"""Every registered id. This is read by `import mdpgym`, so it imports none of the problems."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Entry:
    id: str
    problem: str  # "module:function" under mdpgym.problems
    time_limit: int | None
    parameters: Mapping[str, Any] = field(default_factory=dict)


CATALOGUE = (Entry("mdpgym/Economy-v0", "economy:economy", 100),)
