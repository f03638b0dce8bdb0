"""Which platform a computation runs on, which is known only when JAX lowers it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import jax
from jax import lax
from jax.extend.backend import backends, get_backend

from jaxfield.runtime import modules


def present() -> list[str]:
    """The platforms that this process can run on, such as "cpu" and "cuda"."""
    return list(backends())


def default() -> str:
    """The platform that new arrays are put on."""
    device = jax.default_device.value
    client = device.client if isinstance(device, jax.Device) else get_backend(device)
    return next(name for name, backend in backends().items() if backend is client)


def by_platform[T](branches: Mapping[str, Callable[..., T]], *operands: Any) -> T:
    """Runs the platform's branch. JAX traces all of them, so spare it that where they are one."""
    first, *others = branches.values()
    if all(other is first for other in others):
        return first(*operands)
    return lax.platform_dependent(*operands, **branches)


def with_kernels() -> list[str]:
    """Those of the present platforms that run our kernels."""
    return [name for name in present() if not modules.obstacle(name)]
