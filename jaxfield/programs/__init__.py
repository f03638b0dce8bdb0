"""The compiler: it traces a Python function of field elements, and runs it on whole arrays."""
