"""A computation that is built only when JAX lowers it.

By then its platform is known and dead code is gone, so no kernel is compiled in vain.
"""

from collections.abc import Callable, Sequence

import jax
from jax.extend.core import Primitive
from jax.interpreters import mlir

type Build = Callable[..., Sequence[jax.Array]]

_deferred = Primitive("jaxfield_deferred")
_deferred.multiple_results = True
_deferred.def_impl(lambda *operands, build, types: build(*operands))
_deferred.def_abstract_eval(lambda *_, build, types: types)
mlir.register_lowering(_deferred, mlir.lower_fun(lambda *operands, build, types: build(*operands)))


def deferred(build: Build, results: Sequence[jax.ShapeDtypeStruct]) -> Build:
    """It has no rule for `vmap` or sharding, so it must lie inside those."""

    def bind(*operands: jax.Array) -> Sequence[jax.Array]:
        like = jax.typeof(operands[0])
        types = tuple(
            jax.core.ShapedArray(x.shape, x.dtype).update(
                sharding=like.sharding.update(spec=jax.P()), manual_axis_type=like.manual_axis_type
            )
            for x in results
        )
        return _deferred.bind(*operands, build=build, types=types)

    return bind
