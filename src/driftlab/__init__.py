"""Estimate the drift of a diffusion from discrete, noisy data."""

import lazy_loader

# The public names are listed in __init__.pyi, and each is imported on first use: a study starts
# hundreds of processes that each need one corner.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
