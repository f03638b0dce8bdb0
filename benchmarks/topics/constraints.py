"""Real AIRs, and chains of plain operators. The compiler was tuned on the cases with a target."""

import functools
from collections.abc import Callable
from typing import Any

import jaxfield as jf
from benchmarks import case
from benchmarks.case import SHRINK_BITS, elements, of, size
from jaxfield import Goldilocks2, sumcheck
from jaxfield import KoalaBear as F
from jaxfield import KoalaBear4 as EF
from workloads import airs

Case = functools.partial(case.Case, has_quick_reference=False)


def cubic(t: jf.Row) -> list[Any]:
    return [t.row[:-2:2] * t.row[1:-1:2] * t.row[2::2] - t.row[:-2:2]]


@functools.cache
def air_of(name: str) -> jf.Air:
    written = {"poseidon2": airs.poseidon2, "cubic": lambda: jf.Air(cubic, width=33)}
    return written[name]() if name in written else airs.exported(name)


def inputs(name: str, bits: int) -> Callable[[], tuple[Any, ...]]:
    def make() -> tuple[Any, ...]:
        air = air_of(name)
        table = elements(F, airs.on_one_table(air)[1], 1 << bits)
        return table, elements(EF), elements(F, air.num_public), elements(EF, bits)

    return make


def on_table(
    run: Callable[..., Any], label: str, name: str, bits: int, target: float | None = None
) -> case.Case:
    """run(the folded constraints of a row, the tables, a point)."""

    def function(table: Any, alpha: Any, public: Any, point: Any, **how: Any) -> Any:
        folded = airs.on_one_table(air_of(name))[0]
        return run(lambda x: folded(x, alpha, public), [table], point, **how)

    return Case(label, function, inputs(name, bits - SHRINK_BITS * (bits > 10)), target)


def prove(function: Callable[..., Any], tables: Any, point: Any, **how: Any) -> Any:
    challenger = jf.Challenger(jf.poseidon2.SP1_KOALABEAR)
    return sumcheck.prove(function, tables, challenger, eq_point=point, **how)


fold = functools.partial(on_table, lambda f, tables, _, **how: jf.map_rows(f, tables, **how))
zerocheck = functools.partial(on_table, prove)
one_round = functools.partial(
    on_table, lambda f, tables, z, **how: sumcheck.round_polynomial(f, tables, eq_point=z, **how)
)


def witness(x: jf.FieldArray, **how: Any) -> jf.FieldArray:
    return jf.map_rows(airs.poseidon2_row, [x], **how)


def fold_with_next_row(trace: jf.FieldArray, alpha: jf.FieldArray, **how: Any) -> jf.FieldArray:
    return air_of("plonky3_keccak").fold(trace, alpha, **how)


def chain(x: Any, y: Any) -> Any:
    for _ in range(75):
        x, y = x * y + x, x * y * y
    return x + y


CASES = [
    Case("trace_poseidon2", witness, of(F, 16, size(20)), 400),
    fold("fold_poseidon2", "poseidon2", 21, 1300),
    fold("fold_keccak", "plonky3_keccak", 17, 2000),
    zerocheck("zerocheck_poseidon2_20", "poseidon2", 20, 5000),
    zerocheck("zerocheck_keccak_16", "plonky3_keccak", 16, 10000),
    zerocheck("zerocheck_keccak_10", "plonky3_keccak", 10, 1000),
    zerocheck("zerocheck_33x19", "cubic", 19, 700),
    one_round("round_global_two_rows", "sp1_Global", 1, 40),
    fold("fold_poseidon2_exported", "plonky3_poseidon2", 21),
    zerocheck("zerocheck_poseidon2_exported", "plonky3_poseidon2", 20),
    Case(
        "air_fold_keccak", fold_with_next_row, lambda: (elements(F, 2633, size(17)), elements(EF))
    ),
    fold("fold_blake3", "plonky3_blake3", 15),
    zerocheck("zerocheck_blake3", "plonky3_blake3", 14),
    *(
        kind(f"{label}_{name}", f"sp1_{name}", bits - (kind is zerocheck))
        for name, bits in {
            "Add": 23,
            "Mul": 22,
            "DivRem": 20,
            "Global": 20,
            "KeccakPermute": 17,
        }.items()
        for label, kind in {"fold": fold, "zerocheck": zerocheck}.items()
    ),
    Case("chain_plain", chain, of(Goldilocks2, size(20), operands=2)),
    Case("chain_fused", jf.fuse(chain), of(Goldilocks2, size(20), operands=2)),
]
