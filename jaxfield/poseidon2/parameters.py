"""The parameter sets of builtin.json. The kernels are compiled from the same file."""

from __future__ import annotations

import dataclasses
import functools
import importlib.resources
import json
import math
from typing import Any

import jax
import numpy as np

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.field import BUILTIN, Field
from jaxfield.arrays.integers import integer_array
from jaxfield.arrays.operands import stack_if_elements
from jaxfield.poseidon2 import declaration
from jaxfield.runtime import modules
from jaxfield.runtime.sizes import count

Constants = tuple[int, ...]


@dataclasses.dataclass(frozen=True, repr=False)
class Parameters:
    """A Poseidon2 permutation, and the rules of the transcript that its prover builds on it.

    Sets with the same constants are equal, whatever their names. One that differs from every
    preset, as `dataclasses.replace` can make it, runs the reference and generated kernels.

    >>> params = jf.poseidon2.SP1_KOALABEAR
    >>> params.field, params.width, params.rate
    (KoalaBear, 16, 8)
    """

    name: str = dataclasses.field(compare=False)
    field: Field
    sbox_degree: int
    internal_diagonal: Constants
    internal_scale: int
    initial_constants: tuple[Constants, ...]
    partial_constants: Constants
    final_constants: tuple[Constants, ...]
    absorbs_length: bool
    skips_empty_grind: bool

    def __post_init__(self) -> None:
        if not isinstance(self.field, Field) or self.field.degree > 1:
            raise TypeError(f"Poseidon2 needs a prime field, got {self.field!r}")
        p, width = self.field.modulus, len(self.internal_diagonal)
        degree = count("sbox_degree", self.sbox_degree, 64)
        if degree < 3 or math.gcd(degree, p - 1) > 1:
            raise ValueError(
                f"x^{degree} is no S-box: it must permute {self.field}, and not linearly"
            )
        if not width or width % 4:
            raise ValueError(f"the width must be a multiple of 4, got {width}")
        for name, shape in {
            "internal_diagonal": (width,),
            "internal_scale": (),
            "initial_constants": (len(self.initial_constants), width),
            "partial_constants": (len(self.partial_constants),),
            "final_constants": (len(self.final_constants), width),
        }.items():
            values = np.array(integer_array(getattr(self, name), p), object)
            if values.shape != shape:
                raise ValueError(f"{name} must have shape {shape}, got {values.shape}")
            object.__setattr__(self, name, _frozen(np.array(values % p, object).tolist()))
        flags = {
            name: bool(getattr(self, name)) for name in ("absorbs_length", "skips_empty_grind")
        }
        self.__dict__.update(flags, sbox_degree=degree)

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        return hash((self.initial_constants, self.partial_constants, self.final_constants))

    @property
    def _constants(self) -> dict[str, Any]:
        return {x.name: getattr(self, x.name) for x in dataclasses.fields(self)}

    @functools.cached_property
    def _identity(self) -> int:
        """By which the kernels know it."""
        return declaration.identity(self._constants)

    @property
    def width(self) -> int:
        """The number of elements in a state."""
        return len(self.internal_diagonal)

    @property
    def rate(self) -> int:
        """The number of elements that one permutation absorbs, and that a digest has."""
        return self.width // 2

    def __repr__(self) -> str:
        return self.name if PRESETS.get(self.name, self) == self else f"a changed {self.name}"

    def __reduce__(self) -> str | tuple[type[Parameters], tuple]:
        is_preset = PRESETS.get(self.name) is self
        return self.name if is_preset else (Parameters, tuple(self._constants.values()))


Parameters.__module__ = "jaxfield.poseidon2"  # pickles name it, and the presets, by that


def _frozen(value: Values) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _load() -> dict[str, Parameters]:
    text = importlib.resources.files(__package__).joinpath("builtin.json").read_text()
    return {
        name: Parameters(name, BUILTIN[values.pop("field")], **values)
        for name, values in json.loads(text).items()
    }


PRESETS = _load()


def is_compiled(*_: object, params: Parameters, **__: object) -> bool:
    return params._identity in modules.BUILT["cpu"].exports["poseidon2_sets"]


def require_parameters(params: object) -> None:
    if not isinstance(params, Parameters):
        raise TypeError(
            f"params must be one of jf.poseidon2's {', '.join(PRESETS)}, got {params!r}"
        )


def elements_for(params: Parameters, values: Values) -> FieldArray:
    """`values` as elements of the set's field or of its extension."""
    require_parameters(params)
    x = stack_if_elements(values)
    if x is not values and x.field.degree > 1:
        items = jax.tree.leaves(values, is_leaf=lambda item: isinstance(item, FieldArray))
        if any(getattr(item, "field", None) is not x.field for item in items):
            raise TypeError(
                f"this list mixes {x.field} with {x.field.base}, whose elements could count as "
                f"one word or as {x.field.degree}. Pass them apart, or embed them with astype."
            )
    x = x if isinstance(x, FieldArray) else params.field(x)
    if x.field.base is not params.field:
        raise TypeError(f"{params} hashes {params.field} elements, got {x.field}")
    return x


def lanes_for(params: Parameters, name: str, values: Values, lanes: int) -> FieldArray:
    """`values` as `[..., lanes]` elements of the set's field."""
    x = elements_for(params, values)
    if x.field is not params.field:
        raise TypeError(f"{name} must be in {params.field}, got {x.field}")
    if x.shape[-1:] != (lanes,):
        raise ValueError(f"{name} must have shape [..., {lanes}] for {params}, got {x.shape}")
    return x
