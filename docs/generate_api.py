"""Writes docs/api.md from jaxfield's signatures and docstrings: `python -m docs.generate_api`."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import itertools
import pathlib
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import jaxfield as jf

PAGE = pathlib.Path(__file__).with_name("api.md")
LINE_LENGTH = 100

# The sections that hold the exports of `jaxfield` itself. Each exported module follows them.
TITLES = {
    "fields": "Fields",
    "array": "Arrays",
    "elementwise": "Elementwise operations",
    "views": "Views",
    "fusion": "Fusion",
    "shapes": "Shapes",
    "transposes": "Transposes",
    "reductions": "Reductions",
    "scans": "Scans",
    "sorting": "Sorting",
    "runs": "Runs",
    "lookups": "Lookups",
    "challenger": "Transcript",
    "exporting": "Exporting",
}
SPECIAL_METHODS = {"__call__", "__getitem__"}
PYTREE_METHODS = {"tree_flatten", "tree_unflatten"}

INTRODUCTION = """\
# API reference

`python -m docs.generate_api` writes this page from the docstrings, so edit those. The tests run
every example, after these imports:

```pycon
>>> import jax
>>> import jaxfield as jf
>>> import numpy as np
```

`implementation` is `"ffi"` for the native kernel, `"reference"` for plain `jax.numpy`, or `None`
for the platform's default."""


@dataclasses.dataclass(frozen=True)
class Entry:
    """A public function, class, method, property or constant, under the name that users write."""

    name: str
    value: Any
    is_member: bool = False

    @property
    def is_property(self) -> bool:
        return isinstance(self.value, property | functools.cached_property)

    @property
    def is_routine_or_class(self) -> bool:
        return inspect.isfunction(self.value) or inspect.isclass(self.value)


@dataclasses.dataclass(frozen=True)
class Section:
    """What one module adds to the API."""

    title: str
    module: ModuleType
    entries: list[Entry]


def _members(cls: type) -> Iterator[Entry]:
    """Methods and properties in source order, inherited ones first."""
    found = {name: value for base in cls.__mro__[-2::-1] for name, value in vars(base).items()}
    for name, value in found.items():
        entry = Entry(f"{cls.__name__}.{name}", value, is_member=True)
        is_public = name in SPECIAL_METHODS or not (name[0] == "_" or name in PYTREE_METHODS)
        if is_public and (entry.is_property or inspect.isfunction(value)):
            yield entry


def _entries(prefix: str, exports: dict[str, Any]) -> list[Entry]:
    entries = []
    for name, value in sorted(exports.items()):
        entries.append(Entry(f"{prefix}.{name}", value))
        if inspect.isclass(value):
            entries.extend(_members(value))
    return entries


def sections() -> list[Section]:
    """Everything in the `__all__` of jaxfield and of the modules that it exports."""
    groups: dict[str, dict[str, Any]] = {name: {} for name in TITLES}
    namespaces = []
    for name in jf.__all__:
        value = getattr(jf, name)
        if inspect.ismodule(value):
            exports = {export: getattr(value, export) for export in value.__all__}
            namespaces.append(Section(f"jf.{name}", value, _entries(f"jf.{name}", exports)))
        else:
            groups[value.__module__.removeprefix("jaxfield.")][name] = value
    top_level = [
        Section(TITLES[name], getattr(jf, name), _entries("jf", exports))
        for name, exports in groups.items()
    ]
    return top_level + namespaces


def _signature(entry: Entry) -> str:
    """Without annotations, whose text depends on the versions of Python and JAX."""
    parameters = list(inspect.signature(entry.value).parameters.values())[entry.is_member :]
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    text = f"{entry.name}{bare}".replace("'", '"')
    if len(text) <= LINE_LENGTH:
        return text
    return text.replace("(", "(\n    ", 1).replace(", ", ",\n    ").removesuffix(")") + ",\n)"


def _prose(text: str) -> str:
    """Escapes what Markdown would take for emphasis or a tag, outside code spans."""
    parts = re.split(r"(`[^`]*`)", text)
    parts[::2] = [re.sub(r"(?<! )[*<]|[*<](?![ =])", r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts)


def _paragraphs(value: Any) -> Iterator[str]:
    for text in inspect.cleandoc(value.__doc__ or "").split("\n\n"):
        yield f"```pycon\n{text}\n```" if text.startswith(">>>") else _prose(text)


def _table(rows: list[dict[str, Any]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _constant_row(entry: Entry) -> dict[str, Any]:
    if isinstance(entry.value, jf.Field):
        columns = ["modulus", "generator", "two_adicity", "degree", "non_residue"]
    else:
        columns = ["field", "width", "rate", "sbox_degree"]
    return {"Name": f"`{entry.name}`"} | {f"`{c}`": getattr(entry.value, c) for c in columns}


def _blocks(section: Section) -> Iterator[str]:
    yield f"## {section.title}"
    yield from _paragraphs(section.module)
    described = [e for e in section.entries if e.is_property or e.is_routine_or_class]
    if constants := [e for e in section.entries if not (e.is_property or e.is_routine_or_class)]:
        yield _table([_constant_row(entry) for entry in constants])
    for entry in described:
        yield f"{'####' if entry.is_member else '###'} `{entry.name}`"
        # The library makes the only instances of these two classes.
        if not entry.is_property and entry.value not in (jf.Field, jf.poseidon2.Parameters):
            yield f"```text\n{_signature(entry)}\n```"
        yield from _paragraphs(entry.value)


def _contents_row(section: Section) -> dict[str, str]:
    anchor = section.title.lower().replace(".", "").replace(" ", "-")
    names = (f"`{e.name.rpartition('.')[2]}`" for e in section.entries if not e.is_member)
    return {"Section": f"[{section.title}](#{anchor})", "Names": ", ".join(names)}


def render() -> str:
    """The text of the page."""
    found = sections()
    contents = _table([_contents_row(section) for section in found])
    return "\n\n".join(itertools.chain([INTRODUCTION, contents], *map(_blocks, found))) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
