"""Words a call with the wrong arguments as a SqlmineError that says what to pass."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any, TypeVar, cast

from sqlmine.errors import SqlmineError, did_you_mean
from sqlmine.features.candidates import Request

Public = TypeVar("Public", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_TRAINING_ARGUMENTS = {item.name for item in fields(Request)}


def checked_methods(cls: Class) -> Class:
    """Applies `checked` to each public method."""
    for name, member in list(vars(cls).items()):
        if inspect.isfunction(member) and not name.startswith("_"):
            setattr(cls, name, checked(member))
    return cls


def check_flag(name: str, value: object) -> None:
    """The text "false" would count as true."""
    if value not in (True, False):
        raise SqlmineError(f"{name} must be true or false, not {value!r}.")


def checked(function: Public) -> Public:
    signature = inspect.signature(function)

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise SqlmineError(_complaint(function.__name__, signature, list(keywords), error)) from None
        return function(*arguments, **keywords)

    return cast(Public, call)


def _complaint(name: str, signature: inspect.Signature, keywords: list[str], error: TypeError) -> str:
    parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "self"]
    known = [parameter.name for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD]
    unknown = [word for word in keywords if word not in known] if len(known) == len(parameters) else []
    if not unknown:
        usage = [f"{p.name}=..." if p.kind == p.KEYWORD_ONLY else p.name for p in parameters if p.default is p.empty]
        required = ", ".join(word for word in usage if word.removesuffix("=...") in known)
        return f"{name}(): {error}. Call it as {name}({required}), and pass any other argument by its name."
    word = unknown[0]
    if word in ("threshold", "costs"):
        hint = f" It belongs to the model: pass it to train(..., {word}=...) or with_decision({word}=...)."
    elif word in _TRAINING_ARGUMENTS:
        hint = f" It belongs to the model: pass it to train(..., {word}=...)."
    else:
        hint = did_you_mean(word, known) or " It takes none."
    return f'{name}() has no argument "{word}".{hint}'
