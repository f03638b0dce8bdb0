"""The array type. Its operators are the functions of the other modules."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxfield.arrays.integers import Integers
from jaxfield.fields import conversions
from jaxfield.fields.elements import Elements, Subscript
from jaxfield.fields.planes import Planes, Shape
from jaxfield.runtime.operation import Operation

if TYPE_CHECKING:
    from jaxfield.arrays.field import Field
    from jaxfield.arrays.indexing import Updates

# What a function takes for a field array. Integers join the field of the other operands.
type Values = FieldArray | Integers | Sequence[Values]

# Functions by name, from arrays/operators.py and programs/chains.py. Their
# modules import this one.
attached: dict[str, Any] = {}

_embed = Operation(Elements.astype)
_to_canonical = Operation(conversions.to_canonical)
_to_coefficients = Operation(conversions.to_coefficients)
_to_words = Operation(conversions.to_words)

_OPERAND_TYPES = (Planes, int, jax.Array, np.ndarray, Sequence, numbers.Number)


def _is_operand(x: object) -> bool:
    """Whatever holds numbers. If we declined, `==` would call it unequal without looking."""
    if isinstance(x, _OPERAND_TYPES):
        return not isinstance(x, str)
    return isinstance(x, attached["View"]) or hasattr(x, "__array__")


def _are_equal(converted: np.ndarray, values: np.ndarray) -> bool:
    """A comparison alone would round both sides to floats, and a round trip would wrap back."""
    with np.errstate(invalid="ignore"):
        is_wrapped = converted.dtype.kind == "i" and (converted < 0).any()
        return not is_wrapped and np.array_equal(converted.astype(values.dtype), values)


def _operator(name: str, reflected: bool) -> Callable[[FieldArray, Any], Any]:
    def method(self: FieldArray, other: Any) -> Any:
        if not _is_operand(other):
            return NotImplemented
        return attached[name](other, self) if reflected else attached[name](self, other)

    return method


type _Arithmetic = Callable[[FieldArray, Values], FieldArray]


def _arithmetic(name: str) -> tuple[_Arithmetic, _Arithmetic]:
    return _operator(name, False), _operator(name, True)


def _comparison(name: str) -> Callable[[FieldArray, object], jax.Array]:
    return _operator(name, False)


class FieldArray(Planes):
    """An immutable array of field elements, and a JAX pytree. Calling a field makes one.

    It has the operators `+ - * / ** @` and the comparisons, and is indexed like a JAX array.
    `field` is its field.

    >>> x = jf.KoalaBear([1, 2, -1])
    >>> x * x + 1
    KoalaBear([2, 5, 2])
    """

    __array_ufunc__ = None  # so that NumPy defers to the reflected operators
    __hash__ = None  # type: ignore[assignment]

    field: Field

    __add__, __radd__ = _arithmetic("add")
    __sub__, __rsub__ = _arithmetic("subtract")
    __mul__, __rmul__ = _arithmetic("multiply")
    __truediv__, __rtruediv__ = _arithmetic("divide")
    __matmul__, __rmatmul__ = _arithmetic("matmul")
    __pow__ = _arithmetic("power")[0]
    __eq__, __ne__ = _comparison("equal"), _comparison("not_equal")  # type: ignore[assignment]
    __lt__, __le__ = _comparison("less"), _comparison("less_equal")
    __gt__, __ge__ = _comparison("greater"), _comparison("greater_equal")

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> tuple[jax.Array, ...]:
            """Under `jit`, an operator's result gets its planes when they are first read."""
            if name != "planes" or "_link" not in vars(self):
                raise AttributeError(
                    f"a field array has no attribute {name!r}", name=name, obj=self
                )
            return vars(self)["_link"].planes()

    @property
    def shape(self) -> Shape:
        """The length of each axis, counted in elements."""
        return (vars(self).get("_link") or self.planes[0]).shape

    @property
    def _is_traced(self) -> bool:
        return "_link" in vars(self) or isinstance(self.planes[0], jax.core.Tracer)

    def __neg__(self) -> FieldArray:
        return attached["negative"](self)

    def __pos__(self) -> FieldArray:
        return self

    def __getitem__(self, index: Subscript) -> FieldArray:
        """As in JAX, a traced index that is out of bounds is clamped. A concrete one raises.

        >>> jf.KoalaBear([5, 6, 7])[1:]
        KoalaBear([6, 7])
        """
        return self.at[index].get()

    @property
    def at(self) -> Updates:
        """`x.at[index].set(values)` and `.add(values)` give updated copies.

        Where an index repeats, `set` keeps the last value and `add` adds them all.

        >>> jf.KoalaBear([5, 6, 7]).at[1].set(0)
        KoalaBear([5, 0, 7])
        """
        return attached["Updates"](self)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single element has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[FieldArray]:
        return (FieldArray(self.field, row) for row in zip(*self.planes, strict=True))

    def __contains__(self, value: object) -> bool:
        return bool(attached["equal"](self, value).any())

    @property
    def T(self) -> FieldArray:
        """The array with its axes reversed.

        >>> jf.KoalaBear([[1, 2, 3], [4, 5, 6]]).T.tolist()
        [[1, 4], [2, 5], [3, 6]]
        """
        return attached["transpose"](self)

    @property
    def mT(self) -> FieldArray:
        """The array with its last two axes swapped.

        >>> jf.KoalaBear.zeros((2, 3, 8)).mT.shape
        (2, 8, 3)
        """
        return attached["swapaxes"](self, -2, -1)

    def ravel(self) -> FieldArray:
        """All elements in one row.

        >>> jf.KoalaBear([[1, 2], [3, 4]]).ravel()
        KoalaBear([1, 2, 3, 4])
        """
        return self.reshape(self.size)

    def astype(self, field: Field) -> FieldArray:
        """Embeds elements of a prime field in its extension: a becomes a + 0 * x + ...

        >>> jf.KoalaBear(5).astype(jf.KoalaBear4)
        KoalaBear4([5, 0, 0, 0])
        """
        if field is self.field:
            return self
        if getattr(field, "base", None) is not self.field:
            raise TypeError(
                f"astype embeds a prime field in its extension, not {self.field} in {field}"
            )
        return _embed(self, field=field)

    def coefficients(self) -> FieldArray:
        """The elements as prime-field coefficients on a new last axis, x^0 first.

        >>> jf.KoalaBear4([1, 2, 3, 4]).coefficients()
        KoalaBear([1, 2, 3, 4])
        """
        return _to_coefficients(self)

    def block_until_ready(self) -> FieldArray:
        """Waits until the array is computed, and returns it.

        >>> jf.KoalaBear([1, 2]).block_until_ready()
        KoalaBear([1, 2])
        """
        return jax.block_until_ready(self)

    def to_words(self) -> jax.Array:
        """The packed form of SP1 and Plonky3 as uint32 on the device, for exchange by DLPack.

        31-bit fields are in Montgomery form, x * 2^32 mod p. An element of several words gains a
        last axis.

        >>> int(jf.KoalaBear(1).to_words()) == 2**32 % jf.KoalaBear.modulus
        True
        """
        return _to_words(self)

    def to_numpy(self) -> np.ndarray:
        """Canonical uint32 or uint64 values, read-only. An extension gains a last axis.

        >>> jf.KoalaBear([1, 2]).to_numpy()
        array([1, 2], dtype=uint32)
        """
        field = self.field
        values = np.asarray(_to_canonical(self)).view(f"u{4 * field.coefficient_words}")
        return values[..., 0] if field.degree == 1 else values

    def to_bytes(self) -> bytes:
        """The values of `to_numpy` as little-endian words in row-major order.

        >>> jf.KoalaBear([1, 258]).to_bytes().hex(" ")
        '01 00 00 00 02 01 00 00'
        """
        values = self.to_numpy()
        return values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()

    def tolist(self) -> Any:
        """The values of `to_numpy` as Python ints.

        >>> jf.KoalaBear([1, -1]).tolist()
        [1, 2130706432]
        """
        return self.to_numpy().tolist()

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("a field array cannot become a NumPy array without a copy")
        values = self.to_numpy()
        result = values.astype(dtype or values.dtype, copy=bool(copy))
        if result.dtype not in (values.dtype, bool) and not _are_equal(result, values):
            raise ValueError(
                f"these {self.field} values do not fit in {result.dtype}. Use to_numpy()."
            )
        return result

    def __array_function__(self, function: Any, _: object, arguments: Any, options: Any) -> Any:
        """NumPy would compute on the integers, outside the field."""
        name = function.__name__
        if function in (np.shape, np.ndim, np.size):
            return function(np.broadcast_to(0, self.shape), *arguments[1:], **options)
        if function is np.array_equal:
            a, b = arguments
            return np.shape(a) == np.shape(b) and bool(attached["equal"](a, b).all())
        if function is np.result_type and len(arguments) == 1:
            # So `jnp.asarray` asks `__array__` for its own dtype, and does not cut ours short.
            return np.dtype(f"u{4 * self.field.coefficient_words}")
        raise TypeError(
            f"numpy.{name} would compute outside {self.field}. Use jaxfield's functions, or "
            "to_numpy() for plain integers."
        )

    def __int__(self) -> int:
        if self.size != 1:
            raise TypeError(f"int() needs a single element, got shape {self.shape}")
        value, *higher = self.to_numpy().ravel().tolist()
        if any(higher):
            raise ValueError(f"{self!r} is not in the prime field, so it is no integer")
        return value

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __repr__(self) -> str:
        first: Any = self.planes[0]
        if not hasattr(first, "shape"):  # the placeholders of jax.tree.map
            return f"{self.field}(planes={self.planes})"
        if any(isinstance(x, jax.core.Tracer | jax.ShapeDtypeStruct) for x in self.planes):
            return f"{self.field}(traced, shape={self.shape})"
        options: Any = np.get_printoptions()
        edge, shown = options["edgeitems"], self
        elide = self.size * self.field.degree > options["threshold"]
        if elide:  # fetch only the corners, and one line between them for NumPy to leave out
            keep = [
                np.r_[: edge + 1, n - edge : n] if n > 2 * edge else range(n) for n in self.shape
            ]
            shown = self[np.ix_(*keep)]
        prefix = f"{self.field}("
        text = np.array2string(
            shown.to_numpy(), separator=", ", prefix=prefix, threshold=0 if elide else None
        )
        return f"{prefix}{text}{f', shape={self.shape}' if elide or not self.size else ''})"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.field.from_bytes, (self.to_bytes(), self.shape)

    def __copy__(self) -> FieldArray:
        return self

    def __deepcopy__(self, memo: object) -> FieldArray:
        return self._map(lambda plane: plane.copy())
