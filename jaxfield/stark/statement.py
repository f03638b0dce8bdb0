"""What the configuration, the AIRs and their heights fix, for the prover and the verifier alike."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from jaxfield.air.definition import SELECTORS, Definition
from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.field import Field
from jaxfield.fri.layout import Layout, Matrix
from jaxfield.fri.seeds import Steps
from jaxfield.stark import soundness
from jaxfield.stark.config import Config
from jaxfield.stark.degrees import columns_and_degree, constraint_degree
from jaxfield.stark.logup import Column
from jaxfield.stark.system import System


class Table(NamedTuple):
    air: Definition
    height: int
    columns: tuple[Column, ...]  # of its lookups
    degree: int
    chunks: int  # of its quotient

    @property
    def sources(self) -> set[str]:
        """What its constraints read."""
        return {*self.air.reads, *(SELECTORS if self.columns else ())}

    def chunk_shifts(self, field: Field) -> list[int]:
        """Chunk j has the quotient's values on the trace's subgroup times shift j."""
        p = field.modulus
        root = pow(field.generator, (p - 1) // (self.height * self.chunks), p)
        return [field.generator * pow(root, j, p) % p for j in range(self.chunks)]

    def chunk_weights(self, field: Field) -> list[int]:
        """1 over the product, on each chunk's domain, of the others' vanishing polynomials."""
        p, weights = field.modulus, []
        powers = [pow(shift, self.height, p) for shift in self.chunk_shifts(field)]
        for own in powers:
            factors = (own * pow(other, -1, p) - 1 for other in powers if other != own)
            weights.append(pow(functools.reduce(lambda a, b: a * b % p, factors, 1), -1, p))
        return weights


class Opened(NamedTuple):
    """A committed matrix. It is opened at zeta, and with two points at the next row too."""

    table: int
    width: int
    masks: int
    points: int


@dataclasses.dataclass(frozen=True)
class Statement:
    system: System
    heights: tuple[int, ...]

    @functools.cached_property
    def tables(self) -> list[Table]:
        config, tables = self.system.config, []
        for number, (air, n) in enumerate(zip(self.system.airs, self.heights, strict=True)):
            hides = config.zero_knowledge
            columns, degree, bits = columns_and_degree(
                air, config.params.field.modulus, number, n if air.periodic else None, hides
            )
            tables.append(Table(air, n, columns, degree, 1 << bits + hides))
        return tables

    @functools.cached_property
    def trees(self) -> dict[str, list[Opened]]:
        """In the order in which they are opened."""
        masks, degree = self.system.config._masks, self.system.config.challenge_field.degree
        trees: dict[str, list[Opened]] = {
            name: [] for name in ("random", "main", "quotient", "fixed", "lookup")
        }
        for k, (air, _, columns, _, chunks) in enumerate(self.tables):
            trees["random"] += [Opened(k, degree, masks, 1)] * bool(masks)
            trees["main"] += [Opened(k, air.layout.width, masks, 1 + bool(air.next_columns))]
            trees["quotient"] += [Opened(k, degree, masks, 1)] * chunks
            fixed = Opened(k, air.layout.fixed_width, 0, 1 + bool(air.fixed_next_columns))
            trees["fixed"] += [fixed] * bool(fixed.width)
            trees["lookup"] += [Opened(k, (len(columns) + 1) * degree, 0, 2)] * bool(columns)
        return {name: tree for name, tree in trees.items() if tree}

    def places(self, tree: str, table: int) -> list[int]:
        """Of a table's matrices in a tree."""
        return [k for k, x in enumerate(self.trees.get(tree, ())) if x.table == table]

    def points(self, zeta: FieldArray) -> list[list[list[FieldArray]]]:
        """For each matrix of each tree."""
        both = {n: [zeta, zeta * zeta.field.base.root_of_unity(n)] for n in self.heights}
        return [
            [both[self.heights[x.table]][: x.points] for x in tree] for tree in self.trees.values()
        ]

    @functools.cached_property
    def buses(self) -> dict[Hashable, int]:
        names = dict.fromkeys(column.bus for table in self.tables for column in table.columns)
        return {name: number for number, name in enumerate(names)}

    @functools.cached_property
    def sizes(self) -> soundness.Sizes:
        matrices = [x for tree in self.trees.values() for x in tree]
        lookups = [x for air in self.system.airs for x in air.lookups]
        return soundness.Sizes(
            max(self.heights) << self.system.config.zero_knowledge,
            sum(len(x.air.constraints) + len(x.columns) + 3 * bool(x.columns) for x in self.tables),
            max(table.degree for table in self.tables),
            max(table.chunks for table in self.tables),
            max(x.points for x in matrices),
            sum(x.points * (x.width + x.masks) for x in matrices),
            len(lookups),
            max([1, *(len(x.values) for x in lookups)]),
        )

    @functools.cached_property
    def config(self) -> Config:
        return soundness.with_choices(self.system.config, self.sizes)

    @property
    def degree_bits(self) -> list[int]:
        return [n.bit_length() - 1 + self.system.config.zero_knowledge for n in self.heights]

    @functools.cached_property
    def layout(self) -> Layout:
        bits = self.degree_bits
        trees = [
            [Matrix(x.width + x.masks, bits[x.table], x.points) for x in tree]
            for tree in self.trees.values()
        ]
        return Layout(self.config._fri, trees)

    def require_possible(self) -> None:
        field, config = self.config.challenge_field, self.config
        for air, n, _, _, chunks in self.tables:
            if (
                "is_transition" in air.reads
                and not config.zero_knowledge
                and constraint_degree(air, field.modulus, n) >= (chunks + 1) * n
            ):
                raise ValueError(
                    f"the quotient of {air.name!r} does not fit, as Plonky3 counts is_transition "
                    "as degree 0. Multiply a constraint by it only once."
                )
            if n * chunks > 1 << (most := field.two_adicity):
                raise ValueError(
                    f"{air.name!r} needs {chunks} x {n} points, past the limit of 2^{most}"
                )
            if n < (period := max(map(len, air.periodic), default=1)):
                raise ValueError(f"{air.name!r} has {n} rows, fewer than its period of {period}")
        for x in self.trees["main"] + self.trees.get("fixed", []) if config.zero_knowledge else ():
            least = 2 * (config._fri.num_queries + field.degree * x.points)
            if self.heights[x.table] < least:
                raise ValueError(
                    f"zero knowledge needs at least {least} rows, so that the masks cover what "
                    f"is opened, got {self.heights[x.table]}"
                )
        if sum(x.height * y.bound for x in self.tables for y in x.columns) >= field.modulus:
            raise ValueError("the lookups' bounds times the heights reach p, so counts could wrap")
        _ = self.layout  # it has checks of its own

    @functools.cached_property
    def seed(self) -> list[int]:
        steps, first = Steps(self.config.challenge_field), self.tables[0]
        hides, grinding = self.config.zero_knowledge, self.config.ood_proof_of_work_bits or 0
        if not self.system.is_batch:
            for label in ["trace_commitment", "preprocessed_commitment"][
                : 1 + ("fixed" in self.trees)
            ]:
                steps.cap(label)
            steps.public(first.air.layout.num_public)
            steps.challenge("alpha")
            for label in ["quotient_commitment", "random_commitment"][: 1 + hides]:
                steps.cap(label)
            steps.grind("ood_pow", grinding)
            [bits], air = self.degree_bits, first.air
            numbers = [
                bits,
                bits - hides,
                air.layout.width,
                air.layout.fixed_width,
                len(air.periodic),
            ]
            numbers += [first.chunks, bool(air.next_columns), bool(air.fixed_next_columns)]
        else:
            self._describe_batch(steps)
            steps.grind("ood_pow", grinding, even_if_empty=True)
            layouts = [air.layout for air in self.system.airs]
            numbers = [len(layouts), *(x.width for x in layouts), *(x.fixed_width for x in layouts)]
        steps.challenge("zeta")
        steps.inner_protocol("opening_argument")
        return steps.seed("p3-batch-stark" if self.system.is_batch else "p3-uni-stark", numbers)

    def _describe_batch(self, steps: Steps) -> None:
        for _ in self.tables:
            steps.values("degree_bits")
        steps.cap("main_commitment")
        for air in self.system.airs:
            steps.public(air.layout.num_public)
        if "fixed" in self.trees:
            steps.cap("preprocessed_commitment")
        if "lookup" in self.trees:
            steps.grind(
                "lookup_pow", self.config.lookup_proof_of_work_bits or 0, even_if_empty=True
            )
            steps.challenge("lookup_alpha")
            steps.challenge("lookup_beta")
            steps.cap("permutation_commitment")
            for _ in self.trees["lookup"]:
                steps.values("lookup_terminal")
        steps.challenge("constraint_challenge")
        for label in ["quotient_commitment", "randomization_commitment"][
            : 1 + self.config.zero_knowledge
        ]:
            steps.cap(label)

    def first_messages(
        self, main: FieldArray, fixed: FieldArray | None, public: Sequence[FieldArray]
    ) -> list[Values]:
        """What the transcript begins with."""
        caps = [] if fixed is None else [fixed]
        if not self.system.is_batch:
            return [self.seed, main, *caps, *public]
        zeros = [0] * (self.config.challenge_field.degree - 1)
        return [
            self.seed + [x for bits in self.degree_bits for x in (bits, *zeros)],
            main,
            *public,
            *caps,
        ]


@functools.lru_cache(maxsize=64)
def statement_of(system: System, heights: tuple[int, ...]) -> Statement:
    statement = Statement(system, heights)
    statement.require_possible()
    return statement
