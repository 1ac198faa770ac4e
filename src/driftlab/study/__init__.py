"""The study engine. Only this package knows the true model."""
