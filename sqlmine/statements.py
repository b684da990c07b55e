"""Reads CREATE MODEL and DROP MODEL, which no engine knows, out of a SQL script."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sqlglot
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from sqlmine.errors import SqlmineError
from sqlmine.sources.tables import tokens_of

_USAGE = "CREATE [OR REPLACE] MODEL name OPTIONS (target='column', ...) AS SELECT ..."
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_QUOTED = (TokenType.STRING, TokenType.IDENTIFIER)
_MOST_NESTING = 8


@dataclass(frozen=True)
class CreateModel:
    name: str
    options: dict[str, Any]
    query: str
    replace: bool
    if_not_exists: bool


@dataclass(frozen=True)
class DropModel:
    name: str
    if_exists: bool


def split(script: str, dialect: str) -> Iterator[str | CreateModel | DropModel]:
    """The script's statements. Those that are not about models stay exactly as written."""
    # Spark takes one statement at a time, and calls are written out one statement at a time.
    one_by_one = dialect == "spark" or (dialect != "duckdb" and "sqlmine_" in script.lower())
    tokens = tokens_of(script, dialect) if one_by_one or re.search(r"\bMODEL\b", script, re.IGNORECASE) else None
    if tokens is None:
        yield script
        return
    ends = [at for at, token in enumerate(tokens) if token.token_type == TokenType.SEMICOLON] + [len(tokens)]
    statements: list[str | CreateModel | DropModel] = []
    for before, end in zip([-1, *ends], ends, strict=False):
        if own := tokens[before + 1 : end]:
            text = script[: tokens[end].start] if end < len(tokens) else script
            statements.append(_Parser(own, text).statement() or text[own[0].start :])
    yield from statements if one_by_one or not all(isinstance(one, str) for one in statements) else [script]


def setting_value(text: str) -> Any:
    """A value as CREATE MODEL would read it. `64,32` is a list, and anything else that fails is text."""
    if re.fullmatch(r"0\d+", text):  # a label such as 007
        return text
    try:
        parser = _Parser(sqlglot.tokenize(f"[{text}]", read="duckdb"), text)
        values = parser.whole_value()
    except (SqlglotError, SqlmineError):
        return text
    return values[0] if len(values) == 1 else values or text


def algorithm_entries(text: str) -> list[tuple[str, dict[str, Any]]]:
    """Reads `naive_bayes, cart(max_depth=[2, 4])`."""
    try:
        return _Parser(sqlglot.tokenize(text, read="duckdb"), text).entries()
    except (SqlglotError, SqlmineError):
        raise SqlmineError(f'Cannot read the algorithms "{text}". Write: knn, cart(max_depth=[2, 4])') from None


class _Parser:
    def __init__(self, tokens: list[Token], text: str) -> None:
        self._tokens, self._text, self._at = tokens, text, 0

    def statement(self) -> CreateModel | DropModel | None:
        if self._take("DROP", "MODEL"):
            if_exists = self._take("IF", "EXISTS")
            name = self._name()
            if self._take("@"):
                name += "@" + self._next("a version").text
            if self._at < len(self._tokens):
                raise SqlmineError(f'DROP MODEL takes one name, but "{self._tokens[self._at].text}" follows it.')
            return DropModel(name, if_exists)
        replace = self._take("CREATE", "OR", "REPLACE", "MODEL")
        if not replace and not self._take("CREATE", "MODEL"):
            return None
        if_not_exists = self._take("IF", "NOT", "EXISTS")
        name = self._name()
        self._expect("OPTIONS", "(")
        options = self._options()
        if "target" not in options:
            raise SqlmineError(f"CREATE MODEL needs a target: {_USAGE}")
        self._expect("AS")
        return CreateModel(name, options, self._text[self._next("a SELECT").start :], replace, if_not_exists)

    def entries(self) -> list[tuple[str, dict[str, Any]]]:
        entries = [(self._name(), self._options() if self._take("(") else {})]
        if self._at < len(self._tokens):
            self._expect(",")
            entries += self.entries()
        return entries

    def whole_value(self) -> Any:
        value = self._value(0)
        if self._at < len(self._tokens):
            raise self._unexpected("the end")
        return value

    def _options(self) -> dict[str, Any]:
        options: dict[str, Any] = {}
        while not self._take(")"):
            option = self._next("an option").text.lower()
            if option in options:
                raise SqlmineError(f'CREATE MODEL has the option "{option}" twice.')
            self._expect("=")
            options[option] = self._value(0)
            if not self._take(",") and not self._sees(")"):
                raise self._unexpected("a comma or a closing bracket")
        return options

    def _value(self, depth: int) -> Any:
        token = self._next("a value")
        if token.token_type in _QUOTED:
            return token.text
        if token.text in _CLOSERS and depth < _MOST_NESTING:
            return self._collection(token.text, depth + 1)
        if token.text == "-" and isinstance(number := self._value(_MOST_NESTING), int | float):
            return -number
        if token.text.isidentifier():
            return _WORDS.get(token.text.lower(), token.text)
        digits = token.text + self._next("a number").text if token.text == "." else token.text
        try:
            return int(digits) if digits.isdecimal() else float(digits)
        except ValueError:
            raise SqlmineError(f'CREATE MODEL expected a value, but found "{token.text}". Write: {_USAGE}') from None

    def _collection(self, opener: str, depth: int) -> Any:
        items = []
        while not self._take(_CLOSERS[opener]):
            item = self._value(depth)
            if opener == "{":
                self._expect(":")
                item = (item, self._value(depth))
            items.append(item)
            if not self._take(",") and not self._sees(_CLOSERS[opener]):
                raise self._unexpected(f'a comma or "{_CLOSERS[opener]}"')
        try:
            return {"(": tuple, "[": list, "{": dict}[opener](items)
        except TypeError:
            raise SqlmineError("CREATE MODEL cannot use a list or a mapping as a key.") from None

    def _name(self) -> str:
        token = self._next("a name")
        if token.token_type not in _QUOTED and not token.text.isidentifier():
            raise SqlmineError(f'"{token.text}" is not a name for a model. Put it in double quotes.')
        return token.text

    def _sees(self, *words: str) -> bool:
        ahead = self._tokens[self._at : self._at + len(words)]
        return [token.text.upper() for token in ahead if token.token_type not in _QUOTED] == list(words)

    def _take(self, *words: str) -> bool:
        seen = self._sees(*words)
        self._at += len(words) * seen
        return seen

    def _expect(self, *words: str) -> None:
        for word in words:
            if not self._take(word):
                raise self._unexpected(f'"{word}"')

    def _next(self, expected: str) -> Token:
        if self._at == len(self._tokens):
            raise self._unexpected(expected)
        self._at += 1
        return self._tokens[self._at - 1]

    def _unexpected(self, expected: str) -> SqlmineError:
        found = f'"{self._tokens[self._at].text}"' if self._at < len(self._tokens) else "the end"
        return SqlmineError(f"Expected {expected}, but found {found}. Write: {_USAGE}, or DROP MODEL name.")
