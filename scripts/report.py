"""Write the report of a study, with its tables and figures. Usage: report.py MANIFEST"""

import sys

from driftlab.study.folder.layout import read_spec
from driftlab.support.process import short_lived

with short_lived():
    from driftlab.study.report.page import run

    run(*read_spec(sys.argv[1]))
