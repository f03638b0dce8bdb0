"""What FRI's parameters and the matrices' shapes fix: the folds, the seeds and the proof's form."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax

from jaxfield import poseidon2
from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.field import Field
from jaxfield.arrays.operands import field_operands
from jaxfield.fields.planes import Shape
from jaxfield.fri.seeds import Steps
from jaxfield.merkle.arguments import MAX_DEPTH
from jaxfield.merkle.mixed import MAX_INDICES, MixedOpening, levels_of
from jaxfield.poseidon2.parameters import require_parameters
from jaxfield.runtime.sizes import count

MAX_GRINDING_BITS = 30
_LIMITS = {
    "log_blowup": (1, 8),
    "num_queries": (1, MAX_INDICES),
    "max_log_arity": (1, 8),
    "log_final_poly_len": (0, 16),
    "cap_height": (0, 16),
    "salt_size": (0, 64),
}


def checked_option(name: str, value: int) -> int:
    least, most = _LIMITS.get(name, (0, MAX_GRINDING_BITS))
    if (number := count(name, value, most)) < least:
        raise ValueError(f"{name} must be at least {least}")
    return number


def checked_challenge_field(params: poseidon2.Parameters, field: Field | None) -> Field:
    require_parameters(params)
    if not (params.absorbs_length and params.skips_empty_grind and params.field.is_builtin):
        raise ValueError(f"{params} is no set for Plonky3's transcript, such as PLONKY3_KOALABEAR")
    field = params.field.extension if field is None else field
    if (
        not isinstance(field, Field)
        or field.base is not params.field
        or field.degree == 1
        or not field.is_builtin
    ):
        raise TypeError(
            f"challenge_field must be a built-in extension of {params.field}, got {field!r}"
        )
    return field


@dataclasses.dataclass(frozen=True, init=False)
class Parameters:
    """FRI's options, under Plonky3's names. With a `salt_size`, each row of each tree is salted.

    >>> params = jf.poseidon2.PLONKY3_BABYBEAR
    >>> jf.fri.Parameters(params, log_blowup=2, num_queries=50).challenge_field
    BabyBear4
    """

    params: poseidon2.Parameters
    challenge_field: Field
    log_blowup: int
    num_queries: int
    max_log_arity: int
    log_final_poly_len: int
    cap_height: int
    batch_proof_of_work_bits: int
    commit_proof_of_work_bits: int
    query_proof_of_work_bits: int
    salt_size: int

    def __init__(
        self,
        params: poseidon2.Parameters,
        *,
        log_blowup: int,
        num_queries: int,
        challenge_field: Field | None = None,
        max_log_arity: int = 3,
        log_final_poly_len: int = 0,
        cap_height: int = 0,
        batch_proof_of_work_bits: int = 0,
        commit_proof_of_work_bits: int = 0,
        query_proof_of_work_bits: int = 16,
        salt_size: int = 0,
    ) -> None:
        given = locals()
        vars(self).update(
            params=params, challenge_field=checked_challenge_field(params, challenge_field)
        )
        for field in dataclasses.fields(self)[2:]:
            vars(self)[field.name] = checked_option(field.name, given[field.name])

    def _extended_bits(self, log_height: int) -> int:
        bits, field = log_height + self.log_blowup, self.params.field
        if bits > (most := min(field.two_adicity, MAX_DEPTH)):
            raise ValueError(
                f"2^{log_height} rows extend to 2^{bits}, past the limit of 2^{most} in {field}"
            )
        return bits


def checked_point(parameters: Parameters, point: Values) -> FieldArray:
    _, z = field_operands(FieldArray(parameters.params.field, ()), point)
    if z.shape:
        raise ValueError(f"a point is a single element, got shape {z.shape}")
    return z if z.field is parameters.challenge_field else z.astype(parameters.challenge_field)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Proof:
    """A pytree. `inputs` opens each committed tree, and `folds` each of FRI's own.

    A fold's row leaves out the entry that the verifier computes. Salts follow the rows they salt.

    >>> parameters = jf.fri.Parameters(jf.poseidon2.PLONKY3_KOALABEAR, log_blowup=1, num_queries=2)
    >>> tree, c = jf.fri.commit(parameters, [[[5, 1]]]), jf.Challenger(parameters.params)
    >>> len(jf.fri.open(parameters, [tree], [[[10]]], c)[2].folds)
    1
    """

    batch_witness: FieldArray
    caps: tuple[FieldArray, ...]
    commit_witnesses: tuple[FieldArray, ...]
    inputs: tuple[MixedOpening, ...]
    folds: tuple[MixedOpening, ...]
    final_polynomial: FieldArray
    query_witness: FieldArray


@dataclasses.dataclass(frozen=True, eq=False)
class Slot:
    """In place of an array of a proof. Without a field, it is a count."""

    field: Field | None
    shape: Shape = ()


class Matrix(NamedTuple):
    width: int
    log_height: int  # before it is extended
    points: int


class Layout:
    """For the matrices of each tree."""

    def __init__(self, parameters: Parameters, trees: Sequence[Sequence[Matrix]]) -> None:
        self.parameters, self.trees = parameters, trees
        matrices = [matrix for tree in trees for matrix in tree]
        if not matrices or not all(x.points and x.width for x in matrices) or not all(trees):
            raise ValueError("each tree needs a matrix, and each matrix a column and a point")
        inputs = {parameters._extended_bits(x.log_height) for x in matrices}
        self.top, self.end = max(inputs), parameters.log_blowup + parameters.log_final_poly_len
        if parameters.log_final_poly_len and min(inputs) <= self.end:
            raise ValueError(
                f"with log_final_poly_len={parameters.log_final_poly_len}, each matrix must have "
                f"more than {1 << parameters.log_final_poly_len} rows"
            )
        self.log_arities: list[int] = []
        while (bits := self.top - sum(self.log_arities)) > self.end:
            stop = max([self.end, *(x for x in inputs if x < bits)])
            self.log_arities.append(min(parameters.max_log_arity, bits - stop))
        self.input_shapes = [
            self.salted([(x.width, 1 << x.log_height + parameters.log_blowup) for x in tree])
            for tree in trees
        ]
        self.fold_shapes = [
            self.salted([(1 << k, 1 << self.top - sum(self.log_arities[: i + 1]))])
            for i, k in enumerate(self.log_arities)
        ]
        self.input_caps = [*map(self._cap, self.input_shapes)]

    def salted(self, shapes: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
        size = self.parameters.salt_size
        return [
            x
            for width, height in shapes
            for x in [(width, height), (size, height)][: 1 + bool(size)]
        ]

    def _depth(self, shapes: Sequence[tuple[int, int]]) -> int:
        return levels_of([height for _, height in shapes], self.parameters.cap_height)[1]

    def _cap(self, shapes: Sequence[tuple[int, int]]) -> Slot:
        params, height = self.parameters.params, max(height for _, height in shapes)
        return Slot(params.field, (height >> self._depth(shapes), params.rate))

    def _opening(self, shapes: Sequence[tuple[int, int]], is_fold: bool) -> MixedOpening:
        params, queries = self.parameters.params, self.parameters.num_queries
        rows = [Slot(params.field, (queries, width)) for width, _ in shapes]
        if is_fold:
            rows[0] = Slot(self.parameters.challenge_field, (queries, shapes[0][0] - 1))
        parts: Any = (
            tuple(rows),
            Slot(params.field, (queries * self._depth(shapes), params.rate)),
            Slot(None),
        )
        return MixedOpening(*parts)

    def proof(self) -> Any:
        """A `Proof` of slots."""
        parameters, base = self.parameters, self.parameters.params.field
        parts: Any = (
            Slot(base),
            tuple(map(self._cap, self.fold_shapes)),
            tuple(Slot(base) for _ in self.fold_shapes),
            tuple(self._opening(shapes, False) for shapes in self.input_shapes),
            tuple(self._opening(shapes, True) for shapes in self.fold_shapes),
            Slot(parameters.challenge_field, (1 << parameters.log_final_poly_len,)),
            Slot(base),
        )
        return Proof(*parts)

    def opening_seed(self) -> list[int]:
        steps, numbers = Steps(self.parameters.challenge_field), [len(self.trees)]
        for tree in self.trees:
            numbers += [len(tree), *(matrix.points for matrix in tree)]
            for width in (matrix.width for matrix in tree for _ in range(matrix.points)):
                steps.values("claimed_evaluations", width)
        steps.grind("batch_pow", self.parameters.batch_proof_of_work_bits)
        steps.challenge("alpha")
        steps.inner_protocol("low_degree_test")
        return steps.seed("p3-fri-pcs", numbers)

    def folding_seed(self) -> list[int]:
        parameters, steps = self.parameters, Steps(self.parameters.challenge_field)
        for _ in self.log_arities:
            steps.cap("commit_phase_commitment")
            steps.grind("commit_pow", parameters.commit_proof_of_work_bits)
            steps.challenge("fold_challenge")
        steps.values("final_poly", 1 << parameters.log_final_poly_len)
        steps.grind("query_pow", parameters.query_proof_of_work_bits)
        steps.indices(parameters.num_queries, self.top)
        return steps.seed(
            "p3-fri", [parameters.log_blowup, parameters.max_log_arity, *self.log_arities]
        )
