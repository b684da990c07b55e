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
    STRUCT = "struct"
    JSON = "json"
    OTHER = "other"

    @property
    def is_scalar(self) -> bool:
        return self not in (Kind.VECTOR, Kind.LIST, Kind.STRUCT, Kind.JSON, Kind.OTHER)

    @property
    def has_fields(self) -> bool:
        return self in (Kind.STRUCT, Kind.JSON)

    @property
    def plain_type(self) -> str:
        """A type that holds any value of this kind, if there is one."""
        return _PLAIN_TYPES.get(self, "")

    @property
    def is_number(self) -> bool:
        return self in (Kind.INTEGER, Kind.FLOAT)

    @property
    def listed(self) -> "Kind":
        """That of a list of such values."""
        return Kind.VECTOR if self.is_number else Kind.LIST if self == Kind.TEXT else Kind.OTHER


_PLAIN_TYPES = {
    Kind.INTEGER: "BIGINT",
    Kind.FLOAT: "DOUBLE",
    Kind.TEXT: "VARCHAR",
    Kind.BOOLEAN: "BOOLEAN",
    Kind.DATE: "DATE",
    Kind.TIMESTAMP: "TIMESTAMP",
    Kind.INSTANT: "TIMESTAMPTZ",
    Kind.TIME: "TIME",
    Kind.VECTOR: "DOUBLE[]",
    Kind.LIST: "VARCHAR[]",
    Kind.JSON: "JSONB",
}
