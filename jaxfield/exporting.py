"""Programs that are stored, and run by another process."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable
from typing import Any

import jax

from jaxfield import merkle, sumcheck
from jaxfield.arrays.array import FieldArray
from jaxfield.arrays.field import Field, extension_field, prime_field
from jaxfield.arrays.views import View
from jaxfield.arrays.views.reference import Window
from jaxfield.challenger import Challenger
from jaxfield.poseidon2.parameters import Parameters
from jaxfield.runtime import modules, platforms


def export(fn: Callable[..., Any], *args: Any, **kwargs: Any) -> jax.export.Exported:
    """`fn` for arguments of these types. Serialised, it runs wherever jaxfield is imported.

    It needs the same version of jaxfield and the same kind of device, and says so otherwise.

    >>> stored = jf.export(jf.poly.ntt, jf.KoalaBear.zeros(2)).serialize()
    >>> jax.export.deserialize(stored).call(jf.KoalaBear([5, 1]))
    KoalaBear([6, 4])
    """
    ours = [jax.export.DisabledSafetyCheck.custom_call(name) for name in modules.targets()]
    jitted = fn if isinstance(fn, jax.stages.Wrapped) else jax.jit(fn)
    exporter = jax.export.export(jitted, platforms=[platforms.default()], disabled_checks=ours)
    return exporter(*args, **kwargs)


# The static parts of our pytrees are stored as JSON, as reading a pickle could run any code.
def _to_json(value: Any) -> Any:
    if isinstance(value, Field):
        return {"modulus": value.modulus, "polynomial": value.polynomial}
    if isinstance(value, Parameters):
        return {"params": [_to_json(getattr(value, x.name)) for x in dataclasses.fields(value)]}
    if isinstance(value, Window):
        return {"window": [*value]}
    return [*map(_to_json, value)] if isinstance(value, tuple) else value


def _from_json(value: Any) -> Any:
    match value:
        case {"modulus": p, "polynomial": f}:
            return extension_field(prime_field(p), f) if len(f) > 2 else prime_field(p)
        case {"params": parts}:
            return Parameters(*_from_json(parts))
        case {"window": parts}:
            return Window(*_from_json(parts))
        case list():
            return tuple(map(_from_json, value))
    return value


for _kind in (FieldArray, View, Challenger, merkle.Tree, merkle.Opening, sumcheck.Proof):
    jax.export.register_pytree_node_serialization(
        _kind,
        serialized_name=f"jaxfield.{_kind.__name__}",
        serialize_auxdata=lambda static: json.dumps(_to_json(static)).encode(),
        deserialize_auxdata=lambda data: _from_json(json.loads(data)),
    )
