"""Fixed columns, which are committed once for many proofs."""

from __future__ import annotations

import dataclasses
import functools
import io
import json
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxfield import fri
from jaxfield.air import Air
from jaxfield.air.tables import checked_table
from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.field import BUILTIN
from jaxfield.arrays.shapes import stack
from jaxfield.merkle import MixedTree
from jaxfield.runtime.operation import Implementation
from jaxfield.runtime.sizes import exact_log2
from jaxfield.stark.config import Config
from jaxfield.stark.system import System, system_of

_FORMAT = {"format": "jaxfield-stark-commitment", "version": 1}


@dataclasses.dataclass(frozen=True, eq=False)
class Commitment:
    """What a verifier keeps of fixed columns: their `cap`, and each AIR's height or None.

    >>> air = jf.Air(lambda t: [t.row - t.fixed], width=1, fixed_width=1)
    >>> config = jf.stark.Config(jf.poseidon2.PLONKY3_KOALABEAR, zero_knowledge=False)
    >>> jf.stark.commit_fixed(config, air, [[1, 2]]).commitment.heights
    (2,)
    """

    cap: FieldArray
    heights: tuple[int | None, ...]

    def to_json(self) -> str:
        """For `from_json`.

        >>> jf.stark.Commitment(jf.KoalaBear([[7]]), (4,)).to_json()[-29:]
        '"cap": [[7]], "heights": [4]}'
        """
        parts = {"field": self.cap.field.name, "cap": self.cap.tolist(), "heights": self.heights}
        return json.dumps(_FORMAT | parts)

    @classmethod
    def from_json(cls, text: str | bytes) -> Commitment:
        """Raises `ValueError` for a document that is malformed.

        >>> text = jf.stark.Commitment(jf.KoalaBear([[7]]), (4,)).to_json()
        >>> jf.stark.Commitment.from_json(text).cap
        KoalaBear([[7]])
        """
        try:
            parts = json.loads(text)
            if {key: parts[key] for key in _FORMAT} != _FORMAT:
                raise ValueError(f"it must start with {_FORMAT}")
            return cls(BUILTIN[parts["field"]](parts["cap"]), tuple(parts["heights"]))
        except (KeyError, RecursionError, TypeError, ValueError) as error:
            raise ValueError(f"this is no valid commitment: {error!r}") from None


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Fixed:
    """What a prover keeps of fixed columns: a pytree of the `tables` and their `tree`.

    >>> air = jf.Air(lambda t: [t.row - t.fixed], width=1, fixed_width=1)
    >>> config = jf.stark.Config(jf.poseidon2.PLONKY3_KOALABEAR, zero_knowledge=False)
    >>> jf.stark.commit_fixed(config, air, [[1, 2]]).tables
    (KoalaBear([[1, 2]]),)
    """

    tables: tuple[FieldArray | None, ...]
    tree: MixedTree
    options: tuple = dataclasses.field(metadata={"static": True})  # that the tree depends on

    @property
    def commitment(self) -> Commitment:
        """For the verifier."""
        return Commitment(
            self.tree.cap, tuple(None if x is None else x.shape[1] for x in self.tables)
        )

    def to_bytes(self) -> bytes:
        """The tables, as a NumPy archive of canonical integers named by their AIRs' places.

        >>> air = jf.Air(lambda t: [t.row - t.fixed], width=1, fixed_width=1)
        >>> config = jf.stark.Config(jf.poseidon2.PLONKY3_KOALABEAR, zero_knowledge=False)
        >>> jf.stark.commit_fixed(config, air, [[1, 2]]).to_bytes()[:2]
        b'PK'
        """
        tables: dict[str, Any] = {
            str(k): x.to_numpy() for k, x in enumerate(self.tables) if x is not None
        }
        np.savez(file := io.BytesIO(), **tables)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, config: Config, airs: Air | Sequence[Air], data: bytes) -> Fixed:
        """Commits to the stored tables again.

        >>> air = jf.Air(lambda t: [t.row - t.fixed], width=1, fixed_width=1)
        >>> config = jf.stark.Config(jf.poseidon2.PLONKY3_KOALABEAR, zero_knowledge=False)
        >>> data = jf.stark.commit_fixed(config, air, [[1, 2]]).to_bytes()
        >>> jf.stark.Fixed.from_bytes(config, air, data).tables
        (KoalaBear([[1, 2]]),)
        """
        system = system_of(config, airs)
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            tables: list[Any] = [archive.get(str(k)) for k in range(len(system.airs))]
        return commit_fixed(config, airs, tables if system.is_batch else tables[0])


def options_of(system: System) -> tuple:
    config = system.config
    return config.params, config.log_blowup, config.cap_height, config.zero_knowledge


def interleaved(even: FieldArray, odd: FieldArray) -> FieldArray:
    return stack([even, odd], -1).reshape(len(even), -1)


@functools.partial(jax.jit, static_argnums=(0, 2))
def _tree(
    config: Config, tables: Sequence[FieldArray], implementation: Implementation
) -> MixedTree:
    """Fixed columns are no secret, so their masks and salts are zeros."""
    zeros = config.params.field.zeros
    if config.zero_knowledge:
        tables = [interleaved(x, zeros(x.shape)) for x in tables]
    salts = zeros if config.zero_knowledge else None
    return fri.commit(config._fri, tables, salts=salts, implementation=implementation)


def commit_fixed(
    config: Config,
    airs: Air | Sequence[Air],
    tables: Values | Sequence[Values | None],
    *,
    implementation: Implementation = None,
) -> Fixed:
    """Commits to each AIR's `[fixed_width, rows]` table, or None for an AIR that has none.

    The prover keeps the result, and the verifier its `commitment`.

    >>> air = jf.Air(lambda t: [t.row - t.fixed], width=1, fixed_width=1)
    >>> config = jf.stark.Config(jf.poseidon2.PLONKY3_KOALABEAR, zero_knowledge=False)
    >>> jf.stark.commit_fixed(config, air, [[1, 2]]).commitment.cap.shape
    (1, 8)
    """
    system, checked = system_of(config, airs), list[FieldArray | None]()
    for air, table in zip(system.airs, system.one_for_each("tables", tables), strict=True):
        width = air.layout.fixed_width
        if (table is None) != (width == 0):
            raise ValueError(
                f"{air.name!r} has {width} fixed columns, and None stands for exactly 0"
            )
        checked.append(
            checked_table(air, "the fixed table", table, width, config.params.field)
            if width
            else None
        )
    present = [x for x in checked if x is not None]
    if not present:
        raise ValueError("no AIR has fixed columns")
    for table in present:
        exact_log2("the height of a fixed table", table.shape[1], 32)
    return Fixed(tuple(checked), _tree(system.config, present, implementation), options_of(system))
