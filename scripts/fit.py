"""Fit and score the replicates of one job. Usage: fit.py SPEC"""

import sys

from driftlab.study.folder.notes import read_job
from driftlab.study.records.specs import FitSpec
from driftlab.study.stages.leaving import exit_at_once
from driftlab.support.process import short_lived

with short_lived():
    from driftlab.study.stages.fit import run

    run(*read_job(sys.argv[1], FitSpec), owns_process=True)
exit_at_once()  # a plug-in runs in the worker, and never here
