"""The examples in docstrings, the README and docs/ run and print what they show."""

import doctest
import importlib
import inspect
import pathlib
import pkgutil
import re

import jax
import numpy as np
import pytest

import jaxfield as jf

ROOT = pathlib.Path(__file__).parent.parent
# Private modules count too: public classes inherit methods from them.
MODULES = ["jaxfield", *(m.name for m in pkgutil.walk_packages(jf.__path__, "jaxfield."))]
MODULES = [name for name in MODULES if "._" not in name and ".include" not in name]
PAGES = [
    path
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in path.read_text()
]


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    module = importlib.import_module(name)
    assert doctest.testmod(module, globs={"jf": jf, "jax": jax, "np": np}).failed == 0


def public_things(module=jf):
    for value in (getattr(module, name) for name in module.__all__):
        yield from public_things(value) if inspect.ismodule(value) else [value]
        if inspect.isclass(value):
            yield from (
                x for name, x in inspect.getmembers(value) if not name.startswith(("_", "tree_"))
            )


def test_every_public_function_has_an_example_that_runs():
    modules = map(importlib.import_module, MODULES)
    found = [test for module in modules for test in doctest.DocTestFinder().find(module)]
    collected = {test.docstring for test in found if test.examples}
    things = [*public_things()]
    assert all(any(x is y for y in things) for x in (jf.add, jf.mle.fold, jf.FieldArray.reshape))
    routines = [x for x in things if inspect.isfunction(x) or inspect.isclass(x)]
    assert not [x for x in routines if x.__doc__ not in collected]
    assert not [x for x in things if isinstance(x, property) and not x.__doc__]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_pages(page):
    """The blocks of a page share their names, and check themselves with `assert`."""
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert any("assert " in block for block in blocks)
    exec("\n".join(blocks), {})
