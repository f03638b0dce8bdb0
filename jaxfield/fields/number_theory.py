"""Facts about primes and polynomials, on Python integers. The lowest coefficient comes first."""

import functools
import itertools
from collections.abc import Sequence

type Polynomial = Sequence[int]


def prime_factors(n: int) -> list[int]:
    """By trial division, which suits numbers below 2^31 and those with only small factors."""
    factors, divisor = [], 2
    while divisor * divisor <= n:
        if n % divisor:
            divisor += 1
        else:
            factors.append(divisor)
            n //= divisor
    return [*factors, n]


@functools.cache
def smallest_generator(p: int) -> int:
    cofactors = {(p - 1) // factor for factor in prime_factors(p - 1)}
    return next(g for g in itertools.count(2) if all(pow(g, e, p) != 1 for e in cofactors))


def _remainder(a: Polynomial, b: Polynomial, p: int) -> list[int]:
    """Without leading zeros, which b must not have either."""
    rest, scale = [c % p for c in a], pow(b[-1], -1, p)
    while len(rest) >= len(b) or (rest and not rest[-1]):
        if factor := rest.pop() * scale:
            for i, c in enumerate(b[:-1], len(rest) + 1 - len(b)):
                rest[i] = (rest[i] - factor * c) % p
    return rest


def _product(a: Polynomial, b: Polynomial, f: Polynomial, p: int) -> list[int]:
    product = [0] * (len(a) + len(b))
    for (i, x), (j, y) in itertools.product(enumerate(a), enumerate(b)):
        product[i + j] += x * y
    return _remainder(product, f, p)


def _to_the_p(a: Polynomial, f: Polynomial, p: int) -> list[int]:
    result = [1]
    for bit in bin(p)[2:]:
        result = _product(result, result, f, p)
        result = _product(result, a, f, p) if bit == "1" else result
    return result


def is_irreducible(f: Polynomial, p: int) -> bool:
    """Ben-Or's test: x^(p^k) - x is the product of all irreducibles whose degree divides k."""
    power = [0, 1]
    for _ in range((len(f) - 1) // 2):
        power = _to_the_p(power, f, p)
        a, b = f, _remainder([c - (i == 1) for i, c in enumerate([*power, 0, 0])], f, p)
        while b:
            a, b = b, _remainder(a, b, p)
        if len(a) > 1:
            return False
    return True


@functools.cache
def frobenius_matrix(f: tuple[int, ...], p: int) -> list[list[int]]:
    """Row i is x^(i * p) modulo f, without its leading zeros."""
    rows, x_to_p = [[1]], _to_the_p([0, 1], f, p)
    for _ in range(len(f) - 2):
        rows.append(_product(rows[-1], x_to_p, f, p))
    return rows
