"""Security levels in bits, by the bounds that Plonky3's p3-security uses.

A level is its weakest term. Each term is the chance that one challenge is lucky for a cheater.
"""

from __future__ import annotations

import dataclasses
import math
from math import log2
from typing import Any, NamedTuple

from jaxfield.stark.config import Config

WANTED_BITS = 100
_MOST_CHOSEN_BITS = 24


class Security(NamedTuple):
    """`conjectured` assumes that FRI is as sound as the best known attacks allow.

    >>> jf.stark.Security(conjectured=100.0, proven=60.0).proven
    60.0
    """

    conjectured: float
    proven: float


class Sizes(NamedTuple):
    """Of a statement. For several tables, the counts add up and the others are the largest."""

    rows: int  # twice the height, with masks
    constraints: int
    degree: int
    chunks: int
    points: int
    opened_values: int
    lookups: int
    tuple_length: int


def _weaknesses(config: Any, sizes: Sizes, list_size: float) -> dict[str, float]:
    """log2 of the number of lucky values of each challenge, by the option that grinds for it."""
    k, n = sizes.rows, sizes.rows << config.log_blowup
    lucky = {
        "": list_size * sizes.constraints,
        "ood": list_size
        * max(
            max(sizes.degree, 1) * (k + sizes.points - 1) + k - 1,
            (sizes.chunks + 1) * k + sizes.points - 1,
        ),
        "lookup": k * sizes.lookups * (sizes.tuple_length + 2),
        "batch": n * (sizes.opened_values - 1),
    }
    log_arity = min(config.max_log_arity, log2(k) - config.log_final_poly_len)
    lucky["commit"] = (2**log_arity - 1) * (n + 1)
    return {name: log2(x) for name, x in lucky.items() if x > 0}


def _bits_for_each_query(config: Any) -> float:
    rate = 2.0**-config.log_blowup
    slack = (log2(math.e) + config.log_blowup) * rate / config.challenge_field.order.bit_length()
    return -log2(rate + slack)


def _level(config: Any, weaknesses: dict[str, float], bits_for_each_query: float) -> float:
    field_bits, params = config.challenge_field.order.bit_length(), config.params
    terms = (
        field_bits - x + getattr(config, f"{name}_proof_of_work_bits", 0)
        for name, x in weaknesses.items()
    )
    queries = config.query_proof_of_work_bits + config.num_queries * bits_for_each_query
    return max(min(params.rate * params.field.modulus.bit_length() / 2, queries, *terms), 0)


def security_of(config: Any, sizes: Sizes) -> Security:
    k, blowup, arity = sizes.rows, config.log_blowup, 2**config.max_log_arity
    n, degree_bound, plain = k << blowup, k + sizes.points, _weaknesses(config, sizes, 1)
    agreement = (1 + degree_bound / n) / 2
    proven = [_level(config, plain, -log2(agreement)) if k > 1 and agreement < 1 else 0.0]
    # Up to the Johnson bound, for each multiplicity m.
    for m in range(3, min(1000, math.ceil(0.5 / (math.sqrt(degree_bound / k) - 1)) - 1) + 1):
        agreement = (1 + 0.5 / m) * 2 ** (-blowup / 2)
        if degree_bound / n < agreement < 1:
            gap = log2(8 * n * (m + 0.5) ** 3 / 3 / (1 - 1 / k)) + blowup
            listed = _weaknesses(config, sizes, (m + 0.5) * 2 ** (blowup / 2))
            listed["commit"] = max(
                gap + log2(arity - 1), log2(arity * (n + 1) * (2 * m + 1)) + blowup / 2
            )
            listed["batch"] = gap + log2(sizes.opened_values - 1)
            proven.append(_level(config, listed, -log2(agreement)))
    return Security(_level(config, plain, _bits_for_each_query(config)), max(proven))


def with_choices(config: Config, sizes: Sizes) -> Config:
    """With each open option at the least value that gives the wanted conjectured level."""
    field, weaknesses = config.challenge_field, _weaknesses(config, sizes, 1)
    missing = max(WANTED_BITS - config.query_proof_of_work_bits, 1)
    choices: dict[str, Any] = {"num_queries": math.ceil(missing / _bits_for_each_query(config))}
    for name in ("commit", "batch", "ood", "lookup"):
        option = f"{name}_proof_of_work_bits"
        choices[option] = max(
            math.ceil(WANTED_BITS - field.order.bit_length() + weaknesses.get(name, 0)), 0
        )
        if choices[option] > _MOST_CHOSEN_BITS and getattr(config, option) is None:
            raise ValueError(
                f"{WANTED_BITS} bits in {field} would take {option}={choices[option]}. Pass that "
                "option yourself, or use a larger challenge_field."
            )
    return dataclasses.replace(
        config, **{k: x for k, x in choices.items() if getattr(config, k) is None}
    )
