"""Errors that depend on values, and so under `jit` are raised when the program runs."""

from __future__ import annotations

from typing import Any, NoReturn

import jax
import numpy as np
from jax import lax
from jax.custom_batching import custom_vmap

from jaxfield.fields.elements import varying_like
from jaxfield.runtime import modules, platforms


class InvalidProof(ValueError):
    """A proof fails a check, which the message names.

    >>> issubclass(jf.InvalidProof, ValueError)
    True
    """


InvalidProof.__module__ = "jaxfield"


def require(holds: Any, failure: str) -> None:
    """One check of a verifier."""
    if not np.all(holds):
        raise InvalidProof(failure)


def provided[T](holds: jax.Array | np.ndarray | np.bool_, message: str, result: T) -> T:
    """`result`, a pytree of integers or booleans, or an error unless all of `holds` are true.

    The failing branch is a custom call, so the program can still be exported and cached. A GPU
    waits for `holds`, so keep this off the paths that provers take.
    """
    if not isinstance(holds, jax.core.Tracer):
        if not holds.all():
            raise ValueError(message)
        return result
    word = jax.ShapeDtypeStruct((), np.uint32)

    def by_kernel(flag: jax.Array) -> Any:
        return jax.ffi.ffi_call(modules.FAILURE_TARGET, word)(flag, message=message)

    def throw(_: object) -> NoReturn:
        raise ValueError(message)

    branches = {
        name: by_kernel if name in ("cpu", "cuda") else lambda x: jax.pure_callback(throw, word, x)
        for name in platforms.present()
    }

    def fail(flag: jax.Array) -> jax.Array:
        return varying_like(platforms.by_platform(branches, flag), flag)

    @custom_vmap  # or else `vmap` would run both branches
    def zero_or_failure(holds: jax.Array) -> jax.Array:
        broken = (~holds.all()).astype(np.uint32)
        return lax.cond(broken == 0, lambda zero: zero, fail, broken)

    zero_or_failure.def_vmap(lambda _, __, holds: (zero_or_failure(holds), False))
    zero = zero_or_failure(holds)
    return jax.tree.map(lambda x: x ^ zero.astype(x.dtype), result)
