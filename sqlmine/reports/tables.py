"""Where the examples of release 0.1 import `as_text` from."""

from sqlmine.display.tables import as_text

__all__ = ["as_text"]
