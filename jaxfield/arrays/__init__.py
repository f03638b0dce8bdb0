"""Field arrays, the inputs that make them, and their NumPy-like operations."""

from jaxfield.arrays import operators  # noqa: F401  (it attaches them)
