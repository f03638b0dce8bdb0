"""The JSON of docs/air-format.md. The reader trusts nothing in it."""

from __future__ import annotations

import json
import re
import reprlib
from collections.abc import Iterator
from typing import Any

from jaxfield.air.definition import (
    MAX_DEGREE,
    MAX_PERIOD,
    MAX_WIDTH,
    SELECTORS,
    Definition,
    Layout,
    Lookup,
)
from jaxfield.air.tracing import checked_bus
from jaxfield.arrays.field import prime_field
from jaxfield.programs.graph import MAX_STEPS, POLYNOMIAL, Graph

_FORMAT, _VERSION = "jaxfield-air", 1
_MOST_BYTES = 2**26
_DECIMAL = re.compile(r"-?[0-9]{1,1233}")  # up to 4096 bits
_REQUIRED = {"format", "version", "name", "width", "nodes", "constraints"}
_DEFAULTS: dict[str, Any] = {
    "modulus": None,
    "fixed_width": 0,
    "num_public": 0,
    "periodic": [],
    "next_columns": [],
    "fixed_next_columns": [],
    "degree_hint": None,
    "lookups": [],
}


def to_json(air: Definition) -> str:
    document = {
        "format": _FORMAT,
        "version": _VERSION,
        "name": air.name,
        "modulus": air.modulus and str(air.modulus),
        "width": air.layout.width,
        "fixed_width": air.layout.fixed_width,
        "num_public": air.layout.num_public,
        "periodic": [[*map(str, period)] for period in air.periodic],
        "next_columns": air.next_columns,
        "fixed_next_columns": air.fixed_next_columns,
        "degree_hint": air.degree_hint,
        "nodes": [*_written_nodes(air)],
        "constraints": air.constraints,
        "lookups": [*map(_written_lookup, air.lookups)],
    }
    return json.dumps(document, separators=(",", ":"))


def _written_nodes(air: Definition) -> Iterator[tuple[str | int, ...]]:
    for kind, a, b in air.steps:
        if kind in ("column", "scalar"):
            source, index = air.layout.source_of(a)
            yield (source,) if source in SELECTORS else (source, index)
        else:
            yield (kind, str(a)) if kind == "constant" else (kind, a, b)


def _written_lookup(lookup: Lookup) -> dict[str, object]:
    return {
        "kind": "send" if lookup.is_send else "receive",
        "bus": lookup.bus,
        "values": lookup.values,
        "multiplicity": lookup.multiplicity,
        **({"bound": lookup.bound} if lookup.is_send or lookup.bound else {}),
        **({"local": True} if lookup.is_local else {}),
        **(
            {}
            if lookup.flag is None
            else {"exclusive": {"group": lookup.group, "flag": lookup.flag}}
        ),
    }


def _require(holds: object, name: str, wanted: str, got: object) -> None:
    if not holds:
        raise ValueError(f"{name} must be {wanted}, got {reprlib.repr(got)}")


def _below(name: str, x: Any, stop: int) -> int:
    _require(type(x) is int and 0 <= x < stop, name, f"an integer in [0, {stop})", x)
    return x


def _list(name: str, x: Any, most: int) -> list:
    _require(type(x) is list and len(x) <= most, name, f"a list of at most {most} items", x)
    return x


def _decimal(name: str, x: Any) -> int:
    _require(type(x) is str and _DECIMAL.fullmatch(x), name, "a decimal string below 2^4096", x)
    return int(x)


def _object(name: str, x: Any, required: set[str], defaults: dict[str, Any]) -> dict[str, Any]:
    _require(type(x) is dict, name, "an object", x)
    if missing := required - x.keys():
        raise ValueError(f"{name} lacks the key {min(missing)!r}")
    if unknown := x.keys() - required - defaults.keys():
        raise ValueError(f"{name} has the unknown key {reprlib.repr(min(unknown))}")
    return defaults | x


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        raise ValueError("an object repeats a key")
    return result


def from_json(text: str | bytes) -> Definition:
    if not isinstance(text, str | bytes | bytearray):
        raise TypeError(f"expected the JSON itself as a string, got {type(text).__name__}")
    try:
        _require(len(text) <= _MOST_BYTES, "its size", f"at most {_MOST_BYTES}", len(text))
        return _read(json.loads(text, object_pairs_hook=_without_repeats))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this is no valid AIR document: {error}") from None


