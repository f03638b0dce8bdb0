"""The names by which pickles of format 1 know things that have moved since."""

import sys
import types

from jaxfield import fields
from jaxfield.arrays.field import BUILTIN
from jaxfield.arrays.views import View
from jaxfield.poseidon2.parameters import PRESETS


def _add_module(name: str, **contents: object) -> None:
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(contents)


vars(fields).update(BUILTIN)
_add_module("jaxfield._poseidon2_parameters", named=PRESETS.__getitem__)
_add_module("jaxfield.views", View=View)
