"""Write the tables of a study. Usage: summarise.py MANIFEST"""

import sys

from driftlab.study.folder.notes import read_job
from driftlab.study.records.manifest import Manifest
from driftlab.support.process import short_lived

with short_lived():
    from driftlab.study.summary.tables import run

    run(*read_job(sys.argv[1], Manifest))
