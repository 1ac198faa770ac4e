"""Add the noise of one job. Usage: observe.py SPEC"""

import sys

from driftlab.study.folder.notes import read_job
from driftlab.study.records.specs import ObserveSpec
from driftlab.support.process import short_lived

with short_lived():
    from driftlab.study.stages.observe import run

    run(*read_job(sys.argv[1], ObserveSpec))
