"""Permutations of axes."""

from __future__ import annotations

from typing import TypeVar

import jax
import jax.numpy as jnp

from jaxfield.reference.elements import Elements

T = TypeVar("T", Elements, jax.Array)


def transpose(x: T, *, axes: tuple[int, ...]) -> T:
    return jax.tree.map(lambda plane: jnp.transpose(plane, axes), x)
