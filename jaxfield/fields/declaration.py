"""A field's description as C++. The build runs this file alone, so it imports nothing of ours."""

from collections.abc import Sequence


def struct(name: str, modulus: int, extensions: Sequence[Sequence[int]]) -> str:
    """A prime, with one extension for each monic polynomial: see ffi/field/fields.h."""
    wraps = {len(f) - 1: [-c % modulus for c in f[:-1]] for f in extensions}
    degrees = ", ".join(f"Index<{degree}>" for degree in wraps)
    for degree, (constant, *others) in [*wraps.items()]:
        if degree.bit_count() == 1 and not any(others):  # a tower needs its subfields
            wraps |= {2**k: [constant] for k in range(degree.bit_length() - 1)}
    cases = "".join(
        f"degree == {degree} && i == {i} ? {c}ull : "
        for degree, wrap in wraps.items()
        for i, c in enumerate(wrap)
        if c
    )
    arithmetic = f"Montgomery<{modulus}>" if modulus < 2**31 else "GoldilocksArithmetic"
    return f"""struct {name} : {arithmetic} {{
  static constexpr const char* kName = "{name}";
  using Degrees = TypeList<{degrees}>;
  JF_INLINE static constexpr u64 wrap(int degree, int i) {{ return {cases}0; }}
}};"""
