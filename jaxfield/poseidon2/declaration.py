"""A parameter set as C++. The build runs this file alone, so it imports nothing of ours."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

type Numbers = int | Sequence[Numbers]


def _literal(value: Numbers) -> str:
    return f"{value}ull" if isinstance(value, int) else f"{{{', '.join(map(_literal, value))}}}"


def _members(constants: Mapping[str, Any]) -> str:
    full = [*constants["initial_constants"], *constants["final_constants"]]
    return f"""using Prime = {constants["field"]};
  static constexpr int kWidth = {len(constants["internal_diagonal"])};
  static constexpr int kSboxDegree = {constants["sbox_degree"]};
  static constexpr int kInitialRounds = {len(constants["initial_constants"])};
  static constexpr int kFullRounds = {len(full)};
  static constexpr int kPartialRounds = {len(constants["partial_constants"])};
  static constexpr bool kAbsorbsLength = {int(constants["absorbs_length"])};
  static constexpr u64 kScale = {_literal(constants["internal_scale"])};
  static constexpr u64 kDiagonal[kWidth] = {_literal(constants["internal_diagonal"])};
  static constexpr u64 kFull[kFullRounds][kWidth] = {_literal(full)};
  static constexpr u64 kPartial[kPartialRounds] = {_literal(constants["partial_constants"])};"""


def identity(constants: Mapping[str, Any]) -> int:
    """A hash of all that a kernel knows of the set."""
    return int.from_bytes(hashlib.sha256(_members(constants).encode()).digest()[:8]) >> 1


def struct(name: str, constants: Mapping[str, Any]) -> str:
    return f"""struct {name} {{
  static constexpr i64 kIdentity = {identity(constants)};
  {_members(constants)}
}};"""
