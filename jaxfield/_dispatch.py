"""Chooses between a kernel and its reference, and compiles the choice."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Collection
from typing import Any, Literal

import jax
import jax.numpy as jnp

import jaxfield
from jaxfield._explicit_meshes import Places, with_automatic_axes
from jaxfield._integers import require_within_limit
from jaxfield._native import modules, platforms
from jaxfield._planes import Planes
from jaxfield.reference.elements import Elements, varying_like

Implementation = Literal["ffi", "reference"] | None


class Operation:
    """A reference function, and perhaps a kernel with the same signature.

    Positional arguments are traced, and keyword arguments are static. Field arrays reach both
    functions as `Elements`. `fits` and `faster_on` get the same arguments: they tell whether the
    kernel takes those, and on which platforms it is then the default.
    `places` gets the static arguments, and is needed where the result's axes are rearranged.
    """

    def __init__(
        self,
        reference: Callable[..., Any],
        kernel: Callable[..., Any] | None = None,
        *,
        fits: Callable[..., bool] = lambda *_, **__: True,
        faster_on: Callable[..., Collection[str]] = lambda *_, **__: ("cpu", "cuda"),
        places: Places | None = None,
    ) -> None:
        self._reference, self._kernel = reference, kernel
        self._fits, self._faster_on = fits, faster_on

        def run(implementation: Implementation, options: tuple, *operands: Any) -> Any:
            operands = varying_like(_recast(Elements, operands), operands)
            # The user's strictness is about their own code.
            with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
                branches = self._branches(implementation, operands, dict(options))
                result = with_automatic_axes(
                    functools.partial(platforms.by_platform, branches),
                    operands,
                    places and functools.partial(places, **dict(options)),
                )
            require_within_limit(result)
            return _recast(jaxfield.FieldArray, result)

        run.__name__ = reference.__name__  # shows in profiles and in compiled programs
        self._run = jax.jit(run, static_argnums=(0, 1))

    def __call__(
        self, *operands: Any, implementation: Implementation = None, **options: Any
    ) -> Any:
        check_implementation(implementation)
        return self._run(implementation, tuple(options.items()), *operands)

    def _branches(
        self, implementation: Implementation, operands: tuple, options: dict[str, Any]
    ) -> dict[str, Callable[..., Any]]:
        reference = functools.partial(self._reference, **options)
        if implementation == "reference":
            return {"default": reference}
        if not self._kernel or not self._fits(*operands, **options):
            if implementation == "ffi":
                name = self._reference.__name__
                raise ValueError(f'implementation="ffi": {name} has no kernel for these operands')
            return {"default": reference}
        kernel = functools.partial(self._kernel, **options)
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


def _differentiable(kernel: Callable[..., Any], reference: Callable[..., Any]) -> Any:
    function = jax.custom_jvp(lambda *operands: kernel(*operands))
    function.defjvp(lambda operands, tangents: jax.jvp(reference, operands, tangents))
    return function


def check_implementation(implementation: Any) -> None:
    if implementation not in (None, "ffi", "reference"):
        raise ValueError(
            f'implementation must be None, "ffi" or "reference", got {implementation!r}'
        )


def _recast(kind: type[Planes], tree: Any) -> Any:
    return jax.tree.map(
        lambda x: kind(x.field, x.planes) if isinstance(x, Planes) else x,
        tree,
        is_leaf=lambda x: isinstance(x, Planes),
    )


@functools.cache
def _warn_of_missing_cuda() -> None:
    message = f"The GPU runs the slower reference. {modules.obstacle('cuda')}"
    warnings.warn(message, RuntimeWarning, stacklevel=1)
