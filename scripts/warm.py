"""Import once what jobs need, and fork for each. Usage: warm.py DESCRIPTOR [METHOD ...]"""

import runpy
import socket
import sys

from driftlab.study.running import warm

warm.import_libraries(sys.argv[2:])
if job := warm.serve(socket.socket(fileno=int(sys.argv[1]))):
    job.enter()
    runpy.run_path(sys.argv[0], run_name="__main__")
