"""A proof's messages, and their bytes in postcard as Plonky3 writes them.

A statement fixes every byte but the elements and the lengths of the lists of siblings. So each
stretch of a proof is a template, whose gaps take the words of some arrays.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield import fri
from jaxfield.arrays.array import FieldArray
from jaxfield.fri.layout import Slot
from jaxfield.merkle import MixedOpening
from jaxfield.runtime.failures import InvalidProof, require
from jaxfield.stark.statement import Statement
from jaxfield.stark.system import System

_GAP = -1
_NONE, _SOME = [0], [1]


class Messages(NamedTuple):
    """`opened` and `masks` have `[points, columns]` values for each matrix of each tree."""

    caps: dict[str, FieldArray]
    opened: dict[str, list[FieldArray]]
    masks: dict[str, list[FieldArray]]
    opening: fri.Proof
    terminals: list[FieldArray]
    witnesses: dict[str, FieldArray]


class _Stretch(NamedTuple):
    """The slots' rows lie side by side in the gaps."""

    template: np.ndarray
    slots: Sequence[Slot] = ()
    rows: int = 1


def _varint(n: int) -> list[int]:
    return [n & 127 | 128, *_varint(n >> 7)] if n > 127 else [n]


def _joined(*parts: Any) -> np.ndarray:
    return np.concatenate([np.array(part, np.int16) for part in (*parts, ())])


def _gaps(slot: Any, elements: int = 1) -> np.ndarray:
    return np.full(4 * slot.field.words * elements, _GAP, np.int16)


def _row(slot: Any) -> np.ndarray:
    """A list of as many elements as the slot's last axis has."""
    return _joined(_varint(slot.shape[-1]), _gaps(slot, slot.shape[-1]))


def _list(count: int, item: np.ndarray) -> np.ndarray:
    return _joined(_varint(count), np.tile(item, count))


def _bytes(*parts: Any) -> _Stretch:
    return _Stretch(_joined(*parts))


def _element(slot: Any) -> _Stretch:
    return _Stretch(_gaps(slot), [slot])


def _cap(slot: Any) -> _Stretch:
    return _Stretch(_list(slot.shape[0], _gaps(slot, slot.shape[1])), [slot])


def _slots(statement: Statement) -> Any:
    """`Messages` of slots."""
    field, trees = statement.config.challenge_field, statement.trees
    return Messages._make(
        [
            {
                name: cap
                for name, cap in zip(trees, statement.layout.input_caps, strict=True)
                if name != "fixed"
            },
            {
                name: [Slot(field, (x.points, x.width)) for x in tree]
                for name, tree in trees.items()
            },
            {
                name: [Slot(field, (x.points, x.masks)) for x in tree]
                for name, tree in trees.items()
            },
            statement.layout.proof(),
            [Slot(field) for _ in trees.get("lookup", ())],
            {name: Slot(field.base) for name in ["ood", "lookup"][: 1 + ("lookup" in trees)]},
        ]
    )


def _opened(statement: Statement, slots: Any, table: int) -> Iterator[_Stretch]:
    def own(tree: str) -> list[Slot]:
        return [slots.opened[tree][k] for k in statement.places(tree, table)]

    def two_rows(slot: Slot) -> np.ndarray:
        return _joined(_row(slot), *((_SOME, _row(slot)) if slot.shape[0] > 1 else [_NONE]))

    [main], chunks = own("main"), own("quotient")
    yield _Stretch(two_rows(main), [main])
    yield from [_Stretch(_joined(_SOME, two_rows(x)), [x]) for x in own("fixed")] or [
        _bytes(_NONE, _NONE)
    ]
    yield _Stretch(_list(len(chunks), _row(chunks[0])), chunks)
    yield from [_Stretch(_joined(_SOME, _row(x)), [x]) for x in own("random")] or [_bytes(_NONE)]
    if statement.system.is_batch:
        yield from [_Stretch(np.tile(_row(x), 2), [x]) for x in own("lookup")] or [_bytes([0, 0])]


def _opening(statement: Statement, slots: Any) -> Iterator[_Stretch | MixedOpening]:
    hides = statement.config.zero_knowledge
    proof, queries = slots.opening, statement.layout.parameters.num_queries

    def for_each_query(matrices: Sequence[Any]) -> _Stretch:
        rows = _joined(_varint(len(matrices)), *map(_row, matrices))
        return _Stretch(_list(queries, rows), matrices, queries)

    if hides:
        yield _bytes(_varint(len(slots.masks)))
        for tree in slots.masks.values():
            yield _bytes(_varint(len(tree)))
            yield from (_Stretch(_list(x.shape[0], _row(x)), [x]) for x in tree)
    yield _element(proof.batch_witness)
    yield _bytes(_varint(len(proof.caps)))
    yield from map(_cap, proof.caps)
    yield _Stretch(_list(len(proof.caps), _gaps(proof.batch_witness)), proof.commit_witnesses)
    for openings in (proof.inputs, proof.folds):
        yield _bytes(_varint(len(openings)))
        for opening in openings:
            rows = opening.rows[:: 1 + hides]
            yield (
                for_each_query(rows)
                if openings is proof.inputs
                else _Stretch(_list(queries, _row(*rows)), rows)
            )
            yield from [for_each_query(opening.rows[1::2])] if hides else ()
            yield opening
    yield _Stretch(_row(proof.final_polynomial), [proof.final_polynomial])
    yield _element(proof.query_witness)


