"""How to read a file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlmine.engines.kinds import Kind


@dataclass(frozen=True)
class FileOptions:
    # What some columns are known to hold, by name: from training, or because they are to be categories.
    kinds: Mapping[str, Kind] = field(default_factory=dict)
