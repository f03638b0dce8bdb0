"""The definition of every result, in plain `jax.numpy`. Arguments arrive checked."""
