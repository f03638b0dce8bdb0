"""The parameter sets of poseidon2.json. The kernels are compiled from the same file."""

from __future__ import annotations

import dataclasses
import functools
import importlib.resources
import json
import math
from typing import Any

import numpy as np

from jaxfield import fields
from jaxfield._integers import count, integer_array
from jaxfield._operands import stack_if_elements
from jaxfield.array import FieldArray

Constants = tuple[int, ...]


@dataclasses.dataclass(frozen=True, repr=False)
class Parameters:
    """A Poseidon2 permutation, and the rules of the transcript that its prover builds on it.

    Sets with the same constants are equal, whatever their names. One that differs from every
    preset, as `dataclasses.replace` can make it, runs the reference.

    >>> params = jf.poseidon2.SP1_KOALABEAR
    >>> params.field, params.width, params.rate
    (KoalaBear, 16, 8)
    """

    name: str = dataclasses.field(compare=False)
    field: fields.Field
    sbox_degree: int
    internal_diagonal: Constants
    internal_scale: int
    initial_constants: tuple[Constants, ...]
    partial_constants: Constants
    final_constants: tuple[Constants, ...]
    absorbs_length: bool
    skips_empty_grind: bool

    def __post_init__(self) -> None:
        if not isinstance(self.field, fields.Field) or self.field.degree > 1:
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

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        return hash((self.initial_constants, self.partial_constants, self.final_constants))

    @functools.cached_property
    def number(self) -> int | None:
        """The place in the file of the set that the kernels would run for this one, if any."""
        alike = [
            dataclasses.replace(x, skips_empty_grind=self.skips_empty_grind) for x in _SETS.values()
        ]
        return alike.index(self) if self in alike else None

    @property
    def width(self) -> int:
        """The number of elements in a state."""
        return len(self.internal_diagonal)

    @property
    def rate(self) -> int:
        """The number of elements that one permutation absorbs, and that a digest has."""
        return self.width // 2

    def __repr__(self) -> str:
        return self.name if _SETS.get(self.name, self) == self else f"a changed {self.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        if _SETS.get(self.name) == self:
            return named, (self.name,)
        return Parameters, tuple(getattr(self, x.name) for x in dataclasses.fields(self))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _load() -> dict[str, Parameters]:
    text = importlib.resources.files(__package__).joinpath("poseidon2.json").read_text()
    return {
        name: Parameters(name, getattr(fields, values.pop("field")), **values)
        for name, values in json.loads(text).items()
    }


_SETS = _load()


def named(name: str) -> Parameters:
    """Stored pickles name this function, so it must stay where it is."""
    return _SETS[name]


def is_compiled(*_: Any, params: Parameters, **__: Any) -> bool:
    return params.number is not None


def require_parameters(params: Any) -> None:
    if not isinstance(params, Parameters):
        raise TypeError(f"params must be one of jf.poseidon2's {', '.join(_SETS)}, got {params!r}")


def elements_for(params: Parameters, values: Any) -> FieldArray:
    """`values` as elements of the set's field or of its extension."""
    require_parameters(params)
    x = stack_if_elements(values)
    x = x if isinstance(x, FieldArray) else params.field(x)
    if x.field.base is not params.field:
        raise TypeError(f"{params} hashes {params.field} elements, got {x.field}")
    return x


def lanes_for(params: Parameters, name: str, values: Any, lanes: int) -> FieldArray:
    """`values` as `[..., lanes]` elements of the set's field."""
    x = elements_for(params, values)
    if x.field is not params.field:
        raise TypeError(f"{name} must be in {params.field}, got {x.field}")
    if x.shape[-1:] != (lanes,):
        raise ValueError(f"{name} must have shape [..., {lanes}] for {params}, got {x.shape}")
    return x
