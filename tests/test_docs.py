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

ROOT = pathlib.Path(__file__).parent.parent
MODULES = sorted({m.name for m in pkgutil.iter_modules(jf.__path__) if m.name[0] != "_"})
PAGES = [
    path
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in path.read_text()
]


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    module = importlib.import_module(f"jaxfield.{name}")
    assert doctest.testmod(module, globs={"jf": jf, "jax": jax, "np": np}).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_pages(page):
    """The blocks of a page share their names, and check themselves with `assert`."""
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert any("assert " in block for block in blocks)
    exec("\n".join(blocks), {})
