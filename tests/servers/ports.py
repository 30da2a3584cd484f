"""Ports that no other test process is given.

A test of an outage asks at a port whose server it has stopped. The system could hand that to another test.
Each process has a range of ports. Runs of pytest that overlap set XUNMI_TEST_FIRST_PORT_RANGE to keep apart.
"""

import os
import socket
from contextlib import suppress
from itertools import cycle

# Below the ports that the system hands out by itself.
_FIRST, _EACH, _PROCESSES = 21_000, 700, 16
_process = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
_start = _FIRST + _EACH * ((int(os.environ.get("XUNMI_TEST_FIRST_PORT_RANGE", 0)) + _process) % _PROCESSES)
_ports = cycle(range(_start, _start + _EACH))


def own_port(host):
    for _ in range(_EACH):
        with suppress(OSError), socket.create_server((host, port := next(_ports))):
            return port
    raise OSError(f"No port from {_start} on is free at {host}")
