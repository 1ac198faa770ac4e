"""The panels of a fit. Each function draws one, and its docstring is the caption."""
