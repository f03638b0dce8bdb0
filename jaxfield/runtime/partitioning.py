"""`custom_partitioning` for programs that are cached on disk or exported.

JAX names a partitioning callback by its address, which differs in each process, and offers no
other name. So this file, alone in the package, uses two private names of JAX.
"""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import pathlib
from collections.abc import Callable
from typing import Any

from jax._src.custom_partitioning import _custom_partitioning_lowering_rule, _sharding_callbacks
from jax.experimental.custom_partitioning import custom_partitioning, custom_partitioning_p
from jax.extend.core import jaxpr_as_fun
from jax.extend.mlir import ir
from jax.interpreters import mlir

from jaxfield.runtime import modules


@dataclasses.dataclass(frozen=True, eq=False)
class _Identified:
    partition: Callable[..., Any]
    identity: str

    def __call__(self, *arguments: Any) -> Any:
        return self.partition(*arguments)


def storable_partitioning(
    function: Callable[..., Any],
    partition: Callable[..., Any],
    identity: str,
    rule: str,
    sizes: dict[str, Any],
) -> Callable[..., Any]:
    """Equal identities promise equal functions, given equal shapes."""
    partitioned = custom_partitioning(function)
    partitioned.def_partition(_Identified(partition, identity), sharding_rule=rule, **sizes)
    return partitioned


@functools.cache
def _package_digest() -> str:
    """What a shard runs is in no program's text, so the cache must tell versions apart."""
    sources = sorted(pathlib.Path(__file__).parent.parent.rglob("*.py"))
    code = b"".join(path.read_bytes() for path in sources)
    return f"{hashlib.sha256(code).hexdigest()} {modules.BUILT['cpu'].revision}"


def _lower(context: Any, *values: Any, call: Any, partition: Any, **options: Any) -> Any:
    is_ours, module = isinstance(partition, _Identified), context.module_context
    if is_ours and module.lowering_parameters.for_export:  # no callback can go along
        return mlir.lower_fun(jaxpr_as_fun(call))(context, *values)
    results = _custom_partitioning_lowering_rule(
        context, *values, call=call, partition=partition, **options
    )
    operation = results[0].owner if is_ours else None
    if operation is None or "sdy.sharding_rule" not in operation.attributes:  # on one device
        return results
    callback = _sharding_callbacks[operation.attributes["backend_config"].value.encode()]
    facts = partition.identity, call.in_avals, module.axis_context, callback.mesh, module.platforms
    name = hashlib.sha256(repr((facts, _package_digest())).encode()).hexdigest()
    module.add_keepalive(_sharding_callbacks.setdefault(name.encode(), callback))
    operation.attributes["backend_config"] = ir.StringAttr.get(name)
    # JAX has a setting that drops the first name from its cache's keys.
    second = ir.DictAttr.get({"jaxfield": ir.StringAttr.get(name)})
    operation.attributes["mhlo.frontend_attributes"] = second
    return results


mlir.register_lowering(custom_partitioning_p, _lower)
