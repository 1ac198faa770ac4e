import subprocess
import sys


def driftlab_command(*arguments, succeeds=True):
    """What it printed: its output if it succeeds, and its errors if not."""
    command = [sys.executable, "-m", "driftlab", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout if succeeds else done.stderr
