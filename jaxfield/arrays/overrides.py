"""Lets values that only stand for field elements pass through the array functions."""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable
from typing import Any, Protocol

import jax

from jaxfield.fields.planes import Planes


class Traced(abc.ABC):
    """A value of a function that is being traced."""

    @abc.abstractmethod
    def _apply(self, name: str, operands: tuple, *arguments: Any, **options: Any) -> Traced:
        """The public function `name`, of operands among which this is."""


def first_traced(value: object) -> Traced | None:
    """In a value or in nested lists of them."""
    leaves = jax.tree.leaves(value) if isinstance(value, list | tuple) else [value]
    kinds: dict[type, Any] = {type(leaf): leaf for leaf in leaves}
    return next((leaf for kind, leaf in kinds.items() if Traced in kind.__mro__), None)


class _Decorator(Protocol):
    def __call__[F: Callable[..., Any]](self, function: F) -> F: ...


def overridable(operands: int) -> _Decorator:
    """Hands a call to a `Traced` value among its first `operands` arguments, if there is one."""

    def decorate[F: Callable[..., Any]](function: F) -> F:
        @functools.wraps(function)
        def wrapper(*arguments: Any, **options: Any) -> Any:
            for operand in arguments[:operands]:
                if not isinstance(operand, Planes) and (x := first_traced(operand)) is not None:
                    options.pop("implementation", None)
                    rest = arguments[operands:]
                    return x._apply(function.__name__, arguments[:operands], *rest, **options)
            return function(*arguments, **options)

        return wrapper  # type: ignore[return-value]

    return decorate
