"""Products of polynomials beside galois and python-flint, and the quintic fields."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import jaxfield as jf
from benchmarks.case import Case, elements, of, size
from jaxfield import KoalaBear, KoalaBear5, poly

MERSENNE31 = jf.prime_field(2**31 - 1)


def galois_polynomial(x: jf.FieldArray) -> Any:
    import galois

    return galois.Poly(galois.GF(x.field.modulus)(x.to_numpy()), order="asc")


def flint_polynomial(x: jf.FieldArray) -> Any:
    import flint

    return flint.nmod_poly(x.tolist(), x.field.modulus)


def galois_roots(roots: jf.FieldArray) -> Callable[[], Any]:
    import galois

    return partial(galois.Poly.Roots, galois.GF(roots.field.modulus)(roots.to_numpy()))


def flint_roots(roots: jf.FieldArray) -> Callable[[], Any]:
    """python-flint has no call for this, so it gets the same tree of products."""
    import flint

    def product(factors: list[Any]) -> Any:
        half = len(factors) // 2
        return product(factors[:half]) * product(factors[half:]) if half else factors[0]

    return partial(product, [flint.nmod_poly([-r, 1], roots.field.modulus) for r in roots.tolist()])


def peers(operation: Callable[..., Any], with_galois: bool) -> dict[str, Callable[..., Any]]:
    """galois takes quadratic time, so it gets only short polynomials."""
    kinds = {"flint": flint_polynomial} | ({"galois": galois_polynomial} if with_galois else {})
    return {
        name: lambda a, b, convert=convert: partial(operation, convert(a), convert(b))
        for name, convert in kinds.items()
    }


def dividend_and_divisor(n: int) -> Callable[[], tuple[jf.FieldArray, ...]]:
    return lambda: (elements(KoalaBear, 2 * n), elements(KoalaBear, n).at[-1].set(1))


def with_point(field: jf.Field, rows: int, entries: int) -> Callable[[], tuple[jf.FieldArray, ...]]:
    return lambda: (elements(field.base, rows, entries), elements(field, entries.bit_length() - 1))


SHORT, LONG = 1 << 10, size(22)

CASES = [
    *(
        Case(
            f"multiply_{name}",
            poly.multiply,
            of(field, n, operands=2),
            live_peers=peers(operator.mul, n == SHORT),
        )
        for name, field, n in [
            ("short", KoalaBear, SHORT),
            ("long", KoalaBear, LONG),
            ("mersenne", MERSENNE31, LONG),
        ]
    ),
    *(
        Case(
            f"divmod_{name}",
            poly.divmod,
            dividend_and_divisor(n),
            live_peers=peers(divmod, n == SHORT),
        )
        for name, n in [("short", SHORT), ("long", LONG)]
    ),
    Case(
        "from_roots_short",
        poly.from_roots,
        of(KoalaBear, SHORT),
        live_peers={"galois": galois_roots, "flint": flint_roots},
    ),
    Case(
        "from_roots_long",
        poly.from_roots,
        of(KoalaBear, size(20)),
        live_peers={"flint": flint_roots},
    ),
    Case("quintic_multiply", jf.multiply, of(KoalaBear5, size(24), operands=2)),
    Case("quintic_inverse", jf.inverse, of(KoalaBear5, size(24))),
    Case("quintic_cumprod", jf.cumprod, of(KoalaBear5, size(24))),
    Case("quintic_eval", jf.mle.eval_at_point, with_point(KoalaBear5, 100, size(20))),
    Case(
        "quintic_fold",
        partial(jf.poly.fri_fold, shift=3),
        lambda: (elements(KoalaBear5, size(24)), elements(KoalaBear5)),
    ),
]
