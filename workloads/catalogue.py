"""A call of every public function that computes, for the tests and sweeps that cover them all."""

import dataclasses
import functools
import operator
from collections.abc import Callable

import jaxfield as jf
from jaxfield import merkle, mle, poly, poseidon2, sumcheck

FIELDS = sorted(
    (x for x in vars(jf).values() if isinstance(x, jf.Field)),
    key=lambda field: (field.degree > 4, field.degree > 1),
)
PARAMS = {
    jf.KoalaBear: poseidon2.SP1_KOALABEAR,
    jf.BabyBear: poseidon2.PLONKY3_BABYBEAR,
    jf.Goldilocks: poseidon2.PLONKY3_GOLDILOCKS,
}


@dataclasses.dataclass(frozen=True)
class Entry:
    """`arguments` has a letter for the type and a shape for each argument.

    The types are A and B, two fields over one prime; F, the prime field; and u, small integers. In
    a shape, "..." is the batch, "n" the length of a row, "v" its number of variables, "rows" the
    batch's last length, and "r" and "w" the rate and width of the field's Poseidon2. A row is
    cut to `longest`.
    """

    function: Callable
    arguments: tuple[tuple, ...]
    power_of_two: bool = False
    longest: int | None = None

    def types(self, A, B, batch, n):
        n = min(n, self.longest or n)
        sizes = {
            "n": (n,),
            "v": (max(n - 1, 0).bit_length(),),
            "r": (PARAMS[A.base].rate,),
            ...: batch,
        }
        sizes |= {"w": (2 * sizes["r"][0],), "rows": batch[-1:] or (1,)}
        kinds = {"A": A, "B": B, "F": A.base, "u": 5}
        return [
            (kinds[kind], sum((sizes.get(s, (s,)) for s in shape), ()))
            for kind, *shape in self.arguments
        ]


def with_params(function):
    return lambda x, *rest, **how: function(PARAMS[x.field.base], x, *rest, **how)


def fresh(x):
    return jf.Challenger(PARAMS[x.field.base])


def transcript(x, **how):
    c, samples = fresh(x).observe(x, **how).sample(x.field.extension, 3, **how)
    c, bits = c.sample_bits(9, 2, **how)
    return samples, bits, c.grind(3, **how)


def merkle_round_trip(columns, indices, **how):
    tree = with_params(merkle.commit)(columns, **how)
    opening = merkle.open(tree, indices % tree.shape[1])
    return opening, merkle.verify(
        tree.params, tree.root, tree.shape, indices, opening, field=columns.field, **how
    )


def constraint(a, b):
    return a * a * b - a + 1


def sumcheck_round_trip(a, b, **how):
    after, proof = sumcheck.prove(operator.mul, [a, b], fresh(a), **how)
    claim, how["challenge_field"] = jf.vecdot(a, b), proof.point.field
    return after, sumcheck.verify(
        operator.mul, claim, proof, fresh(a), num_variables=mle.num_variables(a), **how
    )


def reversed_view(x, y, **how):
    return jf.subtract(x, jf.View(y, y.size, -1, y.size - 1), **how)


def monic_divmod(a, b, **how):
    return poly.divmod(a, jf.pad(b, (0, 1), constant_values=1), **how)


def reference_only(function):
    return lambda *arguments, implementation=None: function(*arguments)


TABLE, ROW, SCALAR, POINT = ("A", ..., "n"), ("B", "n"), ("B",), ("B", "v")
PRIME_TABLE, KEYS = ("F", ..., "n"), ("u", ..., "n")
partial = functools.partial

