"""Transposes. Cases without a target vary the shape."""

from functools import partial

import jaxfield as jf
from benchmarks.case import SHRINK_BITS, Case, elements, size, words

swap = partial(jf.swapaxes, axis1=0, axis2=1)
SIDE = 8192 >> SHRINK_BITS // 2


def of_words(name: str, shape: tuple[int, ...], *recorded: object) -> Case:
    return Case(f"transpose_{name}", swap, lambda: (words(*shape),), *recorded)


CASES = [
    of_words("tall", (size(22), 100), 1194, ("SP1", 2862)),
    of_words("wide", (100, size(22)), 1173),
    of_words("square", (SIDE, SIDE), 195, ("SP1", 445)),
    of_words("narrow", (size(24), 6), 293),
    Case(
        "transpose_ext",
        swap,
        lambda: (elements(jf.KoalaBear4, size(20), 100),),
        1210,
        ("SP1", 2035),
    ),
    of_words("digest", (SIDE // 2, SIDE // 2, 8), 386, ("SP1", 2522)),
    of_words("digest_narrow", (size(20), 16, 8), 387),
    of_words("odd", (SIDE + 1, SIDE - 3)),
    of_words("odd_narrow", (3, size(25) + 1)),
    of_words("odd_elements", (SIDE // 2 + 5, SIDE // 2, 3)),
    Case(
        "transpose_many", partial(jf.swapaxes, axis1=1, axis2=2), lambda: (words(size(20), 7, 9),)
    ),
]
