"""Write the report of a study, with its tables and figures. Usage: report.py MANIFEST"""

import sys

from driftlab.study.folder.notes import read_job
from driftlab.study.records.manifest import Manifest
from driftlab.support.process import short_lived

with short_lived():
    from driftlab.study.report.page import run

    run(*read_job(sys.argv[1], Manifest))
