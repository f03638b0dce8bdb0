"""A field's description, and the reference arithmetic on planes."""
