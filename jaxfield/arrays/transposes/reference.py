"""Permutations of axes."""

from __future__ import annotations

import jax
import jax.numpy as jnp


def transpose[Tree](x: Tree, *, axes: tuple[int, ...]) -> Tree:
    return jax.tree.map(lambda plane: jnp.transpose(plane, axes), x)
