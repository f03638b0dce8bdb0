"""One loop's shape as a CUDA struct: see ffi/kernels/programs/generated_loops.cuh."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from jaxfield.fields.description import FieldDescription
from jaxfield.fields.primes import arithmetic_modulo
from jaxfield.programs.cuda_source import EXPRESSIONS
from jaxfield.programs.loops import LEAVES, LISTED, Loop, Part, cost_of
from jaxfield.programs.program import Program
from jaxfield.programs.slots import Slots

_LONGEST_PIECE = 2000  # NVRTC's time grows faster than a function's cost


def _is_plain(c: int, p: int) -> bool:
    """Whether a constant looks like part of the function, and so may go into its source."""
    sizes = c, p - c
    return min(sizes) < 2**16 or any(1 in (x.bit_count(), pow(x, -1, p).bit_count()) for x in sizes)


class Shape:
    """`records` has the numbers that the source reads from `r`, in a row for `together` units."""

    def __init__(self, loop: Loop, program: Program, once_bound: bool, together: int) -> None:
        self.loop, self.program, self.once_bound, self.together = (
            loop,
            program,
            once_bound,
            together,
        )
        self._starts = [0, *itertools.accumulate(table.columns for table in program.tables)]
        self._columns: list[Sequence[int]] = []
        self._by_steps: dict[tuple[int, ...], int] = {}
        numbers = zip(*loop.units, strict=True)
        self._expressions = [self._expression(part, numbers) for part in loop.parts]
        if once_bound:  # a group's units then also run one by one
            self._columns += [[0] * len(loop.units)] * (-len(self._columns) % 4)
        shape = len(loop.units) // together, len(self._columns) * together
        records = np.array(self._columns, np.uint32).T.reshape(shape)
        self.pieces = self._pieces()
        self.records = np.pad(records, ((0, 0), (0, -shape[1] % 4)))

    def _index(self, numbers: Sequence[int]) -> str:
        """Indices that move together from unit to unit share one entry of the record."""
        steps = tuple(n - numbers[0] for n in numbers)
        if not any(steps):
            return f"{numbers[0]}"
        entry = self._by_steps.setdefault(steps, len(self._columns))
        if entry == len(self._columns):
            self._columns.append(numbers)
        return f"r[{entry}] + {numbers[0] - self._columns[entry][0]}"

    def _constant(self, values: Sequence[int]) -> str:
        field: FieldDescription = self.program.field
        encode = arithmetic_modulo(field.modulus).encode
        if len(set(values)) == 1 and _is_plain(values[0], field.modulus):
            return f"F::integer({values[0]}ull)"
        first = len(self._columns)
        self._columns += zip(*map(encode, values), strict=True)
        return f"constant<F>(r, {first})"

    def _sum(self, part: Part, numbers: Iterator[Sequence[int]]) -> str:
        signed: list[tuple[bool, str]] = []
        scaled: dict[tuple[bool, int], list[tuple[str, str]]] = {}
        for x, c in zip(part.operands, part.data, strict=False):
            if c is None:
                operand = self.loop.parts[x]
                group = scaled.setdefault((operand.in_extension, operand.degree), [])
                group.append((f"v{x}", self._constant(next(numbers))))
            else:
                signed.append((c > 0, f"v{x}" if abs(c) == 1 else f"(v{x} + v{x})"))
        signed += [(True, _dot(group)) for group in scaled.values()]
        if part.data[-1] is None:
            signed.append((True, self._constant(next(numbers))))
        added = " + ".join(text for is_added, text in signed if is_added) or "F::zero()"
        return " - ".join([added, *(text for is_added, text in signed if not is_added)])

    def _expression(self, part: Part, numbers: Iterator[Sequence[int]]) -> str:
        field, names = "E" if part.in_extension else "F", [f"v{x}" for x in part.operands]
        match part.kind, part.data:
            case "column", (table,) if table is not None and table != LISTED:
                first, shift = self._starts[table], self.program.tables[table].shift
                index = self._index([column - first for column in next(numbers)])
                return f"at.template column<{field}, {first}, {shift}>({index})"
            case "column", _:
                return f"at.template listed<{field}>({self._index(next(numbers))})"
            case kind, _ if kind in LEAVES:
                return f"at.template {kind}<{field}>({self._index(next(numbers))})"
            case "output", (int(first),):
                index = self._index([target - max(first, 0) for target in next(numbers)])
                return f"at.template output<{field}, {first}>({index}, {', '.join(names)})"
            case "sum", _:
                return self._sum(part, numbers)
            case "multiply", _:
                return (
                    f"squared({names[0]})" if names[0] == names[1] else _dot([(names[0], names[1])])
                )
            case "dot", _:
                return _dot([*zip(names[::2], names[1::2], strict=True)])
        return EXPRESSIONS[part.kind].format(a=names[0], b=names[-1], detail=[*part.data, 0][0])

    def _pieces(self) -> list[list[int]]:
        pieces: list[list[int]] = [[]]
        cost = 0
        for number, part in enumerate(self.loop.parts):
            if cost > _LONGEST_PIECE:
                pieces, cost = [*pieces, []], 0
            if part.kind not in LEAVES:
                pieces[-1].append(number)
                cost += cost_of(part, self.loop.parts, self.once_bound)
        return [piece for piece in pieces if piece]

    def _statements(self, piece: Sequence[int], kept: dict[int, str]) -> Iterator[str]:
        """Leaves are read again in each piece, and other values wait in `kept`."""
        parts, known = self.loop.parts, set(piece)
        for number in piece:
            for x in parts[number].operands:
                if x not in known:
                    yield f"const auto v{x} = {kept.get(x) or self._expressions[x]};"
                    known.add(x)
            name = "" if parts[number].kind == "output" else f"const auto v{number} = "
            yield f"{name}{self._expressions[number]};"

    def _calls(self) -> Iterator[str]:
        """A function for each piece, and last the `evaluate` that calls them."""
        parts = self.loop.parts
        reads = [
            {
                x
                for n in piece
                for x in parts[n].operands
                if x < piece[0] and parts[x].kind not in LEAVES
            }
            for piece in self.pieces
        ]
        slots, waiting = Slots([[*used] for used in reads]), set().union(*reads)
        widest = "E" if any(parts[x].in_extension for x in waiting) else "typename At::Varying"
        kept: dict[int, str] = {}
        for k, piece in enumerate(self.pieces):
            body = [*self._statements(piece, kept)]
            slots.release_operands(k)
            for x in (x for x in piece if x in waiting):
                varying = "typename At::Varying" if parts[x].degree else "F"
                body.append(f"kept.set({slots.take(x)}, v{x});")
                kept[x] = (
                    f"kept.template get<{'E' if parts[x].in_extension else varying}>({slots[x]})"
                )
            yield f"""  template <class At, class Total>
  __device__ __noinline__ static Total piece{k}(
      const At& fixed, Total total, const u32* record, u32* others) {{
    const Record r{{record}};
    const Kept<{widest}> kept{{others}};
    At at = fixed;
    at.total = total;
    {"\n    ".join(body)}
    return at.total;
  }}"""
        calls = (
            f"at.total = piece{k}(fixed, at.total, r.piece, others);" for k in range(len(reads))
        )
        yield _evaluate(
            [f"u32 others[{slots.count + 1} * E::kWords];", "const At fixed = at;", *calls]
        )

    def struct(self, name: str) -> str:
        parts, [first, *others] = self.loop.parts, self.pieces
        functions = self._calls() if others else [_evaluate(self._statements(first, {}))]
        cost = sum(cost_of(part, parts, self.once_bound) for part in parts)
        return f"""struct {name} {{
  static constexpr int kRecord = {len(self._columns)}, kTogether = {self.together}, kCost = {cost};
{"\n".join(functions)}
}};"""


def _evaluate(statements: Iterable[str]) -> str:
    return f"""  template <class At>
  __device__ __forceinline__ static void evaluate(At& at, Record r) {{
    {"\n    ".join(statements)}
  }}"""


def _dot(pairs: Sequence[tuple[str, str]]) -> str:
    if len(pairs) == 1:
        return f"product({pairs[0][0]}, {pairs[0][1]})"
    left, right = (", ".join(side) for side in zip(*pairs, strict=True))
    return f"dot({{{left}}}, {{{right}}})"