@functools.lru_cache(maxsize=64)
def _format(statement: Statement) -> tuple[Any, list[_Stretch | MixedOpening]]:
    """The slots, and the stretches that name them. An opening stands for its list of siblings."""
    slots, tables, is_batch = (
        _slots(statement),
        range(len(statement.tables)),
        statement.system.is_batch,
    )

    def optional(given: Sequence[Slot | None], stretch: Any) -> list[_Stretch]:
        return [_bytes(_SOME), *map(stretch, given)] if any(given) else [_bytes(_NONE)]

    parts: list[_Stretch | MixedOpening] = [_cap(slots.caps["main"])]
    parts += optional([slots.caps.get("lookup")], _cap) if is_batch else []
    parts += [_cap(slots.caps["quotient"]), *optional([slots.caps.get("random")], _cap)]
    count = [_bytes(_varint(len(tables)))] * is_batch
    parts += [
        *count,
        *(x for table in tables for x in _opened(statement, slots, table)),
        *_opening(statement, slots),
    ]
    parts += count
    for table in tables if is_batch else ():
        parts += optional([slots.terminals[k] for k in statement.places("lookup", table)], _element)
    parts += [*count, _bytes(statement.degree_bits)]
    parts += optional([slots.witnesses.get("lookup")], _element) if is_batch else []
    return slots, [*parts, _element(slots.witnesses["ood"])]


def _is_array(x: object) -> bool:
    return isinstance(x, FieldArray)


def packed(messages: Messages) -> jax.Array:
    """All words in one array, so that one transfer brings them to the host."""
    arrays = jax.tree.leaves(messages, is_leaf=_is_array)
    return jnp.concatenate(
        [(x.to_words() if _is_array(x) else x).astype(np.uint32).ravel() for x in arrays]
    )


def _size(slot: Slot) -> int:
    return math.prod(slot.shape) * (slot.field.words if slot.field else 1)


def write(statement: Statement, words: np.ndarray) -> bytes:
    messages, stretches = _format(statement)
    slots = jax.tree.leaves(messages)
    of_slot: dict[Any, np.ndarray] = dict(
        zip(slots, np.split(words, np.cumsum([*map(_size, slots)])[:-1]), strict=True)
    )
    pieces = []
    for part in stretches:
        if isinstance(part, MixedOpening):
            count, siblings = int(of_slot[part.count][0]), of_slot[part.siblings]
            pieces += [
                bytes(_varint(count)),
                siblings[: count * part.siblings.shape[1] * part.siblings.field.words].tobytes(),
            ]
            continue
        piece = part.template.astype(np.uint8)
        if part.slots:
            rows = np.concatenate(
                [of_slot[x].reshape(part.rows, _size(x) // part.rows) for x in part.slots], 1
            )
            piece[part.template == _GAP] = rows.view(np.uint8).ravel()
        pieces.append(piece.tobytes())
    return b"".join(pieces)


def read_degree_bits(system: System, data: bytes) -> list[int]:
    """They lie just before the last witnesses."""
    element = 4 * system.config.params.field.words
    after = element + system.is_batch * (1 + element * any(air.lookups for air in system.airs))
    require(len(data) >= after + len(system.airs), "the proof is cut short")
    return [*data[-after - len(system.airs) : -after]]


def _array(slot: Any, words: np.ndarray, shape: tuple[int, ...]) -> FieldArray:
    field = slot.field
    require(
        words.ravel().view(f"u{4 * field.coefficient_words}") < field.modulus,
        "a word is not below p",
    )
    planes = words.reshape(*shape, field.words)
    return FieldArray(field, tuple(jax.device_put(planes[..., w]) for w in range(field.words)))


def read(statement: Statement, data: bytes) -> Messages:
    """Takes only the one encoding of each proof."""
    messages, stretches = _format(statement)
    rest, arrays = np.frombuffer(data, np.uint8), dict[Any, Any]()

    def take(template: np.ndarray) -> np.ndarray:
        nonlocal rest
        piece, rest, is_gap = rest[: template.size], rest[template.size :], template == _GAP
        require(piece.size == template.size, "the proof is cut short")
        require((piece == template) | is_gap, "a length or tag does not fit the statement")
        return piece[is_gap].view(np.uint32)

    def leading_count(most: int) -> int:
        count = 0
        for k, byte in enumerate(rest[:4].tolist()):
            count |= (byte & 127) << 7 * k
            if byte < 128 and count <= most:
                return count
        raise InvalidProof("a list of siblings has an impossible length")

    # Lists of siblings are padded to one length, so that they share their compiled checks.
    room = statement.layout.parameters.num_queries * 32
    for part in stretches:
        if isinstance(part, MixedOpening):
            rate, count = part.siblings.shape[1], leading_count(part.siblings.shape[0])
            words = take(_list(count, _gaps(part.siblings, rate)))
            words = np.pad(words, (0, (room - count) * rate * part.siblings.field.words))
            arrays |= {
                part.siblings: _array(part.siblings, words, (room, rate)),
                part.count: np.int32(count),
            }
            continue
        words = take(part.template)
        ends = np.cumsum([_size(x) // part.rows for x in part.slots], dtype=int)
        for slot, own in zip(
            part.slots,
            np.split(words.reshape(part.rows, words.size // part.rows), ends, 1),
            strict=False,
        ):
            arrays[slot] = _array(slot, np.ascontiguousarray(own), slot.shape)
    require(not rest.size, "there are bytes left over")
    return jax.tree.map(
        lambda x: arrays[x] if x in arrays else _array(x, np.zeros(0, np.uint32), x.shape),
        messages,
    )
