"""The end of a job."""

import os
import sys
from typing import NoReturn


def exit_at_once() -> NoReturn:
    """Skip the libraries' teardown, which takes longer than a small job.

    Not for a process that has run a plug-in, which may have left files open.
    """
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
