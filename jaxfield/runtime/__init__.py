"""The way from Python to a kernel: modules, the FFI call, sharding and run-time compilation."""

import pkgutil

# Finds the compiled modules in the installed copy, as jaxfield/__init__.py does.
__path__ = pkgutil.extend_path(__path__, __name__)
