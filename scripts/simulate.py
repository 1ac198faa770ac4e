"""Simulate the paths of one job. Usage: simulate.py SPEC"""

import sys

from driftlab.process import short_lived
from driftlab.study.layout import read_spec

with short_lived():
    from driftlab.study.stages.simulate import run

    run(*read_spec(sys.argv[1]))
