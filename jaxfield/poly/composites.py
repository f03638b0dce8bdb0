"""Changes between a polynomial's forms that have no kernel of their own. A shift of None is 1."""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax import lax

from jaxfield.arrays.elementwise.kernels import inverse, multiply, power
from jaxfield.arrays.elementwise.reference import equal
from jaxfield.arrays.reductions.kernels import powers, prod, vecdot
from jaxfield.fields.elements import Elements, where
from jaxfield.poly.kernels import bit_reverse, evaluate, ntt
from jaxfield.poly.reference import root_of_unity
from jaxfield.runtime.call import over_whole_batch
from jaxfield.runtime.operation import composite

# A point's barycentric weights cost about as much as this many NTT layers of one plane.
_LAYERS_PER_WEIGHTS = 64


def to_values(
    coeffs: Elements, shift: Elements | None, *, bits: int, reversed: bool, kernels: bool
) -> Elements:
    options = {"inverse": False, "input_reversed": False, "output_reversed": reversed}
    root = root_of_unity(coeffs.field, bits)
    return ntt.using(kernels)(coeffs, shift, bits=bits, root=root, **options)


def to_coefficients(evals: Elements, *, reversed: bool, kernels: bool) -> Elements:
    """From the values on a subgroup."""
    options = {"inverse": True, "input_reversed": reversed, "output_reversed": False}
    bits = evals.shape[-1].bit_length() - 1
    return ntt.using(kernels)(
        evals, None, bits=bits, root=root_of_unity(evals.field, bits), **options
    )


@composite()
def lde(
    evals: Elements,
    shift: Elements | None,
    *,
    bits: int,
    input_reversed: bool,
    output_reversed: bool,
    kernels: bool,
) -> Elements:
    coeffs = to_coefficients(evals, reversed=input_reversed, kernels=kernels)
    return to_values(coeffs, shift, bits=bits, reversed=output_reversed, kernels=kernels)


@composite()
def interpolate(xs: Elements, ys: Elements, *, kernels: bool) -> tuple[Elements, jax.Array]:
    """Lagrange's sum of weight[i] * M(X) / (X - xs[i]), and whether the xs are distinct."""
    *batch, n = xs.shape
    gaps = where(jnp.eye(n, dtype=bool), 1, xs[..., :, None] - xs[..., None, :])
    denominators = prod.using(kernels)(gaps, axes=(gaps.ndim - 1,))
    weights = multiply.using(kernels)(ys, inverse.using(kernels)(denominators))

    def times_root_factor(m: Elements, x: Elements) -> tuple[Elements, None]:
        return m._map(lambda plane: jnp.roll(plane, 1, -1)) - multiply.using(kernels)(
            m, x[..., None]
        ), None

    one = where(jnp.arange(2 * n) == 0, Elements.full(xs.field, 1, (*batch, 1)), 0)
    m = lax.scan(times_root_factor, one.varying_like(xs), xs.moveaxis(-1, 0))[0]
    # Coefficient j of M(X) / (X - x) is the sum over k of M[j + k + 1] * x^k.
    moments = vecdot.using(kernels)(
        powers.using(kernels)(xs, count=n), weights[..., None], axes=(-2, -2)
    )
    hankel = m[..., jnp.arange(n)[:, None] + jnp.arange(n) + 1]
    return vecdot.using(kernels)(hankel, moments[..., None, :]), ~equal(denominators, 0).any()


def _by_weights(evals: Elements, z: Elements, *, reversed: bool, kernels: bool) -> Elements:
    """Value i has the weight (z^n - 1) / (n * z) / (1 / w^i - 1 / z)."""
    base, n = evals.field.base, evals.shape[-1]
    inverse_root = pow(root_of_unity(base, n.bit_length() - 1), -1, base.modulus)
    z_to_n = power.using(kernels)(
        z, (jnp.uint32(n % 2**32), jnp.uint32(n >> 32)), bits=n.bit_length()
    )
    inverse_z = inverse.using(kernels)(z)
    inverse_xs = powers.using(kernels)(Elements.full(base, inverse_root), count=n)
    inverse_xs = bit_reverse.using(kernels)(inverse_xs) if reversed else inverse_xs
    gaps = inverse_xs - inverse_z[..., None]
    # In the domain one weight is 1, and the others are 0. At zero all are 1 / n.
    in_domain, at_zero = equal(z_to_n, 1), equal(z, 0)
    flags = where(equal(gaps, 0) | at_zero[..., None], Elements.full(base, 1), 0)
    weights = inverse.using(kernels)(where((in_domain | at_zero)[..., None], flags, gaps))
    scale = where(at_zero, 1, multiply.using(kernels)(z_to_n - 1, inverse_z)) * pow(
        n, -1, base.modulus
    )
    return multiply.using(kernels)(
        vecdot.using(kernels)(evals, weights), where(in_domain, 1, scale)
    )


@composite()
def barycentric(
    evals: Elements, z: Elements, shift: Elements | None, *, reversed: bool, kernels: bool
) -> Elements:
    def by_cheaper_way(evals: Elements, z: Elements) -> Elements:
        n = evals.shape[-1]
        if evals.size // n * evals.field.words * n.bit_length() > _LAYERS_PER_WEIGHTS * z.size:
            return _by_weights(evals, z, reversed=reversed, kernels=True)
        return evaluate.kernel(to_coefficients(evals, reversed=reversed, kernels=True), z)

    z = z if shift is None else multiply.using(kernels)(z, inverse.using(kernels)(shift))
    if not kernels:
        return _by_weights(evals, z, reversed=reversed, kernels=False)
    rank = max(evals.ndim - 1, z.ndim)
    return over_whole_batch(by_cheaper_way)(
        evals[(None,) * (rank + 1 - evals.ndim)], z[(None,) * (rank - z.ndim)]
    )
