"""Finite-field arrays and the kernels of zero-knowledge provers, on JAX."""

import pkgutil

# Run from a source folder, the compiled modules are in the installed copy of the package.
__path__ = pkgutil.extend_path(__path__, __name__)

from jaxfield import merkle, mle, poly, poseidon2, sumcheck
from jaxfield.array import FieldArray
from jaxfield.challenger import Challenger
from jaxfield.elementwise import (
    add,
    divide,
    equal,
    greater,
    greater_equal,
    inverse,
    less,
    less_equal,
    maximum,
    minimum,
    multiply,
    negative,
    not_equal,
    power,
    subtract,
)
from jaxfield.exporting import export
from jaxfield.fields import (
    BabyBear,
    BabyBear4,
    Field,
    Goldilocks,
    Goldilocks2,
    KoalaBear,
    KoalaBear4,
)
from jaxfield.fusion import fuse
from jaxfield.lookups import histogram, multiplicities
from jaxfield.reductions import matmul, powers, prod, psum, sum, vecdot
from jaxfield.runs import run_length_decode, run_length_encode
from jaxfield.scans import cumprod, cumsum
from jaxfield.shapes import broadcast_to, concatenate, flip, pad, roll, stack, take, where
from jaxfield.sorting import argsort, searchsorted, sort
from jaxfield.transposes import swapaxes, transpose
from jaxfield.views import View

__all__ = [
    "BabyBear",
    "BabyBear4",
    "Challenger",
    "Field",
    "FieldArray",
    "Goldilocks",
    "Goldilocks2",
    "KoalaBear",
    "KoalaBear4",
    "View",
    "add",
    "argsort",
    "broadcast_to",
    "concatenate",
    "cumprod",
    "cumsum",
    "divide",
    "equal",
    "export",
    "flip",
    "fuse",
    "greater",
    "greater_equal",
    "histogram",
    "inverse",
    "less",
    "less_equal",
    "matmul",
    "maximum",
    "merkle",
    "minimum",
    "mle",
    "multiplicities",
    "multiply",
    "negative",
    "not_equal",
    "pad",
    "poly",
    "poseidon2",
    "power",
    "powers",
    "prod",
    "psum",
    "roll",
    "run_length_decode",
    "run_length_encode",
    "searchsorted",
    "sort",
    "stack",
    "subtract",
    "sum",
    "sumcheck",
    "swapaxes",
    "take",
    "transpose",
    "vecdot",
    "where",
]
