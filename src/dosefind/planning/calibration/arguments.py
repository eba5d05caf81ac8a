"""Checking several arguments, so that all their problems are reported together."""

from collections.abc import Callable
from numbers import Real
from typing import ParamSpec, Self, TypeVar, cast

from dosefind.core.errors import InputError, refuse
from dosefind.core.settings import show

P = ParamSpec("P")
T = TypeVar("T")


class Problems:
    """Collects what checks raise inside a `with` block, and raises it all at the end."""

    def __init__(self) -> None:
        self._found: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            refuse(self._found)

    def __call__(self, check: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """The checked value, which must not be used until the block has ended."""
        try:
            return check(*args, **kwargs)
        except InputError as error:
            self._found.extend(error.problems)
            return cast(T, None)

    def add(self, problem: str) -> None:
        self._found.append(problem)


def number(name: str, value: object, least: float, most: float) -> float:
    if (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and least <= cast(float, value) <= most
    ):
        return float(value)
    raise InputError(
        f"{name}: {show(value)} is out of range. Write a number from {least:g} to {most:g}."
    )
