"""Places for values that are computed in order, each free again after its value's last use."""

import collections
from collections.abc import Iterable, Sequence


class Slots:
    """`operands[i]` are the values that value i reads. Those that are `kept` stay for good."""

    def __init__(self, operands: Sequence[Sequence[int]], kept: Iterable[int] = ()) -> None:
        self.count = 0
        self._operands = operands
        self._last_use = {x: user for user, used in enumerate(operands) for x in used}
        self._last_use |= dict.fromkeys(kept, -1)
        self._places: dict[int, tuple[int, int]] = {}
        self._free: dict[int, list[int]] = collections.defaultdict(list)

    def __getitem__(self, value: int) -> int:
        return self._places[value][0]

    def take(self, value: int, size: int = 1) -> int:
        """The first of `size` neighbouring slots."""
        if not self._free[size]:
            self._free[size].append(self.count)
            self.count += size
        self._places[value] = self._free[size].pop(), size
        return self[value]

    def release_operands(self, user: int) -> None:
        for value in set(self._operands[user]):
            if self._last_use[value] == user:
                first, size = self._places[value]
                self._free[size].append(first)
