"""The compiler: it traces a Python function of field elements, and runs it on whole arrays."""

from jaxfield.programs import chains  # noqa: F401  (it attaches itself to the operators)
