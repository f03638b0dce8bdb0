"""The kernels, behind the same signatures as the functions of `jaxfield.reference`."""

import pkgutil

# Finds the compiled modules in the installed copy, as jaxfield/__init__.py does.
__path__ = pkgutil.extend_path(__path__, __name__)
