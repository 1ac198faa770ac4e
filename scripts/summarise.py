"""Write the tables of a study. Usage: summarise.py MANIFEST"""

import sys

from driftlab.study.folder.layout import read_spec
from driftlab.support.process import short_lived

with short_lived():
    from driftlab.study.summary.tables import run

    run(*read_spec(sys.argv[1]))
