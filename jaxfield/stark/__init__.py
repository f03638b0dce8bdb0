"""Plonky3's STARK. One AIR gives a `p3-uni-stark` proof, and a list a `p3-batch-stark` proof.

With a list of AIRs, the traces, public values and fixed tables are lists too.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Buffer, Sequence
from typing import Any

import jax
import numpy as np

from jaxfield.air import Air, ConstraintError, checking
from jaxfield.air.tables import Witness, checked_table
from jaxfield.arrays.array import Values
from jaxfield.runtime.failures import InvalidProof, require
from jaxfield.runtime.operation import Implementation, check_implementation
from jaxfield.runtime.sizes import as_shape, exact_log2
from jaxfield.stark import balance, encoding, masks, prover, verifier
from jaxfield.stark.config import Config
from jaxfield.stark.fixed import Commitment, Fixed, commit_fixed, options_of
from jaxfield.stark.soundness import Security, security_of
from jaxfield.stark.statement import Statement, statement_of
from jaxfield.stark.system import System, system_of

__all__ = [
    "Commitment",
    "Config",
    "Fixed",
    "Proof",
    "Security",
    "commit_fixed",
    "prove",
    "security",
    "verify",
]

type Airs = Air | Sequence[Air]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Proof:
    """A pytree, so that a jitted function can return it.

    >>> air = jf.Air(lambda t: [t.row * t.row - t.row], width=1)
    >>> config = jf.stark.Config(jf.poseidon2.PLONKY3_KOALABEAR, zero_knowledge=False)
    >>> proof = jf.stark.prove(config, air, [[0, 1]])
    >>> proof.config.num_queries, int(proof.security.conjectured)
    (87, 100)
    """

    _statement: Statement = dataclasses.field(metadata={"static": True})
    _words: jax.Array
    _faults: list[prover.Fault]

    @property
    def config(self) -> Config:
        """With every option chosen, as Plonky3's verifier must be given them."""
        return self._statement.config

    @property
    def heights(self) -> tuple[int, ...]:
        """Of the traces."""
        return self._statement.heights

    @property
    def security(self) -> Security:
        """The conjectured and the proven level, in bits."""
        return security_of(self.config, self._statement.sizes)

    def _checked_words(self, witnesses: Sequence[Witness] = ()) -> np.ndarray:
        if self._words.ndim != 1:
            raise ValueError("this is a batch of proofs. Take one with jax.tree.map.")
        words = np.asarray(self._words)
        rows_hold, lookups_balance = words[-2:]
        for table, (row, values) in zip(self._statement.tables, self._faults, strict=True):
            if not rows_hold and row < table.height:
                raise checking.error_at(table.air, values, int(row), table.height)
        if not lookups_balance and witnesses:
            raise balance.error_of(self._statement.system.airs, witnesses)
        if not lookups_balance:
            raise ConstraintError(
                f"{balance.UNBALANCED}. Outside jit, prove names a bus and a value."
            )
        return words[:-2]

    def to_bytes(self) -> bytes:
        """What Plonky3's verifier reads with postcard. A wrong trace raises `ConstraintError`.

        >>> air = jf.Air(lambda t: [t.row * t.row - t.row], width=1)
        >>> config = jf.stark.Config(jf.poseidon2.PLONKY3_KOALABEAR, zero_knowledge=False)
        >>> jf.stark.prove(config, air, [[0, 1]]).to_bytes()[0]  # the digests in the first cap
        1
        """
        return encoding.write(self._statement, self._checked_words())


def _checked_heights(system: System, heights: Any) -> tuple[int, ...]:
    checked = as_shape(heights)
    if len(checked) != len(system.airs):
        raise ValueError(
            f"heights must have one for each of the {len(system.airs)} AIRs, got {heights}"
        )
    for height in checked:
        exact_log2("a height", height, 32)
    return checked


def _require_fixed(system: System, fixed: object, kind: type, advice: str) -> None:
    if any(air.layout.fixed_width for air in system.airs):
        if not isinstance(fixed, kind):
            raise TypeError(
                f"there are fixed columns, so pass fixed={advice}, got {type(fixed).__name__}"
            )
    elif fixed is not None:
        raise TypeError("no AIR has fixed columns, so fixed must be None")


def _witnesses(system: System, traces: Any, public: Values, fixed: Fixed | None) -> list[Witness]:
    _require_fixed(system, fixed, Fixed, "commit_fixed(...)")
    if fixed and (fixed.options != options_of(system) or len(fixed.tables) != len(system.airs)):
        raise ValueError("the fixed columns were committed for another configuration or other AIRs")
    witnesses, field = [], system.config.params.field
    for k, (air, trace, values) in enumerate(
        zip(
            system.airs,
            system.one_for_each("traces", traces),
            system.public_values(public),
            strict=True,
        )
    ):
        trace, table = (
            checked_table(air, "the trace", trace, air.layout.width, field),
            fixed.tables[k] if fixed else None,
        )
        wanted = (air.layout.fixed_width, trace.shape[1]) if air.layout.fixed_width else None
        if (shape := getattr(table, "shape", None)) != wanted:
            raise ValueError(
                f"the fixed table of {air.name!r} must have shape {wanted}, got {shape}"
            )
        witnesses.append(Witness(trace, values, table))
    return witnesses


