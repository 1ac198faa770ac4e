"""Finding a user's own function, and keying it by its code."""

from driftlab.study.design.variants import _located_reference

located = _located_reference
