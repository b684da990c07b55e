"""The families of column types that sqlmine reads alike."""

from enum import StrEnum


class Kind(StrEnum):
    INTEGER = "integer"
    FLOAT = "float"
    TEXT = "text"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"
    INSTANT = "instant"  # a timestamp with a time zone
    TIME = "time"
    VECTOR = "vector"  # a list of numbers
    LIST = "list"  # a list of text
    OTHER = "other"

    @property
    def is_scalar(self) -> bool:
        return self not in (Kind.VECTOR, Kind.LIST, Kind.OTHER)

    @property
    def is_number(self) -> bool:
        return self in (Kind.INTEGER, Kind.FLOAT)

    @property
    def listed(self) -> "Kind":
        """That of a list of such values."""
        return Kind.VECTOR if self.is_number else Kind.LIST if self == Kind.TEXT else Kind.OTHER
