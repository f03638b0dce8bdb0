"""Chooses between a kernel and its reference, and compiles the choice."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Collection
from typing import Any, Literal

import jax
import jax.numpy as jnp

from jaxfield.fields.description import FieldDescription
from jaxfield.fields.elements import Elements, varying_like
from jaxfield.fields.planes import Planes
from jaxfield.runtime import modules, platforms
from jaxfield.runtime.explicit_meshes import Places, with_automatic_axes
from jaxfield.runtime.sizes import require_within_limit

Implementation = Literal["ffi", "reference"] | None


class Operation:
    """A reference function, and perhaps a kernel with the same signature.

    Positional arguments are traced, and keyword arguments are static. Field arrays reach both
    functions as `Elements`. `fits` and `faster_on` get the same arguments: they tell whether the
    kernel takes those, and on which platforms it is then the default. Unless it takes `any_field`,
    it takes only the built-in ones. `places` gets the static arguments, and is needed where the
    result's axes are rearranged.
    """

    def __init__(
        self,
        reference: Callable[..., Any],
        kernel: Callable[..., Any] | None = None,
        *,
        fits: Callable[..., bool] = lambda *_, **__: True,
        faster_on: Callable[..., Collection[str]] = lambda *_, **__: ("cpu", "cuda"),
        any_field: bool = False,
        places: Places | None = None,
    ) -> None:
        self.reference, self.kernel = reference, kernel or reference
        self._fits, self._faster_on, self._any_field = fits, faster_on, any_field
        self._name = getattr(reference, "func", reference).__name__

        def run(implementation: Implementation, options: tuple, *operands: Any) -> Any:
            operands = varying_like(
                _recast(lambda x: Elements(x.field, x.planes), operands), operands
            )
            # The user's strictness is about their own code.
            with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
                branches = self._branches(implementation, operands, dict(options))
                result = with_automatic_axes(
                    functools.partial(platforms.by_platform, branches),
                    operands,
                    places and functools.partial(places, **dict(options)),
                )
            require_within_limit(result)
            return _recast(lambda x: x.field._array(x.planes), result)

        run.__name__ = self._name  # shows in profiles and in compiled programs
        self._run = jax.jit(run, static_argnums=(0, 1))

    def __call__(
        self, *operands: Any, implementation: Implementation = None, **options: Any
    ) -> Any:
        check_implementation(implementation)
        return self._run(implementation, tuple(options.items()), *operands)

    def using(self, kernels: bool) -> Callable[..., Any]:
        """How a `composite` calls this operation on `Elements`: by its kernel, if it can."""

        def run(*operands: Any, **options: Any) -> Any:
            function = self.kernel if kernels and self._takes(operands, options) else self.reference
            return function(*operands, **options)

        return run

    def _takes(self, operands: tuple, options: dict[str, Any]) -> bool:
        arrays = jax.tree.leaves(operands, is_leaf=lambda x: isinstance(x, Planes))
        fields = [x.field for x in arrays if isinstance(x, Planes)]
        fields += [x for x in options.values() if isinstance(x, FieldDescription)]
        return (
            self.kernel is not self.reference
            and (self._any_field or all(field.is_builtin for field in fields))
            and self._fits(*operands, **options)
        )

    def _branches(
        self, implementation: Implementation, operands: tuple, options: dict[str, Any]
    ) -> dict[str, Callable[..., Any]]:
        reference = functools.partial(self.reference, **options)
        if implementation == "reference":
            return {"default": reference}
        if not self._takes(operands, options):
            if implementation == "ffi":
                raise ValueError(
                    f'implementation="ffi": {self._name} has no kernel for these operands'
                )
            return {"default": reference}
        kernel = functools.partial(self.kernel, **options)
        if any(jnp.issubdtype(x.dtype, jnp.inexact) for x in jax.tree.leaves(operands)):
            kernel = _differentiable(kernel, reference)
        if implementation == "ffi":
            if reason := modules.obstacle(platforms.default()):
                raise ValueError(f'implementation="ffi" cannot run. {reason}')
            return {"default": kernel}
        wanted = set(self._faster_on(*operands, **options)).intersection(platforms.present())
        chosen = wanted.intersection(platforms.with_kernels())
        if "cuda" in wanted - chosen:
            _warn_of_missing_cuda()
        return {name: kernel if name in chosen else reference for name in platforms.present()}


type _Decorator = Callable[[Callable[..., Any]], Operation]


def kernel_of(reference: Callable[..., Any], **options: Any) -> _Decorator:
    """Makes an `Operation` of a kernel call."""
    return lambda kernel: Operation(reference, kernel, **options)


def composite(**options: Any) -> _Decorator:
    """Makes an `Operation` of a function that is built from others.

    The function takes `kernels`, and calls each of the others as `operation.using(kernels)`.
    """

    def decorate(function: Callable[..., Any]) -> Operation:
        reference, kernel = (functools.partial(function, kernels=flag) for flag in (False, True))
        return Operation(reference, kernel, **options)

    return decorate


def _differentiable(kernel: Callable[..., Any], reference: Callable[..., Any]) -> Any:
    function = jax.custom_jvp(lambda *operands: kernel(*operands))
    function.defjvp(lambda operands, tangents: jax.jvp(reference, operands, tangents))
    return function


def check_implementation(implementation: object) -> None:
    if implementation not in (None, "ffi", "reference"):
        raise ValueError(
            f'implementation must be None, "ffi" or "reference", got {implementation!r}'
        )


def _recast[Tree](convert: Callable[[Planes], object], tree: Tree) -> Tree:
    return jax.tree.map(
        lambda x: convert(x) if isinstance(x, Planes) else x,
        tree,
        is_leaf=lambda x: isinstance(x, Planes),
    )


@functools.cache
def _warn_of_missing_cuda() -> None:
    message = f"The GPU runs the slower reference. {modules.obstacle('cuda')}"
    warnings.warn(message, RuntimeWarning, stacklevel=1)
