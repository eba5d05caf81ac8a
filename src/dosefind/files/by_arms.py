"""How a verb hands a design with arms to its counterpart, which lies in a higher layer."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from inspect import signature
from typing import Any, ParamSpec, TypeVar

from dosefind.core.errors import InputError
from dosefind.files.design_file import load_design

P = ParamSpec("P")
R = TypeVar("R")


def counterpart(path: str) -> Callable[..., Any]:
    """`path` is `module:function`."""
    module, _, name = path.partition(":")
    function: Callable[..., Any] = getattr(import_module(f"dosefind.{module}"), name)
    return function


def by_arms(path: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """For a verb whose first argument is `design`.

    An argument that the counterpart lacks is refused, unless it has its default.
    """

    def decorate(verb: Callable[P, R]) -> Callable[P, R]:
        @wraps(verb)
        def either(*args: Any, **options: Any) -> Any:
            if not args and "design" in options:
                args = (options.pop("design"),)
            if not args or args[0] is None:
                return verb(*args, **options)
            args = (load_design(args[0]), *args[1:])
            if not args[0].has_arms:
                return verb(*args, **options)
            function, usual = counterpart(path), signature(verb)
            given = usual.bind(*args, **options).arguments
            for key in given.keys() - signature(function).parameters.keys():
                value = given.pop(key)
                if value is not usual.parameters[key].default and value != ():
                    raise InputError(f"{key}: is for a design without arms. Leave it out.")
            return function(**given)

        return either

    return decorate
