"""Fit and score the replicates of one job. Usage: fit.py SPEC"""

import sys

from driftlab.study.folder.layout import read_spec
from driftlab.support.process import short_lived

with short_lived():
    from driftlab.study.stages.fit import run

    run(*read_spec(sys.argv[1]))
