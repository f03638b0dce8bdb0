"""The examples in docstrings, the README and docs/ run and print what they show."""

import doctest
import importlib
import pathlib
import pkgutil
import re

import jax
import numpy as np
import pytest

import jaxfield as jf
from docs import generate_api

ROOT = pathlib.Path(__file__).parent.parent
# Private modules count too: public classes inherit methods from them.
MODULES = sorted({m.name for m in pkgutil.iter_modules(jf.__path__)} - {"__main__"})
PAGES = [
    path
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in path.read_text()
]


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    module = importlib.import_module(f"jaxfield.{name}")
    assert doctest.testmod(module, globs={"jf": jf, "jax": jax, "np": np}).failed == 0


def test_every_public_function_has_an_example_that_runs():
    modules = [importlib.import_module(f"jaxfield.{name}") for name in MODULES]
    found = [test for module in modules for test in doctest.DocTestFinder().find(module)]
    collected = {test.docstring for test in found if test.examples}
    entries = [entry for section in generate_api.sections() for entry in section.entries]
    assert {"jf.add", "jf.mle.fold", "FieldArray.reshape"} <= {entry.name for entry in entries}
    assert not [
        e.name for e in entries if e.is_routine_or_class and e.value.__doc__ not in collected
    ]
    assert not [e.name for e in entries if e.is_property and not e.value.__doc__]


def test_api_page_is_current():
    page = generate_api.PAGE.read_text(encoding="utf-8")
    assert page == generate_api.render(), "run `python -m docs.generate_api`"


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_pages(page):
    """The blocks of a page share their names, and check themselves with `assert`."""
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert any("assert " in block for block in blocks)
    exec("\n".join(blocks), {})
