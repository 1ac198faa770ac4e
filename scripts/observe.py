"""Add the noise of one job. Usage: observe.py SPEC"""

import sys

from driftlab.study.folder.notes import read_job
from driftlab.study.records.specs import ObserveSpec
from driftlab.study.stages.leaving import exit_at_once
from driftlab.support.process import short_lived

with short_lived():
    from driftlab.study.stages.observe import run

    root, spec = read_job(sys.argv[1], ObserveSpec)
    run(root, spec)
if spec.noise.law.function is None:
    exit_at_once()
