"""Finite-field arrays and the kernels of zero-knowledge provers, on JAX."""

import pkgutil

# Run from a source folder, the compiled modules are in the installed copy of the package.
__path__ = pkgutil.extend_path(__path__, __name__)

from jaxfield import (
    _migration,  # noqa: F401
    fri,
    merkle,
    mle,
    poly,
    poseidon2,
    stark,
    sumcheck,
)
from jaxfield.air import Air, ConstraintError, Receive, Row, Send
from jaxfield.arrays.array import FieldArray
from jaxfield.arrays.bits import bits
from jaxfield.arrays.elementwise import (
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
from jaxfield.arrays.field import BUILTIN as _FIELDS
from jaxfield.arrays.field import Field, extension_field, prime_field
from jaxfield.arrays.lookups import histogram, multiplicities
from jaxfield.arrays.reductions import matmul, powers, prod, psum, sum, vecdot
from jaxfield.arrays.runs import run_length_decode, run_length_encode
from jaxfield.arrays.scans import cumprod, cumsum
from jaxfield.arrays.shapes import broadcast_to, concatenate, flip, pad, roll, stack, take, where
from jaxfield.arrays.sorting import argsort, searchsorted, sort
from jaxfield.arrays.transposes import swapaxes, transpose
from jaxfield.arrays.views import View
from jaxfield.challenger import Challenger
from jaxfield.exporting import export
from jaxfield.programs.fusion import fuse
from jaxfield.programs.rows import map_rows
from jaxfield.runtime.failures import InvalidProof

KoalaBear = _FIELDS["KoalaBear"]
KoalaBear4 = _FIELDS["KoalaBear4"]
KoalaBear5 = _FIELDS["KoalaBear5"]
BabyBear = _FIELDS["BabyBear"]
BabyBear4 = _FIELDS["BabyBear4"]
BabyBear5 = _FIELDS["BabyBear5"]
Goldilocks = _FIELDS["Goldilocks"]
Goldilocks2 = _FIELDS["Goldilocks2"]

__all__ = [
    "Air",
    "BabyBear",
    "BabyBear4",
    "BabyBear5",
    "Challenger",
    "ConstraintError",
    "Field",
    "FieldArray",
    "Goldilocks",
    "Goldilocks2",
    "InvalidProof",
    "KoalaBear",
    "KoalaBear4",
    "KoalaBear5",
    "Receive",
    "Row",
    "Send",
    "View",
    "add",
    "argsort",
    "bits",
    "broadcast_to",
    "concatenate",
    "cumprod",
    "cumsum",
    "divide",
    "equal",
    "export",
    "extension_field",
    "flip",
    "fri",
    "fuse",
    "greater",
    "greater_equal",
    "histogram",
    "inverse",
    "less",
    "less_equal",
    "map_rows",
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
    "prime_field",
    "prod",
    "psum",
    "roll",
    "run_length_decode",
    "run_length_encode",
    "searchsorted",
    "sort",
    "stack",
    "stark",
    "subtract",
    "sum",
    "sumcheck",
    "swapaxes",
    "take",
    "transpose",
    "vecdot",
    "where",
]
