"""Simulate the paths of one job. Usage: simulate.py SPEC"""

import sys

from driftlab.study.folder.notes import read_job
from driftlab.study.records.specs import Spec
from driftlab.study.stages.leaving import exit_at_once
from driftlab.support.process import short_lived

with short_lived():
    from driftlab.study.stages.simulate import run

    root, spec = read_job(sys.argv[1], Spec)
    run(root, spec)
if spec.series.function is None:
    exit_at_once()