def prove(
    config: Config,
    airs: Airs,
    traces: Values | Sequence[Values],
    public: Values = (),
    *,
    fixed: Fixed | None = None,
    implementation: Implementation = None,
) -> Proof:
    """Proves that each `[width, rows]` trace satisfies its AIR, and that the lookups balance.

    The heights are powers of two. A wrong trace raises `ConstraintError`, under `jit` only once
    the proof's bytes are asked for.

    >>> air = jf.Air(lambda t: [t.row * t.row - t.row], width=1)
    >>> config = jf.stark.Config(jf.poseidon2.PLONKY3_KOALABEAR, zero_knowledge=False)
    >>> jf.stark.verify(config, air, jf.stark.prove(config, air, [[0, 1]]).to_bytes())
    (2,)
    """
    check_implementation(implementation)
    system = system_of(config, airs)
    witnesses = _witnesses(system, traces, public, fixed)
    statement = statement_of(
        system, _checked_heights(system, [x.trace.shape[1] for x in witnesses])
    )
    keys = masks.fresh_keys(witnesses) if config.zero_knowledge else None
    proof = Proof(
        statement, *prover.run(statement, witnesses, fixed and fixed.tree, keys, implementation)
    )
    if not isinstance(proof._words, jax.core.Tracer):
        proof._checked_words(witnesses)
    return proof


def _proved_statement(
    system: System, data: bytes, stated: Sequence[Sequence[int | None]]
) -> Statement:
    bits = [x - system.config.zero_knowledge for x in encoding.read_degree_bits(system, data)]
    require(
        all(0 <= x <= system.config.params.field.two_adicity for x in bits),
        "a height is impossible",
    )
    heights = tuple(1 << x for x in bits)
    for own in stated:
        fits = all(wanted in (None, n) for wanted, n in zip(own, heights, strict=True))
        require(fits, f"the proof has the heights {heights}, not {tuple(own)}")
    try:
        return statement_of(system, heights)
    except ValueError as error:
        raise InvalidProof(f"the heights {heights} are impossible: {error}") from None


def verify(
    config: Config,
    airs: Airs,
    data: Buffer,
    public: Values = (),
    *,
    fixed: Commitment | None = None,
    heights: Sequence[int] | None = None,
) -> tuple[int, ...]:
    """The heights that `data` proves. Otherwise it raises `InvalidProof` with the failed check.

    Without `heights`, the prover chooses them. It runs on the CPU, and cannot be traced.

    >>> air = jf.Air(lambda t: [t.row * t.row - t.row], width=1)
    >>> config = jf.stark.Config(jf.poseidon2.PLONKY3_KOALABEAR, zero_knowledge=False)
    >>> data = jf.stark.prove(config, air, [[0, 1]]).to_bytes()
    >>> jf.stark.verify(config, air, data, heights=[4])
    Traceback (most recent call last):
    jaxfield.InvalidProof: the proof has the heights (2,), not (4,)
    """
    system = system_of(config, airs)
    _require_fixed(system, fixed, Commitment, "commit_fixed(...).commitment")
    if not isinstance(data, Buffer):
        raise TypeError(f"expected a proof's bytes, as from to_bytes(), got {type(data).__name__}")
    stated: list[Any] = [] if heights is None else [_checked_heights(system, heights)]
    if fixed:
        if [x is not None for x in fixed.heights] != [
            air.layout.fixed_width > 0 for air in system.airs
        ]:
            raise ValueError("the fixed columns were committed for other AIRs")
        stated.append(fixed.heights)
    cpu = jax.local_devices(backend="cpu")[0]
    with (
        jax.default_device(cpu),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
    ):
        values, cap = jax.device_put((system.public_values(public), fixed and fixed.cap), cpu)
        statement = _proved_statement(system, bytes(data), stated)
        verifier.check(statement, encoding.read(statement, bytes(data)), values, cap)
    return statement.heights


def security(config: Config, airs: Airs, heights: Sequence[int]) -> Security:
    """The level in bits of proofs of these heights, conjectured and proven.

    >>> air = jf.Air(lambda t: [t.row * t.row - t.row], width=1)
    >>> config = jf.stark.Config(jf.poseidon2.PLONKY3_KOALABEAR, zero_knowledge=False)
    >>> [int(bits) for bits in jf.stark.security(config, air, [2**20])]
    [100, 59]
    """
    system = system_of(config, airs)
    statement = statement_of(system, _checked_heights(system, heights))
    return security_of(statement.config, statement.sizes)
