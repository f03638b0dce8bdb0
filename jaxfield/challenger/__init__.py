"""The Fiat-Shamir transcript."""

from __future__ import annotations

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.field import Field
from jaxfield.arrays.operands import are_canonical
from jaxfield.challenger import composites, reference
from jaxfield.poseidon2.parameters import Parameters, elements_for, require_parameters
from jaxfield.runtime.failures import provided
from jaxfield.runtime.operation import Implementation, Operation
from jaxfield.runtime.sizes import ShapeLike, as_shape, count

# With this many witnesses to expect, the chance that there is none is e^-128.
_SURELY_ENOUGH_WITNESSES = 128

_start = Operation(reference.start)


@jax.tree_util.register_pytree_node_class
@dataclasses.dataclass(frozen=True, eq=False, init=False)
class Challenger:
    """The duplex sponge of SP1 and Plonky3, as an immutable pytree on the device.

    Every method returns the next challenger; using an old one again repeats its challenges.

    >>> c = jf.Challenger(jf.poseidon2.SP1_KOALABEAR).observe(jf.KoalaBear([1, 2, 3]))
    >>> c, alpha = c.sample(jf.KoalaBear4)
    >>> c, rows = c.sample_bits(10, shape=5)
    >>> alpha.field, rows.shape
    (KoalaBear4, (5,))
    """

    params: Parameters
    sponge: reference.Sponge

    def __init__(self, params: Parameters) -> None:
        require_parameters(params)
        self.__dict__.update(params=params, sponge=_start(params=params))

    def tree_flatten(self) -> tuple[reference.Sponge, Parameters]:
        return self.sponge, self.params

    @classmethod
    def tree_unflatten(cls, params: Parameters, sponge: reference.Sponge) -> Challenger:
        challenger = object.__new__(cls)
        challenger.__dict__.update(params=params, sponge=tuple(sponge))
        return challenger

    def _run(self, operation: Operation, *operands: Any, **options: Any) -> tuple[Challenger, Any]:
        if self.sponge[1].ndim != 1:
            raise ValueError("this is a batch of challengers; use it under jax.vmap")
        sponge, result = operation(self.sponge, *operands, params=self.params, **options)
        return self.tree_unflatten(self.params, sponge), result

    def _checked_bits(self, bits: int) -> int:
        return count("bits", bits, min(self.params.field.modulus.bit_length() - 1, 32))

    def observe(self, x: Values, *, implementation: Implementation = None) -> Challenger:
        """Absorbs elements or integers in row-major order, an extension's by their coefficients.

        Each one overwrites the next lane of the state, and a permutation follows every `rate` of
        them.

        >>> c = jf.Challenger(jf.poseidon2.SP1_KOALABEAR)
        >>> apart, together = c.observe(1).observe(2), c.observe([1, 2])
        >>> bool(apart.sample(jf.KoalaBear)[1] == together.sample(jf.KoalaBear)[1])
        True
        """
        return self._run(
            composites.observe, elements_for(self.params, x), implementation=implementation
        )[0]

    def sample(
        self, field: Field, shape: ShapeLike = (), *, implementation: Implementation = None
    ) -> tuple[Challenger, FieldArray]:
        """Draws elements of the set's field or its extension.

        Samples are the first `rate` lanes of the permuted state, last lane first. An extension
        element takes one for each coefficient.

        >>> params = jf.poseidon2.SP1_KOALABEAR
        >>> c, x = jf.Challenger(params).observe([1, 2]).sample(jf.KoalaBear)
        >>> int(x) == jf.poseidon2.permute(params, [1, 2] + [0] * 14).tolist()[7]
        True
        """
        if getattr(field, "base", None) is not self.params.field:
            raise TypeError(
                f"{self.params} samples {self.params.field} or its extension, got {field}"
            )
        return self._run(
            composites.sample, field=field, shape=as_shape(shape), implementation=implementation
        )

    def sample_bits(
        self, bits: int, shape: ShapeLike = (), *, implementation: Implementation = None
    ) -> tuple[Challenger, jax.Array]:
        """The low bits of prime-field samples as uint32: up to 30, or 32 in a 64-bit field.

        >>> c = jf.Challenger(jf.poseidon2.SP1_KOALABEAR)
        >>> int(c.sample_bits(4)[1]) == int(c.sample(jf.KoalaBear)[1]) % 2**4
        True
        """
        bits, shape = self._checked_bits(bits), as_shape(shape)
        return self._run(
            composites.sample_bits, bits=bits, shape=shape, implementation=implementation
        )

    def check_witness(
        self, bits: int, witness: Values, *, implementation: Implementation = None
    ) -> tuple[Challenger, jax.Array]:
        """Observes the witness, and tells whether `sample_bits` is then 0.

        An integer outside [0, p) fails. Otherwise 0 bits always pass: Plonky3's sets then skip
        both steps, and SP1's takes them.

        >>> c = jf.Challenger(jf.poseidon2.SP1_KOALABEAR)
        >>> _, witness = c.grind(4)
        >>> bool(c.check_witness(4, witness)[1])
        True
        """
        given, witness = witness, elements_for(self.params, witness)
        if witness.shape or witness.field is not self.params.field:
            raise ValueError(
                f"a witness is one {self.params.field} element, "
                f"got {witness.field} of shape {witness.shape}"
            )
        is_canonical = are_canonical(given, self.params.field.modulus)
        if (bits := self._checked_bits(bits)) == 0 and self.params.skips_empty_grind:
            return self, jnp.array(is_canonical)
        after, accepted = self._run(
            composites.check_witness, witness, bits=bits, implementation=implementation
        )
        return after, accepted if is_canonical is np.True_ else accepted & is_canonical

    def grind(
        self, bits: int, *, implementation: Implementation = None
    ) -> tuple[Challenger, FieldArray]:
        """The smallest witness that `check_witness` accepts, and the challenger after that check.

        A 31-bit field may have none for 27 bits or more, which is an error.

        >>> c = jf.Challenger(jf.poseidon2.SP1_KOALABEAR)
        >>> _, witness = c.grind(4)
        >>> int(c.observe(witness).sample_bits(4)[1])
        0
        """
        if (bits := self._checked_bits(bits)) == 0:
            zero = self.params.field.zeros()
            return self.check_witness(0, zero, implementation=implementation)[0], zero
        after, (witness, accepted) = self._run(
            composites.grind, bits=bits, implementation=implementation
        )
        if self.params.field.modulus >> bits >= _SURELY_ENOUGH_WITNESSES:
            return after, witness
        message = f"no {self.params.field} element is a witness for {bits} bits"
        return provided(accepted, message, (after, witness))