def _read(given: Any) -> Definition:
    _require(type(given) is dict, "the document", "an object", given)
    _require(given.get("format") == _FORMAT, "format", repr(_FORMAT), given.get("format"))
    version = given.get("version")
    _require(type(version) is int and version == _VERSION, "version", str(_VERSION), version)
    document = _object("the document", given, _REQUIRED, _DEFAULTS)
    name, modulus, hint = document["name"], document["modulus"], document["degree_hint"]
    _require(type(name) is str, "name", "a string", name)
    modulus = None if modulus is None else prime_field(_decimal("modulus", modulus)).modulus
    periodic = []
    for period in _list("periodic", document["periodic"], MAX_WIDTH):
        length = len(_list("a period", period, MAX_PERIOD))
        _require(length.bit_count() == 1, "a period's length", "a power of two", length)
        periodic.append(tuple(_decimal("a periodic value", x) for x in period))
    sizes = (_below(x, document[x], MAX_WIDTH + 1) for x in ("width", "fixed_width", "num_public"))
    layout = Layout(*sizes, num_periodic=len(periodic))  # type: ignore[misc]
    _require(layout.width, "width", "at least 1", 0)
    declared = {}
    for source in ("next", "fixed_next"):
        key, [width] = f"{source}_columns", layout.shapes[source]
        columns = tuple(
            _below(f"each of {key}", x, width) for x in _list(key, document[key], width)
        )
        _require(len(set(columns)) == len(columns), key, "without repeats", columns)
        declared[source] = columns

    graph = Graph(modulus, MAX_DEGREE)
    numbers = _read_nodes(document["nodes"], graph, layout, declared)
    constraints = _steps("constraints", document["constraints"], numbers)
    lookups = [_read_lookup(x, numbers) for x in _list("lookups", document["lookups"], MAX_WIDTH)]
    return Definition(
        name,
        modulus,
        layout,
        tuple(periodic),
        *Definition.pruned(graph, constraints, lookups),
        declared["next"],
        declared["fixed_next"],
        None if hint is None else _below("degree_hint", hint, MAX_DEGREE + 1),
    )


def _read_nodes(
    nodes: Any, graph: Graph, layout: Layout, declared: dict[str, tuple[int, ...]]
) -> list[int]:
    numbers: list[int] = []
    allowed = {source: set(columns) for source, columns in declared.items()}

    def earlier(x: Any) -> int:
        _require(type(x) is int and 0 <= x < len(numbers), "an operand", "an earlier node", x)
        return numbers[x]

    def step(node: Any) -> int:
        match node:
            case [str(kind), x, y] if kind in POLYNOMIAL:
                return getattr(graph, kind)(earlier(x), earlier(y))
            case ["negate", x]:
                return graph.subtract(graph.constant(0), earlier(x))
            case ["constant", x]:
                return graph.constant(_decimal("a constant", x))
            case [str(source)] if source in SELECTORS:
                return layout.leaf(graph, source)
            case [str(source), x] if layout.shapes.get(source):
                index = _below(f"an index of {source}", x, *layout.shapes[source])
                if source in allowed:
                    _require(index in allowed[source], "the column", f"in {source}_columns", x)
                return layout.leaf(graph, source, index)
        raise ValueError(f"{reprlib.repr(node)} is no known operation")

    for node in _list("nodes", nodes, MAX_STEPS):
        try:
            numbers.append(step(node))
        except ValueError as error:
            raise ValueError(f"node {len(numbers)}: {error}") from None
    return numbers


def _steps(name: str, given: Any, numbers: list[int]) -> tuple[int, ...]:
    nodes = _list(name, given, MAX_STEPS)
    return tuple(numbers[_below(f"a node in {name}", x, len(numbers))] for x in nodes)


def _read_lookup(given: Any, numbers: list[int]) -> Lookup:
    optional = {"bound": None, "local": False, "exclusive": None}
    entry = _object("a lookup", given, {"kind", "bus", "values", "multiplicity"}, optional)
    kind, bus, bound, is_local = entry["kind"], entry["bus"], entry["bound"], entry["local"]
    _require(kind in ("send", "receive"), "a lookup's kind", '"send" or "receive"', kind)
    _require(type(bus) in (int, str), "a bus", "an integer or a name", bus)
    _require(type(is_local) is bool, "local", "true or false", is_local)
    lookup = Lookup(
        kind == "send",
        checked_bus(bus),
        _steps("values", entry["values"], numbers),
        _steps("multiplicity", [entry["multiplicity"]], numbers)[0],
        int(kind == "send") if bound is None else _below("bound", bound, 2**32),
        is_local,
    )
    if entry["exclusive"] is None:
        return lookup
    _require(not is_local, "an exclusive lookup", "on a shared bus", "a local one")
    exclusive = _object("exclusive", entry["exclusive"], {"group", "flag"}, {})
    [flag] = _steps("flag", [exclusive["flag"]], numbers)
    return lookup._replace(group=_below("group", exclusive["group"], 2**32), flag=flag)
