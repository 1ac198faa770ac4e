"""Write the report of a study, with its tables and figures. Usage: report.py MANIFEST"""

import sys

from driftlab.process import short_lived
from driftlab.study.layout import read_spec

with short_lived():
    from driftlab.report.study_page import run

    run(*read_spec(sys.argv[1]))
