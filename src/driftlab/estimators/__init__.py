"""The contract that every estimator meets, the registry, and the built-in methods."""
