"""From a user's file to `Observations`: file → table → chosen columns → tracks in time order.

What the user says beats any guess. A guess that reorders, regroups, respaces or drops rows must be
borne out by the data, and leaves a note. What stays ambiguous is an error that names the option
which settles it.
"""

from driftlab.data.reading.reader import Reading, read_observations

__all__ = ["Reading", "read_observations"]
