#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Calls a job's listeners as a monitor or another job might, inside test/rig/cluster.

usage: stranger.py KIND PORT...

Calls each port on h1 and h2. A connection that stays open is left with a background process, which
ends with the cluster.
"""

import contextlib
import os
import socket
import struct
import sys
import time

HOSTS = ("10.0.0.1", "10.0.0.2")
ANSWER_SECONDS = 15
SILENT_CALLS = 20
CROWD = 200
LINGER_SECONDS = 600
# From the header that opens a connection of libfabric's tcp provider.
CONTROL_VERSION, REQUEST, ACCEPTANCE = 3, 0, 1


def connect(address):
    return socket.create_connection(address, ANSWER_SECONDS)


def request(data):
    return struct.pack("!BBH20x", CONTROL_VERSION, REQUEST, len(data)) + struct.pack("Q", 1) + data


def probe(address):
    """Hangs up at once, or after saying something in another protocol."""
    for words in (b"", b"GET /metrics HTTP/1.1\r\nHost: node\r\nAccept: */*\r\n\r\n", bytes(4096)):
        with connect(address) as call:
            call.sendall(words)
    return []


def silent(address):
    return [connect(address) for _ in range(SILENT_CALLS)]


def await_hang_up(calls):
    for call in calls:
        with call, contextlib.suppress(ConnectionResetError):
            if call.recv(1):
                sys.exit("FAILED on the launcher: a stranger got an answer")


def patient(address):
    """Stays until the rank hangs up, having said nothing or only announced a request."""
    calls = [connect(address), connect(address)]
    calls[1].sendall(request(bytes(52))[:-52])
    return calls


def crowd(address):
    """More connections than a rank has descriptors, of which every other hangs up at once."""
    calls = []
    for _ in range(CROWD):
        connect(address).close()
        calls.append(connect(address))
    return calls


def other_job(address):
    """Asks for a link in due form, but without the token."""
    # A struct fab_wire_hello of version 1, and one that is cut short.
    for hello in (b"\1" + bytes(51), b"\1"):
        with connect(address) as call:
            call.sendall(request(hello))
            try:
                answer = call.recv(2, socket.MSG_WAITALL)
            except ConnectionResetError:
                continue
            if answer == bytes([CONTROL_VERSION, ACCEPTANCE]):
                sys.exit(f"FAILED on the launcher: {address} accepted a stranger")
    return []


def main():
    kinds = {kind.__name__: kind for kind in (probe, silent, patient, crowd, other_job)}
    if len(sys.argv) < 3 or sys.argv[1] not in kinds or "CLUSTER_AGENT" not in os.environ:
        sys.exit(f"{__doc__}\nKIND is one of {', '.join(kinds)}")
    addresses = [(host, int(port)) for host in HOSTS for port in sys.argv[2:]]
    open_calls = [call for address in addresses for call in kinds[sys.argv[1]](address)]
    if kinds[sys.argv[1]] in (patient, crowd):
        await_hang_up(open_calls)
    elif open_calls and os.fork() == 0:
        time.sleep(LINGER_SECONDS)


if __name__ == "__main__":
    main()
