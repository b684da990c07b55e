"""Column names that are safe on every engine and still recognisable."""

import re
from collections.abc import Iterable

# PostgreSQL cuts names at 63 bytes, and prefixes are added to these.
_LONGEST = 40


def distinct_names(wanted: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Each name as near as possible to the one wanted, and unlike the others even when case is ignored."""
    used = {name.casefold() for name in taken}
    names = []
    for text in wanted:
        stem = re.sub(r"\W+", "_", text).encode()[:_LONGEST].decode(errors="ignore") or "_"
        name, copies = stem, 1
        while name.casefold() in used:
            copies += 1
            name = f"{stem}_{copies}"
        used.add(name.casefold())
        names.append(name)
    return names
