"""Permutations of axes."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp


def transpose(x: Any, *, axes: tuple[int, ...]) -> Any:
    return jax.tree.map(lambda plane: jnp.transpose(plane, axes), x)
