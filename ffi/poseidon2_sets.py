"""Prints jaxfield/poseidon2.json as a C++ header. CMake runs it."""

import json
import pathlib
import sys
from typing import Any


def literal(value: Any) -> str:
    return f"{{{', '.join(map(literal, value))}}}" if isinstance(value, list) else f"{value}ull"


def declaration(name: str, values: dict[str, Any]) -> str:
    full = values["initial_constants"] + values["final_constants"]
    return f"""struct {name} {{
  using Prime = {values["field"]};
  static constexpr int kWidth = {len(full[0])}, kSboxDegree = {values["sbox_degree"]};
  static constexpr int kFullRounds = {len(full)};
  static constexpr int kPartialRounds = {len(values["partial_constants"])};
  static constexpr bool kAbsorbsLength = {int(values["absorbs_length"])};
  static constexpr u64 kScale = {literal(values["internal_scale"])};
  static constexpr u64 kDiagonal[kWidth] = {literal(values["internal_diagonal"])};
  static constexpr u64 kFull[kFullRounds][kWidth] = {literal(full)};
  static constexpr u64 kPartial[kPartialRounds] = {literal(values["partial_constants"])};
}};"""


sets = json.loads(pathlib.Path(sys.argv[1]).read_text())
print('#pragma once\n#include "field/fields.h"\nnamespace jf {')
print("\n".join(declaration(name, values) for name, values in sets.items()))
print(f"using Poseidon2Sets = TypeList<{', '.join(sets)}>;\n}}")
