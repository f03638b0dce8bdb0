"""Writes the headers of the built-in fields and Poseidon2 sets. CMake runs it, without JAX."""

import json
import pathlib
import runpy
import sys

PACKAGE = pathlib.Path(__file__).parent.parent.parent / "jaxfield"


def write(name: str, include: str, types: str, declarations: dict[str, str]) -> None:
    listing = f"using {types} = TypeList<{', '.join(declarations)}>;"
    text = "\n".join(
        ["#pragma once", f'#include "{include}"', "namespace jf {", *declarations.values(), listing]
    )
    path = pathlib.Path(sys.argv[1]) / name
    if not path.exists() or path.read_text() != f"{text}\n}}\n":  # or everything would rebuild
        path.write_text(f"{text}\n}}\n")


def load(folder: str) -> tuple[dict, dict]:
    code = runpy.run_path(str(PACKAGE / folder / "declaration.py"))
    return code, json.loads((PACKAGE / folder / "builtin.json").read_text())


code, primes = load("fields")
structs = {name: code["struct"](name, **prime) for name, prime in primes.items()}
write("fields.h", "field/element.h", "Primes", structs)
code, sets = load("poseidon2")
structs = {name: code["struct"](name, constants) for name, constants in sets.items()}
write("poseidon2_sets.h", "field/fields.h", "Poseidon2Sets", structs)