ENTRIES = {
    **{
        name: Entry(getattr(jf, name), (TABLE, ROW))
        for name in ("add", "subtract", "multiply", "divide", "equal", "not_equal", "vecdot")
    },
    **{
        name: Entry(getattr(jf, name), (PRIME_TABLE, ("F", "n")))
        for name in ("minimum", "maximum", "less", "less_equal", "greater", "greater_equal")
    },
    "negative": Entry(reference_only(jf.negative), (TABLE,)),
    "inverse": Entry(jf.inverse, (TABLE,)),
    "power": Entry(lambda x, **how: jf.power(x, 77, **how), (TABLE,)),
    "View": Entry(reversed_view, (TABLE, ROW)),
    "sum": Entry(partial(jf.sum, axis=-1), (TABLE,)),
    "prod": Entry(partial(jf.prod, axis=-1), (TABLE,)),
    "powers": Entry(lambda x, row, **how: jf.powers(x, row.size, **how), (("A", ...), ("u", "n"))),
    "matmul": Entry(jf.matmul, (("B", 3), ("A", ..., 3, "n"))),
    "swapaxes": Entry(partial(jf.swapaxes, axis1=-2, axis2=-1), (("A", ..., 5, "n"),)),
    "transpose": Entry(jf.transpose, (("A", "rows", "n"),)),
    "cumsum": Entry(partial(jf.cumsum, exclusive=True), (TABLE,)),
    "cumprod": Entry(partial(jf.cumprod, reverse=True), (TABLE,)),
    "run_length_encode": Entry(jf.run_length_encode, (KEYS,)),
    "run_length_decode": Entry(
        reference_only(lambda x, counts: jf.run_length_decode(x, counts, 4 * x.shape[-1])),
        (TABLE, KEYS),
    ),
    "sort": Entry(reference_only(jf.sort), (PRIME_TABLE,)),
    "argsort": Entry(reference_only(jf.argsort), (PRIME_TABLE,)),
    "searchsorted": Entry(
        reference_only(lambda x, table: jf.searchsorted(jf.sort(table), x)),
        (PRIME_TABLE, ("F", 256)),
    ),
    "histogram": Entry(partial(jf.histogram, length=4), (KEYS,)),
    "multiplicities": Entry(
        lambda x, table, **how: jf.multiplicities(table, x, **how), (KEYS, ("u", 4))
    ),
    "bits": Entry(reference_only(partial(jf.bits, count=3, width=7)), (PRIME_TABLE,)),
    "map_rows": Entry(
        lambda a, b, **how: jf.map_rows(lambda a, b: constraint(a, b) * a[0], [a, b], **how),
        (("A", 3, "n"), ROW),
    ),
    "fuse": Entry(lambda a, b, **how: jf.fuse(constraint, **how)(a, b), (TABLE, ROW)),
    **{
        f"mle.{name}": Entry(getattr(mle, name), (TABLE, POINT))
        for name in ("eval_at_point", "fixed_at_zero")
    },
    **{
        f"mle.{name}": Entry(getattr(mle, name), (TABLE, SCALAR))
        for name in ("fold", "fix_last_variable", "fix_first_variable")
    },
    "mle.eval_at_eq": Entry(mle.eval_at_eq, (TABLE, ROW)),
    "mle.fix_last_variables": Entry(mle.fix_last_variables, (TABLE, ("B", 3))),
    "mle.partial_lagrange": Entry(mle.partial_lagrange, (POINT,)),
    "mle.partial_geq": Entry(
        lambda t, point, **how: mle.partial_geq(point.field, t, point.size, **how), (("u",), POINT)
    ),
    "mle.eq": Entry(mle.eq, (("A", "v"), POINT)),
    "mle.from_host": Entry(mle.from_host, (("A", "n", "rows"),)),
    "poly.ntt": Entry(
        partial(poly.ntt, log_blowup=1, output_order="bit_reversed"), (TABLE,), True, 2**23
    ),
    "poly.intt": Entry(partial(poly.intt, shift=3), (TABLE,), True, 2**24),
    "poly.lde": Entry(partial(poly.lde, log_blowup=1, shift=3), (TABLE,), True, 2**23),
    "poly.bit_reverse": Entry(poly.bit_reverse, (TABLE,), True),
    "poly.reverse_bits": Entry(reference_only(partial(poly.reverse_bits, bits=20)), (KEYS,)),
    "poly.evaluate": Entry(poly.evaluate, (TABLE, SCALAR)),
    "poly.interpolate": Entry(
        lambda ys, **how: poly.interpolate(ys.field.base.arange(ys.shape[-1]), ys, **how),
        (TABLE,),
        longest=40,
    ),
    "poly.multiply": Entry(poly.multiply, (TABLE, ROW), longest=2**22),
    "poly.divmod": Entry(monic_divmod, (TABLE, ("B", 3)), longest=8),
    "poly.from_roots": Entry(poly.from_roots, (TABLE,), longest=8),
    "poly.barycentric": Entry(poly.barycentric, (TABLE, SCALAR), True, 2**24),
    "poly.fri_fold": Entry(partial(poly.fri_fold, shift=3), (TABLE, SCALAR), True, 2**24),
    "poseidon2.permute": Entry(with_params(poseidon2.permute), (("F", ..., "n", "w"),)),
    "poseidon2.hash": Entry(with_params(poseidon2.hash), (("A", ..., "n", 11),)),
    "poseidon2.compress": Entry(
        with_params(poseidon2.compress), (("F", ..., "n", "r"), ("F", "r"))
    ),
    "merkle.commit": Entry(
        lambda x, **how: with_params(merkle.commit)(x, **how).nodes, (("A", ..., 9, "n"),), True
    ),
    "merkle.open merkle.verify": Entry(merkle_round_trip, (("A", ..., 2, "n"), ("u", 3)), True),
    "Challenger": Entry(transcript, (("A", "n"),), longest=100),
    "sumcheck.prove": Entry(
        lambda a, b, z, **how: sumcheck.prove(constraint, [a, b], fresh(a), eq_point=z, **how),
        (("A", "n"), ROW, POINT),
    ),
    "sumcheck.verify": Entry(sumcheck_round_trip, (("A", "n"), ROW)),
    "sumcheck.round_polynomial": Entry(
        lambda a, b, **how: sumcheck.round_polynomial(constraint, [a, b], **how), (("A", "n"), ROW)
    ),
    "sumcheck.first_violation": Entry(
        lambda a, b, **how: sumcheck.first_violation(constraint, [a, b], **how), (("A", "n"), ROW)
    ),
}
