"""Run a job in the study's warm process, or else afresh. Usage: launch.py SCRIPT ARGUMENT

Every job starts this, so it imports only what Python has built in. `running/warm.py` answers it.
"""

import _socket
import marshal
import os
import sys

STREAMS = b"".join(stream.to_bytes(4, sys.byteorder) for stream in (0, 1, 2))  # as C's ints


def status_from(address: str) -> bytes:
    """The job's exit status in one byte, or nothing if the warm process has gone."""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.connect(address)
        connection.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, STREAMS)])
        connection.sendall(marshal.dumps((sys.argv[1:], os.getcwd(), dict(os.environ))))
        return connection.recv(1)
    except OSError:
        return b""
    finally:
        connection.close()


address = os.environ.pop("DRIFTLAB_WARM_PROCESS", "")
# Libraries count their threads as they are imported, and the warm process has given them one.
if address and os.environ.get("OMP_NUM_THREADS") == "1" and (status := status_from(address)):
    sys.exit(status[0])
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
