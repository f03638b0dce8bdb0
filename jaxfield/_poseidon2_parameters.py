"""The parameter sets of poseidon2.json. The kernels are compiled from the same file."""

from __future__ import annotations

import dataclasses
import importlib.resources
import json
from typing import Any

from jaxfield import fields
from jaxfield._operands import stack_if_elements
from jaxfield.array import FieldArray

Constants = tuple[int, ...]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Parameters:
    """A Poseidon2 permutation, and the rules of the transcript that its prover builds on it.

    >>> params = jf.poseidon2.SP1_KOALABEAR
    >>> params.field, params.width, params.rate
    (KoalaBear, 16, 8)
    """

    name: str
    number: int  # its place in the file, by which the kernels know it
    field: fields.Field
    sbox_degree: int
    internal_diagonal: Constants
    internal_scale: int
    initial_constants: tuple[Constants, ...]
    partial_constants: Constants
    final_constants: tuple[Constants, ...]
    absorbs_length: bool

    @property
    def width(self) -> int:
        """The number of elements in a state."""
        return len(self.internal_diagonal)

    @property
    def rate(self) -> int:
        """The number of elements that one permutation absorbs, and that a digest has."""
        return self.width // 2

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return named, (self.name,)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _load() -> dict[str, Parameters]:
    text = importlib.resources.files(__package__).joinpath("poseidon2.json").read_text()
    return {
        name: Parameters(
            name,
            number,
            getattr(fields, values.pop("field")),
            **{k: _frozen(v) for k, v in values.items()},
        )
        for number, (name, values) in enumerate(json.loads(text).items())
    }


_SETS = _load()


def named(name: str) -> Parameters:
    """Stored pickles name this function, so it must stay where it is."""
    return _SETS[name]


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
